"""The examples, shortened. Their full figures are in docs/examples.md."""

import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run an example in an empty folder, and check how many pictures it saves."""
    monkeypatch.chdir(tmp_path)

    def run_example(name, n_pictures):
        result = runpy.run_path(EXAMPLES / f"{name}.py")["main"](quick=True)
        assert len(list(tmp_path.glob("output/*.png"))) == n_pictures
        return result

    yield run_example
    plt.close("all")


def test_curve_fit(run):
    errors, reloads_the_same = run("curve_fit", n_pictures=2)
    assert max(errors["ours"]) <= 0.03 < min(errors["published"])
    assert reloads_the_same


def test_flower(run):
    accuracies = run("flower", n_pictures=2)
    assert min(accuracies["Adam"], accuracies["RMSprop"], accuracies["defaults"]) > 0.8


def test_iris(run, capsys):
    accuracies = run("iris", n_pictures=3)
    assert min(accuracies["defaults"], accuracies["search"]) >= 0.9
    printed = capsys.readouterr()
    assert "Total params: 83" in printed.out
    assert "loss=" in printed.err


def test_own_network(run, capsys):
    assert run("own_network", n_pictures=2)["ours"] > 0.7
    assert "(16, 500, 2)" in capsys.readouterr().out


def test_raw_table(run):
    assert run("raw_table", n_pictures=1)["MLPClassifier"] > 0.8


def test_digits_search(run):
    accuracy, new_process_agrees = run("digits_search", n_pictures=0)
    assert accuracy > 0.9
    assert new_process_agrees

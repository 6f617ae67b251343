import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest


@pytest.mark.parametrize(
    ("name", "n_pictures", "is_good"),
    [
        ("noisy_sine", 1, lambda rmse: rmse["defaults", 64] <= 0.27 < rmse["published", 64]),
        ("seasonal_series", 2, lambda mase: mase <= 1.2),
    ],
)
def test_example(tmp_path, monkeypatch, name, n_pictures, is_good):
    monkeypatch.chdir(tmp_path)
    result = runpy.run_path(Path(__file__).parents[2] / f"examples/{name}.py")["main"](quick=True)
    plt.close("all")
    assert is_good(result)
    assert len(list(tmp_path.glob("output/*.png"))) == n_pictures

import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

from sktorch_mlp import MLPClassifier


def test_it_counts_every_parameter_and_changes_nothing(case, capsys):
    before, random_state = case.model.predict(case.X), torch.get_rng_state()

    summary = case.model.summary()

    assert summary.total_params == sum(p.numel() for p in case.model.module_.parameters())
    assert_array_equal(case.model.predict(case.X), before)
    assert torch.equal(torch.get_rng_state(), random_state)
    assert capsys.readouterr().out == ""


def test_the_table_lists_each_layer_with_its_shapes():
    model = MLPClassifier((10,), "tanh", max_iter=1).fit(np.eye(4), ["a", "b", "c", "a"])
    rows = [" ".join(line.split()) for line in str(model.summary()).splitlines()]
    assert "├─Linear: 1-1 [1, 4] [1, 10] 50" in rows
    assert "├─Tanh: 1-2 [1, 10] [1, 10] --" in rows
    assert "├─Linear: 1-3 [1, 10] [1, 3] 33" in rows


def test_a_missing_library_gives_the_install_command(case_named, monkeypatch):
    monkeypatch.setitem(sys.modules, "torchinfo", None)
    with pytest.raises(ImportError, match=r"pip install 'sktorch_mlp\[summary\]'"):
        case_named("binary").model.summary()

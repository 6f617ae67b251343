"""A model saved by any release still opens, whole."""

import json
from pathlib import Path

import joblib
import pytest
import torch
from numpy.testing import assert_allclose

from sktorch_mlp.persistence import FORMAT
from sktorch_mlp.persistence._tree import _SAVED_TYPES
from tests.persistence.specimens import CODE, SPECIMENS, answers

HERE = Path(__file__).parent


@pytest.mark.parametrize("form", ["joblib", "pt"])
@pytest.mark.parametrize("name", SPECIMENS)
@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_saved_model_gives_its_answers(number, name, form):
    path = HERE / f"format{number}" / f"{name}.{form}"
    estimator, X, y = SPECIMENS[name]
    if form == "joblib":
        model = joblib.load(path)
    else:
        model = type(estimator)().load_state_dict(torch.load(path, weights_only=True), code=CODE)

    found = answers(model, X, y)
    for key, expected in json.loads(path.with_suffix(".json").read_text()).items():
        assert_allclose(found[key], expected, rtol=1e-4, atol=1e-5, err_msg=key)


def test_the_files_hold_every_saved_type():
    states = [torch.load(path) for path in (HERE / f"format{FORMAT}").glob("*.pt")]
    text = repr(states)
    assert [name for name in _SAVED_TYPES if f"'__type__': '{name}'" not in text] == []

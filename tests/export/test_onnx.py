import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError

import sktorch_mlp
from sktorch_mlp import MLPClassifier, MLPRegressor


def exported(model, folder):
    model.to_onnx(folder / "model.onnx")
    onnx.checker.check_model(folder / "model.onnx", full_check=True)
    return onnxruntime.InferenceSession(folder / "model.onnx")


def feed(session, X):
    """The inputs for a table, as the docs describe them."""
    X, columns = pd.DataFrame(X), session.get_modelmeta().custom_metadata_map
    inputs = {}
    if "X" in columns:
        inputs["X"] = X[json.loads(columns["X"])].to_numpy(np.float64)
    if "categories" in columns:
        inputs["categories"] = X[json.loads(columns["categories"])].to_numpy(object, na_value="")
    return inputs


def test_onnxruntime_predicts_as_the_estimator_does(case, tmp_path, capfd):
    model, before = case.model, case.model.predict(case.new_X)
    session = exported(model, tmp_path)

    for n_rows in (1, 2, 3, 100, 257):
        X = case.new_X[:n_rows]
        if is_classifier(model):
            labels, probabilities = session.run(["label", "probabilities"], feed(session, X))
            assert labels.tolist() == model.predict(X).tolist()
            assert_allclose(probabilities, model.predict_proba(X), atol=1e-5, strict=True)
        else:
            (predictions,) = session.run(["prediction"], feed(session, X))
            assert_allclose(predictions, model.predict(X), rtol=2e-5, atol=1e-4, strict=True)

    assert capfd.readouterr() == ("", "")
    assert_array_equal(model.predict(case.new_X), before)
    (file,) = tmp_path.iterdir()
    assert bytes(Path(sktorch_mlp.__file__).parent) not in file.read_bytes()


def test_a_float64_model_keeps_its_precision_far_beyond_the_training_range(tmp_path):
    X = np.linspace(0, 1, 300)[:, None]
    model = MLPRegressor(dtype="float64", max_iter=30, random_state=0).fit(X, 3 * X[:, 0])
    far = np.array([[-2.0], [0.3], [4.0]])

    (predictions,) = exported(model, tmp_path).run(None, {"X": far})

    assert_allclose(predictions, model.predict(far), rtol=1e-11)
    assert_allclose(predictions, 3 * far[:, 0], rtol=0.2)


def test_numbered_categories_are_given_as_text_and_an_ignored_column_not_at_all(tmp_path):
    X = pd.DataFrame({"id": range(90), "shop": [30, 10, 20] * 30})
    y = X["shop"] == 10
    model = MLPClassifier(categorical_features=["shop"], max_iter=30, random_state=0).fit(X, y)

    session = exported(model, tmp_path)

    assert session.get_modelmeta().custom_metadata_map == {"categories": '["shop"]'}
    (labels,) = session.run(["label"], {"categories": [["10"], ["20"], ["30"]]})
    assert_array_equal(labels, np.array([True, False, False]), strict=True)


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (pd.date_range("2024-01-01", periods=100), "dates"),
        ([f"a note on {n % 9} cats and {n} other things" for n in range(100)], "free text"),
    ],
)
def test_a_column_that_onnx_cannot_parse_is_named(cells, kind, tmp_path):
    X = pd.DataFrame({"size": np.arange(100), "odd one": cells})
    model = MLPRegressor(max_iter=1).fit(X, X["size"])
    with pytest.raises(ValueError, match=f"Column 'odd one' holds {kind}.*before `fit`"):
        model.to_onnx(tmp_path / "model.onnx")
    assert not any(tmp_path.iterdir())


def test_an_unfitted_model_is_refused(tmp_path):
    with pytest.raises(NotFittedError):
        MLPRegressor().to_onnx(tmp_path / "model.onnx")

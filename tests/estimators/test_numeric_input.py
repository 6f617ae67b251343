import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from sktorch_mlp import MLPClassifier, MLPRegressor
from tests.problems import estimator, problem

PREPROCESSING = ["auto", "standard", None]


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


FORMS = {
    "int": lambda X: X.astype(int),
    "bool": lambda X: X.astype(bool),
    "float16": lambda X: X.astype(np.float16),
    "read-only float32": lambda X: read_only(X.astype(np.float32)),
    "big-endian": lambda X: X.astype(">f8"),
    "list": lambda X: X.tolist(),
    "objects": lambda X: X.astype(object),
    "fortran": np.asfortranarray,
    "reversed": lambda X: X[::-1].copy()[::-1],
    "masked": np.ma.masked_invalid,
    "tensor": lambda X: torch.tensor(X, requires_grad=True),
    "bfloat16 tensor": lambda X: torch.tensor(X).bfloat16(),
    "pandas": pd.DataFrame,
    "nullable pandas": lambda X: pd.DataFrame(X).astype("Int64"),
    "polars": lambda X: pl.DataFrame(X),
}


def peak_megabytes(function):
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


@pytest.mark.parametrize("preprocessing", PREPROCESSING)
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_x_gives_the_clean_result(form, preprocessing):
    X, y = problem("regression")
    X = (X > 0).astype(float)
    model = estimator("regression", preprocessing=preprocessing)
    expected = model.fit(X, y).predict(X)
    given = FORMS[form](X)
    assert_array_equal(model.fit(given, read_only(y)).predict(given), expected)


@pytest.mark.parametrize("preprocessing", PREPROCESSING)
def test_the_callers_data_is_unchanged(preprocessing):
    given = [part.astype(np.float32) for part in (*problem("regression"), np.arange(100))]
    before = [part.copy() for part in given]
    estimator("regression", preprocessing=preprocessing).fit(*given).predict(given[0])
    assert all(map(np.array_equal, given, before, strict=True))


@pytest.mark.parametrize("kind", ["regression", "multiclass"])
@pytest.mark.parametrize(
    "form", [lambda y: y[:, None], list, pd.Series, pd.DataFrame, pl.Series, torch.tensor]
)
def test_every_form_of_y_gives_the_clean_result(kind, form):
    X, y = problem(kind)
    expected = estimator(kind).fit(X, y).predict(X)
    assert_array_equal(estimator(kind).fit(X, form(y)).predict(X), expected, strict=True)


@pytest.mark.parametrize(
    "labels",
    [
        np.array([-1, 4, 90], np.int32),
        np.array([1.0, 2.0, 7.0]),
        np.array(["b", "a", "c"]),
        np.array(["b", "a", "c"], object),
        np.array([True, False]),
        pd.Categorical(["low", "high"]),
        pd.array([3, 5], "Int64"),
        pd.array([True, False], "boolean"),
    ],
    ids=str,
)
def test_predictions_are_the_users_labels(labels):
    X, codes = problem("binary" if len(labels) == 2 else "multiclass")
    y = labels[codes]
    model = estimator("binary", max_iter=60).fit(X, y)
    assert model.predict(X).dtype == np.asarray(y).dtype
    assert np.mean(model.predict(X) == np.asarray(y)) > 0.85
    assert_array_equal(model.classes_[model.predict_proba(X).argmax(1)], model.predict(X))


@pytest.mark.parametrize("preprocessing", ["auto", "standard"])
@pytest.mark.parametrize(("offset", "unit"), [(1e9, 1), (0, 1e-9), (0, 1e9)])
def test_far_and_tiny_values_lose_nothing(offset, unit, preprocessing):
    X, y = problem("regression")
    model = estimator("regression", preprocessing=preprocessing)
    expected = model.fit(X, y).predict(X)
    moved = 1.7e9 + 30 * X
    predicted = model.fit(moved, offset + unit * y).predict(moved)
    assert_allclose((predicted - offset) / unit, expected, atol=1e-3)


def test_constant_columns_and_targets():
    X, y = problem("regression", 300)
    X[:, 4] = 1e9 + 0.1
    assert MLPRegressor(random_state=0).fit(X, y).score(X, y) > 0.9
    assert set(MLPRegressor().fit(X, np.full(300, 0.1)).predict(X)) == {0.1}
    assert set(MLPClassifier().fit(X, ["only"] * 300).predict(X)) == {"only"}


def with_value(array, value):
    array = array.astype(float)
    array.flat[7] = value
    return array


@pytest.mark.parametrize("preprocessing", PREPROCESSING)
@pytest.mark.parametrize("kind", ["regression", "binary"])
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (with_value(X, np.inf), y), "infinity, in column 2"),
        (lambda X, y: (sparse.csr_array(with_value(X, -np.inf)), y), "infinity, in column 2"),
        (lambda X, y: (X * 1e200, y), "too large"),
        (lambda X, y: (X, with_value(y, np.nan)), "y contains NaN"),
        (lambda X, y: (X, [None, *y[1:]]), "y contains NaN"),
        (lambda X, y: (X[:0], y[:0]), "0 sample"),
        (lambda X, y: (pd.DataFrame(X[:0]), y[:0]), "0 sample"),
        (lambda X, y: (X[:, 0], y), "Reshape your data"),
        (lambda X, y: (X, y[1:]), "100 in X, 99 in y"),
        (lambda X, y: (X, y, with_value(y, -1)), "Negative"),
        (lambda X, y: (X, y, with_value(y, np.nan)), "sample_weight contains NaN"),
        (lambda X, y: (X, y, 0 * y), "all zero"),
    ],
)
def test_bad_input_is_refused(spoil, message, kind, preprocessing):
    with pytest.raises(ValueError, match=message):
        estimator(kind, preprocessing=preprocessing).fit(*spoil(*problem(kind)))


@pytest.mark.parametrize("preprocessing", ["standard", None])
def test_nan_points_to_automatic_preprocessing(preprocessing):
    X, y = problem("binary")
    model = estimator("binary", preprocessing=preprocessing).fit(X, y)
    with pytest.raises(ValueError, match=r"NaN, in column 2.*preprocessing='auto'"):
        model.predict(with_value(X, np.nan))


@pytest.mark.parametrize("columns", [list("abcde"), list(range(5))])
def test_reordered_columns_are_refused(columns):
    X, y = problem("binary")
    frame = pd.DataFrame(X, columns=columns)
    with pytest.raises(ValueError, match="order"):
        estimator("binary").fit(frame, y).predict(frame[columns[::-1]])


@pytest.mark.parametrize("width", [20, 3000])
@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_sparse_is_the_same_as_dense(form, width):
    X = sparse.random_array((100, width), density=0.05, rng=0).toarray()
    y = np.arange(100) % 3
    model = estimator("multiclass", preprocessing=None, dtype="float64", alpha=0.1)
    expected = model.fit(X, y).predict_proba(X)
    assert_allclose(model.fit(form(X), y).predict_proba(form(X)), expected, atol=1e-9)


@pytest.mark.parametrize("preprocessing", PREPROCESSING)
def test_sparse_and_dense_can_be_mixed_between_fit_and_predict(preprocessing):
    X, y = problem("regression")
    for given in (X, sparse.csr_array(X)):
        model = estimator("regression", preprocessing=preprocessing).fit(given, y)
        assert_allclose(model.predict(sparse.csr_array(X)), model.predict(X), atol=1e-5)


def test_sparse_weights_stay_in_ratio_and_large_columns_are_scaled():
    X = sparse.random_array((100, 4), density=0.5, rng=0).toarray() * [0.5, 0.01, 1, 1]
    X[:2, 2:] = [[1, 1], [0, 0]]
    y = X.sum(1)
    expected = estimator("binary", preprocessing=None).fit(X, y > 1).predict_proba(X)
    scaled = sparse.csr_array(X * [1, 1, 1, 1e6])
    assert_allclose(
        estimator("binary").fit(scaled, y > 1).predict_proba(scaled), expected, atol=1e-6
    )


def test_wide_sparse_rows_are_never_densified():
    X = sparse.random_array((2000, 100_000), density=1e-4, rng=0)
    model = estimator("binary", max_iter=1, batch_size=500)
    assert peak_megabytes(lambda: model.fit(X, np.arange(2000) % 2).predict(X)) < 40


def test_predict_needs_the_memory_of_one_chunk():
    X, y = problem("regression", 100_000, 40)
    model = estimator("regression", hidden_layer_sizes=256).fit(X[:300], y[:300])
    sizes = []
    model.module_[0].register_forward_hook(lambda _, inputs, out: sizes.append(len(out)))
    assert peak_megabytes(lambda: model.predict(X)) < 5
    assert max(sizes) <= 1024


def test_chunks_change_no_prediction_within_the_range_or_beyond_it():
    X, y = problem("regression", 15_000, 24)
    model = estimator("regression", preprocessing="auto").fit(X[:500], y[:500])
    X[::3] *= 2
    few_at_a_time = [model.predict(part) for part in np.array_split(X, 100)]
    assert_allclose(model.predict(X), np.concatenate(few_at_a_time), atol=1e-4 * y.std())


@pytest.mark.parametrize("preprocessing", PREPROCESSING)
def test_a_memory_map_trains_without_a_copy(tmp_path, preprocessing, monkeypatch):
    monkeypatch.setattr("sktorch_mlp.estimators._datasets._AFFORDABLE_BYTES", 1000)
    monkeypatch.setattr("sktorch_mlp.encoding.arrays._SAMPLE_VALUES", 1000)
    X, y = problem("regression", 30_000, 200)
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    model = estimator("regression", preprocessing=preprocessing, max_iter=1, batch_size=500)
    assert peak_megabytes(lambda: model.fit(mapped, y)) < X.nbytes / 1e6 / 4
    assert_array_equal(model.predict(mapped[:99]), model.fit(X, y).predict(X[:99]))


def test_a_network_too_large_is_refused_with_its_size():
    with pytest.raises(ValueError, match=r"1,000,008,000,001 weights, which need 20,000 GB"):
        MLPRegressor(hidden_layer_sizes=(10**6, 10**6), preprocessing=None).fit(
            *problem("regression")
        )

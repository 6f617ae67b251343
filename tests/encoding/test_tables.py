"""Raw tables, as users have them."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris

from sktorch_mlp import MLPClassifier, MLPRegressor
from tests.problems import estimator, orders, problem


def predictions(X, y, **params):
    return estimator("regression", **params).fit(X, y).predict(X)


def through_csv(X, write=None, read=None):
    return pd.read_csv(io.StringIO(X.to_csv(**{"index": False} | (write or {}))), **read or {})


def test_every_kind_of_column_is_learned_from():
    model = MLPRegressor(random_state=0).fit(*orders(1500))
    assert model.score(*orders(seed=1)) > 0.97


SAME_TABLE = {
    "categorical": lambda X: X.astype({"city": "category"}),
    "nullable": lambda X: X.convert_dtypes(),
    "objects": lambda X: X.astype(object),
    "without its IDs": lambda X: X.drop(columns=["order_id", "reference"]),
    "polars": lambda X: pl.read_csv(X.to_csv(index=False).encode(), try_parse_dates=True),
    "polars text": lambda X: pl.read_csv(X.to_csv(index=False).encode(), infer_schema=False),
    "time zone": lambda X: X.assign(placed=X.placed.dt.tz_localize("Asia/Tokyo")),
    "csv": through_csv,
    "csv with its index": lambda X: through_csv(X, {"index": True}),
    "csv with a trailing comma": lambda X: through_csv(X.assign(**{"": ""})),
    "csv with ? for gaps": lambda X: through_csv(X, {"na_rep": "?"}),
    "csv as text": lambda X: through_csv(X, read={"dtype": str, "keep_default_na": False}),
    "csv, day first": lambda X: through_csv(X, {"date_format": "%d/%m/%Y %H:%M"}),
    "csv, month first": lambda X: through_csv(X, {"date_format": "%m/%d/%Y %I:%M %p"}),
    "padded": lambda X: X.assign(city=[" " * (row % 2) + city for row, city in enumerate(X.city)]),
    "decomposed": lambda X: X.assign(city=X.city.where(X.member, X.city.str.normalize("NFD"))),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_the_same_table_gives_the_same_model(form):
    X, y = orders()
    assert_allclose(predictions(SAME_TABLE[form](X), y), predictions(X, y), atol=1e-5)


@pytest.mark.parametrize(
    ("column", "spoil"),
    [
        ("price", lambda X: through_csv(X, {"sep": ";", "decimal": ","}, {"sep": ";"})),
        ("price", lambda X: X.assign(price=X.price.map("{:,.2f}".format))),
        ("price", lambda X: X.assign(price=X.price.map("${}".format))),
        ("price", lambda X: X.assign(price=["12o0", *X.price[1:]])),
        ("price", lambda X: X.assign(price=[np.inf, *X.price[1:]])),
        ("rating", lambda X: X.assign(rating=X.rating.map("{:.1f}".format).str.replace(".", ","))),
        ("placed", lambda X: X.assign(placed=X.placed.dt.strftime("%m/01/%Y"))),
        ("placed", lambda X: X.assign(placed=["soon", *X.placed.astype(str)[1:]])),
        ("price;city", lambda X: through_csv(X, {"sep": ";"})),
    ],
)
def test_what_cannot_be_read_for_sure_names_its_column(column, spoil):
    X, y = orders()
    with pytest.raises(ValueError, match=f"(?i)column '{column}"):
        predictions(spoil(X), y)


def test_text_in_a_regression_target_is_named():
    X, y = orders()
    with pytest.raises(ValueError, match=r"y must hold numbers.*#DIV/0!"):
        predictions(X, ["#DIV/0!", *y[1:]])


@pytest.mark.parametrize("pattern", ["1.{}.2", "192.168.100.{}", "555 123 40{}", "{}-99"])
def test_codes_made_of_digits_are_categories(pattern):
    y = np.arange(200) % 20
    X = pd.DataFrame({"code": [pattern.format(label) for label in y]})
    assert MLPClassifier(random_state=0).fit(X, y).score(X, y) == 1


def test_one_row_predicts_as_it_does_among_others():
    X, y = orders()
    model = estimator("regression").fit(X, y)
    row = X.rating.isna().argmax()
    alone = pd.DataFrame([X.iloc[row].to_dict() | {"rating": None}])
    assert model.predict(alone)[0] == pytest.approx(model.predict(X)[row], abs=1e-5)


def test_another_time_zone_is_the_same_time():
    X, y = orders()
    X["placed"] = X.placed.dt.tz_localize("UTC")
    model = estimator("regression").fit(X, y)
    moved = X.assign(placed=X.placed.dt.tz_convert("America/Lima"))
    assert_array_equal(model.predict(moved), model.predict(X))


def test_unseen_categories_and_new_gaps_give_ordinary_predictions():
    X, y = orders()
    model = MLPRegressor(random_state=0).fit(X, y)
    predicted = model.predict(X.assign(city="Quito", price=np.nan, placed=pd.NaT, note=None))
    assert y.min() < predicted.min() < predicted.max() < y.max()


def test_the_width_is_bounded():
    rng = np.random.default_rng(0)
    codes = rng.zipf(1.3, 20_000)
    words = rng.integers(300, size=(20_000, 4))
    X = pd.DataFrame({"code": [f"c{c}" for c in codes], "text": [f"w {row}" for row in words]})
    model = estimator("binary", max_iter=1, batch_size=1000).fit(X, codes % 2)
    assert 256 < len(model.coefs_[0]) <= 256 + 128


@pytest.mark.parametrize("listed", [["b"], [1], [False, True]])
def test_listed_numbers_are_categories(listed):
    X = pd.DataFrame({"a": np.arange(40.0), "b": [10, 20, 30, 40] * 10})
    y = X.b == 20
    expected = predictions(X.astype({"b": "category"}), y)
    assert_array_equal(predictions(X, y, categorical_features=listed), expected)
    assert not np.allclose(predictions(X, y), expected)


def test_unknown_categorical_features_are_named():
    with pytest.raises(ValueError, match="town"):
        predictions(*orders(), categorical_features=["town"])


def test_arrays_and_lists_may_mix_text_and_numbers():
    rows = [["red", 1.5], ["blue", None], ["red", 3.0], ["green", 0.5]] * 5
    y = [0, 1, 0, 2] * 5
    for X in (rows, np.array(rows, object), np.array(rows, str)):
        assert MLPClassifier(random_state=0).fit(X, y).predict(X).tolist() == y


def test_text_needs_automatic_preprocessing_and_a_whole_sample():
    X, y = orders()
    with pytest.raises(ValueError, match="'city'"):
        predictions(X, y, preprocessing="standard")
    with pytest.raises(ValueError, match=r"'city'.*Call `fit`"):
        MLPRegressor().partial_fit(X, y)
    assert estimator("regression").fit(X, y).partial_fit(X[:3], y[:3]).n_iter_ == 1


def test_bins_need_enough_rows_and_few_columns():
    assert len(estimator("multiclass").fit(*load_iris(return_X_y=True)).coefs_[0]) == 4
    assert len(estimator("binary").fit(*problem("binary", 1000, 784)).coefs_[0]) == 784
    assert len(estimator("binary").fit(*problem("binary", 1000, 4)).coefs_[0]) == 4 + 4 * 24


def test_encoding_batch_by_batch_changes_nothing(monkeypatch):
    X, y = orders()
    at_once = predictions(X, y)
    monkeypatch.setattr("sktorch_mlp.estimators._datasets._AFFORDABLE_BYTES", 0)
    assert_allclose(predictions(X, y), at_once, atol=1e-5)


def test_outliers_do_not_spoil_the_other_rows():
    X, y = problem("regression", 1000)
    y = X[:, :3].sum(1)
    X[:6, :3] = np.array([[1e12], [-999_999], [1e6]] * 2)
    clean, _ = problem("regression", seed=1)
    assert MLPRegressor(random_state=0).fit(X, y).score(clean, clean[:, :3].sum(1)) > 0.97


@pytest.mark.parametrize("n_rows", [50, 2000])
def test_a_trend_goes_on_beyond_the_training_range(n_rows):
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 10, (n_rows, 2))
    model = MLPRegressor(random_state=0).fit(X, 3 * X[:, 0] - X[:, 1] + rng.normal(0, 0.3, n_rows))
    assert_allclose(model.predict([[15, 5], [30, 5], [-10, 20]]), [40, 85, -50], rtol=0.15)


def test_a_value_that_contradicts_its_row_is_not_a_trend():
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 10, (1000, 1)) + rng.normal(0, 0.2, (1000, 2))
    model = MLPRegressor(random_state=0).fit(X, X.sum(1))
    typo, trend = model.predict([[5, 50], [20, 20]])
    assert typo < 20
    assert trend == pytest.approx(40, rel=0.1)

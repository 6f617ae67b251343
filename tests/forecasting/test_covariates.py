import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from sktorch_mlp import LagForecaster


@pytest.fixture
def planned(linear, shop):
    model = linear(horizon=5, future_covariates=["promo"])
    return model.fit(shop[["sales", "promo"]][:390], shop["sales"][:390])


@pytest.mark.parametrize("estimator", [None, Ridge()], ids=["network", "linear"])
@pytest.mark.parametrize("strategy", ["direct", "recursive"])
def test_each_step_sees_its_own_future_values(shop, estimator, strategy):
    model = LagForecaster(
        estimator, horizon=5, strategy=strategy, future_covariates=["promo"], random_state=0
    ).fit(shop, shop["sales"])
    plans = np.eye(5)
    effects = [model.forecast(X=plan) - model.forecast(X=0 * plan) for plan in plans]
    assert_allclose(effects, 20 * plans, atol=2)
    assert not np.tril(effects, -1).any()


def test_past_covariate_is_read_at_earlier_rows(linear, shop):
    sales = shop["sales"] - 20 * shop["promo"]
    X = shop[["weather"]]
    assert linear().fit(X[:300], sales[:300]).score(X[300:], sales[300:]) > 0.9


def test_column_made_from_the_same_row_does_not_leak(linear, rng):
    noise = rng.normal(size=400)
    X = np.column_stack([np.exp(noise), noise > 0, noise + rng.normal(0, 0.01, 400)])
    assert linear().fit(X[:300], noise[:300]).score(X[300:], noise[300:]) < 0.1


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_categories(rng, dtype):
    kinds = pd.Series(rng.choice(["none", "flyer", "tv"], 400), dtype=dtype, name="kind")
    sales = kinds.map({"none": 10, "flyer": 40, "tv": 25}).astype(float) + rng.normal(size=400)
    model = LagForecaster(horizon=3, future_covariates="all", random_state=0).fit(kinds, sales)
    forecast = model.forecast(X=pd.DataFrame({"kind": ["tv", "none", "flyer"]}))
    assert_allclose(forecast, [25, 10, 40], atol=3)
    assert 5 < model.forecast(1, X=pd.DataFrame({"kind": ["radio"]})).item() < 45


def test_column_of_unique_text_adds_no_features(linear, monthly):
    table = monthly.to_frame().assign(note=[f"note {row}" for row in range(120)])
    assert_allclose(linear().fit(table, monthly).forecast(), linear().fit(monthly).forecast())


@pytest.mark.parametrize("future_covariates", ["all", ["sales"], [0]])
def test_series_cannot_be_known_ahead(linear, shop, future_covariates):
    X = shop.assign(sales=3 - shop["sales"] / 7).astype("float32")
    with pytest.raises(ValueError, match="'sales' of X is the series itself"):
        linear(future_covariates=future_covariates).fit(X, shop["sales"])


def test_future_rows_are_joined_by_time(planned, shop):
    expected = planned.forecast(X=shop["promo"].to_numpy()[390:395])
    for X in (shop, shop[::-1], shop["promo"][390:], shop[385:].reset_index(names="day")):
        pd.testing.assert_series_equal(planned.forecast(X=X), expected)


def test_missing_future_rows_are_named(planned, shop):
    with pytest.raises(ValueError, match=r"\['promo'\] at 2021-01-26, 2021-01-28\."):
        planned.forecast(X=shop.drop(shop.index[[391, 393]]))
    with pytest.raises(ValueError, match="at 2021-01-29"):
        planned.forecast(X=[0, 1, 1, 0])
    with pytest.raises(ValueError, match="Pass X"):
        planned.forecast()
    with pytest.raises(ValueError, match="lacks the columns"):
        planned.forecast(X=shop[["weather"]])
    with pytest.raises(ValueError, match="Pass just the 5 rows"):
        planned.forecast(X=shop["promo"].to_numpy())


def test_X_without_future_covariates_is_an_error(linear, shop):
    with pytest.raises(ValueError, match=r"`future_covariates`.*`history`"):
        linear().fit(shop["sales"]).forecast(X=shop)


def test_unknown_column_is_named(linear, shop):
    with pytest.raises(ValueError, match="`future_covariates` has 'price'"):
        linear(future_covariates=["price"]).fit(shop)


def test_long_table_takes_each_series_own_plan(linear, shop):
    table = pd.concat({"a": shop, "b": shop[::-1].set_axis(shop.index)}, names=["id", "day"])
    table = table.reset_index().drop(columns="weather")
    past, later = table[table["day"] < "2021-02-01"], table[table["day"] >= "2021-02-01"]
    model = linear(horizon=3, id_col="id", future_covariates=["promo"]).fit(past)
    assert_allclose(model.forecast(X=later[::-1])["sales"], later["sales"], atol=15)
    assert_allclose(model.forecast(X=later)["sales"], model.predict(later))
    with pytest.raises(ValueError, match="of series 'b' at 2021-02-01"):
        model.forecast(X=later[later["id"] == "a"])


def test_wide_table_shares_its_covariates(linear, shop):
    wide = pd.DataFrame({"a": shop["sales"], "b": 3 * shop["sales"], "promo": shop["promo"]})
    model = linear(future_covariates=["promo"]).fit(wide)
    assert_allclose(model.forecast(X=[1]) - model.forecast(X=[0]), [[20, 60]], rtol=0.05)

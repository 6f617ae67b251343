import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from sktorch_mlp import LagForecaster
from sktorch_mlp.display import ForecastDisplay


@pytest.fixture
def sales():
    values = 100 + np.random.default_rng(0).normal(size=80).cumsum()
    return pd.Series(values, pd.date_range("2020-01-01", periods=80), name="sales")


def forecaster(**params):
    return LagForecaster(Ridge(), horizon=5, **params)


def test_draws_the_series_its_forecast_and_interval(sales):
    model = forecaster().fit(sales[:70])
    display = ForecastDisplay.from_estimator(model, sales, level=0.8)
    observed, forecast = display.lines_
    assert_array_equal(observed.get_ydata(), sales)
    assert_array_equal(forecast.get_xdata(), sales.index[70:])
    assert_allclose(forecast.get_ydata(), model.forecast(10))
    assert_allclose(display.intervals["sales"][1:], model.forecast_interval(10, 0.8))
    assert display.ax_.get_legend().get_texts()[-1].get_text() == "80% interval"


def test_training_rows_alone_show_the_horizon_and_later_rows_get_a_past(sales):
    model = forecaster().fit(sales[:70])
    display = ForecastDisplay.from_estimator(model, sales[:70], level=None)
    assert_allclose(display.lines_[1].get_ydata(), model.forecast())
    assert not display.ax_.collections
    observed, forecast = ForecastDisplay.from_estimator(model, sales[70:], h=1).lines_
    assert_array_equal(observed.get_ydata()[-30:], sales[-30:])
    assert forecast.get_marker() == "."


def test_search_over_a_pipeline_is_drawn_in_the_units_of_y(sales):
    X = sales.to_frame().assign(promo=np.resize([0, 0, 1], 80))
    pipeline = make_pipeline(MinMaxScaler(), forecaster(future_covariates=[1]))
    search = GridSearchCV(pipeline, {"lagforecaster__lags": [2, 4]}, cv=TimeSeriesSplit(2))
    observed, forecast = ForecastDisplay.from_estimator(
        search.fit(X[:75], sales[:75]), X, sales
    ).lines_
    assert_array_equal(observed.get_ydata(), sales)
    assert_allclose(forecast.get_ydata(), search.predict(X[75:]))
    with pytest.raises(ValueError, match="lacks the `future_covariates`"):
        ForecastDisplay.from_estimator(search, X, sales, h=6)


def test_one_panel_for_each_series_with_its_name_as_typed(sales, drawn_texts):
    names = ["from $5 to $10", "_hidden", "c", "d", "e"]
    wide = pd.DataFrame({name: sales * (1 + i) for i, name in enumerate(names)})
    model = forecaster().fit(wide)
    display = ForecastDisplay.from_estimator(model, wide)
    assert len(display.axes_) == 4
    assert set(names[:4]) <= set(drawn_texts(display.figure_))

    ax = plt.subplots()[1]
    display = ForecastDisplay.from_estimator(model, wide, series="e", ax=ax)
    assert display.ax_ is ax
    assert_allclose(display.lines_[1].get_ydata(), model.forecast()["e"])
    with pytest.raises(ValueError, match="`series` must name some of"):
        ForecastDisplay.from_estimator(model, wide, series=["z"])


@pytest.mark.parametrize(
    "wrap",
    [
        np.asarray,
        lambda sales: sales.to_period(),
        lambda sales: sales.tz_localize("Asia/Tokyo"),
        lambda sales: sales.set_axis(sales.index - sales.index[0]),
        lambda sales: pl.DataFrame({"day": sales.index.to_numpy(), "sales": sales.to_numpy()}),
    ],
    ids=["array", "periods", "zone", "durations", "polars"],
)
def test_backtest_by_step(sales, wrap, drawn_texts):
    table = forecaster().backtest(wrap(sales), n_origins=10, stride=1)
    display = ForecastDisplay.from_backtest(table, steps=[1, 5])
    observed, near, far = display.lines_
    assert_array_equal(observed.get_ydata(), sales[-14:])
    assert_array_equal(near.get_ydata(), np.asarray(table["forecast"])[::5])
    assert_array_equal(far.get_xdata(), observed.get_xdata()[4:])
    assert {"1 step ahead", "5 steps ahead"} <= set(drawn_texts(display.figure_))


def test_backtest_by_origin(sales):
    table = forecaster().backtest(sales, n_origins=3)
    values = ForecastDisplay.from_backtest(table).lines_[1].get_ydata()
    assert np.flatnonzero(np.isnan(values)).tolist() == [5, 11]
    with pytest.raises(ValueError, match=r"steps 1 to 5, not \[9\]"):
        ForecastDisplay.from_backtest(table, steps=[1, 9])


def test_needs_a_forecaster(sales):
    with pytest.raises(TypeError, match="needs a LagForecaster"):
        ForecastDisplay.from_estimator(Ridge().fit(sales.to_frame(), sales), sales)

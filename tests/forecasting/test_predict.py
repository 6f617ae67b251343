"""One forecast for each row, from earlier rows only."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from sktorch_mlp import LagForecaster, MLPRegressor


def random_case(seed, shop):
    """A forecaster with random options, and a table for it with holes."""
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    model = LagForecaster(
        pick(Ridge(), MLPRegressor(hidden_layer_sizes=8, max_iter=2)),
        lags=pick("auto", 3, [1, 7]),
        horizon=pick(1, 4, 9),
        strategy=pick("direct", "recursive"),
        normalize=pick("auto", "window", "series", None),
        future_covariates=pick(None, ["promo"], ["promo", "kind"]),
        random_state=0,
    )
    table = shop[:160].assign(kind=rng.choice(["x", "y", "z"], 160))
    table.loc[rng.random(160) < pick(0, 0.1), ["sales", "weather"]] = np.nan
    table = table[rng.random(160) >= pick(0, 0.05)]
    return model, table, pick(list(table), ["promo", "weather", "kind"])


def altered_from(row, table, columns):
    changed = table.copy()
    for column in columns:
        changed.loc[table.index[row] :, column] = "new" if column == "kind" else 999
    return changed


@pytest.mark.parametrize("seed", range(30))
def test_later_rows_never_change_an_earlier_prediction(shop, seed):
    model, table, columns = random_case(seed, shop)
    model.fit(table[columns][:100], table["sales"][:100])
    before = model.predict(table[columns])
    assert np.isfinite(before).all()
    assert_allclose(model.predict(table[columns][100:]), before[100:], rtol=1e-5)
    for row in (50, 113, 130):
        changed = altered_from(row, table, table.columns)
        same_holes = changed.where(table.notna())
        assert_array_equal(model.predict(same_holes[columns])[:row], before[:row])
        # Filling a hole adds a window, and BLAS may round a taller product differently.
        assert_allclose(model.predict(changed[columns])[:row], before[:row], rtol=1e-6)
        # Nor does a row's own value, or anything else in it that is not known ahead.
        changed = altered_from(row, table, {*table} - {*(model.future_covariates or [])})
        assert_allclose(model.predict(changed[columns])[: row + 1], before[: row + 1], rtol=1e-5)


@pytest.mark.parametrize("seed", range(12))
def test_later_rows_never_change_an_earlier_backtest(shop, seed):
    model, table, columns = random_case(seed, shop)
    changed = altered_from(-12, table, {*table} - {*(model.future_covariates or [])})
    before, after = (
        model.backtest(rows[columns], rows["sales"], n_origins=5, stride=4, refit=seed % 2 == 0)
        for rows in (table, changed)
    )
    before, after = (rows[rows["origin"] < table.index[-12]] for rows in (before, after))
    both = before.merge(after, on=["origin", "step"])
    assert len(both) == len(before) > 0
    assert_array_equal(both["forecast_x"], both["forecast_y"])


@pytest.mark.parametrize("strategy", ["direct", "recursive"])
def test_values_are_taken_in_after_every_horizon(linear, shop, strategy):
    X, y = shop[["sales", "weather"]], shop["sales"]
    model = linear(horizon=5, strategy=strategy).fit(X[:380], y[:380])
    blocks = [model.forecast(history=X[:stop]) for stop in range(380, 400, 5)]
    assert_allclose(model.predict(X[380:]), pd.concat(blocks))


def test_unobserved_rows_are_forecast_recursively(linear, monthly):
    model = linear(horizon=4).fit(monthly[:100])
    assert_allclose(model.predict(monthly[100:] * np.nan), model.forecast(20))
    assert_allclose(model.predict(np.full(20, np.nan)), model.forecast(20))


@pytest.mark.parametrize("wrap", [np.array, list, pd.Series, lambda a: a[:, None]])
def test_undated_rows_line_up(linear, monthly, wrap):
    values = monthly.to_numpy()
    model = linear(horizon=5).fit(wrap(values[:97]))
    whole = model.predict(wrap(values))
    assert whole.shape == np.shape(wrap(values))
    assert_allclose(model.predict(wrap(values[:97])), whole[:97])
    assert_allclose(model.predict(wrap(values[:40])), whole[:40])
    assert_allclose(model.predict(wrap(values[97:])), whole[97:])
    assert model.score(wrap(values[:97])) > 0.8


def test_repeating_series_is_not_mistaken_for_its_own_start(linear):
    series = np.tile([1.0, 5, 2, 8], 30)
    model = linear(horizon=4).fit(series[:96])
    assert_allclose(model.predict(series[96:]), series[96:], atol=1e-3)


def test_index_that_starts_before_the_training_rows(linear, monthly):
    series = monthly.reset_index(drop=True)
    model = linear(horizon=4, lags=12).fit(series[30:100])
    assert_allclose(model.predict(series)[100:], model.predict(series[100:]))
    assert_allclose(model.predict(series[100:].reset_index(drop=True)), model.predict(series[100:]))


def test_scaled_rows_keep_the_gaps_of_their_dates(linear, monthly):
    gappy = monthly.drop(monthly.index[[20, 50, 51]]).to_frame()
    pipeline = make_pipeline(MinMaxScaler(), linear()).fit(gappy[:100], gappy["sales"][:100])
    bare = linear().fit(gappy[:100], gappy["sales"][:100])
    assert_allclose(pipeline.predict(gappy), bare.predict(gappy))


def test_predictions_keep_the_order_of_the_rows(linear, long):
    is_past = long["month"] < "2017"
    model = linear(horizon=3, id_col="shop").fit(long[is_past])
    later = (
        long[~is_past].assign(forecast=model.predict(long[~is_past])).sample(frac=1, random_state=0)
    )
    assert_allclose(model.predict(later), later["forecast"])
    assert_allclose(later["forecast"], later["sales"], rtol=0.06)


def test_new_series_is_forecast_from_its_own_rows(linear, long):
    for normalize in ("window", "series"):
        model = linear(id_col="shop", normalize=normalize).fit(long[long["shop"] != "b"])
        new = long[long["shop"] == "b"]
        assert_allclose(model.predict(new)[30:], new["sales"][30:], rtol=0.1)


def test_score_skips_missing_values(linear, monthly):
    model = linear().fit(monthly[:90])
    test = monthly[90:].copy()
    test.iloc[5] = np.nan
    errors = (test - model.predict(test)).dropna()
    assert_allclose(model.score(test), 1 - (errors**2).mean() / test.var(ddof=0))


def test_backtest_is_fit_then_forecast(linear, monthly):
    model = linear(horizon=4)
    refitted, once = (
        model.backtest(monthly, n_origins=3, stride=5, refit=r) for r in (True, False)
    )
    assert not hasattr(model, "lags_")
    assert list(refitted) == ["series", "origin", "step", "time", "actual", "forecast"]
    assert refitted["step"].tolist() == [1, 2, 3, 4] * 3
    assert_array_equal(refitted["origin"].unique(), monthly.index[[105, 110, 115]])
    assert_array_equal(refitted["actual"], monthly[refitted["time"]])

    stops, first = (106, 111, 116), clone(model).fit(monthly[:106])
    assert_allclose(
        refitted["forecast"], np.ravel([model.fit(monthly[:s]).forecast() for s in stops])
    )
    assert_allclose(
        once["forecast"], np.ravel([first.forecast(history=monthly[:s]) for s in stops])
    )


def test_backtest_of_arrays_and_long_tables(linear, monthly, long):
    table = linear(horizon=2).backtest(np.column_stack([monthly, -monthly]), n_origins=2)
    assert table["series"].tolist() == [0] * 4 + [1] * 4
    assert table["time"].tolist() == [116, 117, 118, 119] * 2
    table = linear(horizon=12, id_col="shop").backtest(long, n_origins=2)
    assert table.groupby("series").size().to_dict() == {"a": 24, "b": 24, "c": 4}
    with pytest.raises(ValueError, match="n_origins=10 with stride=12"):
        linear(horizon=12).backtest(monthly, n_origins=10)

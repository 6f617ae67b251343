"""Layouts and libraries: the same numbers in, the same numbers and kind out."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neighbors import KNeighborsRegressor


def to_polars(frame):
    return pl.DataFrame({name: column.tolist() for name, column in frame.items()})


@pytest.mark.parametrize(
    ("wrap", "kind"),
    [
        (list, np.ndarray),
        (tuple, np.ndarray),
        (torch.tensor, np.ndarray),
        (lambda a: a.astype("float32"), np.ndarray),
        (lambda a: a.astype("int16")[:, None], np.ndarray),
        (lambda a: np.broadcast_to(a[::-1].copy()[::-1], a.shape), np.ndarray),
        (pd.Series, pd.Series),
        (lambda a: pd.Series(a, dtype="Int64"), pd.Series),
        (lambda a: pd.Series(a.astype(str)), pd.Series),
        (lambda a: pd.Series(a, np.arange(len(a)) / 10), pd.Series),
        (pd.DataFrame, pd.DataFrame),
        (pl.Series, pl.Series),
        (lambda a: pl.DataFrame({"sales": a}), pl.DataFrame),
    ],
)
def test_kinds_of_series(linear, monthly, wrap, kind):
    values = monthly.to_numpy().round()
    forecast = linear(horizon=3).fit(wrap(values)).forecast()
    assert isinstance(forecast, kind)
    assert np.ndim(forecast) == np.ndim(wrap(values))
    assert_allclose(np.ravel(forecast), linear(horizon=3).fit(values).forecast())
    assert_array_equal(values, monthly.round())


def test_wide_and_long_tables_agree(linear, long):
    whole = long[long["shop"] != "c"]
    wide = whole.pivot(index="month", columns="shop", values="sales")
    by_column = linear(horizon=4, lags=12).fit(wide).forecast()
    model = linear(horizon=4, lags=12, id_col="shop", time_col="month")
    for args in [
        (whole,),
        (whole.set_index(["shop", "month"]),),
        (whole.set_index(["shop", "month"])["sales"],),
        (whole.astype({"shop": "category"}), whole["sales"]),
        (whole[["shop", "month"]], whole["sales"]),
    ]:
        forecast = model.fit(*args).forecast()
        assert list(forecast) == ["shop", "month", "sales"]
        assert_allclose(forecast["sales"], by_column.unstack())
        assert forecast["month"].tolist() == by_column.index.tolist() * 2


def test_polars_tables(linear, long):
    model = linear(horizon=4, id_col="shop")
    expected, backtest = model.fit(long).forecast(), model.backtest(long, n_origins=2)
    for table in (to_polars(long), to_polars(long).cast({"shop": pl.Categorical})):
        assert model.fit(table).forecast().equals(to_polars(expected))
        assert model.fit(table.drop("sales"), table["sales"]).forecast().equals(to_polars(expected))
        assert model.backtest(table, n_origins=2).equals(to_polars(backtest))


def test_long_array(linear, rng):
    table = np.column_stack([np.repeat([7, 3], 50), np.tile(range(50), 2), rng.normal(size=100)])
    forecast = linear(id_col=0, time_col=1).fit(table).forecast(2)
    assert forecast[:, :2].tolist() == [[3, 50], [3, 51], [7, 50], [7, 51]]


def test_each_series_goes_on_from_its_own_end(linear, long, monthly):
    tiny = pd.DataFrame({"shop": "d", "month": monthly.index[:3], "sales": [5.0, 5.1, 5.0]})
    forecast = linear(horizon=2, id_col="shop").fit(pd.concat([long, tiny])).forecast()
    firsts = forecast.groupby("shop").first()
    assert firsts["month"].astype(str).tolist() == ["2020-01-01"] * 2 + ["2018-05-01", "2010-04-01"]
    assert_allclose(firsts["sales"], [220, 2200, monthly.iloc[100] / 10, 5], rtol=0.05)


def test_wide_series_that_ended_early_is_carried_to_the_common_dates(linear, monthly):
    wide = pd.DataFrame({"a": monthly[:114], "b": monthly[:105], "never": np.nan})
    forecast = linear(horizon=6).fit(wide).forecast()
    assert_allclose(forecast["b"], monthly[114:], atol=8)
    assert forecast["never"].isna().all()


def test_columns_are_matched_by_name(linear, shop):
    model = linear().fit(shop[:300], shop["sales"][:300])
    assert_array_equal(model.feature_names_in_, list(shop))
    assert_array_equal(model.predict(shop[300:].iloc[:, ::-1]), model.predict(shop[300:]))
    with pytest.raises(ValueError, match=r"lacks the columns \['promo'\]"):
        model.predict(shop[300:].drop(columns="promo"))


def test_history_of_the_training_rows_changes_nothing(linear, shop, long):
    for model, data in [
        (linear(), shop),
        (linear(), shop.to_numpy()),
        (linear(id_col="shop"), long),
    ]:
        assert_array_equal(model.fit(data).forecast(3, history=data), model.forecast(3))
    X, y = shop[["weather"]], shop["sales"]
    model = linear().fit(X, y)
    assert model.forecast(history=(X, y)).equals(model.forecast())
    assert model.forecast(history=shop).equals(model.forecast())
    with pytest.raises(ValueError, match=r"history=\(X, y\)"):
        model.forecast(history=X)


@pytest.mark.parametrize("normalize", ["window", "series"])
def test_history_of_other_series(linear, monthly, normalize):
    model = linear(horizon=3, normalize=normalize).fit(monthly)
    others = pd.DataFrame({"small": monthly / 1000, "large": monthly * 1000})
    assert_allclose(model.forecast(history=others), np.outer(model.forecast(), [1e-3, 1e3]))
    assert_allclose(
        model.forecast_interval(history=others["large"]), 1000 * np.array(model.forecast_interval())
    )
    with pytest.raises(ValueError, match="`history` needs dates"):
        model.forecast(history=[1.0, 2.0, 3.0])


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text,
        lambda text: text + ",\n,\n",
        lambda text: text.replace("\n", ",\n"),
        lambda text: text.replace(",", " , "),
    ],
    ids=["clean", "empty rows", "empty column", "spaces"],
)
def test_file_as_read(linear, monthly, edit):
    table = pd.read_csv(io.StringIO(edit(monthly.rename_axis("month").to_csv())))
    forecast, expected = linear().fit(table).forecast(3), linear().fit(monthly).forecast(3)
    assert forecast.iloc[:, 0].tolist() == expected.index.tolist()
    assert_allclose(forecast.iloc[:, 1], expected)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "0 sample"),
        (pd.Series([], dtype=float), "no rows"),
        ([1.0], "at least 2 rows"),
        ([np.nan, 1, np.nan], "No series has 2 values"),
        ([1, np.nan] * 20, "Too few observed values"),
        ([1, 2, np.inf, 4], "infinity .* in row 2"),
        ([1, -1e200, 3], "beyond 1e.100 in row 1"),
        (pd.Series(["1", "2", "1,300", "4"]), "'1,300', which is not a number"),
        (pd.DataFrame({"id": ["a", "b"] * 5, "y": range(10)}), "'id'.*`id_col`"),
        (pd.DataFrame(np.ones((9, 2)), columns=["y", "y"]), "several columns named 'y'"),
        (pd.Series([51, 7], ["2021-01-01;1.202", "2021-01-02;1.437"]), "1.202' is not a date"),
        (pd.Series(range(9), [0, 1, 2] * 3), "shuffled or repeated"),
        (pd.Series(range(9), np.arange(9) ** 2), "reset_index"),
    ],
)
def test_bad_series_are_explained(linear, data, message):
    with pytest.raises(ValueError, match=message):
        linear().fit(data)


def test_bad_long_tables_are_explained(linear, long):
    model = linear(id_col="shop")
    for table, message in [
        (long.drop(columns="month"), "needs times"),
        (long.assign(price=1.0), r"any of \['sales', 'price'\]"),
        (long.assign(paid=long["month"]), "Name one of them in `time_col`"),
        (pd.concat([long, long[125:126]]), "2012-12-01 is in several rows of series 'b'"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(table)


def test_window_matrix_is_capped(linear, rng):
    model = (
        linear(lags=2).set_params(estimator=KNeighborsRegressor()).fit(rng.normal(size=(400, 200)))
    )
    assert model.estimator_.n_samples_fit_ == 50_000

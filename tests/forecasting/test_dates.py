"""Forecasts are dated as pandas would go on."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

SEASONS = {
    "s": 60,
    "min": 1440,
    "15min": 96,
    "h": 24,
    "7h": 24,
    "bh": 8,
    "D": 7,
    "3D": 1,
    "B": 5,
    "W": 52,
    "W-WED": 52,
    "2W": 26,
    "4W": 13,
    "SMS": 24,
    "SME": 24,
    "WOM-3FRI": 12,
    "MS": 12,
    "ME": 12,
    "BMS": 12,
    "BME": 12,
    "2MS": 6,
    "LWOM-THU": 12,
    "QS": 4,
    "QE-FEB": 4,
    "BQE": 4,
    "YS": 1,
    "YE-JUN": 1,
    "BYE": 1,
}


def series_on(index):
    return pd.Series(np.sin(np.arange(len(index))), index)


def dates_after(model, index, n_steps):
    return model.fit(series_on(index)).forecast(n_steps).index


@pytest.mark.parametrize("frequency", SEASONS)
@pytest.mark.parametrize("zone", [None, "America/New_York"])
def test_regular_frequencies_with_a_hole(linear, frequency, zone):
    dates = pd.date_range("2001-03-28", periods=130, freq=frequency, tz=zone)
    model = linear()
    assert dates_after(model, dates[:100].delete(40), 30).equals(dates[100:])
    assert model.season_length_ == (SEASONS[frequency] if SEASONS[frequency] < 100 else 1)


@pytest.mark.parametrize(
    "times",
    [
        pd.period_range("2000-01", periods=60, freq="M"),
        pd.period_range("2000-01", periods=60, freq="Q-NOV"),
        pd.period_range("2000-01", periods=60, freq="W"),
        pd.timedelta_range(0, periods=60, freq="250ms"),
        pd.Index(range(1950, 2250, 5)),
        pd.date_range("2000-01-01", periods=60, freq="MS") + pd.Timedelta(days=14, hours=9),
        pd.DatetimeIndex([pd.Timestamp("2000-01-30") + pd.DateOffset(months=m) for m in range(60)]),
        pd.bdate_range("2020-01-05", periods=60, freq="C", weekmask="Sun Mon Tue Wed Thu"),
        pd.date_range("2021-10-29", periods=60, freq="h", tz="Europe/Berlin"),
        pd.date_range("2021-10-29", periods=60, freq="h", tz="dateutil/Europe/Berlin"),
        pd.date_range("2021-10-29T00:00+05:30", periods=60, freq="h"),
        pd.date_range("1500-01-01", periods=60, freq="YS", unit="s"),
    ],
    ids=lambda times: f"{times.dtype} from {times[0]}",
)
def test_other_kinds_of_time(linear, times):
    assert dates_after(linear(), times[:45], 15).tolist() == times[45:].tolist()


@pytest.mark.parametrize(
    ("pattern", "frequency"),
    [
        *[
            (p, "D")
            for p in ("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%Y%m%d", " %d-%b-%y")
        ],
        *[(p, "D") for p in ("%B %d, %Y", "%a, %d %b %Y", "%Y/%m/%d")],
        *[(p, "MS") for p in ("%Y-%m", "%b %Y", "%Y %b", "%m/%Y", "%Y%m", "%YM%m", "%b-%y")],
        *[(p, "7h") for p in ("%Y-%m-%dT%H:%M:%S", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p")],
    ],
)
def test_dates_as_text(linear, pattern, frequency):
    dates = pd.date_range("2020-01-01", periods=65, freq=frequency)
    table = pd.DataFrame({"when": dates[:60].strftime(pattern), "value": np.arange(60.0)})
    assert linear(time_col="when").fit(table).forecast(5)["when"].tolist() == dates[60:].tolist()


def test_quarters_as_text_and_months_as_numbers(linear):
    quarters = pd.period_range("2010Q1", periods=20, freq="Q").astype(str)
    assert dates_after(linear(), quarters, 1)[0] == pd.Timestamp("2015-01-01")
    months = pd.date_range("2010", periods=36, freq="MS").strftime("%Y%m").astype(int)
    table = pd.DataFrame({"month": months, "value": np.arange(36.0)})
    assert linear(time_col="month").fit(table).forecast()["month"][0] == pd.Timestamp("2013")


@pytest.mark.parametrize("frequency", ["h", "D"])
def test_text_with_changing_offsets(linear, frequency):
    dates = pd.date_range("2021-03-26", periods=100, freq=frequency, tz="Europe/Paris")
    assert dates_after(linear(), dates[:95].astype(str), 5).tolist() == dates[95:].tolist()


@pytest.mark.parametrize(
    ("pattern", "start", "message"),
    [("%d/%m/%Y", "2020", "'01/02/2020' is ambiguous"), ("%b-%y", "1949", "1949 or .* 2049")],
)
def test_ambiguous_text_is_refused(linear, pattern, start, message):
    with pytest.raises(ValueError, match=message):
        dates_after(linear(), pd.date_range(start, periods=40, freq="MS").strftime(pattern), 1)


def test_training_dates_settle_later_ambiguous_ones(linear):
    dates = pd.date_range("2020-01-01", periods=65)
    text, model = series_on(dates.strftime("%m/%d/%Y")), linear()
    expected = model.fit(series_on(dates)[:60]).predict(series_on(dates)[60:])
    assert_allclose(model.fit(text[:60]).predict(text[60:]), expected)


@pytest.mark.parametrize("dtype", [pl.Date, pl.Datetime("ms"), pl.Datetime("ns", "Asia/Tokyo")])
def test_polars_dates_keep_their_type(linear, dtype):
    dates = pl.Series(pd.date_range("2020-01-01", periods=40).to_numpy()).cast(dtype)
    forecast = linear().fit(pl.DataFrame({"day": dates[:30], "value": range(30)})).forecast(10)
    assert forecast["day"].dtype == dtype
    assert forecast["day"].equals(dates[30:])


def test_same_moments_in_another_zone(linear):
    series = series_on(pd.date_range("2021-03-01", periods=100, tz="Europe/Paris"))
    model = linear().fit(series[:90])
    assert_allclose(model.predict(series[90:].tz_convert("UTC")), model.predict(series[90:]))
    with pytest.raises(ValueError, match="time zone"):
        model.predict(series[90:].tz_localize(None))


def test_rows_out_of_order_are_sorted(linear, monthly):
    shuffled = monthly.sample(frac=1, random_state=0)
    assert linear().fit(shuffled).forecast(3).equals(linear().fit(monthly).forecast(3))


def test_missing_date_is_a_missing_value(linear, monthly):
    holes = monthly.index[[30, 31, 70, 110, 118]]
    dropped, blank = monthly.drop(holes), monthly.mask(monthly.index.isin(holes))
    forecast = linear(horizon=12).fit(dropped).forecast()
    assert forecast.equals(linear(horizon=12).fit(blank).forecast())
    assert_allclose(forecast, linear(horizon=12).fit(monthly).forecast(), atol=4)


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("2020-01-05", "2020-01-05 is in several rows.*`id_col`"),
        ("2020-01-05 10:30", "unevenly spaced, as from 2020-01-05 to 2020-01-05 10:30"),
        ("9020-01-05", "to 9020-01-05 there are .* mistyped"),
        (None, "empty in row 40"),
    ],
)
def test_bad_times_are_named(linear, extra, message):
    dates = pd.date_range("2020-01-01", periods=40).append(pd.DatetimeIndex([extra]))
    with pytest.raises(ValueError, match=message):
        dates_after(linear(), dates, 1)


def test_rows_off_the_grid_or_far_ahead_are_refused(linear, monthly):
    model = linear().fit(monthly)
    with pytest.raises(ValueError, match="2020-01-15 is not on the grid"):
        model.predict(series_on(pd.DatetimeIndex(["2020-01-15"])))
    model.fit(series_on(pd.date_range("2020", periods=50, freq="min")))
    with pytest.raises(ValueError, match="mistyped"):
        model.predict(series_on(pd.DatetimeIndex(["2120"])))

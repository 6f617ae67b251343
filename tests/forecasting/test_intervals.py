import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm


@pytest.fixture
def walks(rng):
    """Random walks whose steps have standard deviations from 1 to 1,000."""
    sizes = np.geomspace(1, 1000, 300)
    return rng.normal(size=(300, 300)).cumsum(0) * sizes, sizes


@pytest.mark.parametrize("level", [0.5, 0.9, 0.99])
def test_widths_are_those_of_a_random_walk(linear, walks, level):
    series, sizes = walks
    lower, upper = linear(horizon=6).fit(series).forecast_interval(6, level)
    exact = 2 * norm.ppf((1 + level) / 2) * np.sqrt(np.arange(1, 7))[:, None] * sizes
    relative = (upper - lower) / exact
    assert_allclose(relative.mean(axis=1), 1, atol=0.13)  # at every step
    assert_allclose(relative[:, :100].mean(), relative[:, -100:].mean(), atol=0.1)


@pytest.mark.parametrize("strategy", ["direct", "recursive"])
def test_coverage_holds_beyond_the_horizon(linear, walks, strategy):
    past, actual = walks[0][:260], walks[0][260:]
    lower, upper = linear(horizon=4, strategy=strategy).fit(past).forecast_interval(40)
    is_covered = (lower <= actual) & (actual <= upper)
    assert 0.85 < is_covered[:4].mean() < 0.95
    assert 0.85 < is_covered[4:].mean() < 0.95


def test_single_series_are_covered_on_average(linear, rng):
    hits = []
    for _ in range(60):
        series = 10 * np.sin(np.arange(126) * np.pi / 6) + rng.normal(size=126)
        lower, upper = linear(horizon=6).fit(series[:120]).forecast_interval()
        hits.append((lower <= series[120:]) & (series[120:] <= upper))
    assert 0.85 < np.mean(hits) < 0.95


def test_levels_are_nested_around_the_forecast(linear, monthly):
    model = linear(horizon=6).fit(monthly)
    lowers, uppers = zip(*(model.forecast_interval(9, p) for p in (0.5, 0.9, 0.999)), strict=True)
    assert lowers[0].index.equals(model.forecast(9).index)
    assert (np.diff([*lowers[::-1], model.forecast(9), *uppers], axis=0) > 0).all()


def test_series_that_ended_early_is_less_certain(linear, walks):
    series = walks[0][:, :50] / walks[1][:50]
    series[-15:, :25] = np.nan
    lower, upper = linear(horizon=6).fit(series).forecast_interval(1)
    assert (upper - lower)[0, :25].mean() > 2 * (upper - lower)[0, 25:].mean()


@pytest.mark.parametrize("level", [0, 1, 90, np.nan, "0.9"])
def test_level_is_a_share(linear, monthly, level):
    with pytest.raises(ValueError, match="`level` must be"):
        linear().fit(monthly).forecast_interval(level=level)


def test_too_short_to_hold_out(linear):
    with pytest.raises(ValueError, match="at least 6"):
        linear().fit([1, 2, 4]).forecast_interval()

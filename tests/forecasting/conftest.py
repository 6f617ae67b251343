import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from sktorch_mlp import LagForecaster


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def monthly(rng):
    steps = np.arange(120)
    values = 100 + steps + 20 * np.sin(2 * np.pi * steps / 12) + rng.normal(0, 2, 120)
    return pd.Series(values, pd.date_range("2010-01-01", periods=120, freq="MS"), name="sales")


@pytest.fixture
def shop(rng):
    """Daily sales that follow a planned promotion, and yesterday's weather."""
    promo, weather = rng.integers(0, 2, 400), rng.normal(size=400)
    sales = 50 + 20 * promo + 5 * np.roll(weather, 1) + rng.normal(0, 0.5, 400)
    dates = pd.date_range("2020-01-01", periods=400)
    return pd.DataFrame({"sales": sales, "promo": promo, "weather": weather}, dates)


@pytest.fixture
def long(monthly):
    """Series "b" starts late and "c" ends early."""
    parts = {"a": monthly, "b": 10 * monthly[30:], "c": monthly[:100] / 10}
    return pd.concat(parts, names=["shop", "month"]).reset_index()


@pytest.fixture
def linear():
    """Makes forecasters that are quick and exactly repeatable."""
    return lambda **params: LagForecaster(Ridge(), **params)

"""Series on a time grid -> windows -> any regressor -> forecasts."""

from ._forecaster import LagForecaster

__all__ = ["LagForecaster"]

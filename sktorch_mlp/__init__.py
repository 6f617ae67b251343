"""Fast, accurate scikit-learn neural networks on PyTorch."""

from .display import ForecastDisplay, LossCurveDisplay, SearchDisplay, WeightDisplay
from .estimators import MLPClassifier, MLPRegressor, from_sklearn
from .forecasting import LagForecaster

__all__ = [
    "ForecastDisplay",
    "LagForecaster",
    "LossCurveDisplay",
    "MLPClassifier",
    "MLPRegressor",
    "SearchDisplay",
    "WeightDisplay",
    "from_sklearn",
]

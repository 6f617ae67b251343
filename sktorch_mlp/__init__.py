"""Fast, accurate scikit-learn neural networks on PyTorch."""

from .estimators import MLPClassifier, MLPRegressor, from_sklearn
from .forecasting import LagForecaster

__all__ = ["LagForecaster", "MLPClassifier", "MLPRegressor", "from_sklearn"]

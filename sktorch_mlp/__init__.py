"""Fast, accurate scikit-learn neural networks on PyTorch."""

from .estimators import MLPClassifier, MLPRegressor, from_sklearn

__all__ = ["MLPClassifier", "MLPRegressor", "from_sklearn"]

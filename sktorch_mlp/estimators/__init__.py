"""The scikit-learn estimators."""

from ._classifier import MLPClassifier
from ._from_sklearn import from_sklearn
from ._regressor import MLPRegressor

__all__ = ["MLPClassifier", "MLPRegressor", "from_sklearn"]

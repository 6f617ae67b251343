"""Find the model to draw inside whatever a user has wrapped it in."""

from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

# Where a search, a TransformedTargetRegressor and a LagForecaster keep their fitted model.
_WRAPPED = ("best_estimator_", "regressor_", "estimator_")


def unwrap(attribute: str, estimator: Any, needed: str) -> Any:
    """The first estimator with ``attribute``, going inwards. ``needed`` describes it in errors."""
    while isinstance(estimator, Pipeline):
        estimator = estimator[-1]
    check_is_fitted(estimator)
    if hasattr(estimator, attribute):
        return estimator
    for name in _WRAPPED:
        if hasattr(estimator, name):
            return unwrap(attribute, getattr(estimator, name), needed)
    if hasattr(estimator, "cv_results_"):
        raise ValueError("This search has kept no model to draw. Fit it with refit=True.")
    raise TypeError(
        f"This display needs {needed}, alone or as the last step of a Pipeline. "
        f"Got {type(estimator).__name__}."
    )

"""Pictures of fitted models, in the style of scikit-learn's Display classes."""

from ._forecast import ForecastDisplay
from ._loss_curve import LossCurveDisplay
from ._search import SearchDisplay
from ._weights import WeightDisplay

__all__ = ["ForecastDisplay", "LossCurveDisplay", "SearchDisplay", "WeightDisplay"]

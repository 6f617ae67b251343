"""The forecaster's hyperparameters, each declared once."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..estimators._rules import (
    AUTO,
    BOOLEAN,
    NONE,
    Rule,
    instance,
    integer,
    one_of,
    parameter,
    several,
)
from ._network import default_regressor

_REGRESSOR = Rule(
    "a scikit-learn regressor",
    lambda value: (
        hasattr(value, "fit") and hasattr(value, "predict") and not isinstance(value, type)
    ),
)
_LAGS = Rule("a list of such", lambda lags: several(integer(1)).accepts(lags) and len(lags))
_COLUMN = instance("None, or a column's name or position", Hashable)
_COLUMNS = Rule("a list of them", lambda columns: np.ndim(columns) == 1)


@dataclass(eq=False, repr=False)
class ForecasterParameters:
    estimator: Any = parameter(None, NONE | _REGRESSOR, positional=True)
    lags: Any = parameter("auto", AUTO | integer(1) | _LAGS)
    horizon: int = parameter(1, integer(1))
    season_length: Any = parameter("auto", one_of("auto", None) | integer(1))
    strategy: str = parameter("direct", one_of("direct", "recursive"))
    normalize: str | None = parameter("auto", one_of("auto", "window", "series", None))
    future_covariates: Any = parameter(None, one_of("all") | _COLUMN | _COLUMNS)
    nonnegative: bool = parameter(False, BOOLEAN)
    id_col: Any = parameter(None, _COLUMN)
    time_col: Any = parameter(None, _COLUMN)
    random_state: Any = parameter(
        None, NONE | integer(0) | instance("a RandomState", np.random.RandomState)
    )

    @property
    def _regressor(self) -> Any:
        return default_regressor() if self.estimator is None else self.estimator

"""The estimator: scikit-learn's protocol around a forecaster."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..estimators._rules import NONE, Rule, check_parameters, integer, number
from ..persistence import SavedModelMixin
from ._backtest import backtest
from ._fitted import Fitted
from ._outlook import Curves, Outlook
from ._parameters import ForecasterParameters
from ._roles import find_keys
from ._tables import Table, as_table
from ._training import train

_MAX_STEPS = 10**6
_MAX_VALUES = 10**9


@dataclass(eq=False, repr=False)
class LagForecaster(RegressorMixin, ForecasterParameters, SavedModelMixin):
    """Forecast one series or many from their own past, with any regressor.

    Rows are time steps, so scikit-learn's pipelines, searches and time-ordered splitters work
    with it unchanged. Dates are read from an index or a column, and set the season and the
    calendar features. NaN and missing dates are steps that were not observed.

    Parameters
    ----------
    estimator : regressor, optional
        What learns from the windows. By default an `MLPRegressor` with 512 hidden units and the
        absolute error, whose parameters can be set or searched as ``estimator__<name>``. In any
        `MLPRegressor`, a parameter left at ``"auto"`` gets the value that suits windows.
    lags : "auto", int or list of int, default="auto"
        How many of the latest steps the regressor sees, or which: lag 1 is the last one known.
        ``"auto"`` takes two seasons or 1.5 horizons, and adds summaries of the steps before.
    horizon : int, default=1
        How many steps ahead to learn. It defines the task that `score` measures, so it is not
        something to tune. `forecast` can go further, by feeding its forecasts back in.
    season_length : "auto", int or None, default="auto"
        Steps in a season. ``"auto"`` takes it from the dates or, without any, from the values.
    strategy : {"direct", "recursive"}, default="direct"
        Learn every step of the horizon, or learn one step and repeat it.
    normalize : {"auto", "window", "series", None}, default="auto"
        ``"window"`` measures each window from its last value, in units of its typical change,
        which follows trends and shifts. ``"series"`` standardises each series, which suits those
        that return to a level. ``"auto"`` tries both on the end of the training data. With None
        the regressor gets the values as they are.
    future_covariates : list of names or positions, or "all", optional
        Columns of ``X`` that are known ahead, such as a planned price. All other columns are read
        only at earlier rows.
    nonnegative : bool, default=False
        Never forecast, or put a bound, below zero.
    id_col : name or position, optional
        The column that tells the series of a long table apart.
    time_col : name or position, optional
        The column of dates or whole numbers. By default a dated index, or the one column of dates.
    random_state : int or RandomState, optional
        Seeds the regressor, unless that has a seed of its own.

    Attributes
    ----------
    estimator_ : regressor
        The fitted regressor, if there is just one.
    estimators_ : list of regressors
        All of them: one for each step where a single one cannot serve.
    lags_ : ndarray
        The lags in use.
    season_length_ : int
        The season in use, or 1.
    normalize_ : str or None
        The normalisation in use.
    trust_ : float
        The weight, from 0.1 to 1, of the regressor's correction to a seasonal baseline. It is
        below 1 only with little data, where held-out errors decide it.
    n_features_in_ : int
        The number of columns of ``X``.
    feature_names_in_ : ndarray of str
        Their names, if they all have one.

    Examples
    --------
    >>> import numpy as np
    >>> from sktorch_mlp import LagForecaster
    >>> sales = 50 + np.arange(80) + np.tile([0, 20, 10, -30], 20)
    >>> model = LagForecaster(horizon=4, random_state=0).fit(sales)
    >>> model.season_length_
    4
    >>> model.forecast(4).round()
    array([130., 151., 142., 103.])
    """

    _fit_attributes = ("_state",)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from past steps. If it raises, the estimator stays as it was.

        Parameters
        ----------
        X : array-like, Series or data frame of shape (n_steps,) or (n_steps, n_columns)
            Without ``y``, the series: one in each column, or a long table with ``id_col``.
            With ``y``, covariates. A column that is ``y`` itself, even rescaled, is recognised.
        y : array-like, Series or data frame of shape (n_steps,) or (n_steps, n_series), optional
            The series.

        Returns
        -------
        self : estimator
        """
        check_parameters(self)
        self._state = train(self, *self._filled_tables(X, y))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Forecast each row of ``X`` from earlier rows only.

        If ``X`` holds the series, its values are taken in after every ``horizon`` rows. The rows
        must follow the training rows, or begin with them.

        Parameters
        ----------
        X : array-like, Series or data frame
            The same columns as in `fit`. NaN is a value that has not been observed.

        Returns
        -------
        y : ndarray of shape (n_steps,) or (n_steps, n_series)
            In the units of ``y`` and the order of the rows.
        """
        fitted = self._fitted
        values = fitted.predict(fitted.read(as_table(X, "X"), None))
        return values[:, 0] if fitted.form.is_flat else values

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the R² of `predict` on the observed values, averaged over a wide table's series.

        Parameters
        ----------
        X, y
            As in `fit`. The dates or index of ``y`` place the rows if ``X`` has none.
        sample_weight : array-like of shape (n_steps,), optional
            The weight of each row in the score.

        Returns
        -------
        score : float
        """
        rows = self._fitted.read(*self._tables(X, y))
        actual, predicted = rows.values, self._fitted.predict(rows)
        weights = np.ones(len(rows)) if sample_weight is None else np.asarray(sample_weight)
        is_known = ~np.isnan(actual)
        if is_known.all():
            return float(r2_score(actual, predicted, sample_weight=weights))
        scores = [
            r2_score(actual[known, j], predicted[known, j], sample_weight=weights[known])
            for j, known in enumerate(is_known.T)
            if known.sum() > 1
        ]
        if not scores:
            raise ValueError("There are no observed values to score against. Pass them as y.")
        return float(np.mean(scores))

    def forecast(self, h: int | None = None, X: Any = None, history: Any = None) -> Any:
        """Forecast the steps after the last row.

        Parameters
        ----------
        h : int, optional
            How many steps: ``horizon`` by default, and it may be more.
        X : array-like or data frame, optional
            The ``future_covariates`` of those steps. Dated rows are picked by their dates.
        history : array-like, Series, data frame or tuple (X, y), optional
            Data like that of `fit` to go on from in place of the training rows, without refitting.

        Returns
        -------
        forecast : ndarray, Series or data frame
            Laid out like the series, with its dates. A series with no values at all gets NaN.
        """
        outlook = self._outlook(h, X, history)
        return outlook.write(outlook.values)

    def forecast_interval(
        self, h: int | None = None, level: float = 0.9, X: Any = None, history: Any = None
    ) -> tuple[Any, Any]:
        """Return bounds around `forecast` that hold each value with a given probability.

        They follow the errors, step by step, on the held-out end of the training data, and are
        scaled to each series.

        Parameters
        ----------
        h, X, history
            As in `forecast`.
        level : float, default=0.9
            The share of values that should fall between the bounds.

        Returns
        -------
        lower, upper : ndarray, Series or data frame
            Each laid out like the forecast.
        """
        _check(number("(0, 1)"), level=level)
        outlook = self._outlook(h, X, history)
        lower, upper = self._fitted.bounds(outlook, level)
        return outlook.write(lower), outlook.write(upper)

    def backtest(
        self,
        X: Any,
        y: Any = None,
        *,
        n_origins: int,
        stride: int | None = None,
        refit: bool = False,
    ) -> Any:
        """Forecast ``horizon`` steps from each of the last few origins, as if they were the end.

        It trains its own models, so this estimator need not be fitted and does not change.

        Parameters
        ----------
        X, y
            As in `fit`.
        n_origins : int
            How many origins, shared by all series. The last is ``horizon`` steps before the end.
        stride : int, optional
            Steps from one origin to the next: ``horizon`` by default.
        refit : bool, default=False
            Train at every origin. Otherwise the model trained at the first one serves them all.

        Returns
        -------
        table : data frame, or structured array for NumPy input
            One row for each observed value and origin, with the columns ``series``, ``origin``
            (the last time seen), ``step`` (from 1), ``time``, ``actual`` and ``forecast``.
        """
        check_parameters(self)
        stride = self.horizon if stride is None else stride
        _check(integer(1), n_origins=n_origins, stride=stride)
        return backtest(self, *self._filled_tables(X, y), n_origins, stride, refit)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Get the parameters; with ``deep``, also those of the default regressor.

        Parameters
        ----------
        deep : bool, default=True
            Include the regressor's parameters as ``estimator__<name>``.

        Returns
        -------
        params : dict
        """
        params = super().get_params(deep)
        if deep and self.estimator is None:
            params |= {f"estimator__{k}": v for k, v in self._regressor.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Changing one of the default regressor's creates that regressor.

        Parameters
        ----------
        **params : dict
            Parameters by name, and the regressor's as ``estimator__<name>``.

        Returns
        -------
        self : estimator
        """
        inner = {name: params.pop(name) for name in list(params) if name.startswith("estimator__")}
        super().set_params(**params)
        if inner and self.estimator is None:
            # `set_params(**get_params())` names the estimator too, and must change nothing.
            usual = self.get_params()
            if "estimator" in params and repr(usual | inner) == repr(usual):
                return self
            self.estimator = self._regressor
        return super().set_params(**inner)

    @property
    def estimators_(self) -> list[Any]:
        return self._fitted.model.regressors

    @property
    def estimator_(self) -> Any:
        if len(self.estimators_) > 1:
            raise AttributeError("There is one regressor for each step: see `estimators_`.")
        return self.estimators_[0]

    @property
    def lags_(self) -> np.ndarray:
        return self._fitted.model.task.windows.lags

    @property
    def season_length_(self) -> int:
        return self._fitted.model.task.windows.season

    @property
    def normalize_(self) -> str | None:
        return self._fitted.model.task.windows.normalize

    @property
    def trust_(self) -> float:
        return self._fitted.model.trust

    @property
    def n_features_in_(self) -> int:
        return len(self._fitted.schema.labels)

    @property
    def feature_names_in_(self) -> np.ndarray:
        schema = self._fitted.schema
        if not (schema.is_named and all(isinstance(label, str) for label in schema.labels)):
            raise AttributeError("The columns of X had no names.")
        return schema.labels

    @property
    def _fitted(self) -> Fitted:
        check_is_fitted(self)
        return self._state

    def _tables(self, X: Any, y: Any, name: str = "X") -> tuple[Table, Table | None]:
        table = as_table(X, name).with_columns_from_index([self.id_col, self.time_col])
        series = None if y is None else as_table(y, "y")
        if series and len(series) != len(table):
            counts = len(table), len(series)
            raise ValueError(f"{name} and y have inconsistent numbers of samples: {counts}.")
        return table, series

    def _filled_tables(self, X: Any, y: Any) -> tuple[Table, Table | None]:
        table, series = self._tables(X, y)
        is_blank = table.blank_rows(find_keys(table, self.id_col, self.time_col)[1])
        if is_blank.any():
            return table.take(~is_blank), series and series.take(~is_blank)
        return table, series

    def _curves(
        self, X: Any, y: Any, h: int | None, level: float | None
    ) -> tuple[list[Hashable], Callable[[int], Curves]]:
        """For `ForecastDisplay`: the names of the series, and the curves of each by position."""
        _check(NONE | integer(1), h=h)
        _check(NONE | number("(0, 1)"), level=level)
        fitted = self._fitted
        outlook = fitted.forecast_among(fitted.read(*self._filled_tables(X, y)), h)
        bounds = fitted.bounds(outlook, level) if level and fitted.errors else None
        return outlook.names.tolist(), lambda series: outlook.curves(series, bounds)

    def _outlook(self, h: int | None, X: Any, history: Any) -> Outlook:
        fitted = self._fitted
        h = fitted.horizon if h is None else h
        _check(integer(1), h=h)
        if h > (limit := min(_MAX_STEPS, _MAX_VALUES // len(fitted.names))):
            raise ValueError(f"`h` can be at most {limit:,} for these series. Got {h:,}.")
        if history is not None:
            is_pair = isinstance(history, tuple) and len(history) == 2 and np.ndim(history[0]) > 0
            past, y = history if is_pair else (history, None)
            history = self._tables(past, y, "history")
        return fitted.forecast(int(h), None if X is None else as_table(X, "X"), history)

    def _export_fit(self) -> dict[str, Any]:
        return {"forecaster": self._state}

    def _import_fit(self, fit: dict[str, Any]) -> None:
        self._state = fit["forecaster"]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_state")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.multi_output = True
        tags.target_tags.required = False
        tags.regressor_tags.poor_score = True  # on independent rows, which have no past to learn
        return tags


def _check(rule: Rule, **arguments: Any) -> None:
    for name, value in arguments.items():
        if not rule.accepts(value):
            raise ValueError(f"`{name}` must be {rule.description}. Got {value!r} instead.")

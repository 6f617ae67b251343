"""From the user's tables to a fitted forecaster."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..estimators import MLPRegressor
from ._calendar import learnable_cycles
from ._clock import Clock
from ._covariates import CovariateEncoder
from ._fitted import Fitted
from ._intervals import StepErrors
from ._lags import choose_seasons, choose_windows
from ._model import WindowModel
from ._network import trainer
from ._panel import Panel
from ._parameters import ForecasterParameters
from ._regressors import choose_layout
from ._scales import Scales
from ._schema import Schema
from ._tables import Table
from ._task import MAX_WINDOWS, Source, Task
from ._timeline import Timeline
from ._validation import ENOUGH_TO_TRUST, MIN_TRUST, Holdout

_PILOT_EFFORT = 1 / 3
_MIN_PILOT_WINDOWS = 250


def train(
    params: ForecasterParameters,
    X: Table,
    y: Table | None,
    *,
    with_intervals: bool = True,
    pattern: str | None = None,
) -> Fitted:
    """``pattern`` is how dates in text are written, if more rows than these have shown it."""
    schema = Schema.learn(X, y, params.id_col, params.time_col, params.future_covariates)
    rows = schema.read(X, y, pattern)
    if len(rows) < 2:
        raise ValueError("A series needs at least 2 rows to learn from. Got 1 sample.")
    clock = Clock.infer(rows.times)
    steps = rows.own_steps(clock)
    rows.check_regular(steps, clock)
    panel = rows.to_panel(steps, clock)
    timeline, names, form = Timeline.of(rows, steps, clock, panel.starts), rows.names, rows.form
    del rows, steps  # each as large as the data

    task, source = _plan(params, schema, panel, clock)
    model, errors = _learn(params, task, source, with_intervals)
    past = panel.tail(task.windows.length) if schema.holds_series else panel
    return Fitted(
        schema, form, timeline, names, source.scales, past, int(params.horizon), model, errors
    )


def _learn(
    params: ForecasterParameters, task: Task, source: Source, with_intervals: bool
) -> tuple[WindowModel, StepErrors | None]:
    """The model trains on every step. A lighter pilot, which misses the last, shows how it errs."""
    holdout = Holdout.of(source, params.horizon, task.windows.season)
    normalize: Any = params.normalize
    if normalize == "auto":
        normalize = holdout.choose_normalization(task) if holdout else "window"
    task = task.normalized(normalize)
    setup = params._regressor, params.random_state, normalize is not None
    model = WindowModel.fit(task, source, trainer(*setup), MAX_WINDOWS)

    is_in_doubt = normalize is not None and len(source.panel.values) < ENOUGH_TO_TRUST
    pilot = None
    if holdout and (is_in_doubt or with_intervals):
        n_windows = max(_MIN_PILOT_WINDOWS, int(_PILOT_EFFORT * model.n_windows))
        pilot = holdout.fit(task, trainer(*setup, _PILOT_EFFORT), n_windows)
    trust = 1.0
    if is_in_doubt:
        trust = holdout.weigh(pilot)[0] if holdout and pilot else MIN_TRUST

    final: dict[str, Any] = {"trust": trust, "nonnegative": bool(params.nonnegative)}
    errors = None
    if holdout and pilot and with_intervals:
        errors = holdout.measure_errors(replace(pilot, **final), params.horizon)
    return replace(model, **final), errors


def _plan(
    params: ForecasterParameters, schema: Schema, panel: Panel, clock: Clock
) -> tuple[Task, Source]:
    lasts = panel.last_observed(panel.all_series, panel.stops)
    longest = int(np.max(lasts + 1 - panel.first_observed))
    if longest < 2:
        raise ValueError(
            "No series has 2 values to learn from: y contains NaN in all other rows, or each id "
            "has only one row."
        )
    seasons = choose_seasons(params.season_length, panel, clock)
    windows = choose_windows(params.lags, params.horizon, seasons, longest)
    scales = Scales.measure(panel, windows.season)
    covariates = CovariateEncoder.learn(panel, scales, schema.covariates, windows.lags)
    # Each further output costs a window, and a short series has few.
    n_outputs = max(1, min(params.horizon, longest // 3)) if params.strategy == "direct" else 1
    estimator = params._regressor
    is_single = isinstance(estimator, MLPRegressor) and estimator.dtype != "float64"
    task = Task(
        windows,
        covariates,
        learnable_cycles(clock, int(panel.stops.max())),
        int(n_outputs),
        choose_layout(estimator, n_outputs, bool(covariates.is_known_ahead.any())),
        "float32" if is_single and params.normalize is not None else "float64",
    )
    return task, Source(panel, scales, clock)

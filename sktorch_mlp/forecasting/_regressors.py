"""Fit any regressor to several steps ahead."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sklearn.utils import get_tags

from ..estimators import MLPRegressor

type Layout = Literal["joint", "separate", "stacked"]
# X, y, weights -> a fitted regressor
type Trainer = Callable[[np.ndarray, np.ndarray, np.ndarray], Any]

_STACKED_ROWS_PER_WINDOW = 4
_MAX_STACKED_CELLS = 2**24


@dataclass(frozen=True)
class Inputs:
    common: np.ndarray  # (windows, features)
    by_step: np.ndarray  # (windows, steps, features) what only that step may see

    def empty_like(self, n_windows: int) -> Inputs:
        parts = self.common, self.by_step
        return Inputs(*(np.empty((n_windows, *part.shape[1:]), part.dtype) for part in parts))


def choose_layout(estimator: Any, n_outputs: int, has_known_ahead: bool) -> Layout:
    """One model with an output for each step, if it may be: all its outputs see all its inputs.

    Otherwise one model for each step or, as a network can tell steps apart, one row for each.
    """
    is_network = isinstance(estimator, MLPRegressor)
    if n_outputs == 1:
        return "separate"
    if has_known_ahead:
        return "stacked" if is_network else "separate"
    return "joint" if is_network or get_tags(estimator).target_tags.multi_output else "separate"


def fit_regressors(
    layout: Layout, train: Trainer, inputs: Inputs, targets: np.ndarray, weights: np.ndarray
) -> list[Any]:
    if layout == "joint":
        return [train(inputs.common, targets, weights)]
    if layout == "separate":
        return [train(_for_step(inputs, step), y, weights) for step, y in enumerate(targets.T)]
    n_rows = min(
        _STACKED_ROWS_PER_WINDOW * max(len(targets), 1000),
        _MAX_STACKED_CELLS // inputs.common.shape[1],
    )
    windows, steps = np.divmod(thin_out(targets.size, n_rows), targets.shape[1])
    return [train(_stack(inputs, windows, steps), targets[windows, steps], weights[windows])]


def predict_steps(layout: Layout, regressors: list[Any], inputs: Inputs) -> np.ndarray:
    """Shape (windows, steps)."""
    shape = inputs.by_step.shape[:2]
    if layout == "joint":
        outputs = regressors[0].predict(inputs.common)
    elif layout == "separate":
        columns = [model.predict(_for_step(inputs, step)) for step, model in enumerate(regressors)]
        outputs = np.column_stack(columns)
    else:
        outputs = regressors[0].predict(_stack(inputs, *np.indices(shape).reshape(2, -1)))
    if np.size(outputs) != np.prod(shape):
        raise ValueError(
            "`estimator` must predict one value for each target, so not several quantiles. "
            "For a range, call `forecast_interval`."
        )
    return np.reshape(outputs, shape)


def thin_out(n: int, limit: int) -> np.ndarray:
    """At most ``limit`` of ``range(n)``, evenly spread but never in step with a season."""
    if n <= limit:
        return np.arange(n)
    edges = np.arange(limit + 1) * n // limit
    return np.random.default_rng(0).integers(edges[:-1], edges[1:])


def _for_step(inputs: Inputs, step: int) -> np.ndarray:
    if not inputs.by_step.size:
        return inputs.common
    return np.hstack([inputs.common, inputs.by_step[:, step]])


def _stack(inputs: Inputs, windows: np.ndarray, steps: np.ndarray) -> np.ndarray:
    n_steps = inputs.by_step.shape[1]
    # Hats that each cover one step, or a few neighbouring ones of a long horizon.
    knots = np.linspace(0, n_steps - 1, min(n_steps, 24))
    hats = np.maximum(0, 1 - np.abs(np.arange(n_steps)[:, None] - knots) / knots[1])
    parts = [inputs.common[windows], inputs.by_step[windows, steps], hats[steps]]
    return np.hstack(parts, dtype=inputs.common.dtype)

"""Hold out the end of each series, to choose a normalisation and to measure errors."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ._intervals import StepErrors
from ._model import Source, Task, TooFewValues, WindowModel
from ._panel import spread_out
from ._regressors import Trainer, thin_out
from ._scales import Scales
from ._windows import Normalization
from ._defaults import K

_HELD_OUT_SHARE = 0.2
_MAX_VALUES = 2**19
_MAX_ORIGINS = 2000
_MIN_ORIGINS = 250
_PROBE_WINDOWS = 2000


@dataclass(frozen=True)
class Holdout:
    """A model trains on ``early``, then forecasts from the origins in ``whole`` that follow it."""

    early: Source
    whole: Source

    @classmethod
    def of(cls, source: Source, horizon: int, season: int) -> Self | None:
        """None if no series is long enough. A large panel is sampled."""
        panel = source.panel
        stops = panel.last_observed(panel.all_series, panel.stops) + 1
        starts = np.maximum(panel.first_observed, stops - _MAX_VALUES)
        series = np.flatnonzero(stops - starts >= 6)
        if not len(series):
            return None
        series = series[thin_out(len(series), int(_MAX_VALUES / np.mean((stops - starts)[series])))]
        starts, stops = starts[series], stops[series]
        lengths = stops - starts
        n_held = np.clip((_HELD_OUT_SHARE * lengths).astype(int), horizon, lengths // 3)
        early = panel.cut(series, starts, stops - n_held)
        scales = Scales.measure(early, season)
        whole = panel.cut(series, starts, stops)
        return cls(Source(early, scales, source.clock), Source(whole, scales, source.clock))

    def choose_normalization(self, task: Task, horizon: int) -> Normalization:
        """By a linear model, which costs little. Following each window is the safer choice."""
        layout = "separate" if task.covariates.is_known_ahead.any() else "joint"
        losses = {}
        for normalize in ("window", "series"):
            variant = replace(task, windows=replace(task.windows, normalize=normalize))
            variant = replace(variant, layout=layout)
            if layout == "separate":
                variant = replace(variant, n_outputs=min(task.n_outputs, 4))
            try:
                model = WindowModel.fit(variant, self.early, _Ridge.fit, _PROBE_WINDOWS)
            except TooFewValues:
                return "window"
            series, _, errors = self._errors(model, horizon, _MIN_ORIGINS)
            naive_errors = self.early.scales.naive_error[series, None]
            losses[normalize] = np.nansum(errors / np.where(naive_errors > 0, naive_errors, np.inf))
        return "series" if losses["series"] < K["margin"] * losses["window"] else "window"

    def measure_errors(
        self, task: Task, train: Trainer, horizon: int, max_windows: int, nonnegative: bool
    ) -> StepErrors | None:
        try:
            model = replace(
                WindowModel.fit(task, self.early, train, max_windows), nonnegative=nonnegative
            )
        except TooFewValues:
            return None
        n_held = self.whole.panel.stops - self.early.panel.stops
        n_steps = int(min(max(horizon, min(24, n_held.max() // 2)), n_held.max()))
        n_origins = max(_MIN_ORIGINS, _MAX_ORIGINS * task.n_outputs // max(n_steps, task.n_outputs))
        series, origins, errors = self._errors(model, n_steps, n_origins)
        units = model.error_units(self.whole, series, origins)[:, None]
        # Overlapping forecasts share their errors, so there are fewer than there seem to be.
        n_independent = n_held.sum() / np.sqrt(horizon)
        return StepErrors.summarize(errors / np.where(units > 0, units, np.inf), n_independent)

    def _errors(
        self, model: WindowModel, n_steps: int, n_origins: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Series, origins and absolute errors by step: NaN past the end of the data."""
        panel = self.whole.panel
        series, origins = spread_out(self.early.panel.stops - 1, panel.stops - 1)
        picks = thin_out(len(series), n_origins)
        series, origins = series[picks], origins[picks]
        actual = panel.read(series[:, None], origins[:, None] + np.arange(1, n_steps + 1))
        return (
            series,
            origins,
            np.abs(actual - model.forecast(self.whole, series, origins, n_steps)),
        )


@dataclass(frozen=True)
class _Ridge:
    """Without an intercept, as the windows come centred."""

    coefficients: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Self:
        weighted = X.T * weights
        penalty = np.eye(X.shape[1]) * K.get("ridge", 10)
        return cls(np.linalg.solve(weighted @ X + penalty, weighted @ y))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return X @ self.coefficients

"""Hold out the end of each series: to choose a normalisation, and to see how a model errs."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch

from ._intervals import StepErrors
from ._model import WindowModel
from ._panel import spread_out
from ._regressors import Trainer, thin_out
from ._scales import Scales
from ._task import Source, Task, TooFewValues
from ._windows import Normalization, ratio

MIN_TRUST = 0.1
ENOUGH_TO_TRUST = 4000  # values; with so many, a holdout says more about its years than the model

_HELD_OUT_SHARE = 0.2
_ENOUGH_HELD_OUT = 4000
_MAX_VALUES = 2**19
_MAX_ORIGINS = 2000
_MIN_ORIGINS = 250
_PROBE_WINDOWS = 2000
_STEPS_MEASURED = 24  # even for a shorter horizon, since forecasts often go beyond it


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
        lengths = stops - starts
        if not len(series := np.flatnonzero(lengths >= 6)):
            return None
        series = series[thin_out(len(series), int(_MAX_VALUES / lengths[series].mean()))]
        starts, stops, lengths = starts[series], stops[series], lengths[series]
        wanted = np.minimum(_HELD_OUT_SHARE * lengths, _ENOUGH_HELD_OUT / len(series)).astype(int)
        early = panel.cut(series, starts, stops - np.clip(wanted, horizon, lengths // 3))
        whole, scales = panel.cut(series, starts, stops), Scales.measure(early, season)
        return cls(Source(early, scales, source.clock), Source(whole, scales, source.clock))

    def choose_normalization(self, task: Task) -> Normalization:
        """By a linear model, which costs little. A series must clearly return to its level."""
        if not task.covariates.is_known_ahead.any():
            task = replace(task, layout="joint")
        elif task.n_outputs > 1:
            task = replace(task, layout="stacked")
        losses = []
        for variant in (task.normalized("window"), task.normalized("series")):
            if not (model := self.fit(variant, _Ridge.fit, _PROBE_WINDOWS)):
                return "window"
            losses.append(self.weigh(model, _MIN_ORIGINS)[1])
        margin = 0.97 - 0.5 / np.sqrt(self._n_independent(task))
        return "series" if losses[1] < margin * losses[0] else "window"

    def fit(self, task: Task, train: Trainer, max_windows: int) -> WindowModel | None:
        try:
            return WindowModel.fit(task, self.early, train, max_windows)
        except TooFewValues:
            return None

    def weigh(self, model: WindowModel, n_origins: int = _MAX_ORIGINS) -> tuple[float, float]:
        """How far to trust a model's corrections to the baseline, and its mean error if so.

        The likeliest share under Laplace errors, given that more data usually earns more trust.
        """
        series, origins = self._origins(n_origins)
        units = self.early.scales.naive_error[series, None]
        bare, full = (
            ratio(self._errors(variant, series, origins, model.task.n_outputs), units)
            for variant in (replace(model, trust=0), model)
        )
        is_known, trusts = ~np.isnan(bare), np.linspace(MIN_TRUST, 1, 19)
        bare, change = bare[is_known], (full - bare)[is_known]
        totals = np.array([np.abs(bare + trust * change).sum() for trust in trusts])
        losses = totals / max(len(bare), 1) + 1e-12

        n_values = len(self.early.panel.values)
        surprise = (trusts - n_values / (n_values + 300)) / 0.3
        best = np.argmin(self._n_independent(model.task) * np.log(losses) + surprise**2 / 2)
        return float(trusts[best]), float(losses[best])

    def measure_errors(self, model: WindowModel, horizon: int) -> StepErrors | None:
        longest = int(self._n_held.max())
        n_steps = min(max(horizon, min(_STEPS_MEASURED, longest // 2)), longest)
        n_rounds = -(-n_steps // model.task.n_outputs)
        series, origins = self._origins(max(_MIN_ORIGINS, _MAX_ORIGINS // n_rounds))
        errors = np.abs(self._errors(model, series, origins, n_steps))
        units = model.error_units(self.whole, series, origins)
        errors[units[:, 0] == 0] = np.nan if units.any() else 0  # a flat series tells nothing
        return StepErrors.summarize(ratio(errors, units), self._n_independent(model.task))

    @property
    def _n_held(self) -> np.ndarray:
        return self.whole.panel.stops - self.early.panel.stops

    def _n_independent(self, task: Task) -> float:
        """Overlapping forecasts share their errors, so there are fewer than there seem to be."""
        return float(self._n_held.sum() / np.sqrt(task.n_outputs))

    def _origins(self, limit: int) -> tuple[np.ndarray, np.ndarray]:
        series, origins = spread_out(self.early.panel.stops - 1, self.whole.panel.stops - 1)
        picks = thin_out(len(series), limit)
        return series[picks], origins[picks]

    def _errors(
        self, model: WindowModel, series: np.ndarray, origins: np.ndarray, n_steps: int
    ) -> np.ndarray:
        """Shape (origins, steps), with NaN where there is no actual value."""
        actual = self.whole.panel.stretches(series, origins + 1, n_steps)
        return actual - model.forecast(self.whole, series, origins, n_steps)


@dataclass(frozen=True)
class _Ridge:
    """No intercept, as windows come centred; in torch, whose threads NumPy's would fight."""

    coefficients: torch.Tensor

    @classmethod
    def fit(cls, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Self:
        weighted = torch.from_numpy(X.T * weights)
        system = weighted @ torch.from_numpy(X).double()
        system.diagonal().add_(10)
        return cls(torch.linalg.solve(system, weighted @ torch.from_numpy(y)))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return (torch.from_numpy(X).double() @ self.coefficients).numpy()

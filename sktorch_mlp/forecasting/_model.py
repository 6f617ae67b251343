"""Train on windows, and roll forecasts forward from any origin."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..persistence import saved
from ._baseline import blend_guesses, learn_blend
from ._regressors import Inputs, Trainer, fit_regressors, predict_steps
from ._task import Examples, Source, Task


@saved
@dataclass(frozen=True)
class Standardizer:
    """Brings the inputs, and what the baseline leaves of the targets, to a size of about 1.

    The lags share one scale, as do the steps ahead, so that they keep their proportions.
    """

    input_means: np.ndarray
    level_scale: float
    blend: np.ndarray
    target_scale: float

    @classmethod
    def learn(cls, task: Task, examples: Examples) -> Self:
        if task.windows.normalize is None:
            return cls(np.zeros(1), 1.0, np.zeros(0), 1.0)
        common, weights = examples.inputs.common, examples.weights
        levels = common[:, : task.windows.n_levels]
        level_scale = np.sqrt(np.vecdot(levels, levels).mean() / levels.shape[1])
        blend = learn_blend(examples.guesses, examples.targets, weights)
        errors = np.abs(examples.targets - blend_guesses(blend, examples.guesses)).mean(1)
        means = common.mean(0, dtype=float).astype(common.dtype)
        return cls(means, float(level_scale) or 1.0, blend, float(np.mean(weights * errors)))

    def scale_inputs(self, task: Task, inputs: Inputs) -> Inputs:
        """In place."""
        if task.windows.normalize is None:
            return inputs
        inputs.common[:] -= self.input_means
        inputs.common[:, : task.windows.n_levels] /= self.level_scale
        if task.layout == "stacked":
            inputs.by_step[..., : len(self.blend)] /= self.level_scale
        return inputs

    def scale_targets(self, examples: Examples) -> np.ndarray:
        baseline = blend_guesses(self.blend, examples.guesses)
        return (examples.targets - baseline) / (self.target_scale or 1)

    def restore_targets(self, outputs: np.ndarray, guesses: np.ndarray) -> np.ndarray:
        return blend_guesses(self.blend, guesses) + outputs * self.target_scale


@saved
@dataclass(frozen=True)
class WindowModel:
    """A forecast is the baseline plus ``trust`` times the regressors' correction."""

    task: Task
    standardizer: Standardizer
    regressors: list[Any]
    n_windows: int
    trust: float = 1.0
    nonnegative: bool = False

    @classmethod
    def fit(cls, task: Task, source: Source, train: Trainer, max_windows: int) -> Self:
        examples = task.examples(source, min(max_windows, task.max_rows))
        standardizer = Standardizer.learn(task, examples)
        inputs = standardizer.scale_inputs(task, examples.inputs)
        targets = standardizer.scale_targets(examples)
        regressors = fit_regressors(task.layout, train, inputs, targets, examples.weights)
        return cls(task, standardizer, regressors, len(targets))

    def forecast(
        self, source: Source, series: np.ndarray, cutoffs: np.ndarray, n_steps: int
    ) -> np.ndarray:
        """Shape (cutoffs, n_steps): what follows each cutoff, or NaN if nothing precedes it."""
        origins = source.panel.last_observed(series, cutoffs)
        forecasts = np.full((len(series), n_steps), np.nan)
        has_past = origins >= source.panel.starts[series]
        series, origins, cutoffs = series[has_past], origins[has_past], cutoffs[has_past]
        lengths = cutoffs - origins + n_steps
        rolled = self._roll(source, series, origins, lengths, cutoffs, n_steps)
        forecasts[has_past] = rolled[lengths.cumsum()[:, None] + np.arange(-n_steps, 0)]
        return forecasts

    def forecast_cells(
        self,
        source: Source,
        series: np.ndarray,
        origins: np.ndarray,
        steps: np.ndarray,
        cutoffs: np.ndarray,
        period: int,
    ) -> np.ndarray:
        """The forecast of each step from its origin. ``cutoffs`` has an entry for each series."""
        keys, groups = np.unique(origins * len(source.panel) + series, return_inverse=True)
        lengths = np.zeros_like(keys)
        np.maximum.at(lengths, groups, steps - origins)
        shared_origins, owners = np.divmod(keys, len(source.panel))
        rolled = self._roll(source, owners, shared_origins, lengths, cutoffs[owners], period)
        return rolled[(lengths.cumsum() - lengths)[groups] + steps - origins - 1]

    def error_units(self, source: Source, series: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
        """Shape (cutoffs, 1): what the errors of forecasts from each are measured in."""
        origins = source.panel.last_observed(series, cutoffs).clip(source.panel.starts[series])
        units = np.empty((len(series), 1))
        for batch in self.task.batches(len(series)):
            windows = self.task.read(source, series[batch], origins[batch])
            scales = source.scales.take(series[batch])
            units[batch, 0] = self.task.windows.error_unit(windows, scales)
        return units

    def _roll(
        self,
        source: Source,
        series: np.ndarray,
        origins: np.ndarray,
        lengths: np.ndarray,
        cutoffs: np.ndarray,
        period: int,
    ) -> np.ndarray:
        """Forecasts of the given lengths from observed origins, laid end to end.

        Past covariates come to light up to each of the steps ``cutoffs + k * period`` in turn.
        """
        forecasts, offsets = np.empty(lengths.sum()), lengths.cumsum() - lengths
        ahead = np.arange(self.task.n_outputs)
        for batch in self.task.batches(len(origins)):
            rows = np.arange(batch.start, batch.stop)
            windows = self.task.read(source, series[rows], origins[rows])
            for done in range(0, lengths[rows].max(), len(ahead)):
                now = origins[rows] + done
                known_until = np.maximum(origins[rows], now - (now - cutoffs[rows]) % period)
                values = self._predict(source, series[rows], now, windows, known_until)
                is_wanted = done + ahead < lengths[rows, None]
                forecasts[(offsets[rows, None] + done + ahead)[is_wanted]] = values[is_wanted]
                if not (goes_on := done + len(ahead) < lengths[rows]).all():
                    rows, windows, values = rows[goes_on], windows[goes_on], values[goes_on]
                windows = np.concatenate([windows, values], axis=1)[:, len(ahead) :]
        return forecasts

    @np.errstate(over="ignore", invalid="ignore")
    def _predict(
        self,
        source: Source,
        series: np.ndarray,
        origins: np.ndarray,
        windows: np.ndarray,
        known_until: np.ndarray,
    ) -> np.ndarray:
        task, standardizer = self.task, self.standardizer
        description, inputs = task.describe(source, series, origins, windows, known_until)
        _check_finite(standardizer.scale_inputs(task, inputs).common)
        outputs = self.trust * predict_steps(task.layout, self.regressors, inputs)
        values = description.restore(standardizer.restore_targets(outputs, description.guesses))
        _check_finite(values)
        return np.maximum(values, 0) if self.nonnegative else values


def _check_finite(values: np.ndarray) -> None:
    if not np.isfinite(values).all():
        raise ValueError(
            "The forecasts grow without bound and would overflow. Forecast fewer steps, or fit "
            "the logarithm of the series."
        )

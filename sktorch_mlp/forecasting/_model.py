"""Train on windows, and roll forecasts forward from any origin."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..persistence import saved
from ._calendar import calendar_features
from ._clock import Clock
from ._covariates import CovariateEncoder
from ._gaps import fill_gaps
from ._panel import Panel, zero_positions
from ._regressors import Inputs, Layout, Trainer, fit_regressors, predict_steps, thin_out
from ._scales import Scales
from ._windows import Description, Windows

MAX_WINDOWS = 50_000
MAX_CELLS = 2**24  # of the window matrix
_CELLS_AT_ONCE = 2**17  # small enough to stay in the processor's cache
_MIN_ROWS_AT_ONCE = 64


@dataclass(frozen=True)
class Source:
    """What windows are read from."""

    panel: Panel
    scales: Scales
    clock: Clock


@saved
@dataclass(frozen=True)
class Task:
    """What the regressor sees, and how many steps it predicts at once."""

    windows: Windows
    covariates: CovariateEncoder
    cycles: tuple[str, ...]
    n_outputs: int
    layout: Layout
    dtype: str

    @property
    def width(self) -> int:
        """Roughly, the number of features."""
        return self.windows.width + self.covariates.width + 8 * len(self.cycles) + 8

    def read(self, source: Source, series: np.ndarray, origins: np.ndarray) -> np.ndarray:
        steps = origins[:, None] + np.arange(1 - self.windows.length, 1)
        return source.panel.read(series[:, None], steps)

    def describe(
        self,
        source: Source,
        series: np.ndarray,
        origins: np.ndarray,
        windows: np.ndarray,
        known_until: np.ndarray,
    ) -> tuple[Description, Inputs]:
        description = self.windows.describe(windows, source.scales.take(series))
        common = [
            description.levels,
            description.traits,
            self.covariates.behind(source.panel, series, origins, known_until),
            calendar_features(source.clock, self.cycles, origins + 1),
        ]
        steps = origins[:, None] + np.arange(1, self.n_outputs + 1)
        by_step = [np.empty((*steps.shape, 0))]
        if self.layout == "stacked":
            by_step.append(self.windows.same_phase(description.levels, self.n_outputs))
            by_step.append(calendar_features(source.clock, self.cycles, steps))
        if self.covariates.is_known_ahead.any():
            by_step.append(self.covariates.ahead(source.panel, series, steps))
        parts = (np.concatenate(part, axis=-1, dtype=self.dtype) for part in (common, by_step))
        return description, Inputs(*parts)

    def batches(self, n_rows: int) -> Iterator[slice]:
        cells = max(self.windows.length, self.width * (self.layout == "stacked") * self.n_outputs)
        size = max(_MIN_ROWS_AT_ONCE, _CELLS_AT_ONCE // cells)
        return (slice(start, start + size) for start in range(0, n_rows, size))


@saved
@dataclass(frozen=True)
class Standardizer:
    """Centres each column. The lags share one scale, as do the steps, to keep their proportions."""

    input_means: np.ndarray
    level_scale: float
    target_means: np.ndarray
    target_scale: float

    @classmethod
    def learn(
        cls, task: Task, inputs: Inputs, targets: np.ndarray, weights: np.ndarray
    ) -> "Standardizer":
        if task.windows.normalize is None:
            return cls(np.zeros(1), 1.0, np.zeros(1), 1.0)
        levels = inputs.common[:, : task.windows.width]
        level_scale = np.sqrt(np.einsum("ij,ij->i", levels, levels).mean() / levels.shape[1])
        target_means = np.average(targets, axis=0, weights=weights)
        target_scale = np.average(np.abs(targets - target_means).mean(1), weights=weights)
        input_means = inputs.common.mean(0, dtype=float)
        return cls(input_means, float(level_scale) or 1.0, target_means, float(target_scale))

    def scale_inputs(self, task: Task, inputs: Inputs) -> Inputs:
        """In place."""
        np.subtract(inputs.common, self.input_means.astype(task.dtype), out=inputs.common)
        inputs.common[:, : task.windows.width] /= self.level_scale
        if task.layout == "stacked":
            inputs.by_step[..., : 1 + bool(task.windows.n_seasons)] /= self.level_scale
        return inputs


@saved
@dataclass(frozen=True)
class WindowModel:
    task: Task
    standardizer: Standardizer
    regressors: list[Any]
    nonnegative: bool = False

    @classmethod
    def fit(cls, task: Task, source: Source, train: Trainer, max_windows: int) -> "WindowModel":
        max_rows = min(max_windows, MAX_CELLS // (task.width + task.n_outputs))
        inputs, targets, weights = _examples(
            task, source, *training_origins(task, source.panel, max_rows)
        )
        standardizer = Standardizer.learn(task, inputs, targets, weights)
        targets = (targets - standardizer.target_means) / (standardizer.target_scale or np.inf)
        inputs = standardizer.scale_inputs(task, inputs)
        return cls(
            task,
            standardizer,
            fit_regressors(task.layout, train, inputs, targets, weights, max_rows),
        )

    def _roll(
        self,
        source: Source,
        series: np.ndarray,
        origins: np.ndarray,
        n_steps: np.ndarray,
        cutoffs: np.ndarray,
        period: int,
    ) -> np.ndarray:
        """The forecasts from each observed origin, laid end to end.

        Past covariates come to light up to the steps ``cutoffs + k * period``.
        """
        forecasts = np.empty(n_steps.sum())
        offsets = zero_positions(np.zeros_like(n_steps), n_steps)
        ahead = np.arange(self.task.n_outputs)
        for batch in self.task.batches(len(origins)):
            rows = np.arange(*batch.indices(len(origins)))
            windows = self.task.read(source, series[rows], origins[rows])
            for done in range(0, n_steps[rows].max(), len(ahead)):
                if not (is_open := n_steps[rows] > done).all():
                    rows, windows = rows[is_open], windows[is_open]
                now = origins[rows] + done
                known_until = np.maximum(origins[rows], now - (now - cutoffs[rows]) % period)
                values = self._predict(source, series[rows], now, windows, known_until)
                is_wanted = done + ahead < n_steps[rows, None]
                forecasts[(offsets[rows, None] + done + ahead)[is_wanted]] = values[is_wanted]
                windows = np.hstack([windows, values])[:, len(ahead) :]
        return forecasts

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

    def reach(
        self,
        source: Source,
        series: np.ndarray,
        origins: np.ndarray,
        steps: np.ndarray,
        cutoffs: np.ndarray,
        period: int,
    ) -> np.ndarray:
        """The forecast of each step from its origin. ``cutoffs`` has an entry for each series."""
        keys = origins * len(source.panel) + series
        keys, groups = np.unique(keys, return_inverse=True)
        lengths = np.zeros_like(keys)
        np.maximum.at(lengths, groups, steps - origins)
        starts, owners = np.divmod(keys, len(source.panel))
        rolled = self._roll(source, owners, starts, lengths, cutoffs[owners], period)
        return rolled[(lengths.cumsum() - lengths)[groups] + steps - origins - 1]

    def error_units(self, source: Source, series: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
        """What the errors of forecasts from each cutoff are measured in."""
        origins = np.maximum(
            source.panel.last_observed(series, cutoffs), source.panel.starts[series]
        )
        return np.concatenate(
            [
                self.task.windows.error_unit(
                    self.task.read(source, series[batch], origins[batch]),
                    source.scales.take(series[batch]),
                )
                for batch in self.task.batches(len(series))
            ]
        )

    def _predict(
        self,
        source: Source,
        series: np.ndarray,
        origins: np.ndarray,
        windows: np.ndarray,
        known_until: np.ndarray,
    ) -> np.ndarray:
        task, standardizer = self.task, self.standardizer
        if np.nanmax(np.abs(windows[:, -task.n_outputs :])) > _largest(task):
            raise _explosion()
        description, inputs = task.describe(source, series, origins, windows, known_until)
        outputs = predict_steps(
            task.layout, self.regressors, standardizer.scale_inputs(task, inputs)
        )
        values = description.restore(
            outputs * standardizer.target_scale + standardizer.target_means
        )
        if not np.isfinite(values).all():
            raise _explosion()
        return np.maximum(values, 0) if self.nonnegative else values


def _largest(task: Task) -> float:
    return 1e100 if task.windows.normalize == "window" else 1e30


def _explosion() -> ValueError:
    return ValueError(
        "The forecasts grow without bound and would overflow. Forecast fewer steps, or fit the "
        "logarithm of the series."
    )


def training_origins(task: Task, panel: Panel, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """Series and origins with all their targets in the panel, and if possible a season behind."""
    lasts = panel.last_observed(panel.all_series, panel.stops) - task.n_outputs
    n_possible = np.maximum(lasts + 1 - panel.first_observed, 0)
    reach = task.windows.lags[-1]
    wanted = min(reach, max(task.windows.season, 3)) if task.windows.summaries else reach
    counts = np.maximum(n_possible - min(wanted - 1, n_possible.max() // 2), 0)
    picks, ends = thin_out(counts.sum(), limit), counts.cumsum()
    series = np.searchsorted(ends, picks, side="right")
    origins = lasts[series] + 1 - (ends[series] - picks)
    order = np.argsort(origins, kind="stable")  # so that a regressor may validate on the last rows
    return series[order], origins[order]


def _examples(
    task: Task, source: Source, series: np.ndarray, origins: np.ndarray
) -> tuple[Inputs, np.ndarray, np.ndarray]:
    """The inputs, normalised targets and weights of the origins that have enough observed."""
    actual = source.panel.read(series[:, None], origins[:, None] + np.arange(task.n_outputs + 1))
    n_missing = np.isnan(actual).sum(1)
    is_usable = ~np.isnan(actual[:, 0]) & (n_missing <= task.n_outputs // 2)
    if not is_usable.any():
        raise TooFewValues(
            "No two observed values are close enough in time to learn from. Pass a longer series, "
            "or resample it to a frequency with fewer missing values."
        )
    series, origins, targets = series[is_usable], origins[is_usable], actual[is_usable, 1:]

    weights = np.ones(len(series))
    for batch in task.batches(len(series)):
        windows = task.read(source, series[batch], origins[batch])
        description, part = task.describe(
            source, series[batch], origins[batch], windows, origins[batch]
        )
        if batch.start == 0:
            inputs = Inputs(
                *(
                    np.empty((len(series), *a.shape[1:]), a.dtype)
                    for a in (part.common, part.by_step)
                )
            )
        inputs.common[batch], inputs.by_step[batch] = part.common, part.by_step
        if np.isnan(targets[batch]).any():
            filled = fill_gaps(np.hstack([windows, targets[batch]]), task.windows.season)
            targets[batch] = filled[:, -task.n_outputs :]
        targets[batch], weights[batch] = description.normalize(targets[batch]), description.unit

    if task.windows.normalize is not None:
        # The loss then counts errors as MASE does: relative to each series' naive error.
        naive_errors = source.scales.naive_error[series]
        weights = np.divide(
            weights, naive_errors, out=np.ones_like(weights), where=naive_errors > 0
        )
    return inputs, targets, weights / weights.mean()


class TooFewValues(ValueError):
    """There is no window to train on."""

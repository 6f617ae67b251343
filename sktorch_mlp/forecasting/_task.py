"""Forecasting as regression: the inputs at an origin, and the examples to learn from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..persistence import saved
from ._calendar import calendar_features
from ._clock import Clock
from ._covariates import CovariateEncoder
from ._gaps import fill_gaps
from ._panel import Panel
from ._regressors import Inputs, Layout, thin_out
from ._scales import Scales
from ._windows import Description, Normalization, Windows

MAX_WINDOWS = 50_000
MAX_CELLS = 2**25  # of the window matrix

_CELLS_AT_ONCE = 2**19  # few enough to stay in the cache
_MIN_ROWS_AT_ONCE = 64


class TooFewValues(ValueError):
    """There is no window to train on."""


@dataclass(frozen=True)
class Source:
    """What windows are read from."""

    panel: Panel
    scales: Scales
    clock: Clock


@dataclass(frozen=True)
class Examples:
    """Windows in time order, each in its own unit."""

    inputs: Inputs
    guesses: np.ndarray  # (guesses, windows, steps)
    targets: np.ndarray  # (windows, steps)
    weights: np.ndarray  # (windows,)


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
    def max_rows(self) -> int:
        per_step = 10 + np.count_nonzero(self.covariates.is_known_ahead)
        if self.layout == "stacked":
            per_step += 8 * (1 + len(self.cycles))
        return min(MAX_WINDOWS, max(256, MAX_CELLS // int(self._width + per_step * self.n_outputs)))

    def normalized(self, normalize: Normalization) -> Task:
        return replace(self, windows=replace(self.windows, normalize=normalize))

    def batches(self, n_rows: int) -> Iterator[slice]:
        rows_per_window = self.n_outputs if self.layout == "stacked" else 1
        cells = max(self.windows.length, self._width * rows_per_window)
        size = max(_MIN_ROWS_AT_ONCE, _CELLS_AT_ONCE // cells)
        return (slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size))

    def read(self, source: Source, series: np.ndarray, origins: np.ndarray) -> np.ndarray:
        return source.panel.stretches(
            series, origins + 1 - self.windows.length, self.windows.length
        )

    def describe(
        self,
        source: Source,
        series: np.ndarray,
        origins: np.ndarray,
        windows: np.ndarray,
        known_until: np.ndarray,
    ) -> tuple[Description, Inputs]:
        """The levels come first among the common inputs, and the guesses among those by step."""
        description = self._describe_series(source, series, origins, windows)
        common = [
            description.levels,
            *description.traits,
            self.covariates.behind(source.panel, series, origins, known_until),
            calendar_features(source.clock, self.cycles, origins + 1),
        ]
        by_step = [np.empty((len(origins), self.n_outputs, 0))]
        if self.covariates.is_known_ahead.any():
            steps = origins[:, None] + np.arange(1, self.n_outputs + 1)
            if self.layout == "stacked":
                by_step.append(description.guesses.transpose(1, 2, 0))
                by_step.append(calendar_features(source.clock, self.cycles, steps))
            by_step.append(self.covariates.ahead(source.panel, series, steps))
        parts = (np.concatenate(part, axis=-1, dtype=self.dtype) for part in (common, by_step))
        return description, Inputs(*parts)

    def examples(self, source: Source, limit: int) -> Examples:
        series, origins, targets = self._training_windows(source.panel, limit)
        n_windows, units = len(series), np.empty(len(series))
        for batch in self.batches(n_windows):
            at = series[batch], origins[batch]
            windows = self.read(source, *at)
            description, part = self.describe(source, *at, windows, known_until=origins[batch])
            if batch.start == 0:
                inputs = part.empty_like(n_windows)
                guesses = np.empty((len(description.guesses), *targets.shape))
            if np.isnan(targets[batch]).any():
                filled = fill_gaps(np.hstack([windows, targets[batch]]), self.windows.season)
                targets[batch] = filled[:, -self.n_outputs :]
            inputs.common[batch], inputs.by_step[batch] = part.common, part.by_step
            guesses[:, batch], units[batch] = description.guesses, description.unit[:, 0]
            targets[batch] = description.normalize(targets[batch])

        weights = np.ones(n_windows)
        if self.windows.normalize and units.any():
            # Errors count as in MASE, by each series' naive error; and a long series a bit less.
            naive_errors = source.scales.naive_error[series] * np.sqrt(np.bincount(series))[series]
            weights = units / np.where(naive_errors > 0, naive_errors, np.inf)
        return Examples(inputs, guesses, targets, weights / weights.mean())

    @property
    def _width(self) -> int:
        """Roughly, the number of common inputs."""
        return self.windows.n_levels + self.covariates.width + 8 * len(self.cycles) + 3

    def _describe_series(
        self, source: Source, series: np.ndarray, origins: np.ndarray, windows: np.ndarray
    ) -> Description:
        """What is known ahead is taken out of the past and put back into the forecast.

        Otherwise every promotion would look like a shift of level, or like part of the season.
        """
        scales, length = source.scales.take(series), self.windows.length
        if not (self.windows.normalize and self.covariates.effects.any()):
            return self.windows.describe(windows, scales, self.n_outputs)
        steps = origins[:, None] + np.arange(1 - length, 1 + self.n_outputs)
        effect = self.covariates.effect(source.panel, series, steps)
        behind, ahead = np.split(effect * np.nan_to_num(scales.spread)[:, None], [length], axis=1)
        description = self.windows.describe(windows - behind, scales, self.n_outputs)
        return replace(description, anchor=description.anchor + ahead)

    def _training_windows(
        self, panel: Panel, limit: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The series, origin and targets of an even sample of the usable windows."""
        lasts = panel.last_observed(panel.all_series, panel.stops) - self.n_outputs
        n_possible = np.maximum(lasts + 1 - panel.first_observed, 0)
        # Padding is fine beyond the first season, unless the user chose the lags.
        behind = (
            max(self.windows.season + 1, 3) if self.windows.summaries else self.windows.lags[-1]
        )
        counts = np.maximum(n_possible - min(behind - 1, n_possible.max() // 2), 0)

        picks, ends = thin_out(counts.sum(), limit), counts.cumsum()
        series = np.searchsorted(ends, picks, side="right")
        origins = lasts[series] + 1 - (ends[series] - picks)
        values = panel.stretches(series, origins, 1 + self.n_outputs)
        is_missing = np.isnan(values)
        usable = np.flatnonzero(~is_missing[:, 0] & (is_missing.sum(1) <= self.n_outputs // 2))
        if not len(usable):
            raise TooFewValues(
                "Too few observed values are close together in time to learn from. Pass a longer "
                "series, or resample it to a frequency with fewer missing values."
            )
        usable = usable[np.argsort(origins[usable], kind="stable")]
        return series[usable], origins[usable], values[usable, 1:]

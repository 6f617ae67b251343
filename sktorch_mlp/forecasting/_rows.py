"""The user's rows as numbers, and their places in a panel."""

from dataclasses import dataclass

import numpy as np

from ._clock import Clock, Times
from ._output import Form
from ._panel import Panel, zero_positions

_MIN_SHARE_OF_SINGLE_STEPS = 0.25
_MAX_STEPS_PER_ROW = 20
_FREE_STEPS = 100_000


@dataclass(frozen=True)
class Rows:
    """Each row holds one step: of every series in a wide table, of one series in a long one."""

    names: np.ndarray  # (series,)
    series: np.ndarray | None  # (rows,) in a long table, each row's position among the names
    times: Times | None
    in_X: np.ndarray  # (rows, series or 1) the values that X holds, in y's units
    values: np.ndarray  # y, or else the same
    covariates: np.ndarray  # (rows, columns) with categories as numbers
    form: Form

    def __len__(self) -> int:
        return len(self.values)

    def are_timed_like(self, clock: Clock) -> bool:
        """Whether the rows have real times, of the kind that a clock counts."""
        if self.times is None or self.times.is_row_count:
            return False
        return self.times.format.is_comparable(clock.format)

    def own_steps(self, clock: Clock) -> np.ndarray:
        return np.arange(len(self)) if self.times is None else clock.steps(self.times)

    def cells(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The series and the step of each value, both shaped like ``values``."""
        series = np.arange(len(self.names)) if self.series is None else self.series[:, None]
        series, steps = np.broadcast_arrays(series, steps[:, None])
        return series, steps

    def to_panel(self, steps: np.ndarray, clock: Clock) -> Panel:
        starts, stops = self._spans(steps)
        positions = zero_positions(starts, stops)[0 if self.series is None else self.series] + steps
        size = int(np.sum(stops - starts))
        check_span(size, len(self), starts.min(), stops.max(), clock)
        self._check_distinct(positions, size, steps, clock)

        values = np.full((self.values.shape[1], size), np.nan, self.values.dtype)
        covariates = np.full((size, self.covariates.shape[1]), np.nan)
        values.T[positions], covariates[positions] = self.values, self.covariates
        starts, stops = np.resize(starts, len(self.names)), np.resize(stops, len(self.names))
        return Panel(values.ravel(), covariates, starts, stops)

    def check_regular(self, steps: np.ndarray, clock: Clock) -> None:
        """Some grid fits any times, if only one of microseconds. A real one is mostly full."""
        starts, stops = self._spans(steps)
        if np.sum(stops - starts) <= len(self) / (1 - _MIN_SHARE_OF_SINGLE_STEPS):
            return
        series = np.zeros_like(steps) if self.series is None else self.series
        order = np.lexsort((steps, series))
        pairs = np.flatnonzero(np.diff(series[order]) == 0)
        strides = np.diff(steps[order])[pairs]
        if np.mean(strides <= 1) < _MIN_SHARE_OF_SINGLE_STEPS:
            usual = np.sort(strides)[len(strides) // 2]
            pair = pairs[np.argmax(strides != usual)]
            before, after = (clock.show(step) for step in steps[order[pair : pair + 2]])
            remedy = "Resample the series to one regular frequency, or correct the stray times."
            if clock.format.kind == "index":
                remedy = "If the rows are consecutive steps, call `reset_index(drop=True)`."
            raise ValueError(f"The rows are unevenly spaced, as from {before} to {after}. {remedy}")

    def _spans(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first step and the stop of each series of a long table, or of a whole wide one."""
        if self.series is None:
            return steps.min(keepdims=True), steps.max(keepdims=True) + 1
        starts, lasts = np.full(len(self.names), steps.max()), np.full(len(self.names), steps.min())
        np.minimum.at(starts, self.series, steps)
        np.maximum.at(lasts, self.series, steps)
        return starts, lasts + 1

    def _check_distinct(
        self, positions: np.ndarray, size: int, steps: np.ndarray, clock: Clock
    ) -> None:
        is_taken = np.zeros(size, bool)
        is_taken[positions] = True
        if np.count_nonzero(is_taken) == len(self):
            return
        row = np.argmax(np.bincount(positions)[positions] > 1)
        where = "" if self.series is None else f" of series {self.names.item(self.series[row])!r}"
        raise ValueError(
            f"The time {clock.show(steps[row])} is in several rows{where}. If they belong to "
            "different series, name the column that tells them apart in `id_col`; otherwise drop "
            "or combine the duplicates."
        )


def check_span(n_steps: int, n_rows: int, start: int, stop: int, clock: Clock) -> None:
    """Every missing step takes memory and time, and one mistyped year can add billions."""
    if n_steps > _FREE_STEPS + _MAX_STEPS_PER_ROW * n_rows:
        raise ValueError(
            f"From {clock.show(start)} to {clock.show(stop - 1)} there are {n_steps:,} steps but "
            f"only {n_rows:,} rows. Look for a mistyped time, or resample to a lower frequency."
        )

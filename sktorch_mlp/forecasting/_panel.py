"""Many series of unequal length on one grid of steps."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..persistence import saved

NEVER = np.iinfo(np.int64).min // 2


@saved
@dataclass(frozen=True)
class Panel:
    """The series lie end to end in ``values``, with NaN at every step that was not observed.

    Methods take ``series`` and ``steps`` as arrays that broadcast. Series -1 is always empty.
    """

    values: np.ndarray  # (steps of all series,)
    covariates: np.ndarray  # (the same, columns), or one series' worth if all share them
    starts: np.ndarray  # (series,) the step of the first value
    stops: np.ndarray  # (series,) the step after the last

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def all_series(self) -> np.ndarray:
        return np.arange(len(self))

    def read(self, series: np.ndarray, steps: np.ndarray) -> np.ndarray:
        values = self.values.take(self._zeros[series] + steps, mode="clip")
        return np.where(self.covers(series, steps), values, np.float64("nan"))

    def stretches(self, series: np.ndarray, starts: np.ndarray, length: int) -> np.ndarray:
        """Shape (series, length). Most lie within their series, and are copied whole."""
        is_inside = (starts >= self.starts[series]) & (starts + length <= self.stops[series])
        if is_inside.all() and len(series):
            views = sliding_window_view(self.values, length)
            return views[self._zeros[series] + starts].astype(float, copy=False)
        return self.read(series[:, None], starts[:, None] + np.arange(length))

    def read_covariates(self, series: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """The columns form a new last axis."""
        values = self.covariates[(self._zeros[series] + steps) % len(self.covariates)]
        return np.where(self.covers(series, steps)[..., None], values, np.nan)

    def cells(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The series and the step at some positions of ``values``."""
        series = np.searchsorted(self._zeros + self.stops, positions, side="right")
        return series, positions - self._zeros[series]

    def covers(self, series: np.ndarray, steps: np.ndarray) -> np.ndarray:
        stops = np.where(series < 0, NEVER, self.stops[series])
        return (steps >= self.starts[series]) & (steps < stops)

    def pieces(self, size: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Views of about ``size`` values that hold whole series, with the length of each."""
        lengths = self.stops - self.starts
        offsets = self._zeros + self.starts
        firsts = np.unique(offsets // size, return_index=True)[1][1:]
        return zip(np.split(self.values, offsets[firsts]), np.split(lengths, firsts), strict=True)

    def last_observed(self, series: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """The latest step with a value, up to and including ``steps``, or `NEVER`."""
        zeros, (run_starts, run_stops) = self._zeros[series], self._runs
        positions = zeros + np.minimum(steps, self.stops[series] - 1)
        runs = np.searchsorted(run_starts, positions, side="right") - 1
        found = np.minimum(positions, run_stops[np.maximum(runs, 0)] - 1) - zeros
        return np.where(found >= self.starts[series], found, NEVER)

    @cached_property
    def first_observed(self) -> np.ndarray:
        """Each series' first step with a value, or its stop."""
        (run_starts, run_stops), positions = self._runs, self._zeros + self.starts
        runs = np.searchsorted(run_stops, positions, side="right")
        found = np.maximum(positions, np.append(run_starts, len(self.values))[runs])
        return np.minimum(found - self._zeros, self.stops)

    def tail(self, length: int) -> Panel:
        """From ``length`` steps before each series' last value to its end."""
        last = self.last_observed(self.all_series, self.stops)
        starts = np.where(last == NEVER, self.stops - 1, np.maximum(last + 1 - length, self.starts))
        return self.cut(self.all_series, starts, self.stops)

    def cut(self, series: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> Panel:
        """A copy of one stretch of each of some series."""
        ranges, steps = spread_out(starts, stops)
        cells = series[ranges], steps
        return Panel(self.read(*cells), self.read_covariates(*cells), starts, stops)

    def after(self, earlier: Panel, matches: np.ndarray, *, fill_gaps: bool) -> Panel:
        """Join series ``i`` to series ``matches[i]`` of an earlier panel.

        Where both cover a step, this panel's value stands; with ``fill_gaps``, unless it is NaN.
        """
        starts = np.minimum(self.starts, np.where(matches < 0, -NEVER, earlier.starts[matches]))
        stops = np.maximum(self.stops, np.where(matches < 0, NEVER, earlier.stops[matches]))
        series, steps = spread_out(starts, stops)
        is_own, values = self.covers(series, steps), self.read(series, steps)
        is_kept = ~np.isnan(values) if fill_gaps else is_own
        return Panel(
            np.where(is_kept, values, earlier.read(matches[series], steps)),
            np.where(
                is_own[:, None],
                self.read_covariates(series, steps),
                earlier.read_covariates(matches[series], steps),
            ),
            starts,
            stops,
        )

    @cached_property
    def _zeros(self) -> np.ndarray:
        return zero_positions(self.starts, self.stops)

    @cached_property
    def _runs(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each stretch of observed values starts and stops, after an empty one at -1."""
        edges = np.flatnonzero(np.diff(np.isnan(self.values), prepend=True, append=True))
        return np.append(-1, edges[::2]), np.append(-1, edges[1::2])


def zero_positions(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Where step 0 of each range would be, were the ranges laid end to end."""
    return np.cumsum(stops - starts) - stops


def spread_out(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every step of some ranges, each with the number of its range."""
    ranges = np.repeat(np.arange(len(starts)), stops - starts)
    return ranges, np.arange(len(ranges)) - zero_positions(starts, stops)[ranges]

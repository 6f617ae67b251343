"""Where in the day, week, month and year a step falls."""

import numpy as np

from ._clock import Clock
from ._dates import DAY, WEEK
from ._grids import weekdays

_LENGTHS = {"day": DAY, "week": WEEK, "month": 30 * DAY, "year": 365 * DAY}
_MIN_TURNS = {"day": 3, "week": 3, "month": 12, "year": 3}


def learnable_cycles(clock: Clock, n_steps: int) -> tuple[str, ...]:
    """The cycles that hold several steps, and that the series has been through several times."""
    if not clock.format.is_dated:
        return ()
    first, last = clock.times(np.array([0, n_steps]))
    return tuple(
        cycle
        for cycle, length in _LENGTHS.items()
        if 1.9 * clock.grid.stride < length <= (last - first) / _MIN_TURNS[cycle]
    )


def calendar_features(clock: Clock, cycles: tuple[str, ...], steps: np.ndarray) -> np.ndarray:
    """Features on a new last axis, by the local clock."""
    if not cycles:
        return np.empty((*steps.shape, 0))
    first, last = steps.min(), steps.max()
    if last - first < steps.size:
        distinct, positions = np.arange(first, last + 1), steps - first
    else:
        distinct, positions = np.unique(steps, return_inverse=True)
    times = clock.local_times(distinct)
    return np.concatenate([_features(cycle, times, clock) for cycle in cycles], 1).take(
        positions, 0
    )


def _features(cycle: str, times: np.ndarray, clock: Clock) -> np.ndarray:
    if cycle == "day":
        return _waves(times % DAY / DAY, 4)
    if cycle == "week":
        return np.eye(7)[weekdays(times)]
    days = (times // DAY).view("M8[D]")
    months = days.astype("M8[M]")
    if cycle == "month":
        elapsed = (days - months).view(np.int64)
        left = (months + np.timedelta64(1, "M") - days).view(np.int64)
        return np.column_stack([_waves(elapsed / (elapsed + left), 1), elapsed == 0, left == 1])
    if clock.grid.stride > 28 * DAY:
        return np.eye(12)[months.view(np.int64) % 12]
    return _waves((days - days.astype("M8[Y]")).view(np.int64) / 365.25, 3)


def _waves(turns: np.ndarray, n_harmonics: int) -> np.ndarray:
    angles = 2 * np.pi * turns[:, None] * np.arange(1, n_harmonics + 1)
    return np.hstack([np.sin(angles), np.cos(angles)])

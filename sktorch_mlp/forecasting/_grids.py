"""Regular calendars: each numbers its times 0, 1, 2, ... and can go on for ever."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..persistence import saved
from ._dates import DAY, HOUR, MINUTE, WEEK

_EVERY_DAY, _WEEKDAYS = "1111111", "1111100"
_LONGEST_SEASON = 1440
_MIN_REPEATS = 3  # fewer could be a few missing dates that happen to line up


@saved
@dataclass(frozen=True)
class CycleGrid:
    """The same ``slots`` in every ``cycle``: one for a fixed stride, five a week for work days."""

    cycle: int
    slots: np.ndarray

    def steps(self, times: np.ndarray) -> np.ndarray:
        cycles, offsets = np.divmod(times, self.cycle)
        return cycles * len(self.slots) + np.searchsorted(self.slots, offsets)

    def times(self, steps: np.ndarray) -> np.ndarray:
        cycles, slots = np.divmod(steps, len(self.slots))
        return cycles * self.cycle + self.slots[slots]

    @property
    def stride(self) -> float:
        return self.cycle / len(self.slots)

    def seasons(self) -> list[int]:
        """Steps to each turn of the calendar that a series may follow, the likeliest first."""
        if len(self.slots) > 1:
            lengths = [len(np.unique(self.slots % DAY)), len(self.slots)]
        else:
            turns = (DAY, WEEK, HOUR, MINUTE) if self.cycle < WEEK else (52 * WEEK,)
            lengths = [turn // self.cycle for turn in turns if turn % self.cycle == 0]
        return [length for length in lengths if 1 < length <= _LONGEST_SEASON][:2]


@saved
@dataclass(frozen=True)
class MonthGrid:
    """Certain ``days`` of every few months.

    Days are counted among those that ``weekmask`` allows: from 0, or from -1 at the month's end.
    """

    every: int
    first_month: int
    weekmask: str
    days: tuple[int, ...]
    time_of_day: int

    def steps(self, times: np.ndarray) -> np.ndarray:
        first = (_months(times) - self.first_month) // self.every * len(self.days)
        return first + sum(times > self.times(first + slot) for slot in range(len(self.days) - 1))

    def times(self, steps: np.ndarray) -> np.ndarray:
        cycles, slots = np.divmod(steps, len(self.days))
        months, nth = cycles * self.every + self.first_month, np.array(self.days)[slots]
        days = np.busday_offset(_first_day(months + (nth < 0)), nth, "forward", self.weekmask)
        last_days = _first_day(months + 1).view(np.int64) - 1  # February has no 30th
        return np.minimum(days.view(np.int64), last_days) * DAY + self.time_of_day

    @property
    def stride(self) -> float:
        return 31 * DAY * self.every / len(self.days)

    def seasons(self) -> list[int]:
        length, rest = divmod(12 * len(self.days), self.every)
        return [length] if length > 1 and not rest else []


type Grid = CycleGrid | MonthGrid


def even_grid(times: np.ndarray) -> CycleGrid:
    """The longest fixed stride that meets all of some sorted, distinct times."""
    stride = int(np.gcd.reduce(np.diff(times))) or 1
    return CycleGrid(stride, times[:1] % stride)


def calendar_grids(dates: np.ndarray) -> Iterator[Grid]:
    """Grids that some sorted, distinct dates may lie on, the plainest first."""
    is_sparse = len(dates) > 1 and np.diff(dates).min() > WEEK
    if is_sparse:
        yield from _month_grids(dates, _EVERY_DAY, [(0, 14), (0, 15), (14, -1)])
    yield even_grid(dates)
    if is_sparse:
        yield from _month_grids(dates, _WEEKDAYS, [])
        yield from _month_grids(dates, ("0" * int(weekdays(dates)[0]) + "1").ljust(7, "0"), [])
    else:
        yield from _opening_hours(dates)


def weekdays(dates: np.ndarray) -> np.ndarray:
    """Monday is 0."""
    return (dates // DAY + 3) % 7


def _month_grids(
    dates: np.ndarray, weekmask: str, twice_monthly: list[tuple[int, ...]]
) -> Iterator[MonthGrid]:
    months = _months(dates)
    every = int(np.gcd.reduce(np.diff(months))) or 1
    nth = int(np.busday_count(_first_day(months), (dates // DAY).view("M8[D]"), weekmask).max())
    for days in [(-1,), (nth,), *twice_monthly]:
        yield MonthGrid(every, int(months[0]), weekmask, days, int(dates[0] % DAY))


def _opening_hours(dates: np.ndarray) -> Iterator[CycleGrid]:
    """The same times of day, on the same days of the week."""
    hours, hour_counts = np.unique(dates % DAY, return_counts=True)
    days, day_counts = np.unique(weekdays(np.unique(dates // DAY) * DAY), return_counts=True)
    if not _is_habit(day_counts):
        days = np.arange(5 if days.max() < 5 else 7)
    if len(hours) == 1 or _is_habit(hour_counts):
        yield CycleGrid(WEEK, np.sort(np.add.outer((days - 3) % 7 * DAY, hours), axis=None))


def _is_habit(counts: np.ndarray) -> bool:
    return bool(counts.min() >= max(_MIN_REPEATS, counts.max() / 2))


def _months(dates: np.ndarray) -> np.ndarray:
    return dates.view("M8[us]").astype("M8[M]").view(np.int64)


def _first_day(months: np.ndarray) -> np.ndarray:
    return months.view("M8[M]").astype("M8[D]")

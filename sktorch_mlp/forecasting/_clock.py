"""The user's times to and from whole steps, with step 0 at the first training row."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from ..persistence import saved
from ._dates import DAY, parse_dates, to_utc, to_wall_clock
from ._grids import Grid, calendar_grids, even_grid


@saved
@dataclass(frozen=True)
class TimeFormat:
    """How times were written. An ``index`` holds row numbers, which are only a hint at time."""

    kind: Literal["position", "index", "integer", "duration", "date", "datetime", "period"]
    unit: str = "us"  # of a period, its frequency
    zone: str | None = None
    pattern: str | None = None  # of dates that came as text

    @property
    def is_dated(self) -> bool:
        return self.kind in ("date", "datetime", "period")

    def is_comparable(self, other: Self) -> bool:
        return self.kind == other.kind or (self.is_dated and other.is_dated)

    def to_numpy(self, times: np.ndarray) -> np.ndarray:
        if self.is_dated:
            return times.view("M8[us]")
        return times.view("m8[us]") if self.kind == "duration" else times

    def show(self, time: int) -> str:
        times = np.array([time])
        if self.zone:
            times = to_wall_clock(times, self.zone)
        return str(self.to_numpy(times)[0].item()).removesuffix(" 00:00:00")


@dataclass(frozen=True)
class Times:
    """Row ``i`` is at ``distinct[codes[i]]``: a whole number, or microseconds in UTC."""

    distinct: np.ndarray
    codes: np.ndarray
    format: TimeFormat

    @classmethod
    def from_values(cls, distinct: np.ndarray, codes: np.ndarray, pattern: str | None) -> Self:
        """Read numbers, text or Python's dates."""
        if distinct.dtype.kind in "iuf":
            if len(fractions := distinct[distinct % 1 != 0]):
                raise ValueError(f"Times must be dates or whole numbers, got {fractions[0]}.")
            distinct = distinct.astype(np.int64)
            if not _are_packed_dates(distinct):
                return cls(distinct, codes, TimeFormat("integer"))
        texts = [str(value) for value in distinct]
        if all(text.strip().isdecimal() for text in texts) and distinct.dtype.kind != "i":
            return cls.from_values(np.array([int(text) for text in texts]), codes, pattern)
        dates, zone, pattern = parse_dates(texts, pattern)
        return cls(dates, codes, TimeFormat("datetime", zone=zone, pattern=pattern))

    @property
    def is_row_count(self) -> bool:
        """Whether this is the index that any new table gets, wherever its rows belong."""
        is_index = self.format.kind == "index"
        return is_index and self.distinct[0] == 0 and self.distinct[-1] == len(self.codes) - 1


@saved
@dataclass(frozen=True)
class Clock:
    """With ``follows_wall_clock`` the grid is in local time, so days stay whole over summer."""

    format: TimeFormat
    grid: Grid
    follows_wall_clock: bool = False
    origin: int = 0

    @classmethod
    def infer(cls, times: Times | None) -> Clock:
        """The grid that holds all the times with the fewest left empty."""
        if times is None:
            return cls(TimeFormat("position"), even_grid(np.arange(2)))
        format, distinct = times.format, np.unique(times.distinct)
        if not format.is_dated:
            clocks = [cls(format, even_grid(distinct))]
        elif not format.zone:
            clocks = [cls(format, grid) for grid in calendar_grids(distinct)]
        else:
            local = np.unique(to_wall_clock(distinct, format.zone))
            clocks = [cls(format, grid, True) for grid in calendar_grids(local)]
            in_utc = cls(format, even_grid(distinct))
            clocks.insert(0 if in_utc.grid.stride < DAY else len(clocks), in_utc)

        def n_steps(clock: Clock) -> float:
            steps = clock._nearest_steps(distinct)
            return np.ptp(steps) if np.array_equal(clock.times(steps), distinct) else np.inf

        best = min(clocks, key=n_steps)
        return replace(best, origin=int(best._nearest_steps(distinct[:1])[0]))

    def steps(self, times: Times) -> np.ndarray:
        if bool(times.format.zone) != bool(self.format.zone):
            raise ValueError(
                f"These dates have the time zone {times.format.zone}, and the training dates had "
                f"{self.format.zone}. Give both a zone, or neither."
            )
        distinct = times.distinct
        steps = self._nearest_steps(distinct)
        if len(strays := distinct[self.times(steps) != distinct]):
            raise ValueError(
                f"The time {self.format.show(strays[0])} is not on the grid of the training data, "
                f"which runs {self.show(0)}, {self.show(1)}, {self.show(2)}, ... Resample to it."
            )
        return steps[times.codes]

    def times(self, steps: np.ndarray) -> np.ndarray:
        times = self.grid.times(steps + self.origin)
        return to_utc(times, self._zone) if self.follows_wall_clock else times

    def local_times(self, steps: np.ndarray) -> np.ndarray:
        times = self.grid.times(steps + self.origin)
        is_utc = self.format.zone and not self.follows_wall_clock
        return to_wall_clock(times, self._zone) if is_utc else times

    def show(self, step: Any) -> str:
        return self.format.show(self.times(np.array([step], np.int64))[0])

    @property
    def _zone(self) -> str:
        return self.format.zone or "UTC"

    def _nearest_steps(self, times: np.ndarray) -> np.ndarray:
        if self.follows_wall_clock:
            times = to_wall_clock(times, self._zone)
        return self.grid.steps(times) - self.origin


def _are_packed_dates(numbers: np.ndarray) -> bool:
    """Such as 202412 or 20241231, which would otherwise seem to skip steps at each year's end."""
    months = numbers // 100 if numbers.min() > 10**7 else numbers
    years, month = np.divmod(months, 100)
    return bool(np.all((years >= 1800) & (years <= 2200) & (month >= 1) & (month <= 12)))

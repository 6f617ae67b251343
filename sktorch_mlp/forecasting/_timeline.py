"""Where new rows lie in time, relative to the training rows."""

import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..persistence import saved
from ._clock import Clock
from ._rows import Rows

_MIN_FINGERPRINT_ROWS = 8
_FINGERPRINT_COLUMNS = 16


@saved
@dataclass(frozen=True)
class Fingerprint:
    """Recognises the first training rows without keeping them.

    It takes as few rows as set the start apart from the rest of the series, so that neither a
    repeating series nor a change to later rows can mislead it.
    """

    n_rows: int
    checksum: int

    @classmethod
    def of(cls, rows: Rows) -> Self:
        content, n_rows = _content(rows, slice(None)), _MIN_FINGERPRINT_ROWS
        row_size = len(content) // len(rows)
        while n_rows < len(rows) and content.find(content[: n_rows * row_size], row_size) >= 0:
            n_rows *= 2
        n_rows = min(n_rows, len(rows))
        return cls(n_rows, zlib.crc32(content[: n_rows * row_size]))

    def is_at(self, rows: Rows, first: int) -> bool:
        if not 0 <= first <= len(rows) - self.n_rows:
            return False
        return zlib.crc32(_content(rows, slice(first, first + self.n_rows))) == self.checksum


@saved
@dataclass(frozen=True)
class Timeline:
    """``jumps`` has the rows after which steps were missing, and how many.

    It is None, like ``fingerprint``, where the order of the rows says nothing about time.
    """

    clock: Clock
    starts: np.ndarray  # (series,) the step of the first training row
    fingerprint: Fingerprint | None
    jumps: np.ndarray | None

    @classmethod
    def of(cls, rows: Rows, steps: np.ndarray, clock: Clock, starts: np.ndarray) -> Self:
        if rows.series is not None or np.any((skipped := np.diff(steps) - 1) < 0):
            return cls(clock, starts, None, None)
        before = np.flatnonzero(skipped)
        return cls(clock, starts, Fingerprint.of(rows), np.stack([before, skipped[before]]))

    def place(self, rows: Rows) -> np.ndarray | None:
        """The step of each row, or None if nothing ties the rows to the training times."""
        if rows.are_timed_like(self.clock):
            return rows.own_steps(self.clock)
        if self.fingerprint is None or self.jumps is None:
            raise ValueError(
                "These rows have no times like those of the training rows, and those were not one "
                "run in time order, so there is no telling where these belong. Pass the times, or "
                "sort the rows before fitting and split them with `shuffle=False`."
            )
        if self._has_training_index(rows, self.fingerprint):
            return rows.own_steps(self.clock)
        if not self.fingerprint.is_at(rows, 0):
            return None
        if rows.times and not rows.times.is_row_count:
            return steps_from(0, rows)
        before, skipped = self.jumps
        row_numbers = np.arange(len(rows))
        return row_numbers + np.append(0, skipped.cumsum())[np.searchsorted(before, row_numbers)]

    def _has_training_index(self, rows: Rows, fingerprint: Fingerprint) -> bool:
        """An index from 0 is real if it runs just up to the training rows, or on through them."""
        if not (rows.times and rows.times.is_row_count and self.clock.format.kind == "index"):
            return False
        first = int(self.clock.times(np.zeros(1, int))[0])
        return first > 0 and (len(rows) == first or fingerprint.is_at(rows, first))


def steps_from(start: int, rows: Rows) -> np.ndarray:
    """The rows' steps if the earliest is at ``start``. An index shows gaps, but no stride."""
    if rows.times and rows.times.format.kind == "index":
        return start + rows.times.distinct - rows.times.distinct[0]
    return start + rows.own_steps(Clock.infer(rows.times))


def _content(rows: Rows, part: slice) -> bytes:
    columns = [table[part, :_FINGERPRINT_COLUMNS] for table in (rows.in_X, rows.covariates)]
    # Rounded, so that the same rows match in either precision; NaN has many bit patterns.
    with np.errstate(over="ignore"):
        return np.nan_to_num(np.hstack(columns).astype(np.float32) + 0, nan=np.inf).tobytes()

"""Readers that turn one column of a table into float64 columns, with NaN for what is missing."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from ..persistence import saved
from .cells import ISO, Column, means_missing, parse_date, parse_number

_DAY = 86_400

# Each part of a date, and the days that the data must span for it to have come round again.
DATE_PARTS: dict[str, tuple[float, Callable[[np.ndarray], np.ndarray]]] = {
    "time": (0, lambda times: _days(times - np.datetime64(0, "s"))),
    "day_of_year": (500, lambda times: _days(times - times.astype("M8[Y]")) // 1),
    "day_of_month": (90, lambda times: _days(times - times.astype("M8[M]")) // 1),
    "weekday": (10, lambda times: _days(times - np.datetime64("1970-01-05")) // 1 % 7),
    "time_of_day": (1.5, lambda times: _days(times - times.astype("M8[D]"))),
}


@dataclass(frozen=True)
class Reader:
    @property
    def width(self) -> int:
        return 1

    def read(self, column: Column) -> np.ndarray:
        """An array of shape (rows, width)."""
        raise NotImplementedError


@saved
@dataclass(frozen=True)
class Ignored(Reader):
    """A column that only names its rows."""

    @property
    def width(self) -> int:
        return 0

    def read(self, column: Column) -> np.ndarray:
        return np.empty((1, 0))


@saved
@dataclass(frozen=True)
class Numbers(Reader):
    def read(self, column: Column) -> np.ndarray:
        if column.values.dtype.kind in "biuf":
            return column.values[:, None]
        texts, places = column.texts
        numbers = [parse_number(text) for text in texts]
        if None in numbers:
            refuse(column, texts[numbers.index(None)], "a plain number such as -1234.5")
        return np.array(numbers)[places, None]


@saved
@dataclass(frozen=True)
class Categories(Reader):
    """Each level's position in ``levels``, and -1 for any other."""

    levels: tuple[str, ...]

    def read(self, column: Column) -> np.ndarray:
        texts, places = column.texts
        return np.array([self._codes.get(text, -1.0) for text in texts])[places, None]

    @cached_property
    def _codes(self) -> dict[str, float]:
        return {"": np.nan} | {level: code for code, level in enumerate(self.levels)}


@saved
@dataclass(frozen=True)
class Words(Reader):
    """Whether each word of a vocabulary occurs."""

    vocabulary: tuple[str, ...]

    @property
    def width(self) -> int:
        return len(self.vocabulary)

    def read(self, column: Column) -> np.ndarray:
        texts, places = column.texts
        occurs = np.zeros((len(texts), self.width), bool)
        for row, text in zip(occurs, texts, strict=True):
            row[[self._positions[word] for word in words_of(text) & self._positions.keys()]] = True
        return occurs[places]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {word: position for position, word in enumerate(self.vocabulary)}


@saved
@dataclass(frozen=True)
class Dates(Reader):
    """Parts of the time on the clock of ``time_zone``. Text is in ISO form or ``date_format``."""

    parts: tuple[str, ...]
    date_format: str
    time_zone: str | None

    @property
    def width(self) -> int:
        return len(self.parts)

    def read(self, column: Column) -> np.ndarray:
        column = column.in_time_zone(self.time_zone)
        times = column.values
        if times.dtype.kind != "M":
            texts, places = column.texts
            times = np.array([self._parse(column, text) for text in texts], "M8[us]")[places]
        with np.errstate(invalid="ignore"):
            return np.stack([DATE_PARTS[part][1](times.astype("M8[us]")) for part in self.parts], 1)

    def _parse(self, column: Column, text: str) -> Any:
        date = parse_date(text, self.date_format) or parse_date(text, ISO)
        if date is None and not means_missing(text):
            refuse(column, text, "a date such as 2024-12-31")
        return date


def words_of(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def refuse(column: Column, text: str, expected: str) -> NoReturn:
    raise ValueError(
        f"Column {column.name!r} holds {text!r} where {expected} is expected. Correct the value, "
        "or convert the column as you read it (pandas.read_csv has decimal=, thousands=, "
        "na_values= and parse_dates=). If it holds categories, list it in `categorical_features`."
    )


def _days(durations: np.ndarray) -> np.ndarray:
    return durations / np.timedelta64(_DAY, "s")

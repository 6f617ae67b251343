"""One column of a table, whichever library and dtype it came in, and the meaning of its text."""

import math
import re
import unicodedata
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np

from .arrays import is_frame

_MISSING_MARKERS = {"", "-", "--", ".", "?", "#n/a", "missing", "n/a", "na", "nan", "none", "null"}
_BOOLEANS = {"true": 1.0, "false": 0.0}
_NUMBER_IN_ANY_STYLE = re.compile(
    r"""[-+(]? [$€£¥]? \s? [-+]?
    (?: \d+ | \d{1,3} (?: ,\d\d )* (?P<group> [.,'\s] ) \d{3} (?: (?P=group) \d{3} )* )
    (?: (?! (?P=group) ) [.,] \d+ )? \s? [%$€£¥]? \)?""",
    re.VERBOSE,
)

ISO = "iso"
DATE_FORMATS = [ISO, "%Y-%m"] + [
    day + time
    for day in (
        *("%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y"),
        *("%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y"),
    )
    for time in ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
]


class Column:
    """``source`` is a one-dimensional array or a narwhals series."""

    def __init__(self, name: Any, source: Any) -> None:
        self.name, self._source = name, source
        dtype = source.dtype
        is_array = isinstance(source, np.ndarray)
        self.is_categorical = not is_array and dtype in (nw.Categorical, nw.Enum)
        self.time_zone: str | None = getattr(dtype, "time_zone", None)

    @cached_property
    def values(self) -> np.ndarray:
        """Numbers, ``datetime64`` or objects."""
        source = self._source
        if self.time_zone:
            source = source.dt.replace_time_zone(None)
        values = source if isinstance(source, np.ndarray) else np.asarray(source.to_native())
        if values.ndim > 1:
            raise ValueError(f"Column {self.name!r} holds several values in each cell. Split it.")
        return values / np.timedelta64(1, "s") if values.dtype.kind == "m" else values

    @cached_property
    def texts(self) -> tuple[list[str], np.ndarray]:
        """The distinct cells as text, with "" for a missing one, and each row's place in those."""
        cells = self.values.tolist()
        try:
            distinct = dict.fromkeys(cells, 0)
        except TypeError:  # lists, dicts and the like
            cells = [str(cell) for cell in cells]
            distinct = dict.fromkeys(cells, 0)
        places: dict[str, int] = {}
        for cell in distinct:
            distinct[cell] = places.setdefault(_as_text(cell), len(places))
        return list(places), np.fromiter(map(distinct.__getitem__, cells), np.intp, len(cells))

    def in_time_zone(self, time_zone: str | None) -> Column:
        if not (time_zone and self.time_zone):
            return self
        return Column(self.name, self._source.dt.convert_time_zone(time_zone))

    def take(self, rows: np.ndarray) -> Column:
        return self if len(rows) == len(self._source) else Column(self.name, self._source[rows])


def columns_of(X: Any) -> Iterator[Column]:
    if is_frame(X):
        return (Column(series.name, series) for series in nw.from_native(X).iter_columns())
    return (Column(position, X[:, position]) for position in range(X.shape[1]))


def means_missing(text: str) -> bool:
    """Only among numbers or dates: among categories, "NA" may be North America."""
    return text.lower() in _MISSING_MARKERS


def parse_number(text: str) -> float | None:
    if means_missing(text):
        return math.nan
    try:
        return None if "_" in text else float(text.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return _BOOLEANS.get(text.lower())


def looks_like_number(text: str) -> bool:
    """Also in styles that cannot be read without guessing: 1,234 or 12% or $5."""
    return parse_number(text) is not None or bool(_NUMBER_IN_ANY_STYLE.fullmatch(text))


def parse_date(text: str, date_format: str) -> datetime | None:
    """The time on the local clock, whatever offset is written beside it."""
    try:
        if date_format != ISO:
            return datetime.strptime(text, date_format)
        return datetime.fromisoformat(text).replace(tzinfo=None) if text[4:5] == "-" else None
    except ValueError:
        return None


def _as_text(cell: Any) -> str:
    """The same text for a value however it was typed: 3, 3.0 and " 3"."""
    if isinstance(cell, bytes):
        cell = cell.decode(errors="replace")
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell).strip()
    if cell is None or str(cell) in ("nan", "NaT", "<NA>"):
        return ""
    return str(cell).removesuffix(".0")

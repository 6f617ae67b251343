"""Decide from a sample of each column how to read it."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from .arrays import sample_rows
from .cells import (
    DATE_FORMATS,
    ISO,
    Column,
    columns_of,
    looks_like_number,
    means_missing,
    parse_date,
    parse_number,
)
from .columns import DATE_PARTS, Categories, Dates, Ignored, Numbers, Reader, Words, words_of

_MAX_LEVELS = 256
_MAX_WORDS = 128

_FEW_LEVELS = 16  # this many are all kept, however rare
_MOST = 0.8  # of the cells: the others are then mistakes, and no reason to see categories
_PROBED_TEXTS = 200
_NAMELESS = re.compile(r"(Unnamed: \d+)?")
_NAMES_ROWS = re.compile(r"(?i:(.*[\W_])?id|index|rownames)|.*[a-z]I[dD]")


def choose_readers(
    X: Any, rows: np.ndarray, categorical_features: Any, *, one_each: bool
) -> tuple[Reader, ...]:
    """A reader for each column. With ``one_each``, every one of them has a width of one."""
    columns = list(columns_of(X))
    listed = _listed_positions(categorical_features, [column.name for column in columns])
    follows_dtype = isinstance(categorical_features, str)
    sample = sample_rows(rows, len(columns))
    readers: list[Reader] = []
    for position, whole in enumerate(columns):
        column = whole.take(sample)
        if position in listed or (follows_dtype and column.is_categorical):
            readers.append(_categories(column))
        elif not one_each and _is_row_label(column):
            readers.append(Ignored())
        else:
            readers.append(_reader_by_content(column, whole, one_each))
    if not any(reader.width for reader in readers):
        names = [column.name for column in columns]
        raise ValueError(f"X has nothing to learn from: the columns {names} only name its rows.")
    return tuple(readers)


def _listed_positions(features: Any, names: list[Any]) -> set[int]:
    if features is None or isinstance(features, str):
        return set()
    listed = np.asarray(features)
    if listed.dtype == bool and listed.shape == (len(names),):
        return set(np.flatnonzero(listed).tolist())
    known = list(range(len(names))) if listed.dtype.kind in "iu" else names
    if listed.dtype == bool or any(feature not in known for feature in listed.tolist()):
        raise ValueError(
            f"categorical_features={features!r} must hold names or positions of the columns of X, "
            f"or one boolean for each. X has the columns {names}."
        )
    return {known.index(feature) for feature in listed.tolist()}


def _is_row_label(column: Column) -> bool:
    """Distinct whole numbers may be a real quantity, so the name must agree. Text needs none."""
    name = str(column.name).strip()
    if not (_NAMELESS.fullmatch(name) or _NAMES_ROWS.fullmatch(name)):
        return False
    texts, places = column.texts
    return texts == [""] or (len(texts) == len(places) > 1 and all(map(str.isdecimal, texts)))


def _reader_by_content(column: Column, whole: Column, one_each: bool) -> Reader:
    kind = column.values.dtype.kind
    if kind in "biuf":
        return Numbers()
    if kind == "M":
        return _dates(column, ISO, one_each)

    counts = _counts(column)
    known = {text: count for text, count in counts.items() if not means_missing(text)}
    if all(parse_number(text) is not None for text in known):
        return Numbers()
    probe = list(known)[:_PROBED_TEXTS]
    _refuse_unsplit_lines(column, probe)
    if date_format := _date_format(probe, whole):
        return _dates(column, date_format, one_each)
    if _are_numbers(probe, known):
        return Numbers()  # which names the first value that it cannot read

    categories = _categories(column)
    if one_each or sum(counts[level] for level in categories.levels) >= counts.total() / 2:
        return categories
    words = _words(counts)
    return words if words.width or not categories.levels else categories


def _are_numbers(probe: list[str], counts: dict[str, int]) -> bool:
    """A few numbers beside a word, as in 1, 2, 3 and "more", are categories."""
    numeric = [text for text in probe if looks_like_number(text)]
    n_numeric, n_probed = (sum(counts[text] for text in texts) for texts in (numeric, probe))
    return n_numeric == n_probed or (len(numeric) > _FEW_LEVELS and n_numeric >= _MOST * n_probed)


def _refuse_unsplit_lines(column: Column, probe: list[str]) -> None:
    for separator in ";\t|":
        if separator in str(column.name) and all(separator in text for text in probe):
            raise ValueError(
                f"Column {column.name!r} holds whole lines. Read the file with sep={separator!r}."
            )


def _date_format(probe: list[str], whole: Column) -> str | None:
    """The one format that reads the most cells, if it reads most of them."""

    def n_read(texts: Iterable[str], date_format: str) -> int:
        return sum(bool(parse_date(text, date_format) or parse_date(text, ISO)) for text in texts)

    dated = [text for text in probe if re.search(r"\d[-/. ,]+\w+[-/. ,]+\d|^\d{4}-\d\d$", text)]
    if len(dated) < _MOST * len(probe):
        return None
    if n_read(probe, ISO) >= _MOST * len(probe):
        return ISO
    formats = [form for form in DATE_FORMATS if any(parse_date(text, form) for text in dated[:20])]
    texts = [text for text in whole.texts[0] if not means_missing(text)]
    n_by_format = {date_format: n_read(texts, date_format) for date_format in formats}
    most = max(n_by_format.values(), default=0)
    if most < _MOST * len(texts):
        return None
    best, *rivals = (date_format for date_format, n in n_by_format.items() if n == most)
    for rival in rivals:
        if unclear := [text for text in texts if parse_date(text, best) != parse_date(text, rival)]:
            raise ValueError(
                f"Column {whole.name!r} holds dates such as {unclear[0]!r}, in which the day or "
                "the month could come first. Convert it, as with pandas.to_datetime(format=...)."
            )
    return best


def _dates(column: Column, date_format: str, one_each: bool) -> Dates:
    values = Dates(tuple(DATE_PARTS), date_format, column.time_zone).read(column)
    spans = np.fmax.reduce(values) - np.fmin.reduce(values)
    parts = tuple(
        part
        for (part, (min_days, _)), span in zip(DATE_PARTS.items(), spans, strict=True)
        if part == "time" or (not one_each and span > 0 and spans[0] >= min_days)
    )
    return Dates(parts, date_format, column.time_zone)


def _categories(column: Column) -> Categories:
    counts = _counts(column)
    return Categories(_most_common(counts, _MAX_LEVELS, 1 if len(counts) <= _FEW_LEVELS else 3))


def _words(counts: Counter[str]) -> Words:
    n_rows = counts.total()
    rows_with: Counter[str] = Counter()
    for text, count in counts.items():
        rows_with.update(dict.fromkeys(words_of(text), count))
    telling = Counter({word: n for word, n in rows_with.items() if n < n_rows})
    return Words(_most_common(telling, _MAX_WORDS, max(5, n_rows // 200)))


def _counts(column: Column) -> Counter[str]:
    texts, places = column.texts
    counts = Counter(dict(zip(texts, np.bincount(places).tolist(), strict=True)))
    del counts[""]
    return counts


def _most_common(counts: Counter[str], limit: int, min_count: int) -> tuple[str, ...]:
    """In alphabetical order, so that the order of the rows does not matter."""
    common = sorted((-count, text) for text, count in counts.items() if count >= min_count)
    return tuple(sorted(text for _, text in common[:limit]))

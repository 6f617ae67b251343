"""Dates from text, and time zones. A date is a count of microseconds since 1970."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

import numpy as np

MINUTE = 60_000_000
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)

# Patterns for a date's words and numbers, once its punctuation is gone.
_PATTERNS = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y"),
    *("%Y %b %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y"),
    *("%Y %m", "%m %Y", "%Y %b", "%b %Y", "%b %y"),
)
_TIME_OF_DAY = re.compile(r"[T\s](\d?\d):(\d\d)(?::(\d\d(?:\.\d+)?))?\s*([AP]M)?$", re.IGNORECASE)
_FILLERS = {"mon", "tue", "wed", "thu", "fri", "sat", "sun", "st", "nd", "rd", "th", "m"}
_UNCLEAR_CENTURY = range(2041, 2069)  # where strptime puts the years '41 to '68


def looks_like_date(text: str) -> bool:
    """Also a date with something wrong, which should be refused and not pass for a label."""
    return bool(re.match(r"\s*\d{1,4}([-/.])\d\d?\1\d", text)) or _is_date(text)


def _is_date(text: str) -> bool:
    return any(_read_all([text], pattern) for pattern in ("iso", *_PATTERNS))


def parse_dates(
    texts: Sequence[str], known_pattern: str | None = None
) -> tuple[np.ndarray, str | None, str]:
    """Return the dates, their time zone and the one pattern that reads them all."""
    for pattern in filter(None, ("iso", known_pattern)):
        if dates := _read_all(texts, pattern):
            return *_to_microseconds(dates), pattern

    remedy = "Convert the dates first, as with `pd.to_datetime(dates, format=...)`."
    readings = {pattern: dates for pattern in _PATTERNS if (dates := _read_all(texts, pattern))}
    if not readings:
        odd = next((text for text in texts if not _is_date(text)), None)
        cause = "The dates are in several formats" if odd is None else f"{odd!r} is not a date"
        raise ValueError(f"{cause}. {remedy}")

    pattern = next(iter(readings))
    for text, *dates in zip(texts, *readings.values(), strict=True):
        if "%y" in pattern and dates[0].year in _UNCLEAR_CENTURY:
            dates.append(dates[0].replace(year=dates[0].year - 100))
        if len(set(dates)) > 1:
            choices = " or ".join(f"{date:%d %B %Y}" for date in sorted(set(dates)))
            raise ValueError(f"The date {text!r} is ambiguous: it may be {choices}. {remedy}")
    return *_to_microseconds(readings[pattern]), pattern


def to_wall_clock(utc: np.ndarray, zone: str) -> np.ndarray:
    info = _zone_info(zone)
    moments, rows = _quarter_hours(utc)
    offsets = [moment.replace(tzinfo=UTC).astimezone(info).utcoffset() for moment in moments]
    return utc + np.array(offsets, "m8[us]").view(np.int64)[rows]


def to_utc(wall_clock: np.ndarray, zone: str) -> np.ndarray:
    info = _zone_info(zone)
    moments, rows = _quarter_hours(wall_clock)
    offsets = [info.utcoffset(moment) for moment in moments]
    return wall_clock - np.array(offsets, "m8[us]").view(np.int64)[rows]


def _quarter_hours(dates: np.ndarray) -> tuple[list[datetime], np.ndarray]:
    """Clocks only change on a quarter hour, so one look-up serves all the dates within it."""
    starts, rows = np.unique(dates - dates % (15 * MINUTE), return_inverse=True)
    return starts.view("M8[us]").tolist(), rows


def _zone_info(zone: str) -> tzinfo:
    with suppress(ValueError):
        return datetime.strptime(zone.removeprefix("UTC") or "Z", "%z").tzinfo or UTC
    return ZoneInfo(zone)


def _read_all(texts: Sequence[str], pattern: str) -> list[datetime] | None:
    with suppress(ValueError):
        return [_read(text.strip(), pattern) for text in texts]
    return None


def _read(text: str, pattern: str) -> datetime:
    if pattern == "iso":
        return datetime.fromisoformat(text)
    time_of_day = timedelta()
    if match := _TIME_OF_DAY.search(text):
        text, (hour, minute, second, half) = text[: match.start()], match.groups()
        hours = int(hour) % 12 + 12 * (half.upper() == "PM") if half else int(hour)
        time_of_day = timedelta(hours=hours, minutes=int(minute), seconds=float(second or 0))
    text = re.sub(r"^(\d{4})(\d\d)$", r"\1 \2", text)
    text = re.sub(r"[Qq]([1-4])", lambda quarter: f" {3 * int(quarter[1]) - 2} ", text)
    parts = [word[:3] or number for word, number in re.findall(r"([^\W\d_]+)|(\d+)", text)]
    words = " ".join(part for part in parts if part.lower() not in _FILLERS)
    return datetime.strptime(words, pattern) + time_of_day


def _to_microseconds(dates: list[datetime]) -> tuple[np.ndarray, str | None]:
    """Text holds offsets, not a zone's rules. Days keep their wall clock; hours go by UTC."""
    wall = np.array([(date.replace(tzinfo=None) - _EPOCH) // _MICROSECOND for date in dates])
    offsets = np.array([(date.utcoffset() or timedelta()) // _MICROSECOND for date in dates])
    latest = dates[wall.argmax()]
    if latest.tzinfo is None:
        return wall, None
    is_daily = np.ptp(wall % DAY) == 0
    return wall - (offsets[wall.argmax()] if is_daily else offsets), latest.tzname()

"""Arrays, pandas and polars behind one small interface. Neither library is imported to ask."""

import re
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
from narwhals import dependencies
from sklearn.utils import check_array

from ._clock import TimeFormat, Times
from ._dates import looks_like_date

type Kind = Literal["number", "category", "time", "text"]

_LARGEST = 1e100  # so that squares cannot overflow


def as_table(data: Any, name: str) -> Table:
    table: Table
    if dependencies.is_pandas_dataframe(data):
        table = PandasTable(data, name, data.columns.tolist())
    elif dependencies.is_pandas_series(data):
        table = PandasTable(data.to_frame(), name, [data.name], is_flat=True)
    elif dependencies.is_polars_dataframe(data):
        table = PolarsTable(data, name, list(data.columns))
    elif dependencies.is_polars_series(data):
        table = PolarsTable(data.to_frame(), name, [data.name], is_flat=True)
    else:
        array = check_array(
            data, dtype=(np.float64, np.float32), ensure_2d=False, ensure_all_finite=False
        )
        columns = array.reshape(len(array), -1)
        table = ArrayTable(columns, name, list(range(columns.shape[1])), is_flat=array.ndim == 1)

    if not len(table):
        raise ValueError(f"{name} has no rows.")
    if len(table.positions) < len(table.labels):
        twin = next(label for i, label in enumerate(table.labels) if table.positions[label] != i)
        raise ValueError(f"{name} has several columns named {twin!r}. Give each its own name.")
    return table


@dataclass(frozen=True)
class Table(ABC):
    """Columns by label. An array's labels are its positions."""

    data: Any
    name: str
    labels: list[Hashable]
    is_flat: bool = False

    library: ClassVar[str]

    def __len__(self) -> int:
        return len(self.data)

    @property
    def is_named(self) -> bool:
        return self.library != "numpy" and not (self.is_flat and self.labels[0] in (None, ""))

    @cached_property
    def positions(self) -> dict[Hashable, int]:
        return {label: position for position, label in enumerate(self.labels)}

    @cached_property
    def kinds(self) -> dict[Hashable, Kind]:
        """What each column holds, even if it is stored as text."""
        stored = zip(self.labels, self._stored_kinds(), strict=True)
        return {label: self._text_kind(label) if kind == "text" else kind for label, kind in stored}

    def select(self, labels: list[Hashable]) -> Table:
        """Some columns of a data frame; a single one counts as a Series."""
        return replace(self, data=self.data[labels], labels=labels, is_flat=len(labels) == 1)

    def numbers(self, labels: Sequence[Hashable]) -> np.ndarray:
        """Shape (rows, labels), with NaN for what is missing. It may be a view of the input."""
        if not (positions := [self.positions[label] for label in labels]):
            return np.empty((len(self), 0))
        if set(self._stored_kinds(positions)) <= {"number"}:
            values = self._numbers(positions)
        else:
            values = np.column_stack([self._parse_numbers(label) for label in labels])
        if max(np.fmax.reduce(values, None), -np.fmin.reduce(values, None)).item() > _LARGEST:
            row, column = np.argwhere(np.abs(values.astype(float)) > _LARGEST)[0].tolist()
            raise ValueError(
                f"{self._describe(labels[column])} contains infinity or a value beyond {_LARGEST} "
                f"in row {row}. Replace it, with NaN if the value is unknown."
            )
        return values

    @abstractmethod
    def factorize(self, label: Hashable) -> tuple[np.ndarray, np.ndarray]:
        """A column's distinct values, and each row's position among them (-1 if missing)."""

    def take(self, mask: np.ndarray) -> Table:
        return replace(self, data=self.data[mask])

    def times(self, label: Hashable, pattern: str | None) -> Times:
        return Times.from_values(*self.keys(label), pattern)

    def keys(self, label: Hashable) -> tuple[np.ndarray, np.ndarray]:
        """`factorize`, for a column that every row needs."""
        distinct, codes = self.factorize(label)
        self._check_complete(codes, self._describe(label))
        return distinct, codes

    def index_times(self, pattern: str | None) -> Times | None:
        return None

    def blank_rows(self, time_label: Hashable) -> np.ndarray:
        """Rows without a time or anything else, such as spreadsheets leave at the end."""
        return np.zeros(len(self), bool)

    def with_columns_from_index(self, labels: Sequence[Hashable]) -> Table:
        return self

    @abstractmethod
    def _stored_kinds(self, positions: Any = slice(None)) -> list[Kind]: ...

    @abstractmethod
    def _numbers(self, positions: list[int]) -> np.ndarray: ...

    def _describe(self, label: Hashable) -> str:
        return self.name if self.is_flat else f"Column {label!r} of {self.name}"

    def _check_complete(self, codes: np.ndarray, what: str) -> None:
        if codes.min() < 0:
            raise ValueError(
                f"{what} is empty in row {codes.argmin()}, so that row cannot be placed. "
                "Fill it in, or drop such rows."
            )

    def _text_kind(self, label: Hashable) -> Kind:
        sample = [str(value) for value in self.factorize(label)[0][:9]]
        if 2 * sum(map(_is_number, sample)) >= len(sample):
            return "number"
        return "time" if 2 * sum(map(looks_like_date, sample)) > len(sample) else "category"

    def _parse_numbers(self, label: Hashable) -> np.ndarray:
        distinct, codes = self.factorize(label)
        texts = [str(value).strip() or "nan" for value in distinct]
        if (odd := next((text for text in texts if not _is_number(text)), None)) is not None:
            raise ValueError(
                f"{self._describe(label)} holds {odd!r}, which is not a number. If it should be, "
                "read the file with `na_values`, `decimal` or `thousands`. If the column tells "
                "series apart, name it in `id_col`. A categorical covariate needs `fit(X, y)` and, "
                "if it looks numeric, a categorical dtype."
            )
        return np.array([*map(_to_number, texts), np.nan])[codes]


class ArrayTable(Table):
    library = "numpy"

    def factorize(self, label: Hashable) -> tuple[np.ndarray, np.ndarray]:
        column = self.data[:, self.positions[label]]
        distinct, codes = np.unique(column, return_inverse=True)
        return distinct[~np.isnan(distinct)], np.where(np.isnan(column), -1, codes)

    def _stored_kinds(self, positions: Any = slice(None)) -> list[Kind]:
        return ["number"] * len(self.labels)

    def _numbers(self, positions: list[int]) -> np.ndarray:
        return self.data[:, _as_slice(positions)]


class PandasTable(Table):
    library = "pandas"

    def factorize(self, label: Hashable) -> tuple[np.ndarray, np.ndarray]:
        codes, distinct = self.data.iloc[:, self.positions[label]].factorize()
        return np.asarray(distinct), codes.astype(np.int32)

    def times(self, label: Hashable, pattern: str | None) -> Times:
        return self._times(self.data.iloc[:, self.positions[label]], self._describe(label), pattern)

    def index_times(self, pattern: str | None) -> Times | None:
        index, what = self.data.index, f"The index of {self.name}"
        if index.nlevels > 1:
            raise ValueError(f"{what} has several levels. Name them in `id_col` and `time_col`.")
        if index.dtype.kind not in "iuf":
            is_time = _pandas_kind(index.dtype) == "time" or looks_like_date(str(index[0]))
            return self._times(index, what, pattern) if is_time else None
        if not (index.is_monotonic_increasing and index.is_unique):
            raise ValueError(
                f"{what} shows that its rows are shuffled or repeated, and they have no dates. "
                "Split with `shuffle=False` or `TimeSeriesSplit`. If the rows are in time order, "
                "call `reset_index(drop=True)`; if several series are stacked, set `id_col`."
            )
        if index.dtype.kind == "f":
            return None
        return Times(index.to_numpy(np.int64), np.arange(len(index)), TimeFormat("index"))

    def blank_rows(self, time_label: Hashable) -> np.ndarray:
        times = self.data.index.get_level_values(0) if time_label is None else self.data[time_label]
        is_timeless = np.asarray(times.isna())
        return (
            is_timeless & self.data.isna().all(axis=1).to_numpy()
            if is_timeless.any()
            else is_timeless
        )

    def with_columns_from_index(self, labels: Sequence[Hashable]) -> Table:
        levels = [name for name in self.data.index.names if name is not None and name in labels]
        if not (levels := [name for name in levels if name not in self.positions]):
            return self
        return PandasTable(self.data.reset_index(levels), self.name, [*levels, *self.labels])

    def _times(self, column: Any, what: str, pattern: str | None) -> Times:
        codes, distinct = column.factorize()
        codes = codes.astype(np.int32)
        self._check_complete(codes, what)
        if distinct.dtype == "category":
            distinct = distinct.astype(distinct.categories.dtype)
        if distinct.inferred_type == "period":
            format, distinct = TimeFormat("period", distinct.freqstr), distinct.to_timestamp()
        elif distinct.inferred_type == "datetime64":
            format = TimeFormat("datetime", distinct.unit, distinct.tz and _zone_name(distinct.tz))
        elif distinct.inferred_type == "timedelta64":
            format = TimeFormat("duration", distinct.unit)
        else:
            return Times.from_values(np.asarray(distinct), codes, pattern)
        return Times(distinct.as_unit("us").asi8, codes, format)

    def _stored_kinds(self, positions: Any = slice(None)) -> list[Kind]:
        return [_pandas_kind(dtype) for dtype in self.data.dtypes.to_numpy()[positions]]

    def _numbers(self, positions: list[int]) -> np.ndarray:
        columns = self.data.iloc[:, _as_slice(positions)]
        is_plain = all(dtype in (np.float32, np.float64) for dtype in set(columns.dtypes))
        return columns.to_numpy() if is_plain else columns.to_numpy(float, na_value=np.nan)


class PolarsTable(Table):
    library = "polars"

    def take(self, mask: np.ndarray) -> Table:
        return replace(self, data=self.data.filter(mask))

    def blank_rows(self, time_label: Hashable) -> np.ndarray:
        if time_label is None or not self.data[time_label].has_nulls():
            return super().blank_rows(time_label)
        return np.all([column.is_null().to_numpy() for column in self.data], axis=0)

    def factorize(self, label: Hashable) -> tuple[np.ndarray, np.ndarray]:
        column = self.data.to_series(self.positions[label])
        distinct = column.drop_nulls().unique(maintain_order=True)
        numbers = np.arange(len(distinct), dtype=np.int32)
        return distinct.to_numpy(), column.replace_strict(distinct, numbers, default=-1).to_numpy()

    def times(self, label: Hashable, pattern: str | None) -> Times:
        dtype = self.data.dtypes[self.positions[label]]
        if not dtype.is_temporal():
            return super().times(label, pattern)
        distinct, codes = self.keys(label)
        kind: Any = dtype.base_type().__name__.lower()
        format = TimeFormat(
            kind, getattr(dtype, "time_unit", "us"), getattr(dtype, "time_zone", None)
        )
        return Times(distinct.astype(f"{distinct.dtype.kind}8[us]").view(np.int64), codes, format)

    def _stored_kinds(self, positions: Any = slice(None)) -> list[Kind]:
        dtypes = self.data.dtypes
        return [_polars_kind(dtypes[position]) for position in np.arange(len(dtypes))[positions]]

    def _numbers(self, positions: list[int]) -> np.ndarray:
        return self.data[:, positions].cast(float).to_numpy()


def _pandas_kind(dtype: Any) -> Kind:
    if dtype.kind in "biuf":
        return "number"
    if dtype.kind in "Mm" or dtype.name.startswith("period"):
        return "time"
    return "category" if dtype.name == "category" else "text"


def _polars_kind(dtype: Any) -> Kind:
    name = dtype.base_type().__name__
    if dtype.is_numeric() or name == "Boolean":
        return "number"
    if dtype.is_temporal():
        return "time"
    return "category" if name in ("Categorical", "Enum") else "text"


def _zone_name(zone: Any) -> str:
    """dateutil names a zone by its file."""
    in_file = re.fullmatch(r"tzfile\('(?:.*zoneinfo/)?(.*)'\)", str(zone))
    return in_file[1] if in_file else "UTC" if str(zone) == "tzutc()" else str(zone)


def _as_slice(positions: list[int]) -> slice | list[int]:
    """Neighbouring columns can be read without a copy."""
    is_run = positions == list(range(positions[0], positions[-1] + 1))
    return slice(positions[0], positions[-1] + 1) if is_run else positions


def _to_number(text: str) -> float:
    return float({"True": 1, "False": 0}.get(text, text))


def _is_number(text: str) -> bool:
    try:
        _to_number(text)
    except ValueError:
        return False
    return True

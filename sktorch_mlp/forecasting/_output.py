"""Results in the user's library and layout."""

from collections.abc import Hashable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from ..persistence import saved
from ._clock import Clock, TimeFormat


@saved
@dataclass(frozen=True)
class Form:
    """How some series were laid out."""

    library: str
    is_flat: bool  # one value a row, without a second axis
    value_label: Hashable  # of a flat layout; a wide one has the names of its series
    id_label: Hashable  # None unless the table is long
    time_label: Hashable
    time_is_column: bool

    def write(self, values: np.ndarray, steps: np.ndarray, names: np.ndarray, clock: Clock) -> Any:
        """Lay out ``values`` at ``steps``, both of shape (series, steps)."""
        if self.id_label is not None:
            # pandas converts text slowly, so it gets each name once.
            ids = import_module("pandas").Index(names) if self.library == "pandas" else names
            columns = {
                self.id_label: ids.repeat(steps.shape[1]),
                self.time_label: self.write_times(steps.ravel(), clock),
                self.value_label: values.ravel(),
            }
            if self.library == "numpy":
                return np.column_stack(list(columns.values()))
            return self.write_table(columns)
        if self.library == "numpy":
            return values[0] if self.is_flat else values.T

        library, times = import_module(self.library), self.write_times(steps[0], clock)
        labels = [self.value_label] if self.is_flat else names.tolist()
        if self.library == "polars":
            table = library.from_numpy(values.T, [str(label) for label in labels], orient="row")
            if self.time_is_column:
                return table.insert_column(0, library.Series(self.time_label, times))
            return table.to_series() if self.is_flat else table

        index = library.Index(times, name=self.time_label)
        if self.is_flat:
            return library.Series(values[0], index, name=self.value_label)
        table = library.DataFrame(values.T, index, library.Index(labels))
        return table.reset_index() if self.time_is_column else table

    def write_table(self, columns: dict[Any, Any]) -> Any:
        """A data frame, or for users of NumPy a structured array."""
        if self.library == "numpy":
            table = np.empty(len(columns["step"]), [(k, v.dtype) for k, v in columns.items()])
            for label, column in columns.items():
                table[label] = column
            return table
        return import_module(self.library).DataFrame(columns)

    def write_names(self, names: np.ndarray) -> np.ndarray:
        """Labels as a column. A series without a name goes by its position, as in an array."""
        column = np.array([i if name is None else name for i, name in enumerate(names.tolist())])
        return column if names.dtype == object and column.dtype.kind in "iuf" else names

    def write_times(self, steps: np.ndarray, clock: Clock) -> Any:
        first = steps.min()  # series share most of their steps, and calendars are slow
        times = clock.format.to_numpy(clock.times(np.arange(first, steps.max() + 1)))
        if times.dtype.kind in "Mm" and self.library != "numpy":
            convert = _to_pandas if self.library == "pandas" else _to_polars
            times = convert(times, clock.format)
        return times[steps - first]


def _to_pandas(times: np.ndarray, format: TimeFormat) -> Any:
    index = import_module("pandas").Index(times)
    if format.kind == "period":
        return index.to_period(format.unit)
    index = index.as_unit(format.unit)
    return index.tz_localize("UTC").tz_convert(format.zone) if format.zone else index


def _to_polars(times: np.ndarray, format: TimeFormat) -> Any:
    series = import_module("polars").Series(times)
    if format.kind == "date":
        return series.dt.date()
    if format.kind != "period" and format.unit != "s":  # units that only pandas has
        series = series.dt.cast_time_unit(format.unit)
    if format.zone:
        zone = format.zone.removeprefix("UTC") or "UTC"
        return series.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    return series

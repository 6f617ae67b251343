"""What each column of X is for: an id, the time, the series itself or a covariate."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np

from ..persistence import saved
from ._clock import Times
from ._images import find_images
from ._output import Form
from ._rows import Rows
from ._tables import Table

_MAX_CATEGORIES = 64


@saved
@dataclass(frozen=True)
class Covariate:
    label: Hashable
    is_known_ahead: bool
    categories: np.ndarray | None  # None for a number

    def read(self, X: Table) -> np.ndarray:
        """A rare or unseen category gets the number -1."""
        if self.categories is None:
            return X.numbers([self.label])[:, 0]
        distinct, codes = X.factorize(self.label)
        return np.append(match(_as_text(distinct), self.categories), np.nan)[codes]


@saved
@dataclass(frozen=True)
class Schema:
    """Series ``held[i]`` is ``slopes[i] * X[holders[i]] + intercepts[i]``."""

    labels: np.ndarray
    is_named: bool
    id_label: Hashable
    time_label: Hashable
    covariates: tuple[Covariate, ...]
    targets: np.ndarray  # the labels of y's columns
    held: np.ndarray
    holders: np.ndarray
    slopes: np.ndarray
    intercepts: np.ndarray

    @classmethod
    def learn(
        cls, X: Table, y: Table | None, id_col: Any, time_col: Any, future_covariates: Any
    ) -> Self:
        id_label, time_label = find_keys(X, id_col, time_col)
        keys = {id_label, time_label} - {None}
        free = [label for label in X.labels if label not in keys and X.kinds[label] != "time"]
        ahead = _known_ahead(X, free, future_covariates)
        if y is None:
            targets = [label for label in free if label not in ahead]
            images = [(label, j, 1.0, 0.0) for j, label in enumerate(targets)]
        else:
            targets, images = y.labels, _images(X, y, free, ahead)
        _check_targets(targets, is_long=id_label is not None)

        series_labels = {label for label, *_ in images}
        covariates = tuple(
            Covariate(label, label in ahead, _categories(X, label))
            for label in free
            if label not in series_labels
        )
        by_series = {j: (label, *line) for label, j, *line in reversed(images)}
        held = sorted(by_series)
        return cls(
            as_labels(X.labels),
            X.library != "numpy" and not X.is_flat,
            id_label,
            time_label,
            covariates,
            as_labels(targets),
            np.array(held, int),
            as_labels(by_series[j][0] for j in held),
            *np.reshape([by_series[j][1:] for j in held], (-1, 2)).T,
        )

    @property
    def holds_series(self) -> bool:
        return len(self.held) == len(self.targets)

    @property
    def known_ahead(self) -> list[Hashable]:
        return [covariate.label for covariate in self.covariates if covariate.is_known_ahead]

    def read(self, X: Table, y: Table | None, pattern: str | None) -> Rows:
        """``pattern`` is how the training dates were written, which may settle unclear ones."""
        X = self._aligned(X, [*self.holders, *(covariate.label for covariate in self.covariates)])
        in_X = X.numbers(self.holders.tolist())
        if np.any(self.slopes != 1) or np.any(self.intercepts):
            in_X = in_X * self.slopes + self.intercepts
        if not self.holds_series:
            in_X, part = np.full((len(X), len(self.targets)), np.nan), in_X
            in_X[:, self.held] = part
        return self._rows(X, y, pattern, in_X, self.covariates)

    def read_history(self, X: Table, y: Table | None, pattern: str | None) -> Rows:
        """As `read`, but the values must be there, and may be those of other series."""
        labels = X.positions.keys()
        if (
            y is None
            and not self.holds_series
            and self._is_matched_by_name(X)
            and labels >= set(self.targets)
        ):
            y = X.select(self.targets.tolist())
        is_like_X = (
            labels >= set(self.holders)
            if self._is_matched_by_name(X)
            else len(labels) == len(self.labels)
        )
        is_bare = self.id_label is None and not self.covariates
        if y is None and is_bare and (X.is_flat or not is_like_X or not self.holds_series):
            time_label = self.time_label if self.time_label in labels else None
            return self.learn(X, None, None, time_label, None).read(X, None, pattern)
        if y is None and not self.holds_series:
            raise ValueError("X did not hold the series in fit, so pass `history=(X, y)`.")
        return self.read(X, y, pattern)

    def read_future(self, X: Table, pattern: str | None) -> Rows:
        """Rows that need only hold the covariates that are known ahead."""
        if not self._is_matched_by_name(X) and len(X.labels) == len(self.known_ahead):
            X = replace(X, labels=self.known_ahead)
        else:
            X = self._aligned(X, self.known_ahead)
        unobserved = np.full((len(X), len(self.targets)), np.nan)
        present = [covariate for covariate in self.covariates if covariate.is_known_ahead]
        return self._rows(X, None, pattern, unobserved, present)

    def _rows(
        self,
        X: Table,
        y: Table | None,
        pattern: str | None,
        in_X: np.ndarray,
        present: Sequence[Covariate],
    ) -> Rows:
        covariates = np.full((len(X), len(self.covariates)), np.nan)
        for column, covariate in enumerate(self.covariates):
            if any(covariate is other for other in present):
                covariates[:, column] = covariate.read(X)

        time_label = self.time_label
        if time_label not in X.positions:
            time_label = _find_time_column(X, ignored=set(self.labels))
        times, source = read_times(X, y, time_label, pattern)
        names, series = self.targets, None
        if self.id_label is not None:
            names, series = X.keys(self.id_label)
            if times is None or times.format.kind == "index":
                raise ValueError(
                    "A long table needs times as well as ids. Name them in `time_col`."
                )

        model = X if y is None or y.library == "numpy" else y
        is_flat = (X if y is None else y).is_flat or self.id_label is not None
        has_column = time_label is not None
        form = Form(
            model.library,
            is_flat,
            self._value_label(model),
            self.id_label,
            time_label if has_column or source.library != "pandas" else source.data.index.name,
            has_column and (y is None or model.library == "polars"),
        )
        return Rows(names, series, times, in_X, self._read_y(y, in_X), covariates, form)

    def _value_label(self, model: Table) -> Hashable:
        label = self.targets[0]
        is_unnamed = isinstance(label, Integral) or label in (None, "")
        return "y" if is_unnamed and (self.id_label is not None or not model.is_flat) else label

    def _read_y(self, y: Table | None, in_X: np.ndarray) -> np.ndarray:
        if y is None:
            return in_X
        if len(y.labels) != len(self.targets):
            raise ValueError(f"y has {len(y.labels)} series, and had {len(self.targets)} in fit.")
        targets = self.targets.tolist()
        return y.numbers(
            targets if y.library != "numpy" and set(targets) == set(y.labels) else y.labels
        )

    def _is_matched_by_name(self, X: Table) -> bool:
        return self.is_named and X.library != "numpy"

    def _aligned(self, X: Table, needed: list[Hashable]) -> Table:
        """``X`` under the training labels: matched by name if both have names, else by position."""
        X = X.with_columns_from_index([self.id_label, self.time_label])
        needed = needed if self.id_label is None else [self.id_label, *needed]
        is_lone_series = X.is_flat and len(needed) == 1 and X.labels[0] not in self.labels.tolist()
        if is_lone_series and self.is_named:
            return replace(X, labels=needed)
        if self._is_matched_by_name(X):
            if missing := [label for label in needed if label not in X.positions]:
                raise ValueError(f"{X.name} lacks the columns {missing[:10]}, which were in fit.")
            return X
        if len(X.labels) != len(self.labels):
            raise ValueError(
                f"{X.name} has {len(X.labels)} features, but LagForecaster is expecting "
                f"{len(self.labels)} features as input. Reshape your data to one row for each step, "
                "with the columns that it had in fit."
            )
        return replace(X, labels=self.labels.tolist())


def find_keys(X: Table, id_col: Any, time_col: Any) -> tuple[Hashable, Hashable]:
    """The labels of the id and time columns, or None."""
    id_label = None if id_col is None else _label_of(X, id_col, "id_col")
    if time_col is not None:
        return id_label, _label_of(X, time_col, "time_col")
    return id_label, _find_time_column(X, ignored=set() if id_label is None else {id_label})


def read_times(
    X: Table, y: Table | None, time_label: Hashable, pattern: str | None
) -> tuple[Times | None, Table]:
    """The time column or else the most telling index, and the table that it came from."""
    if y is not None and len(y) != len(X):
        raise ValueError(f"X and y have inconsistent numbers of samples: {len(X)} and {len(y)}.")
    if time_label is not None:
        return X.times(time_label, pattern), X
    found = [(times, table) for table in (X, y) if table and (times := table.index_times(pattern))]
    if len(found) == 2 and all(times.format.is_dated for times, _ in found):
        first, second = (times.distinct[times.codes] for times, _ in found)
        if not np.array_equal(first, second):
            raise ValueError("X and y have different dates. Align them, as with `X.reindex`.")
    return max(
        found,
        key=lambda pair: (pair[0].format.is_dated, not pair[0].is_row_count),
        default=(None, X),
    )


def match(names: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The position of each name among the known ones, or -1."""
    if names is known:
        return np.arange(len(names))
    positions = {name: position for position, name in enumerate(known.tolist())}
    return np.array([positions.get(name, -1) for name in names.tolist()], int)


def as_labels(labels: Iterable[Hashable]) -> np.ndarray:
    return np.fromiter(labels, object)


def _label_of(X: Table, column: Any, parameter: str) -> Hashable:
    if isinstance(column, Hashable) and column in X.positions:
        return X.labels[X.positions[column]]
    if isinstance(column, Integral) and -len(X.labels) <= int(column) < len(X.labels):
        return X.labels[int(column)]
    remedy = ""
    if X.library == "numpy":
        remedy = " An array has no names: use positions, or `set_output(transform='pandas')`."
    raise ValueError(
        f"`{parameter}` has {column!r}, which is not among the columns of X: {X.labels[:10]}.{remedy}"
    )


def _find_time_column(X: Table, ignored: set[Hashable]) -> Hashable:
    found = [label for label, kind in X.kinds.items() if kind == "time" and label not in ignored]
    if not found or (X.library == "pandas" and X.data.index.dtype.kind == "M"):
        return None
    if len(found) > 1:
        raise ValueError(f"The columns {found} all hold times. Name one of them in `time_col`.")
    return found[0]


def _known_ahead(X: Table, free: list[Hashable], future_covariates: Any) -> set[Hashable]:
    if future_covariates is None:
        return set()
    if isinstance(future_covariates, str | Integral):
        future_covariates = free if future_covariates == "all" else [future_covariates]
    ahead = {_label_of(X, column, "future_covariates") for column in future_covariates}
    if keys := ahead.difference(free):
        raise ValueError(f"`future_covariates` has {keys.pop()!r}, which holds ids or times.")
    return ahead


def _images(
    X: Table, y: Table, free: list[Hashable], ahead: set[Hashable]
) -> list[tuple[Hashable, int, float, float]]:
    numeric = [label for label in free if X.kinds[label] == "number"]
    by_position = dict(zip(numeric, range(len(numeric)), strict=True))
    partners = by_position if len(numeric) == len(y.labels) else {}
    if "numpy" not in (X.library, y.library) and not X.is_flat:
        partners = y.positions
    guesses = [None if label in ahead else partners.get(label) for label in numeric]
    found = (
        find_images(X.numbers(numeric), y.numbers(y.labels), guesses) if len(X) == len(y) else []
    )
    images = [(numeric[i], j, slope, intercept) for i, j, slope, intercept in found]
    if leaks := [label for label, *_ in images if label in ahead]:
        raise ValueError(
            f"Column {leaks[0]!r} of X is the series itself, perhaps rescaled, so it cannot be "
            "known ahead. List only the other columns in `future_covariates`."
        )
    if X.library == "numpy" and X.is_flat and not images:
        raise ValueError(
            "X is one-dimensional and is not the series y. Reshape your data with "
            "`X.reshape(-1, 1)` if it is a covariate."
        )
    return images


def _check_targets(targets: list[Hashable], is_long: bool) -> None:
    if not targets:
        raise ValueError("X has no column left to forecast. Pass the series as y: `fit(X, y)`.")
    if is_long and len(targets) > 1:
        raise ValueError(
            f"A long table has one column of values, but any of {targets[:10]} could be it. "
            "Pass that one as y: `fit(X, y)`."
        )


def _categories(X: Table, label: Hashable) -> np.ndarray | None:
    """The commonest values. One seen only once teaches nothing, and may be a row's own id."""
    if X.kinds[label] == "number":
        return None
    distinct, codes = X.factorize(label)
    names, counts = _as_text(distinct), np.bincount(codes[codes >= 0], minlength=len(distinct))
    commonest = np.lexsort((names, -counts))[:_MAX_CATEGORIES]
    return names[commonest[counts[commonest] > 1]]


def _as_text(values: np.ndarray) -> np.ndarray:
    """A missing value turns a column of whole numbers into floats: 3.0 is still category 3."""
    return np.array([str(value).removesuffix(".0") for value in values.tolist()], str)

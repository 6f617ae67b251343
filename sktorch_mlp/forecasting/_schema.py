"""Read the user's tables as rows of numbers, the way that the training table was read."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..persistence import saved
from ._clock import Times
from ._images import Image
from ._output import Form
from ._roles import find_keys, find_known_ahead, find_series, find_time_column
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
        free = [
            label
            for label, kind in X.kinds.items()
            if kind != "time" and (label is None or label not in (id_label, time_label))
        ]
        ahead = find_known_ahead(X, free, future_covariates)
        if y is None:
            targets = [label for label in free if label not in ahead]
            images = {label: Image(series) for series, label in enumerate(targets)}
        else:
            targets, images = y.labels, find_series(X, y, free, ahead)
        _check_targets(targets, is_long=id_label is not None)

        # Of several columns that hold the same series, the first is read and the rest ignored.
        holders = {image.series: label for label, image in reversed(images.items())}
        held = sorted(holders)
        return cls(
            labels=_as_array(X.labels),
            is_named=X.is_named,
            id_label=id_label,
            time_label=time_label,
            covariates=tuple(
                Covariate(label, label in ahead, _categories(X, label))
                for label in free
                if label not in images
            ),
            targets=_as_array(targets),
            held=np.array(held, int),
            holders=_as_array(holders[series] for series in held),
            slopes=np.array([images[holders[series]].slope for series in held]),
            intercepts=np.array([images[holders[series]].intercept for series in held]),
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
        if y is not None:
            return self.read(X, y, pattern)
        if self.id_label is None and not self.covariates and not self._is_like_training(X):
            time_label = self.time_label if self.time_label in X.positions else None
            return self.learn(X, None, None, time_label, None).read(X, None, pattern)
        if self.holds_series:
            return self.read(X, None, pattern)
        if X.is_named and X.positions.keys() >= set(self.targets):
            return self.read(X, X.select(self.targets.tolist()), pattern)
        raise ValueError("X did not hold the series in fit, so pass `history=(X, y)`.")

    def read_future(self, X: Table, pattern: str | None) -> Rows:
        """Rows that need only hold the covariates that are known ahead."""
        if not (self.is_named and X.is_named) and len(X.labels) == len(self.known_ahead):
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
        if time_label is None or time_label not in X.positions:
            time_label = find_time_column(X, ignored=set(self.labels))
        times, dated = read_times(X, y, time_label, pattern)
        names, series = self.targets, None
        if self.id_label is not None:
            names, series = X.keys(self.id_label)
            if times is None or times.format.kind == "index":
                raise ValueError("A long table needs times as well as ids: set `time_col`.")
        values = in_X if y is None else y.numbers(self._order_of(y))
        form = self._form(X, y, time_label, dated)
        return Rows(names, series, times, in_X, values, covariates, form)

    def _form(self, X: Table, y: Table | None, time_label: Hashable, dated: Table) -> Form:
        """Results follow y, or X where y is absent or a bare array."""
        library = (X if y is None or y.library == "numpy" else y).library
        is_long = self.id_label is not None
        time_is_column = time_label is not None and (is_long or y is None or library == "polars")
        value_label = self.targets[0]
        is_unnamed = not (y or X).is_named
        if is_unnamed and (time_is_column or library != (y or X).library):
            value_label = "y"
        if time_label is None and dated.library == "pandas":
            time_label = dated.data.index.name
        is_flat = is_long or (y or X).is_flat
        return Form(library, is_flat, value_label, self.id_label, time_label, time_is_column)

    def _order_of(self, y: Table) -> list[Hashable]:
        if len(y.labels) != len(self.targets):
            raise ValueError(f"y has {len(y.labels)} series, and had {len(self.targets)} in fit.")
        has_same_names = y.is_named and y.positions.keys() == set(self.targets)
        return self.targets.tolist() if has_same_names else y.labels

    def _is_like_training(self, X: Table) -> bool:
        """Whether a history is a table like X, or else just series in the units of y."""
        if X.is_flat or not self.holds_series:
            return False
        if self.is_named and X.is_named:
            return X.positions.keys() >= set(self.holders)
        return len(X.labels) == len(self.labels)

    def _aligned(self, X: Table, needed: list[Hashable]) -> Table:
        """``X`` under the training labels: matched by name if both have names, else by position."""
        X = X.with_columns_from_index([self.id_label, self.time_label])
        needed = needed if self.id_label is None else [self.id_label, *needed]
        is_lone_series = X.is_flat and len(needed) == 1 and X.labels[0] not in self.labels.tolist()
        if is_lone_series and self.is_named:
            return replace(X, labels=needed)
        if self.is_named and X.is_named:
            if missing := [label for label in needed if label not in X.positions]:
                raise ValueError(f"{X.name} lacks the columns {missing[:10]}, which were in fit.")
            return X
        if len(X.labels) != len(self.labels):
            raise ValueError(
                f"{X.name} has {len(X.labels)} features, but LagForecaster is expecting "
                f"{len(self.labels)} features as input. Reshape your data to one row a step, "
                "with the columns that it had in fit."
            )
        return replace(X, labels=self.labels.tolist())


def read_times(
    X: Table, y: Table | None, time_label: Hashable, pattern: str | None
) -> tuple[Times | None, Table]:
    """The time column or else the most telling index, and the table that it came from."""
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


def _as_array(labels: Iterable[Hashable]) -> np.ndarray:
    return np.fromiter(labels, object)


def _check_targets(targets: list[Hashable], is_long: bool) -> None:
    if not targets:
        raise ValueError(
            "X has no column of values to forecast. Check that its file was split into columns "
            "(`sep`), or pass the series as y: `fit(X, y)`."
        )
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

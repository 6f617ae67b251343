"""Decide what each column of X is for: an id, the time, the series itself or a covariate."""

from collections.abc import Hashable
from numbers import Integral
from typing import Any

from ._images import Image, find_images
from ._tables import Table


def find_keys(X: Table, id_col: Any, time_col: Any) -> tuple[Hashable, Hashable]:
    """The labels of the id and time columns, or None."""
    id_label = None if id_col is None else _label_of(X, id_col, "id_col")
    if time_col is not None:
        return id_label, _label_of(X, time_col, "time_col")
    return id_label, find_time_column(X, ignored={id_label})


def find_time_column(X: Table, ignored: set[Hashable]) -> Hashable:
    found = [label for label, kind in X.kinds.items() if kind == "time" and label not in ignored]
    if not found or (X.library == "pandas" and X.data.index.dtype.kind == "M"):
        return None
    if len(found) > 1:
        raise ValueError(f"The columns {found} all hold times. Name one of them in `time_col`.")
    return found[0]


def find_known_ahead(X: Table, free: list[Hashable], future_covariates: Any) -> set[Hashable]:
    if future_covariates is None:
        return set()
    if isinstance(future_covariates, str | Integral):
        future_covariates = free if future_covariates == "all" else [future_covariates]
    ahead = {_label_of(X, column, "future_covariates") for column in future_covariates}
    if keys := ahead.difference(free):
        raise ValueError(f"`future_covariates` has {keys.pop()!r}, which holds ids or times.")
    return ahead


def find_series(
    X: Table, y: Table, free: list[Hashable], ahead: set[Hashable]
) -> dict[Hashable, Image]:
    """The columns of X that hold a series of y."""
    numeric = [label for label in free if X.kinds[label] == "number"]
    if X.is_named and y.is_named:
        partners = y.positions
    else:
        partners = {label: i for i, label in enumerate(numeric) if len(numeric) == len(y.labels)}
    likeliest = [None if label in ahead else partners.get(label) for label in numeric]
    found = find_images(X.numbers(numeric), y.numbers(y.labels), likeliest)
    images = {numeric[column]: image for column, image in found}

    if leaks := [label for label in images if label in ahead]:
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


def _label_of(X: Table, column: Any, parameter: str) -> Hashable:
    if isinstance(column, Hashable) and column in X.positions:
        return X.labels[X.positions[column]]
    if isinstance(column, Integral) and -len(X.labels) <= int(column) < len(X.labels):
        return X.labels[int(column)]
    hint = "" if X.is_named else " Use positions, or `set_output(transform='pandas')` for names."
    raise ValueError(
        f"`{parameter}` has {column!r}, but the columns of X are {X.labels[:10]}.{hint}"
    )

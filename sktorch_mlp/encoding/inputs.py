"""The way from a user's X to a network's inputs.

table --read--> numbers --standardise--> standardised --expand--> inputs
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from .._chunks import row_chunks
from ..persistence import saved
from .arrays import is_frame, is_numeric, sample_rows
from .cells import columns_of
from .columns import Categories, Numbers, Reader
from .continuation import Continuation
from .detection import choose_readers
from .expansion import Expansion
from .scaling import Scaling

_FEW_ROWS = 1000
_TAIL = 0.01  # the share of a column, at each end, that is not its bulk


@saved
@dataclass(frozen=True, eq=False)
class InputEncoder:
    n_columns: int
    names: tuple[str, ...] | None  # a frame's column labels, as text
    has_feature_names: bool  # whether those were text to begin with
    allows_missing: bool
    readers: tuple[Reader, ...] | None = None  # None where every column is one number
    scaling: Scaling | None = None
    expansion: Expansion | None = None
    continuation: Continuation | None = None

    @property
    def n_inputs(self) -> int:
        return self.expansion.width if self.expansion else self.n_numbers

    @cached_property
    def n_numbers(self) -> int:
        return sum(reader.width for reader in self.readers) if self.readers else self.n_columns

    @property
    def keeps_sparse(self) -> bool:
        return not self.expansion and (not self.scaling or self.scaling.keeps_zeros)

    def name_of(self, position: int) -> str | int:
        return self.names[position] if self.names else position

    def read(self, X: Any) -> Any:
        """A numeric array or CSR matrix. One that already is such is not copied."""
        if self.readers is None:
            if is_numeric(X):
                return X
            if is_frame(X) and (values := _plain_numbers(X)) is not None:
                return values
        elif sparse.issparse(X):
            X = X.toarray()
        numbers = np.empty((X.shape[0], self.n_numbers), order="F")
        start = 0
        readers = self.readers or (Numbers(),) * self.n_columns
        for reader, column in zip(readers, columns_of(X), strict=True):
            numbers[:, start : start + reader.width] = reader.read(column)
            start += reader.width
        return numbers

    def standardise(self, numbers: Any, dtype: Any) -> Any:
        """A C-ordered array or CSR matrix, with NaN only where `expand` will take it."""
        if not isinstance(numbers, np.ndarray) and not self.keeps_sparse:
            numbers = numbers.toarray()
        with np.errstate(over="ignore", invalid="ignore"):
            if self.scaling:
                scaled = self.scaling.apply(numbers, dtype)
            elif isinstance(numbers, np.ndarray):
                scaled = np.require(numbers, dtype, ["C", "W"])  # torch takes no read-only array
            else:
                scaled = numbers.astype(dtype)
        if not _is_finite(scaled):
            self.check_values(numbers)
            if not self.expansion:
                self._check_size(scaled)
                np.nan_to_num(_stored_values(scaled), copy=False)
        return scaled

    def expand(self, standardised: Any) -> Any:
        if not self.expansion:
            return standardised
        return self.expansion(torch.from_numpy(standardised)).numpy()

    def through(
        self, standardised: Any, network: Callable[[Any], Tensor], chunk_rows: int | None = None
    ) -> Tensor:
        """A network's outputs, continued for any rows beyond the training range.

        No more than ``chunk_rows`` are expanded at a time.
        """

        def run(table: Any) -> Tensor:
            if chunk_rows is None or table.shape[0] <= chunk_rows:
                return network(self.expand(table))
            starts = range(0, table.shape[0], chunk_rows)
            return torch.cat([run(table[start : start + chunk_rows]) for start in starts])

        outputs = run(standardised)
        if self.continuation and len(rows := self.continuation.rows_beyond(standardised)):
            inner, factors = self.continuation.chords(torch.from_numpy(standardised[rows]))
            outputs[rows] += factors.to(outputs) * (outputs[rows] - run(inner.numpy()))
        return outputs

    def updated(self, numbers: Any, weights: np.ndarray | None, is_stream: bool) -> InputEncoder:
        if not self.scaling or self.expansion:
            return self
        if sparse.issparse(numbers) and not self.keeps_sparse:
            return self
        scaling = self.scaling.updated(numbers, weights, is_stream)
        return self if scaling is self.scaling else self._with_scaling(scaling, numbers)

    def check_values(self, numbers: Any) -> None:
        width = self.n_numbers if isinstance(numbers, np.ndarray) else 1
        for rows in row_chunks(numbers.shape[0], width):
            if _is_finite(chunk := numbers[rows]):
                continue
            if (name := self._column_with(np.isinf, chunk)) is not None:
                raise ValueError(f"Input X contains infinity, in column {name!r}.")
            if not self.allows_missing:
                raise ValueError(
                    f"Input X contains NaN, in column {self._column_with(np.isnan, chunk)!r}. Fill "
                    "it in, or leave preprocessing='auto', which handles missing values."
                )

    def _check_size(self, scaled: Any) -> None:
        if (name := self._column_with(np.isinf, scaled)) is not None:
            raise ValueError(
                f"Input X has a value too large for {scaled.dtype} in column {name!r}."
            )

    def _with_scaling(self, scaling: Scaling, numbers: Any) -> InputEncoder:
        if not np.isfinite(sizes := scaling.center + scaling.spread).all():
            self.check_values(numbers)
            self._check_size(np.where(np.isfinite(sizes), 0, np.inf)[None])
        return replace(self, scaling=scaling)

    def _column_with(self, test: np.ufunc, values: Any) -> Any:
        """The name of the first of the user's columns in which ``test`` holds somewhere."""
        if sparse.issparse(values):
            found = values.indices[test(values.data)]
        else:
            found = np.flatnonzero(test(values).any(0))
        if not len(found):
            return None
        widths = [reader.width for reader in self.readers] if self.readers else 1
        return self.name_of(int(np.repeat(np.arange(self.n_columns), widths)[found[0]]))


def fit_encoder(
    X: Any,
    weights: np.ndarray | None,
    preprocessing: str | None,
    categorical_features: Any,
    *,
    expands: bool,
    extrapolates: bool,
) -> tuple[InputEncoder, Any]:
    """An encoder for a table, and the numbers that it read there.

    Without ``expands``, the network gets one input for each column even under ``"auto"``.
    """
    labels = list(X.columns) if is_frame(X) else None
    encoder = InputEncoder(
        n_columns=X.shape[1],
        names=tuple(map(str, labels)) if labels else None,
        has_feature_names=bool(labels) and all(isinstance(label, str) for label in labels or ()),
        allows_missing=preprocessing == "auto",
    )
    rows = np.arange(X.shape[0]) if weights is None else np.flatnonzero(weights)
    lists_categories = not isinstance(categorical_features, str | None) and len(
        categorical_features
    )
    if lists_categories and (preprocessing != "auto" or sparse.issparse(X)):
        raise ValueError("`categorical_features` needs preprocessing='auto' and a dense X.")
    if preprocessing == "auto" and (lists_categories or not is_numeric(X)):
        readers = choose_readers(X, rows, categorical_features, one_each=not expands)
        if set(readers) != {Numbers()}:
            encoder = replace(encoder, readers=readers)

    numbers = encoder.read(X)
    if preprocessing == "auto" and expands and not sparse.issparse(numbers):
        encoder = _with_expansion(encoder, numbers, weights, rows, extrapolates)
    elif preprocessing is not None:
        scaling = Scaling.fit(numbers, weights)
        if preprocessing == "auto" and sparse.issparse(numbers):
            # Values within 1 are taken to be weighted on purpose, as in TF-IDF, and stay in ratio.
            shared = scaling.spread.max(initial=0, where=scaling.spread <= 1)
            scaling = replace(scaling, spread=np.maximum(scaling.spread, shared))
        encoder = encoder._with_scaling(scaling, numbers)
    return encoder, numbers


def _with_expansion(
    encoder: InputEncoder,
    numbers: np.ndarray,
    weights: np.ndarray | None,
    rows: np.ndarray,
    extrapolates: bool,
) -> InputEncoder:
    extremes = np.full((2, encoder.n_numbers), np.nan)
    for chunk in row_chunks(len(rows), encoder.n_numbers):
        values = np.concatenate([extremes, numbers[rows[chunk]]])
        extremes = np.stack([np.fmin.reduce(values), np.fmax.reduce(values)])
    if np.isinf(extremes).any():
        encoder.check_values(numbers)

    n_levels, start = {}, 0
    for reader in encoder.readers or ():
        if isinstance(reader, Categories):
            n_levels[start] = len(reader.levels)
        start += reader.width

    rows = sample_rows(rows, encoder.n_numbers)
    sample = np.ascontiguousarray(numbers[rows], np.float64)
    weights = None if weights is None else weights[rows]
    scaling = Scaling.fit(_without_outliers(sample), weights)
    scaling.center[list(n_levels)], scaling.spread[list(n_levels)] = 0, 1  # codes stay codes
    encoder = encoder._with_scaling(scaling, numbers)
    extremes = np.nan_to_num(scaling.apply(extremes, np.float64)).clip(-1e9, 1e9)
    sample = scaling.apply(sample, np.float64).clip(*extremes)
    expansion = Expansion.fit(sample, weights, extremes, n_levels)
    continuation = Continuation.fit(sample, weights, expansion) if extrapolates else None
    return replace(encoder, expansion=expansion, continuation=continuation)


def _without_outliers(sample: np.ndarray) -> np.ndarray:
    """Pull values that lie far from the bulk of their column in, so that they set no scale."""
    ordered = np.sort(sample.T)  # NaN comes last
    n_known = np.count_nonzero(~np.isnan(ordered), axis=1)
    columns, n_tail = np.arange(len(ordered)), (_TAIL * n_known).astype(int)
    low, high = ordered[columns, n_tail], ordered[columns, n_known - 1 - n_tail]
    reach = np.where(high > low, high - low, np.inf)
    return sample.clip(low - reach, high + reach)


def _plain_numbers(frame: Any) -> np.ndarray | None:
    """A frame of ordinary numeric columns converts in one call, often without a copy."""
    if len(frame) > _FEW_ROWS and not is_numeric(np.asarray(frame[:1])):
        return None  # mixed types would become one Python object for each cell
    return values if is_numeric(values := np.asarray(frame)) else None


def _stored_values(X: Any) -> np.ndarray:
    return X if isinstance(X, np.ndarray) else X.data


def _is_finite(X: Any) -> bool:
    return bool(np.isfinite(_stored_values(X)).all())

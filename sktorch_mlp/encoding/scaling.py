"""Centre and scale columns in float64, before any precision is lost to a cast."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .._chunks import row_chunks
from ..persistence import saved

_SETTLED_ROWS = 1000


@saved
@dataclass(frozen=True, eq=False)
class Scaling:
    center: np.ndarray
    spread: np.ndarray  # zero for a column that has not varied yet
    n_rows: int

    @classmethod
    def fit(cls, X: Any, weights: np.ndarray | None = None) -> Scaling:
        """Means and standard deviations, leaving out NaN. Sparse columns are only scaled."""
        if sparse.issparse(X):
            X = X if weights is None else X[weights > 0]
            largest = np.zeros(X.shape[1])
            np.fmax.at(largest, X.indices, np.abs(X.data, dtype=np.float64))
            return cls(np.zeros_like(largest), largest, X.shape[0])
        with np.errstate(over="ignore", invalid="ignore"):
            # Measured from a value of its own, a constant column has exactly no spread.
            first = X[:1] if weights is None else X[[weights.argmax()]]
            origin = np.nan_to_num(first[0].astype(np.float64))
            center = origin + _mean(X, weights, origin, power=1)
            spread = np.sqrt(_mean(X, weights, center, power=2))
        is_rounding = spread <= 4 * np.finfo(np.float64).eps * np.abs(center)
        return cls(center, np.where(is_rounding, 0, spread), len(X))

    @cached_property
    def scale(self) -> np.ndarray:
        return np.where(self.spread > 0, self.spread, 1.0)

    @cached_property
    def keeps_zeros(self) -> bool:
        return not self.center.any()

    def apply(self, X: Any, dtype: Any) -> Any:
        """A sparse ``X`` is only scaled, so it needs `keeps_zeros`."""
        if not isinstance(X, np.ndarray):
            values = (X.data / self.scale[X.indices]).astype(dtype)
            return sparse.csr_array((values, X.indices, X.indptr), X.shape)
        centred = np.subtract(X, self.center)
        centred /= self.scale
        return centred.astype(dtype, order="C", copy=False)

    def undo(self, values: np.ndarray) -> np.ndarray:
        """A constant column comes back as exactly that constant."""
        return values * self.spread + self.center

    def updated(self, X: Any, weights: np.ndarray | None, is_stream: bool) -> Scaling:
        """Take in further rows. A stream's first ones may have been few or alike.

        After those, only columns that have been constant still get a spread. They have been
        encoded as zero so far, whatever their spread, so nothing learned is disturbed.
        """
        is_settled = self.n_rows >= _SETTLED_ROWS or not is_stream
        if is_settled and self.spread.all():
            return self
        new = Scaling.fit(X if sparse.issparse(X) else np.where(X == X, X, self.center), weights)
        n_rows, share = self.n_rows + new.n_rows, new.n_rows / (self.n_rows + new.n_rows)
        shift = new.center - self.center
        if is_settled or sparse.issparse(X):
            spread = np.where(self.spread > 0, self.spread, np.hypot(new.spread, shift))
            return Scaling(self.center, spread, n_rows)
        variance = (1 - share) * (self.spread**2 + share * shift**2) + share * new.spread**2
        return Scaling(self.center + share * shift, np.sqrt(variance), n_rows)


def _mean(X: np.ndarray, weights: np.ndarray | None, origin: np.ndarray, power: int) -> np.ndarray:
    """Of ``(X - origin) ** power``, by chunks and without BLAS, whose threads fight torch's."""
    total, count = np.zeros(X.shape[1]), np.zeros(X.shape[1])
    for rows in row_chunks(*X.shape):
        values = np.subtract(X[rows], origin, order="C")
        values **= power
        weight = np.ones(len(values)) if weights is None else weights[rows]
        sums, counts = np.einsum("i,ij->j", weight, values), weight.sum()
        if np.isnan(sums).any():
            is_known = ~np.isnan(values)
            sums = np.einsum("i,ij->j", weight, np.where(is_known, values, 0))
            counts = np.einsum("i,ij->j", weight, is_known)
        total += sums
        count += counts
    return total / np.where(count > 0, count, 1)

"""Whatever a user passes, as an array, a CSR matrix or a frame. Copies only where it must."""

import mmap
from typing import Any

import narwhals as nw
import numpy as np
import torch
from scipy import sparse
from sklearn.utils import check_array

_SAMPLE_VALUES = 2**21
_SAMPLE_ROWS = 50_000


def is_frame(X: Any) -> bool:
    return type(X) is not np.ndarray and nw.dependencies.is_into_dataframe(X)


def is_numeric(X: Any) -> bool:
    return not is_frame(X) and X.dtype.kind in "biuf"


def as_table(X: Any, *, numbers_only: bool) -> Any:
    """A two-dimensional ``X`` with rows and columns. Its values are checked as they are encoded."""
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf":
        return X
    if is_frame(X):
        if not all(X.shape):
            raise ValueError(
                f"X has {X.shape[0]} samples and {X.shape[1]} columns, and needs some of each. "
                "If it came from a file, check the separator that it was read with."
            )
        return X
    if isinstance(X, np.ma.MaskedArray):
        X = np.where(X.mask, np.nan, X.data)
    if isinstance(X, list | tuple) and np.asarray(X[:1]).dtype.kind in "US":
        X = np.array(X, dtype=object)  # as text, the numbers of each row would lose their type
    X = check_array(
        from_torch(X), accept_sparse="csr", dtype=None, ensure_all_finite=False, input_name="X"
    )
    if sparse.issparse(X):
        return sparse.csr_array(X)
    return X.astype(np.float64) if numbers_only and X.dtype.kind == "O" else np.asarray(X)


def from_torch(values: Any) -> Any:
    if not isinstance(values, torch.Tensor):
        return values
    return (values.float() if values.dtype == torch.bfloat16 else values).numpy(force=True)


def as_weights(sample_weight: Any, n_rows: int, name: str) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = np.array(from_torch(sample_weight), dtype=np.float64)
    if weights.shape not in ((), (n_rows,)):
        raise ValueError(f"{name} has shape {weights.shape}, expected ({n_rows},).")
    if not np.isfinite(weights).all():
        raise ValueError(f"{name} contains NaN or infinity.")
    if weights.min() < 0:
        raise ValueError(f"Negative values in {name}, such as {weights.min():g}.")
    if not weights.any():
        raise ValueError(f"{name} is all zero: at least one weight must be a non-zero number.")
    return np.broadcast_to(weights, n_rows).copy()


def is_memory_mapped(X: Any) -> bool:
    while isinstance(X, np.ndarray):
        X = X.base
    return isinstance(X, mmap.mmap)


def sample_rows(rows: np.ndarray, width: int) -> np.ndarray:
    """Enough of ``rows`` to learn what their columns are like, and always the same ones."""
    size = min(_SAMPLE_ROWS, max(1000, _SAMPLE_VALUES // width))
    if len(rows) <= size:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, size, replace=False))

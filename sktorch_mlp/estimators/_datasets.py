"""Users' rows as a training `Dataset`, with as few copies as the job allows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._chunks import row_chunks
from ..encoding.arrays import is_memory_mapped
from ..encoding.inputs import InputEncoder
from ..training.data import Dataset, EncodedOnDemand
from ._model import Model

# Up to this size a second copy does no harm, and encoding once is faster than once an epoch.
_AFFORDABLE_BYTES = 2**26


@dataclass(frozen=True)
class Rows:
    """Validated input, still in the user's terms."""

    X: Any
    y: np.ndarray
    weights: np.ndarray | None


def make_dataset(
    model: Model,
    numbers: Any,
    y: np.ndarray,
    weights: np.ndarray | None,
    *,
    is_unseen: bool = False,
) -> Dataset:
    """Rows of weight zero are left out. Rows that the encoder has not seen may be out of range."""
    encoder, dtype = model.encoder, np.dtype(model.architecture.dtype)
    rows = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
    targets = model.target.encode(y, dtype)
    if is_unseen and encoder.continuation:
        X = encoder.standardise(numbers, dtype)
        data = Dataset(X, targets, None, rows, through=encoder.through)
    else:
        data = Dataset(_inputs(encoder, numbers, dtype), targets, None, rows)
    if weights is None:
        return data
    # Scaled over all rows: scaling within each batch would undo the weights of small ones.
    mean = float(weights[rows].mean())
    is_even = bool((weights[rows] == mean).all())
    return replace(
        data, weight=None if is_even else (weights / mean).astype(dtype), mean_weight=mean
    )


def _inputs(encoder: InputEncoder, numbers: Any, dtype: np.dtype) -> Any:
    def standardise(rows: Any) -> Any:
        return encoder.standardise(rows, dtype)

    def encode(rows: Any) -> Any:
        return encoder.expand(standardise(rows))

    shape = (numbers.shape[0], encoder.n_inputs)
    is_dense = isinstance(numbers, np.ndarray)
    if not is_dense and encoder.keeps_sparse:
        return standardise(numbers)
    if is_dense and not encoder.scaling and numbers.dtype == dtype and numbers.flags.c_contiguous:
        encoder.check_values(numbers)
        return numbers
    if shape[0] * shape[1] * dtype.itemsize <= _AFFORDABLE_BYTES:
        return _by_chunks(encode, numbers, shape[1], dtype)
    if not is_dense or is_memory_mapped(numbers):
        return EncodedOnDemand(numbers, encode, shape)
    standardised = _by_chunks(standardise, numbers, encoder.n_numbers, dtype)
    return (
        EncodedOnDemand(standardised, encoder.expand, shape) if encoder.expansion else standardised
    )


def _by_chunks(function: Any, numbers: Any, width: int, dtype: np.dtype) -> np.ndarray:
    result = np.empty((numbers.shape[0], width), dtype)
    for rows in row_chunks(*result.shape):
        result[rows] = function(numbers[rows])
    return result

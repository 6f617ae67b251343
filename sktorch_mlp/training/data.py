"""Rows of training data, and the fixed tensors that each batch is gathered into."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from .._chunks import row_chunks
from ..network.inference import as_tensor
from .devices import has_room_for

type Index = Any  # row numbers: an array for data on the host, a tensor for data on an accelerator

_UPLOAD_VALUES = 2**20


@dataclass(frozen=True)
class EncodedOnDemand:
    """Rows that are encoded batch by batch, so that the whole table is never copied."""

    raw: Any
    encode: Callable[[Any], Any]
    shape: tuple[int, int]

    def __getitem__(self, rows: np.ndarray | slice) -> Any:
        return self.encode(self.raw[rows])


@dataclass(frozen=True)
class Dataset:
    """Some rows of a table. Splitting one shares the arrays and only picks other ``rows``."""

    X: Any  # (n, inputs): an array, a tensor, a CSR matrix or `EncodedOnDemand`
    y: Any  # (n, outputs)
    weight: Any  # (n,) or None
    rows: np.ndarray
    mean_weight: float = 1.0  # what ``weight`` was divided by
    # For validation rows that a network cannot take as they are: (rows of X, network) -> outputs.
    through: Callable[[Any, Callable[[Any], Tensor]], Tensor] | None = None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.X)

    def subset(self, rows: np.ndarray) -> Dataset:
        return replace(self, rows=rows)

    def placed_on(self, device: torch.device) -> Dataset:
        """Move the data to an accelerator if it fits. What stays behind streams batch by batch."""
        if device.type == "cpu" or self.is_sparse or self.through:
            return self
        (n_rows, width), first_row = self.X.shape, self.X[:1]
        if not has_room_for(n_rows * first_row.nbytes, device):
            return self
        X = torch.tensor(first_row, device=device).new_empty(n_rows, width)
        for rows in row_chunks(n_rows, width, _UPLOAD_VALUES):
            X[rows] = torch.tensor(self.X[rows], device=device)
        y, weight = (
            None if part is None else torch.tensor(part, device=device)
            for part in (self.y, self.weight)
        )
        return replace(self, X=X, y=y, weight=weight)

    def batches(self, order: np.ndarray, size: int) -> list[Index]:
        index = torch.tensor(order, device=self.X.device) if isinstance(self.X, Tensor) else order
        return [index[start : start + size] for start in range(0, len(order), size)]


class Slot:
    """A tensor that keeps its address while it is refilled with each batch."""

    def __init__(self, shape: tuple[int, ...], dtype: torch.dtype, device: torch.device) -> None:
        self.tensor = torch.zeros(shape, dtype=dtype, device=device)
        self._array = self.tensor.numpy() if device.type == "cpu" else None

    def fill(self, source: Any, rows: Index) -> None:
        if self._array is not None and type(source) is np.ndarray:
            source.take(rows, 0, self._array, "clip")  # the default mode would buffer the result
        elif isinstance(source, Tensor):
            torch.index_select(source, 0, rows, out=self.tensor)
        else:
            self.tensor.copy_(as_tensor(source[rows], self.tensor.device))

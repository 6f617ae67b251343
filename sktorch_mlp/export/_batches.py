"""Batches for skorch that stay in the user's terms, so that its scoring callbacks see those."""

from typing import Any

import narwhals as nw
import numpy as np
from skorch.dataset import Dataset
from torch.utils.data import DataLoader, default_collate

from ..encoding.arrays import is_frame


class TableDataset(Dataset):
    """Hands out whole slices of a table, as torch cannot collate text, dates or gaps."""

    def __getitems__(self, positions: list[int]) -> tuple[Any, np.ndarray]:
        rows = np.array(positions)
        X = nw.from_native(self.X)[rows, :].to_native() if is_frame(self.X) else self.X[rows]
        return X, np.zeros(len(rows)) if self.y is None else self.y[rows]


def batches(dataset: Any, **options: Any) -> DataLoader[Any]:
    options.setdefault("collate_fn", _collate)
    return DataLoader(dataset, **options)


def training_batches(dataset: Any, batch_size: int, **options: Any) -> DataLoader[Any]:
    """Shuffled, and without a last batch of one row, which batch normalisation would refuse."""
    has_lone_row = len(dataset) > 1 and len(dataset) % batch_size == 1
    defaults = {"shuffle": True, "drop_last": has_lone_row}
    return batches(dataset, batch_size=batch_size, **defaults | options)


def _collate(fetched: Any) -> Any:
    """A `TableDataset` gives a finished batch, and any other dataset a list of rows."""
    return fetched if isinstance(fetched, tuple) else default_collate(fetched)

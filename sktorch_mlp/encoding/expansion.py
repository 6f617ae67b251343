"""From standardised columns to the inputs of the network.

A number is softly clipped, and where there are enough rows it also gets a piecewise-linear code
over its quantiles (Gorishniy et al. 2022). A category becomes one input for each level, and a
column with gaps gets a flag. It is written in torch so that ONNX export can trace it.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from .._chunks import row_chunks
from ..persistence import saved

_SOFT_CLIP = 3.5  # standard deviations
_MAX_BINS = 24
_ROWS_PER_BIN = 25
_MIN_BINS = 8
_MAX_BIN_INPUTS = 512
_MAX_BINNED_COLUMNS = 128


@saved
@dataclass(frozen=True, eq=False)
class Expansion:
    """Each array of columns holds positions in the standardised table."""

    low: np.ndarray  # the range of each column in training
    high: np.ndarray
    number_columns: np.ndarray
    bin_columns: np.ndarray
    bin_starts: np.ndarray
    bin_widths: np.ndarray
    bin_height: float
    level_columns: np.ndarray
    levels: np.ndarray
    flag_columns: np.ndarray
    means: np.ndarray  # of each input, taken off to centre it

    @classmethod
    def fit(
        cls,
        sample: np.ndarray,
        weights: np.ndarray | None,
        extremes: np.ndarray,
        n_levels: dict[int, int],
    ) -> Expansion:
        """``n_levels`` has an entry for each column that holds codes of categories."""
        numbers = np.array([c for c in range(sample.shape[1]) if c not in n_levels], np.int64)
        edges = _edges_by_column(sample, numbers)
        uncentred = cls(
            low=extremes[0],
            high=extremes[1],
            number_columns=numbers,
            bin_columns=np.array([c for c in edges for _ in edges[c][1:]], np.int64),
            bin_starts=np.array([start for c in edges for start in edges[c][:-1]]),
            bin_widths=np.array([width for c in edges for width in np.diff(edges[c])]),
            # Low, so that a network prefers the smooth number and the many bins add little noise.
            bin_height=max(4, len(edges)) ** -0.5,
            level_columns=np.array([c for c, n in n_levels.items() for _ in range(n)], np.int64),
            levels=np.array([level for n in n_levels.values() for level in range(n)], float),
            flag_columns=np.flatnonzero(np.isnan(sample).any(0)).copy(),
            means=np.zeros(1),
        )
        shares = torch.from_numpy(np.ones(len(sample)) if weights is None else weights)
        sums = sum(
            shares[rows] @ uncentred(torch.from_numpy(sample[rows]))
            for rows in row_chunks(len(sample), uncentred.width)
        )
        return replace(uncentred, means=(sums / shares.sum()).numpy())

    @property
    def width(self) -> int:
        parts = (self.number_columns, self.bin_columns, self.level_columns, self.flag_columns)
        return sum(map(len, parts))

    def __call__(self, table: Tensor) -> Tensor:
        """From (rows, columns) to (rows, width)."""
        t = self._tensors[table.dtype]
        # Column by column, picking one is a plain copy and every loop is long.
        raw = table.T.contiguous()
        known = raw.nan_to_num().clamp(t["low"], t["high"])
        numbers = known.index_select(0, t["number_columns"])
        parts = [_softly_clipped(numbers)]
        if len(self.bin_columns):
            ramps = known.index_select(0, t["bin_columns"]).sub_(t["bin_starts"])
            parts.append(ramps.div_(t["bin_widths"]).clamp_(0, 1).mul_(self.bin_height))
        if len(self.level_columns):
            parts.append(raw.index_select(0, t["level_columns"]).eq_(t["levels"]))
        if len(self.flag_columns):
            parts.append(raw.index_select(0, t["flag_columns"]).isnan().to(table.dtype))
        return torch.cat(parts).sub_(t["means"]).T

    @cached_property
    def _tensors(self) -> dict[torch.dtype, dict[str, Tensor]]:
        arrays = {name: value for name, value in vars(self).items() if type(value) is np.ndarray}
        return {
            dtype: {
                name: torch.from_numpy(array)
                if name.endswith("columns")
                else torch.from_numpy(array).to(dtype)[:, None]
                for name, array in arrays.items()
            }
            for dtype in (torch.float32, torch.float64)
        }


def _softly_clipped(x: Tensor) -> Tensor:
    """All but unchanged for ordinary values, so that a straight line stays straight."""
    return x * (x / _SOFT_CLIP).square_().square_().add_(1).sqrt_().rsqrt_()


def _edges_by_column(sample: np.ndarray, columns: np.ndarray) -> dict[int, np.ndarray]:
    """As many bins as the rows can fill and the limit on inputs allows, or else none."""
    most = min(_MAX_BINS, len(sample) // _ROWS_PER_BIN)
    if most < _MIN_BINS or len(columns) > _MAX_BINNED_COLUMNS:
        return {}
    ordered = {c: np.sort(sample[~np.isnan(sample[:, c]), c].astype(np.float32)) for c in columns}
    for n_bins in range(most, _MIN_BINS - 1, -2):
        edges = {c: _quantiles(values, n_bins) for c, values in ordered.items() if len(values)}
        # A single bin would only repeat the number itself.
        edges = {c: found for c, found in edges.items() if len(found) > 2}
        if sum(len(found) - 1 for found in edges.values()) <= _MAX_BIN_INPUTS:
            return edges
    return {}


def _quantiles(ordered: np.ndarray, n_bins: int) -> np.ndarray:
    positions = np.arange(n_bins + 1) * (len(ordered) - 1) // n_bins
    return np.unique(ordered[positions]).astype(np.float64)

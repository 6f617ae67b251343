"""Carry a regression on in a straight line beyond the range that it was trained on.

Bins and the soft clip stop changing at the edge of that range, so the network is flat there.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from ..persistence import saved
from .expansion import Expansion

_MAX_COLUMNS = 256  # the correlations take the square of this

_CHORD = 0.5  # of a column's range: long enough to follow the trend and not the noise
_MAX_RANGES_OUT = 10.0
_TOLERATED_SURPRISE = 4.0  # enough for one of two columns with a correlation of 0.87 to move alone
_RIDGE = 0.003


@saved
@dataclass(frozen=True, eq=False)
class Continuation:
    columns: np.ndarray  # of the standardised table: the numbers that vary
    low: np.ndarray
    high: np.ndarray
    inverse_correlation: np.ndarray

    @classmethod
    def fit(
        cls, sample: np.ndarray, weights: np.ndarray | None, expansion: Expansion
    ) -> Continuation | None:
        numbers = expansion.number_columns
        columns = numbers[expansion.high[numbers] > expansion.low[numbers]]
        if not 0 < len(columns) <= _MAX_COLUMNS:
            return None
        values = torch.from_numpy(sample[:, columns]).nan_to_num().clamp(-4, 4)
        if weights is not None:
            values *= torch.from_numpy(weights).sqrt()[:, None]
        values = torch.nn.functional.normalize(values, dim=0)
        correlation = values.T @ values
        correlation.diagonal().add_(_RIDGE)
        inverse = torch.linalg.inv(correlation).numpy()
        return cls(columns, expansion.low[columns], expansion.high[columns], inverse)

    def rows_beyond(self, table: np.ndarray) -> np.ndarray:
        values = table if table.shape[1] == len(self.columns) else table[:, self.columns]
        return np.flatnonzero(((values < self.low) | (values > self.high)).any(1))

    def chords(self, table: Tensor) -> tuple[Tensor, Tensor]:
        """Rows ``inner`` and factors ``k``, so that ``f(x) + k * (f(x) - f(inner))`` goes on.

        That is the line through the nearest point within range and one further inside.
        """
        columns, low, high, inverse_correlation = self._tensors
        raw = table.index_select(1, columns).double().clamp(-1e30, 1e30)
        values, edge = raw.nan_to_num(), raw.clamp(low, high)
        excess = (raw - edge).nan_to_num()
        ranges_out = (excess / (high - low)).abs().amax(1, keepdim=True)
        inner = edge - excess * (_CHORD / ranges_out.clamp(min=1e-30))

        # A value that contradicts the columns that it moves with is a mistake, and not a trend.
        surprise = (values @ inverse_correlation * values).sum(1, keepdim=True)
        expected = _TOLERATED_SURPRISE * values.square().sum(1, keepdim=True)
        trust = (expected / surprise.clamp(min=1e-30)).clamp(max=1).square()
        factors = trust * ranges_out.clamp(max=_MAX_RANGES_OUT) / _CHORD
        return table.index_copy(1, columns, inner.to(table.dtype)), factors.to(table.dtype)

    @cached_property
    def _tensors(self) -> list[Tensor]:
        arrays = (self.columns, self.low, self.high, self.inverse_correlation)
        return [torch.from_numpy(array) for array in arrays]

"""The size of each series, measured once on the training rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..persistence import saved
from ._panel import Panel

_VALUES_AT_ONCE = 2**16


@saved
@dataclass(frozen=True)
class Scales:
    """One number for each series in each field; NaN for a series that training never saw."""

    first: np.ndarray  # the first value
    mean: np.ndarray
    spread: np.ndarray  # the mean distance from the mean
    naive_error: np.ndarray  # the mean change over a season

    @classmethod
    def measure(cls, panel: Panel, season: int) -> Self:
        pieces = [_measure(*piece, season) for piece in panel.pieces(_VALUES_AT_ONCE)]
        return cls(panel.read(panel.all_series, panel.first_observed), *np.hstack(pieces))

    def take(self, series: np.ndarray) -> Self:
        return type(self)(*(np.where(series < 0, np.nan, a[series]) for a in vars(self).values()))

    def unless_unlike(self, other: Self) -> Self:
        """These scales, or the other ones for a series that is plainly not the same."""
        spread = np.minimum(self.spread, other.spread)
        is_alike = np.abs(self.mean - other.mean) + np.abs(self.spread - other.spread) <= 4 * spread
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*(np.where(is_alike, mine, theirs) for mine, theirs in pairs))


def _measure(values: np.ndarray, lengths: np.ndarray, season: int) -> list[np.ndarray]:
    values, offsets = values.astype(float, copy=False), np.cumsum(lengths) - lengths
    ages = np.arange(len(values)) - np.repeat(offsets, lengths)

    def mean_of(terms: np.ndarray) -> np.ndarray:
        is_known = ~np.isnan(terms)
        totals = np.add.reduceat(np.where(is_known, terms, 0), offsets)
        with np.errstate(invalid="ignore"):
            return totals / np.add.reduceat(is_known, offsets)

    def change_over(lag: int, otherwise: np.ndarray) -> np.ndarray:
        changes = mean_of(np.where(ages >= lag, np.abs(values - np.roll(values, lag)), np.nan))
        return np.where(np.isnan(changes), otherwise, changes)

    mean = mean_of(values)
    spread = mean_of(np.abs(values - np.repeat(mean, lengths)))
    change = change_over(1, spread)
    # An exactly repeating series has no seasonal error, yet errors must be measured in something.
    return [mean, spread, np.maximum(change_over(season, change), change / 20)]

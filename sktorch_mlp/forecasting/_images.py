"""Find the columns of X that are the series itself, perhaps rescaled by an earlier step."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

_SCREENED_ROWS = 64
_TOLERANCE = 1e-5  # of the series' range


class Image(NamedTuple):
    """``y[:, series] == slope * column + intercept``"""

    series: int
    slope: float = 1.0
    intercept: float = 0.0


def find_images(
    X: np.ndarray, y: np.ndarray, partners: list[int | None]
) -> Iterator[tuple[int, Image]]:
    """Yield the position of each such column, and what it is.

    ``partners[i]`` is the series that column ``i`` most likely is. It is tried first, and is the
    only one that a constant column can match.
    """
    if X.shape == y.shape and np.array_equal(X, y, equal_nan=True):
        yield from ((i, Image(i)) for i in range(X.shape[1]))
        return
    sample = slice(None, None, max(1, len(X) // _SCREENED_ROWS))
    for i, partner in enumerate(partners):
        for j in _candidates(X[sample, i], y[sample], partner):
            slope, intercept, fits, varies = _fit_lines(X[:, i], y[:, j, None])
            if fits[0] and (varies[0] or j == partner):
                yield i, Image(j, float(slope[0]), float(intercept[0]))
                break


def _candidates(x: np.ndarray, y: np.ndarray, partner: int | None) -> Iterator[int]:
    if partner is not None:
        yield partner
    yield from np.flatnonzero(_fit_lines(x, y)[2]).tolist()


def _fit_lines(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each column of ``y``, the line through its values at the least and greatest ``x``."""
    x_rounding, y_rounding = (4 * np.finfo(part.dtype).eps for part in (x, y))
    x, y, columns = x.astype(float), y.astype(float), np.arange(y.shape[1])
    is_missing = np.isnan(x[:, None] + y)
    low = np.where(is_missing, np.inf, x[:, None]).argmin(0)
    high = np.where(is_missing, -np.inf, x[:, None]).argmax(0)
    run, rise = x[high] - x[low], y[high, columns] - y[low, columns]
    varies = (run > 0) & (rise != 0)
    slope = np.divide(rise, run, out=np.ones_like(rise), where=varies)
    intercept = np.nan_to_num(y[low, columns] - slope * x[low])

    line = slope * x[:, None]
    allowed = _TOLERANCE * np.abs(rise) + x_rounding * np.abs(line) + y_rounding * np.abs(y)
    return slope, intercept, ~np.any(np.abs(line + intercept - y) > allowed, axis=0), varies

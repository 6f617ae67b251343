"""Stand-ins for the missing values of a window, from nothing outside that window."""

import numpy as np


def fill_gaps(windows: np.ndarray, season: int) -> np.ndarray:
    """Steps before a row's first value repeat it, and later gaps follow the season.

    Each row must have a value.
    """
    is_known = ~np.isnan(windows)
    if is_known.all():
        return windows
    firsts = is_known.argmax(1)[:, None]
    filled = np.where(is_known, windows, np.take_along_axis(windows, firsts, 1))
    has_gaps = is_known.sum(1) + firsts[:, 0] < windows.shape[1]
    if has_gaps.any():
        gappy = windows[has_gaps]
        if 1 < season < windows.shape[1]:
            _carry_season(gappy, season)
            _carry_season(gappy[:, ::-1], season)
        is_early = np.arange(windows.shape[1]) < firsts[has_gaps]
        filled[has_gaps] = np.where(is_early, filled[has_gaps], _interpolate(gappy))
    return filled


def carry_forward(windows: np.ndarray) -> np.ndarray:
    """Each NaN takes the nearest earlier value along axis 1, if there is one."""
    return np.take_along_axis(windows, _latest_known(windows), 1)


def _carry_season(windows: np.ndarray, season: int) -> None:
    """In place: the value a season before, plus the neighbours' change over a season."""
    earlier, later = windows[:, :-season], windows[:, season:]
    np.copyto(later, earlier + _interpolate(later - earlier), where=np.isnan(later))


def _interpolate(windows: np.ndarray) -> np.ndarray:
    """Straight lines between values, and level ones beyond them."""
    before = _latest_known(windows)
    after = windows.shape[1] - 1 - _latest_known(windows[:, ::-1])[:, ::-1]
    left, right = (np.take_along_axis(windows, side, 1) for side in (before, after))
    share = (np.arange(windows.shape[1]) - before) / np.maximum(after - before, 1)
    line = left + share * (right - left)
    return np.where(np.isnan(line), np.fmax(left, right), line)


def _latest_known(windows: np.ndarray) -> np.ndarray:
    positions = np.arange(windows.shape[1]).reshape(-1, *[1] * (windows.ndim - 2))
    return np.maximum.accumulate(np.where(np.isnan(windows), 0, positions), axis=1)

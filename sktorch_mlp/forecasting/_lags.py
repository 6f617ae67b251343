"""Choose the season and the lags."""

from numbers import Integral
from typing import Any

import numpy as np

from ._clock import Clock
from ._gaps import fill_gaps
from ._panel import Panel
from ._regressors import thin_out
from ._windows import MIN_RECENT, Windows, ratio

_MAX_DENSE_LAGS = 192
_SEASONS_IN_WINDOW = 8
_LONGEST_SEASON_FOUND = 400


def choose_seasons(season_length: Any, panel: Panel, clock: Clock) -> list[int]:
    """The season, then perhaps a longer one, such as the week of an hourly series."""
    from_dates = clock.grid.seasons() if clock.format.is_dated else []
    if season_length == "auto":
        return (from_dates or [1]) if clock.format.is_dated else [_strongest_period(panel)]
    season = int(season_length or 1)
    return [season, *(longer for longer in from_dates if 1 < season < longer)][:2]


def choose_windows(lags: Any, horizon: int, seasons: list[int], longest: int) -> Windows:
    """``longest`` is the length of the longest series."""
    season = seasons[0] if seasons[0] < longest else 1
    if not isinstance(lags, str):
        if (reach := int(np.max(lags))) >= longest:
            raise ValueError(
                f"`lags` reaches {reach} steps back, but the longest series has only {longest}. "
                "Use shorter lags, or lags='auto'."
            )
        lags = np.arange(1, reach + 1) if isinstance(lags, Integral) else np.unique(lags)
        return Windows(lags, season, max(reach, MIN_RECENT) + 1, "window", summaries=False)

    reach = min(max(MIN_RECENT, 3 * horizon // 2, 2 * season), max(longest // 2, season))
    dense = np.arange(1, min(reach, _MAX_DENSE_LAGS) + 1)
    # Further back, only the steps that lie whole seasons before those being forecast.
    turns = np.outer([length for length in seasons if length > 1], [1, 2]).astype(int)
    turns = turns[turns <= max(reach, longest // 4)]
    echoes = np.subtract.outer(turns, np.arange(-1, min(horizon, _MAX_DENSE_LAGS)))
    lags = np.union1d(dense, echoes[echoes > 0])
    length = min(_SEASONS_IN_WINDOW * max(season, 4), longest) + 1
    return Windows(lags, season, max(length, int(lags[-1])), "window", summaries=True)


def _strongest_period(panel: Panel) -> int:
    """The lag at which a sample of the series clearly repeat, or 1."""
    lasts = panel.last_observed(panel.all_series, panel.stops)
    lengths = lasts + 1 - panel.first_observed
    if not len(series := np.flatnonzero(lengths >= 12)):
        return 1
    series = series[thin_out(len(series), 64)]
    length = min(int(lengths[series].max()), 8 * _LONGEST_SEASON_FOUND)
    values = panel.stretches(series, lasts[series] + 1 - length, length)
    is_known, values = ~np.isnan(values), fill_gaps(values, 1)
    changes = np.diff(values)
    drift = ratio(changes.sum(1), is_known.sum(1) - 1)[:, None]
    by_chance = np.clip(4.5 / np.sqrt(is_known.sum()), 0.15, 0.5)
    period = _clear_peak((changes - drift) * is_known[:, :-1], by_chance, 1e-6 * drift**2)
    if period > 1 or not is_known.all():
        return period
    # Noise hides a slow wave among the changes, but not among the values less their trend.
    steps = np.arange(length) - (length - 1) / 2
    slopes = np.vecdot(values, steps)[:, None] / np.vecdot(steps, steps)
    return _clear_peak(values - values.mean(1, keepdims=True) - slopes * steps, 0.5, slopes**2)


def _clear_peak(rows: np.ndarray, threshold: float, negligible: np.ndarray) -> int:
    """The lag of the highest autocorrelation after the first negative one, or 1."""
    length = rows.shape[1]
    sums = np.fft.irfft(np.abs(np.fft.rfft(rows, 2 * length)) ** 2)
    sums = sums[:, : min(length // 3, _LONGEST_SEASON_FOUND) + 2]
    correlations = ratio(sums, sums[:, :1] + negligible).mean(0)
    correlations *= np.minimum.accumulate(correlations) < 0
    best = int(correlations.argmax())
    if correlations[best] < threshold:
        return 1
    divisors = (lag for lag in range(2, best + 1) if best % lag == 0)
    return next(lag for lag in divisors if correlations[lag] >= 0.9 * correlations[best])

"""A stretch of a series as features, free of that series' level and size."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..persistence import saved
from ._gaps import fill_gaps
from ._scales import Scales

Normalization = Literal["window", "series"] | None

_PROFILE_DECAY = 0.8  # the weight of each season, relative to the one after it
_MIN_RECENT = 8  # steps that a window's unit is measured on, however few the lags


@dataclass(frozen=True)
class Description:
    """Row by row, ``(value - anchor) / unit`` is what the regressor works in."""

    anchor: np.ndarray
    unit: np.ndarray
    levels: np.ndarray  # (rows, features) in that unit: the lags, then the seasonal profile
    traits: np.ndarray  # (rows, features) without a unit

    def normalize(self, values: np.ndarray) -> np.ndarray:
        return _ratio(values - self.anchor[:, None], self.unit[:, None])

    def restore(self, values: np.ndarray) -> np.ndarray:
        return values * self.unit[:, None] + self.anchor[:, None]


@saved
@dataclass(frozen=True)
class Windows:
    """A window is the ``length`` steps up to an origin, the last of them observed.

    With ``summaries`` the regressor also gets the window's seasonal profile and autocorrelations.
    """

    lags: np.ndarray
    season: int
    length: int
    normalize: Normalization
    summaries: bool

    @property
    def _recent(self) -> slice:
        return slice(-max(int(self.lags[-1]), _MIN_RECENT), None)

    @property
    def n_seasons(self) -> int:
        """How many seasons the profile averages, if there is one."""
        has_profile = self.season > 1 and self._has_summaries
        return (self.length - 1) // self.season if has_profile else 0

    @property
    def width(self) -> int:
        return len(self.lags) + self.season * bool(self.n_seasons)

    def describe(self, windows: np.ndarray, scales: Scales) -> Description:
        is_known, windows = ~np.isnan(windows), fill_gaps(windows, self.season)
        lagged, n_rows = windows[:, -self.lags], len(windows)
        if self.normalize is None:
            return Description(np.zeros(n_rows), np.ones(n_rows), lagged, np.empty((n_rows, 0)))

        is_pair = is_known[:, 1:] & is_known[:, :-1]
        changes = (windows[:, 1:] - windows[:, :-1]) * is_pair
        recent = self._recent
        if self.normalize == "window":
            anchor = windows[:, -1]
            # Recent steps may all be equal, or missing, in a window that is not flat.
            unit = _mean_size(changes[:, recent], is_pair[:, recent], np.ptp(windows, 1), 0.1)
        else:
            anchor = np.where(np.isnan(scales.mean), windows.mean(1), scales.mean)
            unit = np.where(np.isnan(scales.spread), windows.std(1), scales.spread)

        levels = lagged - anchor[:, None]
        if self.n_seasons:
            levels = np.hstack([levels, self._profile(windows, changes, is_pair, anchor)])
        traits = [is_known[:, recent].mean(1)]
        if self.normalize == "window":
            distance = np.abs(levels[:, : len(self.lags)]).mean(1) + unit / 10
            size = np.abs(lagged).mean(1)
            traits += [_log_ratio(distance, size), _log_ratio(unit, distance)]
        if self._has_summaries:
            traits += _autocorrelations(changes, is_pair, {1, self.season})
        return Description(anchor, unit, _ratio(levels, unit[:, None]), np.column_stack(traits))

    def error_unit(self, windows: np.ndarray, scales: Scales) -> np.ndarray:
        """How far off the naive forecast has been, lately and over the whole series."""
        lag = self.season if self.season < self.length else 1
        errors = (windows[:, lag:] - windows[:, :-lag])[:, self._recent]
        is_known = ~np.isnan(errors)
        return _mean_size(np.where(is_known, errors, 0), is_known, scales.naive_error, 6)

    def same_phase(self, levels: np.ndarray, n_steps: int) -> np.ndarray:
        """Shape (rows, steps, features): what the season suggests for each step ahead."""
        phases = np.arange(n_steps) % self.season
        lags = np.minimum(np.searchsorted(self.lags, self.season - phases), len(self.lags) - 1)
        columns = [lags, len(self.lags) + phases] if self.n_seasons else [lags]
        return levels[:, np.column_stack(columns)]

    @property
    def _has_summaries(self) -> bool:
        return self.summaries and self.normalize is not None

    def _profile(
        self, windows: np.ndarray, changes: np.ndarray, is_pair: np.ndarray, anchor: np.ndarray
    ) -> np.ndarray:
        """The course of the coming season if it is like past ones, relative to the anchor."""
        shape, span = (len(windows), self.n_seasons, self.season), self.n_seasons * self.season
        changes, is_pair = changes[:, -span:].reshape(shape), is_pair[:, -span:].reshape(shape)
        decay = _PROFILE_DECAY ** np.arange(self.n_seasons)[::-1]
        total = np.einsum("k,nks->ns", decay, is_pair)
        if self.normalize == "series":
            levels = (windows[:, -span:] - anchor[:, None]).reshape(shape) * is_pair
            return _ratio(np.einsum("k,nks->ns", decay, levels), total)
        # Each season is brought to the amplitude of the latest ones.
        amplitudes = _ratio(np.einsum("nks->nk", np.abs(changes)), np.count_nonzero(is_pair, 2))
        weights = decay * _ratio(amplitudes[:, -2:].max(1, keepdims=True), amplitudes)
        return _ratio(np.einsum("nk,nks->ns", weights, changes), total).cumsum(1)


def _mean_size(
    values: np.ndarray, is_known: np.ndarray, prior: np.ndarray, prior_weight: float
) -> np.ndarray:
    """The mean absolute value of each row, which is 0 where unknown, drawn towards a prior."""
    total = np.abs(values).sum(1) + prior_weight * np.nan_to_num(prior)
    return _ratio(total, np.count_nonzero(is_known, 1) + prior_weight * ~np.isnan(prior))


def _autocorrelations(changes: np.ndarray, is_pair: np.ndarray, lags: set[int]) -> list[np.ndarray]:
    """They tell noise from a random walk, and a real season from a chance one."""
    drift = _ratio(changes.sum(1), np.count_nonzero(is_pair, 1))
    surprises = changes - drift[:, None] * is_pair
    energy = np.vecdot(surprises, surprises) + 1e-6 * drift**2  # rounding is no pattern
    return [
        3 * _ratio(np.vecdot(surprises[:, k:], surprises[:, :-k]), energy) for k in sorted(lags)
    ]


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """0 where ``bottom`` is."""
    return top / np.where(bottom > 0, bottom, np.inf)


def _log_ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.log(np.clip(_ratio(top, bottom), 1e-3, 1e3))

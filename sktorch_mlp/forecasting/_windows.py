"""A stretch of a series as features, free of that series' level and size."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..persistence import saved
from ._baseline import make_guesses
from ._gaps import fill_gaps
from ._scales import Scales

type Normalization = Literal["window", "series"] | None

MIN_RECENT = 8  # changes that a window's unit is measured on, however few the lags

# The weight of each season relative to the next, for the profile's shape and for its amplitude.
_SHAPE_MEMORY, _AMPLITUDE_MEMORY = 0.8, 0.55


@dataclass(frozen=True)
class Description:
    """Some windows, one a row. The regressor learns ``(value - anchor) / unit``."""

    anchor: np.ndarray  # broadcasts to (rows, steps)
    unit: np.ndarray  # (rows, 1)
    levels: np.ndarray  # (rows, features) in that unit: the lags, then the seasonal profile
    traits: list[np.ndarray]  # features without a unit, each of shape (rows, 1)
    guesses: np.ndarray  # (guesses, rows, steps) in that unit

    def normalize(self, values: np.ndarray) -> np.ndarray:
        return ratio(values - self.anchor, self.unit)

    def restore(self, values: np.ndarray) -> np.ndarray:
        return values * self.unit + self.anchor


@saved
@dataclass(frozen=True)
class Windows:
    """A window is the ``length`` steps up to an origin, the last of them observed.

    With ``summaries`` the regressor also gets its seasonal profile and its autocorrelations.
    """

    lags: np.ndarray
    season: int
    length: int
    normalize: Normalization
    summaries: bool

    @property
    def n_levels(self) -> int:
        return len(self.lags) + (self.season if self._shows_profile else 0)

    def describe(self, windows: np.ndarray, scales: Scales, n_steps: int) -> Description:
        n_rows, is_known = len(windows), np.ones((1, self.length), bool)
        if has_gaps := np.isnan(windows.min()):  # if not, one row of flags serves them all
            is_known, windows = ~np.isnan(windows), fill_gaps(windows, self.season)
        lagged, last = self._at_lags(windows), windows[:, -1:]
        if self.normalize is None:
            no_guesses = np.empty((0, n_rows, n_steps))
            return Description(np.zeros((1, 1)), np.ones((n_rows, 1)), lagged, [], no_guesses)

        is_pair, changes = is_known[:, 1:] & is_known[:, :-1], windows[:, 1:] - windows[:, :-1]
        if has_gaps:
            changes *= is_pair
        if self.normalize == "window":
            # The recent steps may all be equal, or missing, in a window that is not flat.
            recent, extent = self._recent, np.ptp(windows, axis=1)
            unit = _mean_size(changes[:, recent], is_pair[:, recent], extent, prior_weight=0.1)
            mean, levels = None, lagged - last
            distance = _row_sizes(levels) / len(self.lags) + unit / 10
            variation = ratio(
                distance, _row_sizes(lagged) / len(self.lags)
            )  # tells growth by a factor
            traits = [0.6 * np.log(variation.clip(1e-3, 1e3))]
        else:
            mean = np.where(np.isnan(scales.mean), windows.mean(1), scales.mean)
            unit = np.where(np.isnan(scales.spread), windows.std(1), scales.spread)
            levels, traits = lagged - mean[:, None], []

        profile = self._profile(changes, is_pair)
        if self._shows_profile:
            levels = np.hstack([levels, profile])
        if self.summaries:
            traits += _autocorrelations(changes, is_pair, sorted({1, self.season}))
        guesses = make_guesses(windows, self.length - is_known.argmax(1), profile, mean, n_steps)
        unit, traits = unit[:, None], [trait[:, None] for trait in traits]
        return Description(last, unit, ratio(levels, unit), traits, ratio(guesses, unit))

    def error_unit(self, windows: np.ndarray, scales: Scales) -> np.ndarray:
        """How far off the naive forecast has been, lately and over the whole series."""
        lag = self.season if self.season < self.length else 1
        errors = (windows[:, lag:] - windows[:, :-lag])[:, self._recent]
        is_known = ~np.isnan(errors)
        prior = np.nan_to_num(scales.naive_error)
        return _mean_size(np.where(is_known, errors, 0), is_known, prior, prior_weight=6)

    @property
    def _recent(self) -> slice:
        return slice(-max(int(self.lags[-1]), MIN_RECENT), None)

    @property
    def _n_seasons(self) -> int:
        """A user's own lags show the season only if they reach that far."""
        is_seasonal = self.season > 1 and (self.summaries or self.season <= self.lags[-1])
        return (self.length - 1) // self.season if is_seasonal else 0

    @property
    def _shows_profile(self) -> bool:
        return bool(self.summaries and self.normalize and self._n_seasons)

    def _at_lags(self, windows: np.ndarray) -> np.ndarray:
        is_run = self.lags[-1] == len(self.lags)
        return windows[:, : -len(self.lags) - 1 : -1] if is_run else windows.take(-self.lags, 1)

    def _profile(self, changes: np.ndarray, is_pair: np.ndarray) -> np.ndarray:
        """The course of the coming season from the last value, if it is like the past ones."""
        if not (n_seasons := self._n_seasons):
            return np.zeros((len(changes), 1))
        changes, is_pair = (
            part[:, -n_seasons * self.season :].reshape(-1, n_seasons, self.season)
            for part in (changes, is_pair.astype(float))
        )
        ages = np.arange(n_seasons)[::-1]
        amplitudes = ratio(np.einsum("nks->nk", np.abs(changes)), np.einsum("nks->nk", is_pair))
        recency = _AMPLITUDE_MEMORY**ages * (amplitudes > 0)
        amplitude = ratio(np.vecdot(recency, amplitudes), recency.sum(1))
        weights = _SHAPE_MEMORY**ages * ratio(amplitude[:, None], amplitudes)
        totals = np.einsum("k,nks->ns", _SHAPE_MEMORY**ages, is_pair)
        return ratio(np.einsum("nk,nks->ns", weights, changes), totals).cumsum(1)


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """0 where ``bottom`` is, as for a constant series."""
    return top * (1 / np.where(bottom > 0, bottom, np.inf))


def _row_sizes(values: np.ndarray) -> np.ndarray:
    return np.einsum("ns->n", np.abs(values))  # much faster than `sum` on short rows


def _mean_size(
    values: np.ndarray, is_known: np.ndarray, prior: np.ndarray, prior_weight: float
) -> np.ndarray:
    """The mean absolute value of each row, which is 0 where unknown, drawn towards a prior."""
    return (_row_sizes(values) + prior_weight * prior) / (is_known.sum(1) + prior_weight)


def _autocorrelations(
    changes: np.ndarray, is_pair: np.ndarray, lags: list[int]
) -> list[np.ndarray]:
    """They tell noise from a random walk, and a real season from a chance one.

    This uses up ``changes``.
    """
    drift = ratio(np.einsum("ns->n", changes), is_pair.sum(1))
    surprises = np.subtract(changes, drift[:, None], out=changes)
    if not is_pair.all():
        surprises *= is_pair
    energy = np.vecdot(surprises, surprises) + 1e-6 * drift**2  # rounding is no pattern
    return [1.8 * ratio(np.vecdot(surprises[:, lag:], surprises[:, :-lag]), energy) for lag in lags]

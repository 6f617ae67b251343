"""Covariates as features: at the lags, and at the step being forecast if they are known ahead."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..persistence import saved
from ._gaps import carry_forward
from ._panel import Panel
from ._regressors import thin_out
from ._scales import Scales
from ._schema import Covariate
from ._windows import ratio

_MAX_LAGGED_FEATURES = 256
_EFFECT_SAMPLE = 20_000
_TYPICAL_EFFECT = 0.3


@saved
@dataclass(frozen=True)
class CovariateEncoder:
    """Feature ``i`` comes from column ``columns[i]``: as a number, or as a flag for one category.

    A value that is missing and has no earlier one to stand in counts as the mean. ``effects``
    are how far each feature known ahead moves a series at the same step, in that series' spreads.
    """

    columns: np.ndarray
    categories: np.ndarray  # NaN for a number
    is_known_ahead: np.ndarray
    means: np.ndarray
    spreads: np.ndarray
    lags: np.ndarray
    effects: np.ndarray

    @classmethod
    def learn(
        cls, panel: Panel, scales: Scales, covariates: Sequence[Covariate], lags: np.ndarray
    ) -> Self:
        features = []
        for column, covariate in enumerate(covariates):
            values = panel.covariates[:, column]
            values = values[~np.isnan(values)]
            if len(values) == 0 or np.ptp(values) == 0:
                continue
            ahead = covariate.is_known_ahead
            if covariate.categories is None:
                features.append((column, np.nan, ahead, values.mean(), values.std()))
            else:
                shares = np.bincount(values.astype(int) + 1)[1:] / len(values)
                features += [(column, code, ahead, share, 0.5) for code, share in enumerate(shares)]
        columns, categories, ahead, means, spreads = np.reshape(features, (-1, 5)).T
        n_lags = max(1, _MAX_LAGGED_FEATURES // len(features)) if features else 0
        encoder = cls(
            columns.astype(int), categories, ahead > 0, means, spreads, lags[:n_lags], np.zeros(0)
        )
        return encoder._with_effects(panel, scales) if ahead.any() else encoder

    @property
    def width(self) -> int:
        return len(self.lags) * len(self.columns)

    def behind(
        self, panel: Panel, series: np.ndarray, origins: np.ndarray, known_until: np.ndarray
    ) -> np.ndarray:
        """Shape (origins, width). Past covariates are hidden after ``known_until``."""
        if not self.width:
            return np.empty((len(origins), 0))
        steps = origins[:, None] + 1 - self.lags[::-1]
        features = self._read(panel, series[:, None], steps)
        features[(steps > known_until[:, None])[..., None] & ~self.is_known_ahead] = np.nan
        return np.nan_to_num(carry_forward(features)).reshape(len(origins), -1)

    def ahead(self, panel: Panel, series: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Shape (*steps.shape, features known ahead)."""
        return np.nan_to_num(self._read(panel, series[:, None], steps)[..., self.is_known_ahead])

    def effect(self, panel: Panel, series: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """The summed ``effects`` at each of the steps, without spelling out every flag."""
        values, total = panel.read_covariates(series[:, None], steps), np.zeros(steps.shape)
        slopes = self.effects / self.spreads
        for column in np.unique(self.columns[self.is_known_ahead]):
            own, value = self.columns == column, values[..., column]
            if np.isnan(self.categories[own][0]):
                raw = slopes[own] * value
            else:
                raw = np.append(slopes[own], 0).take(
                    np.nan_to_num(value).astype(int).clip(max=own.sum())
                )
            total += np.where(np.isnan(value), 0, raw - slopes[own] @ self.means[own])
        return total

    def _with_effects(self, panel: Panel, scales: Scales) -> Self:
        """Regress changes on changes, which a trend or a wandering level cannot mislead."""
        series, steps = panel.cells(thin_out(len(panel.values), _EFFECT_SAMPLE))
        pairs = steps[:, None] + [-1, 0]
        moves = ratio(np.diff(panel.read(series[:, None], pairs))[:, 0], scales.spread[series])
        causes = np.diff(self.ahead(panel, series, pairs), axis=1)[~np.isnan(moves), 0]
        moves = moves[~np.isnan(moves)]
        products, moments = causes.T @ causes, causes.T @ moves
        residuals = moves - causes @ np.linalg.lstsq(products, moments)[0]
        noise = residuals @ residuals / max(1, len(moves) - len(moments))
        penalty = noise / _TYPICAL_EFFECT**2 * np.eye(len(moments))
        effects = np.zeros(len(self.columns))
        effects[self.is_known_ahead] = np.linalg.lstsq(products + penalty, moments)[0]
        return replace(self, effects=effects)

    def _read(self, panel: Panel, series: np.ndarray, steps: np.ndarray) -> np.ndarray:
        values = panel.read_covariates(series, steps)[..., self.columns]
        is_flag = ~np.isnan(values + self.categories)
        return (np.where(is_flag, values == self.categories, values) - self.means) / self.spreads

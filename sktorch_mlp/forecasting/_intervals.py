"""Forecast intervals at any level, from a small summary of held-out errors."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import erf, ndtri, stdtrit

from ..persistence import saved

_N_QUANTILES = 64


@saved
@dataclass(frozen=True)
class StepErrors:
    """The typical error at each step ahead, and one distribution of errors relative to it.

    That distribution is stored against a normal one, which continues it beyond the sample: errors
    stay within ``sizes[i]`` as often as a normal variable stays within ``sigmas[i]``.
    """

    typical: np.ndarray
    sigmas: np.ndarray
    sizes: np.ndarray
    n_independent: float

    @classmethod
    def summarize(cls, errors: np.ndarray, n_independent: float) -> Self | None:
        """``errors`` has shape (origins, steps), is absolute, and is NaN where unknown."""
        counts = np.count_nonzero(~np.isnan(errors), axis=0)
        if not counts.any():
            return None
        capped = np.minimum(errors, np.nanquantile(errors, 0.99))
        means = np.nansum(capped, axis=0) / np.maximum(counts, 1)
        typical = isotonic_regression(means, weights=counts + 1e-9).x

        relative = (errors / np.where(typical > 0, typical, np.inf))[~np.isnan(errors)]
        furthest = ndtri(1 - 1 / (2 * np.clip(n_independent, 2, len(relative) + 2)))
        sigmas = np.linspace(0, furthest, _N_QUANTILES)
        return cls(
            typical, sigmas, np.quantile(relative, erf(sigmas / 2**0.5)), float(n_independent)
        )

    def half_widths(self, steps: np.ndarray, level: float) -> np.ndarray:
        """Student's t allows for how few errors there were."""
        sigma = stdtrit(max(self.n_independent, 2), (1 + level) / 2)
        size = np.interp(sigma, self.sigmas, self.sizes) * max(1, sigma / self.sigmas[-1])
        n_measured = len(self.typical)
        further = np.maximum(steps / n_measured, 1) ** self._growth()
        return size * self.typical[np.minimum(steps, n_measured) - 1] * further

    def _growth(self) -> float:
        """The power of the step that errors have grown by: 1/2 for a random walk."""
        n_measured, middle = len(self.typical), len(self.typical) // 4
        if n_measured < 4 or self.typical[middle] == 0:
            return 0.5
        power = np.log(self.typical[-1] / self.typical[middle]) / np.log(n_measured / (middle + 1))
        return float(np.clip(power, 0.1, 1))

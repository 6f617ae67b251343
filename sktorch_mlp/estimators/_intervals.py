"""Prediction intervals from a summary of held-out errors, whose size does not follow the data's."""

from dataclasses import dataclass

import numpy as np

from ..persistence import saved

# Denser towards both ends, where the levels that people ask for lie.
_LEVELS = np.sin(np.linspace(0, np.pi / 2, 201)) ** 2
_MAX_GROUPS = 8
_ROWS_PER_GROUP = 100


@saved
@dataclass(frozen=True, eq=False)
class ErrorSummary:
    """One target's errors, relative to their usual size at each level of the prediction."""

    predictions: np.ndarray
    usual_sizes: np.ndarray
    levels: np.ndarray
    quantiles: np.ndarray

    @classmethod
    def fit(cls, predicted: np.ndarray, actual: np.ndarray, weights: np.ndarray) -> ErrorSummary:
        """``predicted`` has shape (rows, quantiles), with one column for a point prediction."""
        center, width = _center_and_width(predicted)
        errors = (actual - center) / width
        n_groups = int(np.clip(len(errors) // _ROWS_PER_GROUP, 1, _MAX_GROUPS))
        groups = np.array_split(np.argsort(center), n_groups)
        predictions = np.array([center[rows].mean() for rows in groups])
        sizes = np.array([np.abs(errors[rows]).mean() for rows in groups])
        sizes = np.maximum(sizes, 0.01 * sizes.max() or 1.0)

        relative = errors / np.interp(center, predictions, sizes)
        order = np.argsort(relative)
        # A new error is as likely to fall in any of the n + 1 gaps among n others.
        shares = weights[order] / (weights.sum() + weights.mean())
        positions = shares.cumsum() + (shares.mean() - shares) / 2
        return cls(predictions, sizes, _LEVELS, np.interp(_LEVELS, positions, relative[order]))

    def interval(self, predicted: np.ndarray, level: float) -> np.ndarray:
        """The lower and the upper bound, in an array of shape (2, rows)."""
        center, width = _center_and_width(predicted)
        bounds = np.interp([(1 - level) / 2, (1 + level) / 2], self.levels, self.quantiles)
        size = width * np.interp(center, self.predictions, self.usual_sizes)
        return center + bounds[:, None] * size


def _center_and_width(predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Several quantiles say how wide each row's errors are. Where they meet, they are not exact."""
    center, width = np.median(predicted, axis=1), np.ptp(predicted, axis=1)
    if predicted.shape[1] == 1:
        return center, np.ones_like(center)
    return center, np.maximum(width, 1e-9 * np.abs(center) + 1e-100)

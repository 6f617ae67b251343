"""The default regressor, and how any regressor is set up to train on windows."""

import math
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from ..estimators import MLPRegressor
from ._regressors import Trainer

_EPOCHS = 30
_STEPS = (120, 1000)  # the fewest and the most, whatever the number of windows
_BATCH_SIZES = (32, 256)


def default_regressor() -> MLPRegressor:
    return MLPRegressor(loss="absolute_error", hidden_layer_sizes=(512,), beta_2=0.999)


def trainer(estimator: Any, random_state: Any, is_normalized: bool, effort: float = 1) -> Trainer:
    """Fits a copy of ``estimator`` to rows in time order, never validating on a random few."""

    def train(X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Any:
        model = clone(estimator)
        params = model.get_params()
        automatic: dict[str, Any] = {"early_stopping": False}
        if isinstance(model, MLPRegressor):
            automatic |= _settings_for_windows(model, len(X), is_normalized, effort)
        settings = {name: value for name, value in automatic.items() if params.get(name) == "auto"}
        seeds = [name for name in params if name.endswith("random_state") and params[name] is None]
        model.set_params(**settings, **dict.fromkeys(seeds, random_state))

        data = {"X": X, "y": y}
        if np.ptp(weights) > 1e-6 and has_fit_parameter(model, "sample_weight"):
            data["sample_weight"] = weights
        if getattr(model, "early_stopping", False) and has_fit_parameter(model, "X_val"):
            share = params.get("validation_fraction")
            n_last = math.ceil(len(X) * (share if isinstance(share, float) and share else 0.1))
            held_out = {f"{name}_val": rows[-n_last:] for name, rows in data.items()}
            data = {name: rows[:-n_last] for name, rows in data.items()} | held_out
        model.fit(data.pop("X"), data.pop("y"), **data)
        return model

    return train


def _settings_for_windows(
    model: MLPRegressor, n_rows: int, is_normalized: bool, effort: float
) -> dict[str, Any]:
    """What each ``"auto"`` means here. Windows overlap, so they need fewer epochs than a table."""
    settings: dict[str, Any] = {"preprocessing": None if is_normalized else "standard"}
    if model.solver == "lbfgs":
        return settings
    if model.solver == "adamw":
        settings |= {"learning_rate_init": 0.006, "weight_decay": 0.6}
    n_batches = math.ceil(n_rows / np.clip(n_rows / 8, *_BATCH_SIZES))
    n_steps = effort * np.clip(_EPOCHS * n_batches, *_STEPS)
    return settings | {
        "batch_size": math.ceil(n_rows / n_batches),
        "max_iter": math.ceil(n_steps / n_batches),
        "learning_rate": "cosine",
    }

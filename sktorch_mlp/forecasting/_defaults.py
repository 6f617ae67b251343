"""What each ``"auto"`` means, for the windows and for the network that learns from them."""

import math
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from ..estimators import MLPRegressor
from ._clock import Clock
from ._gaps import fill_gaps
from ._panel import Panel
from ._regressors import Trainer, thin_out
from ._windows import Windows

K = dict(
    minlags=8,
    lagm=2,
    hid=512,
    wd=0.3,
    drop=0.0,
    smin=200,
    smax=1000,
    ep=30,
    b2=0.999,
    loss="huber",
    bmin=32,
    bdiv=8,
    ns=6,
    pilot=1 / 3,
    margin=0.97,
)

_MAX_DENSE_LAGS = 192
_MAX_SEASON_FOUND = 400


def default_estimator() -> MLPRegressor:
    return MLPRegressor(loss=K["loss"], hidden_layer_sizes=(K["hid"],), beta_2=K["b2"])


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
        return Windows(lags, season, max(reach, 9), "window", summaries=False)

    reach = max(K["minlags"], int(K["lagm"] * horizon), int(K["lagm"] * season))
    reach = min(reach, max(longest // 2, season))
    dense = np.arange(1, min(reach, _MAX_DENSE_LAGS) + 1)
    # Further back, only the steps that lie whole seasons before those being forecast.
    turns = [k * s for s in seasons for k in (1, 2) if s > 1 and k * s <= max(reach, longest // 4)]
    echoes = np.subtract.outer(np.array(turns, int), np.arange(-1, horizon))
    lags = np.union1d(dense, echoes[echoes > 0])
    length = min(K["ns"] * max(season, 4), longest) + 1
    return Windows(lags, season, max(length, int(lags[-1])), "window", summaries=True)


def trainer(estimator: Any, random_state: Any, is_normalized: bool, effort: float = 1) -> Trainer:
    """Fits a copy of ``estimator`` to rows in time order, never validating on a random few."""

    def train(X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Any:
        model = clone(estimator)
        params = model.get_params()
        automatic: dict[str, Any] = {"early_stopping": False}
        if isinstance(model, MLPRegressor):
            automatic |= _network_settings(model, len(X), is_normalized, effort)
        model.set_params(
            **{name: value for name, value in automatic.items() if params.get(name) == "auto"},
            **{
                name: random_state
                for name, value in params.items()
                if name.endswith("random_state") and value is None
            },
        )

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


def _network_settings(
    model: MLPRegressor, n_rows: int, is_normalized: bool, effort: float
) -> dict[str, Any]:
    """Windows overlap, so they need far fewer epochs than as many rows of a table."""
    settings: dict[str, Any] = {"preprocessing": None if is_normalized else "standard"}
    if model.solver == "lbfgs":
        return settings
    n_batches = math.ceil(n_rows / np.clip(n_rows / K["bdiv"], K["bmin"], 256))
    n_steps = effort * np.clip(K["ep"] * n_batches, K["smin"], K["smax"])
    return settings | {
        "batch_size": math.ceil(n_rows / n_batches),
        "max_iter": math.ceil(n_steps / n_batches),
        "learning_rate": "cosine",
        "dropout": K["drop"],
        "weight_decay": K["wd"] if model.solver == "adamw" else 0.0,
    }


def _strongest_period(panel: Panel) -> int:
    """The lag at which the series' changes clearly repeat, or 1."""
    series = thin_out(len(panel), 64)
    lasts = panel.last_observed(series, panel.stops[series])
    series, lasts = series[lasts >= panel.starts[series]], lasts[lasts >= panel.starts[series]]
    length = min(int(np.max(panel.stops - panel.starts)), 8 * _MAX_SEASON_FOUND)
    if length < 12 or not len(series):
        return 1
    values = panel.read(series[:, None], lasts[:, None] + np.arange(1 - length, 1))
    is_known = ~np.isnan(values[:, :-1])
    changes = np.diff(fill_gaps(values, 1))
    changes -= is_known * changes.sum(1, keepdims=True) / np.maximum(is_known.sum(1)[:, None], 1)
    power = np.abs(np.fft.rfft(changes, 2 * length)) ** 2
    sums = np.fft.irfft(power)[:, : min(length // 3, _MAX_SEASON_FOUND) + 2]
    correlations = np.mean(sums / np.maximum(sums[:, :1], 1e-300), axis=0)

    inner = correlations[2:-1]
    is_peak = (inner > correlations[1:-2]) & (inner >= correlations[3:])
    chance = 4 / math.sqrt(max(is_known.sum(), 1))
    is_clear = is_peak & (inner >= max(0.15, min(chance, 0.5), 0.8 * inner[is_peak].max(initial=0)))
    return int(is_clear.argmax()) + 2 if is_clear.any() else 1

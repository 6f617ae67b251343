"""Forecast a noisy sine wave as first published, and then with the defaults."""

import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.exceptions import ConvergenceWarning

from sktorch_mlp import LagForecaster, MLPRegressor
from sktorch_mlp.display import ForecastDisplay

OUTPUT = Path("output")
N_TRAIN = 604
STEPS = (1, 4, 16, 64)


def published(horizon):
    """Four lags into ten units, which learn one step and repeat it."""
    network = MLPRegressor(
        hidden_layer_sizes=10,
        solver="adam",
        beta_2=0.999,
        learning_rate="constant",
        learning_rate_init=0.01,
        batch_size=16,
        max_iter=5,
        preprocessing=None,
    )
    return LagForecaster(
        network, lags=4, horizon=horizon, strategy="recursive", normalize=None, random_state=0
    )


def defaults(horizon):
    return LagForecaster(horizon=horizon, random_state=0)


def main(quick=False):
    noise = np.random.default_rng(0).normal(0, 0.2, 1000)
    series = np.sin(0.01 * np.arange(1, 1001)) + noise
    train, test = series[:N_TRAIN], series[N_TRAIN:]

    errors = {}
    figure, rows = plt.subplots(2, 2, figsize=(13, 7), sharey=True, layout="constrained")
    for make, (left, right) in zip((published, defaults), rows, strict=True):
        name = make.__name__
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            for horizon in STEPS[-1:] if quick else STEPS:
                # `predict` takes in the actual values after every `horizon` rows.
                model = make(horizon).fit(train)
                errors[name, horizon] = np.sqrt(np.mean((model.predict(test) - test) ** 2))
                print(f"{name}, horizon {horizon}: RMSE {errors[name, horizon]:.3f}")
            backtest = model.backtest(series, n_origins=len(test) - model.horizon + 1, stride=1)

        ForecastDisplay.from_estimator(model, series, h=3 * model.horizon, ax=left)
        ForecastDisplay.from_backtest(backtest, steps=(1, 16, 64), ax=right)
        left.set_ylabel(name.capitalize())
    print("The noise alone has an RMSE of 0.200")

    OUTPUT.mkdir(exist_ok=True)
    figure.savefig(OUTPUT / "noisy_sine.png")
    return errors


if __name__ == "__main__":
    main()

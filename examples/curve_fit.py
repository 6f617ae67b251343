"""Fit x·sin(2πx/3) + 2x² + 10, first as published and then with this package's own training.

The ripple is small beside the parabola, so a fit that misses it stalls near an MSE of 14.
"""

import time
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import mean_squared_error

from sktorch_mlp import LossCurveDisplay, MLPRegressor

OUTPUT = Path("output")

PUBLISHED = {
    "hidden_layer_sizes": (64, 64, 64),
    "activation": "elu",
    "init": "torch",
    "preprocessing": None,
    "solver": "adam",
    "batch_size": 800,
    "learning_rate_init": 0.01,
    "learning_rate": "adaptive",
    "n_iter_no_change": 30,
    "tol": 1e-6,  # the published test of a flat epoch is relative, and this comes near it
    "plateau_factor": 0.1,
    "min_learning_rate": 1e-7,
    "max_iter": 12_000,
    "early_stopping": False,
}
# The curve has no noise, so there is nothing to regularise and no reason to stop early.
OURS = {"max_iter": 2000, "weight_decay": 0, "early_stopping": False}


def main(quick=False):
    x = np.linspace(-12, 12, 800)
    X, y = x[:, None], x * np.sin(2 * np.pi * x / 3) + 2 * x**2 + 10

    published = PUBLISHED | {"max_iter": 300} if quick else PUBLISHED
    models, errors = {}, {}
    for name, settings in {"published": published, "ours": OURS}.items():
        fits = [fit(X, y, name, settings, seed) for seed in range(1 if quick else 5)]
        errors[name] = [mean_squared_error(y, model.predict(X)) for model in fits]
        models[name] = fits[np.argmin(errors[name])]

    OUTPUT.mkdir(exist_ok=True)
    torch.save(models["ours"].state_dict(), OUTPUT / "curve.pt")
    loaded = MLPRegressor().load_state_dict(torch.load(OUTPUT / "curve.pt", weights_only=True))
    is_same = np.array_equal(loaded.predict(X), models["ours"].predict(X))
    print(f"The reloaded state_dict predicts the same: {is_same}")

    draw(models, X, y)
    return errors, is_same


def fit(X, y, name, settings, seed):
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = MLPRegressor(**settings, random_state=seed).fit(X, y)
    seconds, error = time.perf_counter() - start, mean_squared_error(y, model.predict(X))
    print(f"{name:9} seed {seed}: MSE {error:7.4f} after {model.n_iter_:5} epochs, {seconds:.1f} s")
    return model


def draw(models, X, y):
    """The best seed of each."""
    # A loss is half the squared error, and ours is measured on a standardised y.
    to_mse = {"published": 2, "ours": 2 * y.var()}
    losses = LossCurveDisplay(
        train_loss={name: np.multiply(models[name].loss_curve_, to_mse[name]) for name in models},
        learning_rate={name: model.learning_rate_curve_ for name, model in models.items()},
    ).plot(log_scale=True, show_learning_rate=True)
    losses.ax_.set_ylabel("MSE")
    losses.figure_.savefig(OUTPUT / "curve_loss.png")

    figure, (fits, errors) = plt.subplots(2, sharex=True, figsize=(7, 6), layout="constrained")
    fits.plot(X, y, color="0.8", linewidth=5, label="truth")
    for name, model in models.items():
        fits.plot(X, model.predict(X), linewidth=1, label=name)
        errors.plot(X, 100 * (model.predict(X) - y) / y, linewidth=1)
    fits.set(ylabel="y")
    fits.legend()
    errors.set(xlabel="x", ylabel="Relative error (%)")
    figure.savefig(OUTPUT / "curve_fit.png")


if __name__ == "__main__":
    main()

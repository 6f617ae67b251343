"""Train a convolutional network of your own, on made-up recordings of 500 channels x 11 steps."""

import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from torch import nn

from sktorch_mlp import LossCurveDisplay, MLPRegressor

OUTPUT = Path("output")
CHANNELS, STEPS = 500, 11

PUBLISHED = {
    "preprocessing": None,
    "solver": "sgd",
    "momentum": 0,
    "batch_size": 1,
    "learning_rate_init": 0.02,  # 0.01 on the full squared error, as the loss here is half of it
    "learning_rate": "constant",
    "n_iter_no_change": np.inf,
}
# With momentum, a cosine schedule and standardising.
OURS = {"solver": "sgd", "batch_size": 17, "learning_rate_init": 0.05}


def convolutional(n_inputs, n_outputs):
    """Rows arrive flat, as scikit-learn passes them, and the first layer gives them their shape."""
    return nn.Sequential(
        nn.Unflatten(1, (n_inputs // STEPS, STEPS)),
        *(nn.Conv1d(n_inputs // STEPS, 16, kernel_size=2), nn.Sigmoid(), nn.MaxPool1d(2)),
        *(nn.Conv1d(16, 8, kernel_size=2), nn.Sigmoid(), nn.MaxPool1d(2)),
        nn.Flatten(),
        *(nn.Linear(16, 8), nn.Sigmoid()),
        nn.Linear(8, n_outputs),
    )


def make_recordings(n_recordings):
    """Every channel picks up one pulse, with a gain of its own. The target is its height."""
    rng = np.random.default_rng(0)
    heights, times = rng.uniform(0, 2, n_recordings), rng.uniform(2, 8, n_recordings)
    pulses = heights[:, None] * np.exp(-(((np.arange(STEPS) - times[:, None]) / 2) ** 2))
    signals = rng.normal(size=(CHANNELS, 1)) * pulses[:, None, :]
    return rng.normal(signals, 0.3).reshape(n_recordings, -1), heights


def main(quick=False):
    # Ten test rows give a noisy score, so a thousand more recordings give a second opinion.
    X, y = make_recordings(95 + 1000)
    X_train, X_test, X_more = np.split(X, [85, 95])
    y_train, y_test, y_more = np.split(y, [85, 95])

    OUTPUT.mkdir(exist_ok=True)
    scores = {}
    for name, settings in {"published": PUBLISHED, "ours": OURS}.items():
        # Without early stopping, the test rows are only watched and have no say in the fit.
        model = MLPRegressor(
            network=convolutional,
            max_iter=40 if quick else 100,
            early_stopping=False,
            random_state=0,
            **settings,
        )
        start = time.perf_counter()
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(X_train, y_train, X_val=X_test, y_val=y_test)
        seconds = time.perf_counter() - start
        scores[name] = model.score(X_more, y_more)
        print(
            f"{name:9} R² {model.score(X_test, y_test):.3f} on the test rows, "
            f"{scores[name]:.3f} on 1,000 more, {seconds:.2f} s"
        )
        LossCurveDisplay.from_estimator(model).figure_.savefig(OUTPUT / f"own_network_{name}.png")

    for name, parameter in model.module_.named_parameters():
        print(f"{name:10} {tuple(parameter.shape)}")
    return scores


if __name__ == "__main__":
    main()

"""Separate the petals of a flower with four hidden units, and compare six optimizers at it."""

import time
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.inspection import DecisionBoundaryDisplay

from sktorch_mlp import LossCurveDisplay, MLPClassifier

OUTPUT = Path("output")

PUBLISHED = {
    "hidden_layer_sizes": (4,),
    "activation": "tanh",
    "init": "glorot_uniform",  # also called Xavier
    "preprocessing": None,
    "batch_size": 400,
    "learning_rate_init": 0.01,
    "learning_rate": "constant",
    "n_iter_no_change": np.inf,
    "early_stopping": False,
}
OPTIMIZERS = {
    "SGD": {"solver": "sgd", "momentum": 0},
    "momentum": {"solver": "sgd", "momentum": 0.9, "nesterovs_momentum": False},
    "Adagrad": {"solver": "adagrad"},
    "RMSprop": {"solver": "rmsprop"},
    "Adadelta": {"solver": "adadelta"},
    "Adam": {"solver": "adam"},
}


def make_flower(seed):
    rng = np.random.default_rng(seed)
    y = np.repeat([0, 1], 200)
    angle = 3.12 * (y + np.tile(np.linspace(0, 1, 200), 2)) + rng.normal(0, 0.2, 400)
    radius = 4 * np.sin(4 * angle) + rng.normal(0, 0.2, 400)
    return np.column_stack([radius * np.sin(angle), radius * np.cos(angle)]), y


def main(quick=False):
    (X, y), (X_new, y_new) = make_flower(seed=0), make_flower(seed=1)
    models = {
        name: MLPClassifier(**PUBLISHED, **optimizer, max_iter=300 if quick else 10_000)
        for name, optimizer in OPTIMIZERS.items()
    }
    default = MLPClassifier()

    accuracies = {}
    for name, model in (models | {"defaults": default}).items():
        start = time.perf_counter()
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.set_params(random_state=0).fit(X, y)
        seconds = time.perf_counter() - start
        accuracies[name] = model.score(X_new, y_new)
        print(
            f"{name:9} loss {model.loss_:.3f}, accuracy {model.score(X, y):.1%}, "
            f"on a new flower {accuracies[name]:.1%}, {seconds:.2f} s"
        )
    print("The hidden layer's weights after SGD:", models["SGD"].coefs_[0].round(2), sep="\n")

    OUTPUT.mkdir(exist_ok=True)
    LossCurveDisplay.from_estimator(models).figure_.savefig(OUTPUT / "flower_optimizers.png")
    draw_boundaries({"SGD": models["SGD"], "Adam": models["Adam"], "defaults": default}, X, y)
    return accuracies


def draw_boundaries(models, X, y):
    figure, axes = plt.subplots(1, len(models), figsize=(10, 3.6), layout="constrained")
    for ax, (name, model) in zip(axes, models.items(), strict=True):
        DecisionBoundaryDisplay.from_estimator(model, X, ax=ax, cmap="coolwarm", alpha=0.5, eps=0.5)
        ax.scatter(*X.T, c=y, cmap="coolwarm", s=12, edgecolors="white", linewidths=0.3)
        ax.set(title=name, aspect="equal")
    figure.savefig(OUTPUT / "flower_boundary.png")


if __name__ == "__main__":
    main()

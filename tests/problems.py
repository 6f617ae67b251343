"""Small seeded problems, one for each kind of target, and generated combinations of options."""

import subprocess
import sys

import numpy as np
import pandas as pd

from sktorch_mlp import MLPClassifier, MLPRegressor

KINDS = ["binary", "multiclass", "multilabel", "regression", "multioutput"]
SOLVERS = ["sgd", "adam", "adamw", "rmsprop", "adagrad", "adadelta"]
ACTIVATIONS = "identity logistic tanh relu elu selu gelu silu mish leaky_relu".split()  # noqa: SIM905
LOSSES = ["squared_error", "absolute_error", "huber", "poisson", "quantile"]
QUICK = {"hidden_layer_sizes": (8,), "max_iter": 5, "batch_size": 32, "random_state": 0}


def problem(kind, n_rows=100, n_columns=5, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    signal = X[:, :3] + 0.1 * rng.normal(size=(n_rows, 3))
    return X, {
        "binary": (signal[:, 0] > 0).astype(int),
        "multiclass": signal.argmax(1),
        "multilabel": (signal > 0).astype(int),
        "regression": np.abs(signal.sum(1) + 3),
        "multioutput": np.abs(signal + 3),
    }[kind]


def orders(n_rows=600, seed=0):
    """Each of the first six columns adds the same to the target's variance."""
    rng = np.random.default_rng(seed)
    minutes = rng.integers(0, 700 * 1440, n_rows)
    X = pd.DataFrame(
        {
            "price": rng.normal(1500, 300, n_rows).round(2),
            "city": rng.choice(["Zürich", "Oslo", "Lima"], n_rows),
            "member": rng.random(n_rows) < 0.5,
            "placed": pd.Timestamp("2021-01-01") + pd.to_timedelta(minutes, "min"),
            "rating": np.where(rng.random(n_rows) < 0.4, np.nan, rng.integers(1, 6, n_rows)),
            "note": [
                f"{rng.choice(['late', 'fine'])} parcel no{rng.integers(1e9)}" for _ in minutes
            ],
            "order_id": seed * n_rows + np.arange(n_rows),
            "reference": [f"R{seed}x{row}" for row in range(n_rows)],
        }
    )
    flags = [X.city == "Oslo", X.member, X.placed.dt.day_of_week > 4, X.rating.isna()]
    return X, (X.price / 600 + sum(flags) + X.note.str.startswith("late")).to_numpy()


def estimator(kind, **params):
    cls = MLPRegressor if kind in ("regression", "multioutput") else MLPClassifier
    return cls(**QUICK | params)


def outputs(model, X):
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)


def random_options(seed):
    """A kind of target and a legal combination of options."""
    rng = np.random.default_rng(seed)

    def pick(*values):
        return values[rng.integers(len(values))]

    kind = pick(*KINDS)
    options = {
        "hidden_layer_sizes": pick((), (1,), (7,), (40,), (6, 5)),
        "activation": pick(*ACTIVATIONS),
        "normalization": pick(None, None, "batch", "layer"),
        "init": pick("glorot_uniform", "he", "torch"),
        "solver": pick(*SOLVERS),
        "learning_rate": pick("auto", "constant", "invscaling", "adaptive", "cosine"),
        "batch_size": pick(11, 33, 50),
        "dropout": pick(0.0, 0.3),
        "alpha": pick(0.0, 0.1),
        "weight_decay": pick("auto", 0.01),
        "max_grad_norm": pick(None, 0.5),
        "early_stopping": pick("auto", False),
        "preprocessing": pick("auto", "standard", None),
        "ensemble_size": pick(1, 1, 2),
    }
    if kind in ("regression", "multioutput"):
        options |= {"loss": pick(*LOSSES), "quantile": pick(0.3, (0.9, 0.1, 0.5))}
    else:
        options |= {"label_smoothing": pick(0.0, 0.1), "class_weight": pick(None, "balanced")}
    return kind, options


def run_python(code, *arguments):
    """What a new process prints."""
    command = [sys.executable, "-W", "error", "-c", code, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()

"""One small fitted model of each kind, with rows that it has not seen."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pytest
from torch import nn

from sktorch_mlp import MLPClassifier, MLPRegressor

TIMESTAMP = 1.7e9


@dataclass
class Case:
    model: Any
    X: Any
    y: np.ndarray
    new_X: Any  # wider than X, so that many rows lie beyond the range of training


def numbers(seed, spread):
    return spread * np.random.default_rng(seed).normal(size=(257, 4))


def timestamps(seed, spread):
    """A column that float32 would flatten to a constant."""
    return numbers(seed, spread) + np.array([TIMESTAMP, 0, 0, 0])


def gappy(seed, spread):
    X = timestamps(seed, spread)
    X[seed::7, 2] = np.nan
    return X


def frame(seed, spread):
    X = pd.DataFrame(gappy(seed, spread), columns=["time", "b", "gaps", "d"])
    towns = ["Oslo", "Łódź", "Lima", None, *["never seen"] * seed]
    X.insert(1, "town", np.random.default_rng(seed).choice(np.array(towns), len(X)))
    X.insert(4, "size", pd.Categorical(np.resize(["S", "M", "L"], len(X))))
    return X


class Convolution(nn.Module):
    """Written as users write: with len(x), and one output squeezed to a vector."""

    def __init__(self, n_inputs, n_outputs):
        super().__init__()
        self.features = nn.Sequential(nn.Conv1d(1, 3, 2), nn.ELU(), nn.Flatten())
        self.head = nn.Linear(3 * (n_inputs - 1), n_outputs)

    def forward(self, x):
        return self.head(self.features(x.view(len(x), 1, -1))).squeeze(1)


def log_cosh(prediction, target):
    return (prediction - target).div(100).cosh().log()


signal = numbers(0, 1)[:, :2].sum(1)
price = 5000 + 100 * signal
two_prices = np.column_stack([price, -signal])
grade = np.array(["low", "mid", "high"])[np.digitize(signal, [-0.5, 0.5])]
tags = (numbers(0, 1)[:, :3] > 0).astype(int)

# Each case covers several features, as one ONNX export takes a second.
RECIPES = {
    "binary": (MLPClassifier(preprocessing=None), numbers, np.where(signal > 0, 7, -3)),
    "multiclass_frame": (MLPClassifier(normalization="batch", dropout=0.2), frame, grade),
    "multilabel_ensemble": (MLPClassifier(ensemble_size=2, normalization="layer"), gappy, tags),
    "regression_frame": (MLPRegressor(normalization="batch", dropout=0.2), frame, price),
    "two_targets_float64": (
        MLPRegressor("huber", activation="gelu", dtype="float64", preprocessing="standard"),
        timestamps,
        two_prices,
    ),
    "quantiles": (MLPRegressor("quantile", quantile=[0.9, 0.1, 0.5]), gappy, two_prices),
    "poisson_ensemble": (MLPRegressor("poisson", ensemble_size=2), gappy, np.exp(signal).round()),
    "own_network_and_loss": (MLPRegressor(log_cosh, network=Convolution), gappy, price),
}


@cache
def fitted_case(name):
    model, make_X, y = RECIPES[name]
    X = make_X(seed=0, spread=1)
    model.set_params(hidden_layer_sizes=8, max_iter=5, random_state=0).fit(X, y)
    return Case(model, X, y, make_X(seed=1, spread=2))


@pytest.fixture(params=RECIPES)
def case(request):
    """Shared between tests, which must not change it."""
    return fitted_case(request.param)


@pytest.fixture
def case_named():
    return fitted_case

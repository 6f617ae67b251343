"""Training against a plain ``torch.optim`` loop."""

from functools import partial

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch import nn, optim
from torch.nn import functional

from sktorch_mlp import MLPClassifier, MLPRegressor
from sktorch_mlp.training import solvers
from tests.problems import SOLVERS, estimator, problem

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

PLAIN = {
    "hidden_layer_sizes": (6,),
    "activation": "tanh",
    "preprocessing": None,
    "dtype": "float64",
    "shuffle": False,
    "early_stopping": False,
    "learning_rate": "constant",
    "learning_rate_init": 0.01,
    "weight_decay": 0.0,
    "batch_size": 32,
    "max_iter": 9,
    "random_state": 0,
}


def half_squared_error(predicted, y):
    return (predicted[:, 0] - y).square().mean() / 2


def assert_follows_loop(model, X, y, optimizer, loss=half_squared_error, middle=(), clip=None):
    untrained = type(model)(**model.get_params() | {"learning_rate_init": 1e-300, "max_iter": 1})
    untrained.fit(X, y)
    last = nn.Linear(6, untrained.n_outputs_)
    module = nn.Sequential(nn.Linear(5, 6), *middle, nn.Tanh(), last).double()
    module.load_state_dict(dict(untrained.module_.named_parameters()), strict=False)
    step = optimizer(module.parameters(), lr=0.01)
    for _ in range(9):
        for rows, targets in zip(torch.tensor(X).split(32), torch.tensor(y).split(32), strict=True):
            step.zero_grad()
            loss(module(rows), targets).backward()
            if clip:
                nn.utils.clip_grad_norm_(module.parameters(), clip)
            step.step()
    trained = model.fit(X, y).module_.state_dict()
    for name, expected in module.state_dict().items():
        assert_allclose(trained[name], expected, atol=1e-8, err_msg=name)


@pytest.mark.parametrize("decay", [0.0, 0.1])
@pytest.mark.parametrize(
    ("solver", "optimizer"),
    [
        ("adamw", optim.AdamW),
        ("rmsprop", optim.RMSprop),
        ("adagrad", optim.Adagrad),
        ("adadelta", optim.Adadelta),
        ("sgd", partial(optim.SGD, momentum=0.9, nesterov=True)),
        (optim.NAdam, optim.NAdam),
        (partial(optim.Adam, amsgrad=True), partial(optim.Adam, amsgrad=True)),
    ],
)
def test_solvers(solver, optimizer, decay):
    model = MLPRegressor(**PLAIN | {"solver": solver, "weight_decay": decay})
    assert_follows_loop(model, *problem("regression"), partial(optimizer, weight_decay=decay))


def test_adamw_without_the_fused_kernel(monkeypatch):
    monkeypatch.setattr(solvers, "fused_adamw", None)
    model = MLPRegressor(**PLAIN | {"weight_decay": 0.01})
    assert_follows_loop(model, *problem("regression"), optim.AdamW)


@pytest.mark.parametrize(
    ("params", "loop"),
    [
        ({"max_grad_norm": 0.3}, {"clip": 0.3}),
        ({"normalization": "layer"}, {"middle": [nn.LayerNorm(6)]}),
        ({"normalization": "batch"}, {"middle": [nn.BatchNorm1d(6)]}),
        ({"loss": "absolute_error"}, {"loss": lambda p, y: functional.l1_loss(p[:, 0], y)}),
        ({"loss": "huber"}, {"loss": lambda p, y: functional.huber_loss(p[:, 0], y)}),
        ({"loss": "poisson"}, {"loss": lambda p, y: functional.poisson_nll_loss(p[:, 0], y)}),
        (
            {"loss": "quantile", "quantile": 0.8},
            {"loss": lambda p, y: torch.maximum(0.8 * (y - p[:, 0]), 0.2 * (p[:, 0] - y)).mean()},
        ),
        (
            {"loss": functional.smooth_l1_loss},
            {"loss": lambda p, y: functional.smooth_l1_loss(p[:, 0], y)},
        ),
    ],
)
def test_options(params, loop):
    model = MLPRegressor(**PLAIN | {"solver": "sgd", "momentum": 0} | params)
    assert_follows_loop(model, *problem("regression"), optim.SGD, **loop)


def test_label_smoothing():
    model = MLPClassifier(**PLAIN | {"solver": "sgd", "momentum": 0, "label_smoothing": 0.2})
    loss = partial(functional.cross_entropy, label_smoothing=0.2)
    assert_follows_loop(model, *problem("multiclass"), optim.SGD, loss)


@pytest.mark.parametrize("solver", [*SOLVERS, "lbfgs", optim.Adam])
def test_the_automatic_rate_suits_every_solver(solver):
    X, y = problem("multiclass", 300)
    model = MLPClassifier(solver=solver, random_state=0).fit(X, y)
    assert model.score(*problem("multiclass", 300, seed=1)) > 0.85


def test_a_partial_keeps_its_own_rate():
    solver = partial(optim.SGD, lr=0.07)
    model = estimator("binary", solver=solver, learning_rate="constant").fit(*problem("binary"))
    assert set(model.learning_rate_curve_) == {0.07}


def test_cosine_warms_up_and_then_falls_to_nothing():
    model = estimator("binary", max_iter=100, learning_rate_init=0.01, early_stopping=False)
    rates = np.array(model.fit(*problem("binary")).learning_rate_curve_)
    peak = rates.argmax()
    assert 2 < peak < 8
    assert rates[peak] == pytest.approx(0.01, rel=0.01)
    assert (np.diff(rates[peak:]) < 0).all()
    assert rates[-1] < 1e-5


def test_adaptive_steps_down_to_its_floor_and_stops():
    plateau = {"plateau_factor": 0.1, "min_learning_rate": 1e-4, "n_iter_no_change": 1, "tol": 9}
    model = estimator(
        "binary", learning_rate="adaptive", learning_rate_init=0.01, max_iter=50, **plateau
    )
    rates = model.fit(*problem("binary")).learning_rate_curve_
    assert rates == pytest.approx([1e-2] * 3 + [1e-3] * 2 + [1e-4] * 2)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("kind", ["regression", "multiclass"])
def test_a_rate_far_too_high_is_named(kind, solver):
    model = estimator(kind, solver=solver, learning_rate_init=1e6)
    with pytest.raises(ValueError, match=r"learning_rate_init=1e\+06"):
        model.fit(*problem(kind))
    assert not hasattr(model, "coefs_")

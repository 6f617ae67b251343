import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy import sparse
from torch import nn

from sktorch_mlp.network import forward, products
from sktorch_mlp.training import recording, step
from sktorch_mlp.training.dropout import DropoutMasks, Noise
from sktorch_mlp.training.recording import NotReplayableError
from sktorch_mlp.training.replay import compile_replay
from tests.problems import (
    ACTIVATIONS,
    KINDS,
    LOSSES,
    SOLVERS,
    estimator,
    outputs,
    problem,
    random_options,
)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture
def replayed(monkeypatch):
    """For each training step, whether it was a replay."""
    steps, call = [], step.GradientStep.__call__

    def spy(self, *arguments):
        call(self, *arguments)
        steps.append(self.replay is not None)

    monkeypatch.setattr(step.GradientStep, "__call__", spy)
    return steps


def assert_replay_matches_eager(monkeypatch, model, X, y, weights=None, atol=1e-7):
    fast = outputs(model.fit(X, y, weights), X)
    monkeypatch.setattr(recording, "CAN_RECORD", False)
    assert_allclose(fast, outputs(model.fit(X, y, weights), X), atol=atol, rtol=atol)


@pytest.mark.parametrize("seed", range(60))
def test_generated_options_match_the_eager_step(seed, monkeypatch, replayed):
    kind, options = random_options(seed)
    model = estimator(kind, **options, dtype="float64", max_iter=10, learning_rate_init=0.003)
    weights = np.random.default_rng(seed).uniform(size=100) if seed % 2 else None
    assert_replay_matches_eager(monkeypatch, model, *problem(kind), weights)
    assert replayed == [True] * (len(replayed) // 2) + [False] * (len(replayed) // 2)


@pytest.mark.parametrize(
    ("kind", "params"),
    [(kind, {}) for kind in KINDS]
    + [("multioutput", {"loss": loss, "quantile": (0.1, 0.9)}) for loss in LOSSES]
    + [("multiclass", {"activation": name}) for name in ACTIVATIONS]
    + [("binary", {"solver": name}) for name in [*SOLVERS, "lbfgs", torch.optim.Adam]]
    + [
        ("multiclass", {name: value})
        for name, value in [
            *(("dropout", 0.2), ("normalization", "batch"), ("normalization", "layer")),
            *(("max_grad_norm", 1), ("class_weight", "balanced"), ("label_smoothing", 0.1)),
            *(("alpha", 1), ("dtype", "float64"), ("dtype", "bfloat16"), ("ensemble_size", 2)),
            ("activation", nn.PReLU),
        ]
    ],
    ids=str,
)
def test_every_built_in_option_is_replayed(kind, params, replayed):
    estimator(kind, max_iter=10, **params).fit(*problem(kind))
    assert set(replayed) == {True}


def test_sparse_rows_and_streams_are_replayed(replayed):
    X = sparse.random_array((64, 2000), density=0.01, rng=0)
    estimator("binary").fit(X, np.arange(64) % 2, X_val=X, y_val=np.arange(64) % 2)
    stream = estimator("regression").partial_fit(*problem("regression", 32))
    stream.partial_fit(*problem("regression", 32))
    assert replayed == [True] * 10 + [False, True]


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize("on_numpy", [False, True])
def test_products_outside_mkl_match_the_eager_step(monkeypatch, replayed, on_numpy):
    monkeypatch.setattr(products, "numpy_is_faster", lambda: on_numpy)
    monkeypatch.setattr(products, "mkl_is_slow", lambda: True)
    size = {"hidden_layer_sizes": (200, 100), "batch_size": 128, "max_iter": 4}
    model = estimator("multiclass", **size, solver="sgd", activation="tanh", early_stopping=False)
    assert_replay_matches_eager(monkeypatch, model, *problem("multiclass", 256, 300), atol=1e-4)
    assert replayed == [True] * 8 + [False] * 8


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize("by_column", [False, True])
def test_predictions_outside_mkl_match_the_module(monkeypatch, by_column):
    monkeypatch.setattr(products, "mkl_is_slow", lambda: True)
    torch.manual_seed(0)
    module = nn.Sequential(nn.Linear(90, 70), nn.ReLU(), nn.Linear(70, 50), nn.Linear(50, 3))
    x = torch.randn(90, 500).T if by_column else torch.randn(500, 90)
    with torch.inference_mode():
        assert_allclose(forward.run_layers(list(module), x), module(x), atol=1e-5)


class CountsItsCalls(nn.Linear):
    n_calls = 0

    def forward(self, x):
        self.n_calls += self.training
        return super().forward(x)


def test_a_network_with_python_state_runs_eagerly(replayed):
    model = estimator("regression", network=CountsItsCalls, early_stopping=False)
    assert model.fit(*problem("regression")).module_.n_calls == len(replayed) == 20


def test_hooks_are_called_on_every_step(replayed):
    model = estimator("regression", warm_start=True, early_stopping=False)
    calls = []
    model.fit(*problem("regression")).module_[1].register_forward_hook(
        lambda layer, *_: calls.append(layer.training)
    )
    model.fit(*problem("regression"))
    assert sum(calls) == 20


class BranchesOnLayout(nn.Identity):
    """Differs between the recorded call and all later ones, which no recorder can see."""

    n_calls = 0

    def forward(self, x):
        self.n_calls += self.training
        return x * (3.0 if self.n_calls == 1 else 1.0)


def test_a_replay_that_differs_from_eager_is_dropped(monkeypatch, replayed):
    monkeypatch.setattr(forward, "PURE_LAYERS", {*forward.PURE_LAYERS, BranchesOnLayout})
    params = {"batch_size": 25, "early_stopping": False}
    X, y = problem("regression")
    fooled = estimator("regression", activation=BranchesOnLayout, **params).fit(X, y)
    assert set(replayed) == {False}
    plain = estimator("regression", activation="identity", **params).fit(X, y)
    assert_allclose(fooled.predict(X), plain.predict(X), atol=1e-5)


@pytest.mark.parametrize(
    "function",
    [lambda x: x * x.sum().item(), lambda x: x[x > 0].sum() * x, lambda x: x * torch.rand(3)],
)
def test_unrepeatable_calls_are_not_recorded(function):
    with pytest.raises(NotReplayableError):
        compile_replay(lambda: [function(torch.ones(3))], [torch.empty(3)])


def test_dropout_drops_its_share_and_keeps_the_mean():
    ones = torch.ones(400, 250)
    masks = DropoutMasks([nn.Dropout(0.3)], ones)
    masks.draw(Noise(0, ones.device))
    dropped = masks.dropout()(ones, 0.3)
    assert (dropped == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.01)

import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy import sparse

from sktorch_mlp import MLPRegressor
from sktorch_mlp.estimators import _fitting
from sktorch_mlp.network.inference import Inference
from sktorch_mlp.training import data, devices, objective
from tests.problems import estimator, orders, outputs, problem, random_options

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

META = torch.device("meta")
ACCELERATOR = torch.accelerator.current_accelerator(check_available=True)
needs_gpu = pytest.mark.skipif(ACCELERATOR is None, reason="needs a GPU")


def test_an_absent_device_is_named():
    with pytest.raises(ValueError, match="'cuda:99' is not available"):
        estimator("binary", device="cuda:99").fit(*problem("binary"))


@pytest.mark.parametrize(
    ("present", "work", "n_steps", "dtype", "expected"),
    [
        ("cuda", 1e9, 1000, torch.float32, "cuda"),
        ("mps", 1e9, 1000, torch.float32, "mps"),
        ("mps", 1e9, 1000, torch.float64, "cpu"),
        ("cuda", 1e5, 10**7, torch.float32, "cpu"),
        ("cuda", 1e9, 1, torch.float32, "cpu"),
        ("none", 1e9, 1000, torch.float32, "cpu"),
    ],
)
def test_only_large_jobs_take_an_accelerator(monkeypatch, present, work, n_steps, dtype, expected):
    monkeypatch.setattr(devices, "is_available", lambda device: device.type == present)
    assert devices.automatic_device(work, n_steps, dtype).type == expected


@pytest.mark.parametrize("has_room", [True, False])
@pytest.mark.parametrize("seed", range(12))
def test_a_step_stays_on_its_device_and_never_waits(monkeypatch, seed, has_room):
    """Meta tensors have no values: reading one, or mixing it with a CPU tensor, raises."""
    monkeypatch.setattr(data, "has_room_for", lambda *_: has_room)
    monkeypatch.setattr(objective, "_MIN_USES_TO_RECORD", np.inf)  # a replay needs real memory
    jobs = []
    monkeypatch.setattr(_fitting, "train", lambda *job: jobs.append(job))
    kind, options = random_options(seed)
    model = estimator(kind, **options | {"early_stopping": False, "dropout": 0.0})
    model.fit(*problem(kind), np.arange(1, 101))
    learner, rows, _, settings, _ = jobs[0]

    learner = type(learner)(learner.module.to(META), learner.rng)
    rows = rows.placed_on(META)
    assert isinstance(rows.X, torch.Tensor) == has_room
    solver, loss = learner.solver_for(settings), objective.Objective(learner, rows, settings)
    with torch.inference_mode():
        for batch in loss.batches(rows.rows):
            loss.differentiate_loss(batch)
            loss.add_penalty(len(batch))
            solver.step(0.1, replace(settings, weight_decay=0.1))
        assert Inference(learner.module, META)(rows.X[batch]).device == META
    assert {tensor.device for tensor in (learner.weights.gradient, *solver.moments)} == {META}


@needs_gpu
@pytest.mark.parametrize("has_room", [True, False])
@pytest.mark.parametrize("seed", range(12))
def test_a_gpu_trains_the_same_model(monkeypatch, seed, has_room):
    monkeypatch.setattr(data, "has_room_for", lambda *_: has_room)
    kind, options = random_options(seed)
    X, y = problem(kind)
    model = estimator(kind, **options | {"dropout": 0.0, "solver": "sgd"}, learning_rate_init=0.01)
    expected = outputs(model.set_params(device="cpu").fit(X, y), X)
    assert model.set_params(device=ACCELERATOR.type).fit(X, y).device_.type == ACCELERATOR.type
    assert_allclose(outputs(model, X), expected, atol=1e-2)


@needs_gpu
@pytest.mark.parametrize("params", [{"dropout": 0.1}, {"dtype": "bfloat16"}, {"solver": "lbfgs"}])
def test_a_gpu_learns_a_raw_table(params):
    model = MLPRegressor(device=ACCELERATOR.type, random_state=0, **params).fit(*orders(1500))
    assert model.score(*orders(seed=1)) > 0.9


@needs_gpu
def test_a_gpu_takes_sparse_rows():
    X, y = sparse.random_array((100, 3000), density=0.02, rng=0), np.arange(100) % 3
    model = estimator("multiclass", solver="sgd")
    expected = model.set_params(device="cpu").fit(X, y).predict_proba(X)
    model.set_params(device=ACCELERATOR.type).fit(X, y)
    assert_allclose(model.predict_proba(X), expected, atol=1e-3)


@needs_gpu
def test_a_model_from_a_gpu_goes_on_without_one(monkeypatch):
    X, y = problem("regression")
    model = estimator("regression", device=ACCELERATOR.type).fit(X, y)
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 0)
    loaded = pickle.loads(pickle.dumps(model))
    assert_allclose(loaded.predict(X), model.predict(X), atol=1e-4)
    assert loaded.partial_fit(X, y).device_.type == "cpu"

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from torch import nn

from sktorch_mlp import MLPRegressor
from sktorch_mlp.estimators import _datasets, _fitting
from sktorch_mlp.network.inference import Inference
from sktorch_mlp.training import data, devices, objective, recording, step
from tests.problems import estimator, orders, outputs, problem, random_options

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

META = torch.device("meta")
ACCELERATOR = torch.accelerator.current_accelerator(check_available=True)
needs_gpu = pytest.mark.skipif(ACCELERATOR is None, reason="needs a GPU")
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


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
@pytest.mark.parametrize("solver", ["adam", "adamw", "rmsprop", "adagrad", "adadelta"])
def test_a_gpu_follows_each_solver_whatever_the_default_device(solver):
    X, y = problem("regression")
    model = estimator("regression", solver=solver, hidden_layer_sizes=(99, 99), activation="tanh")
    expected = model.set_params(device="cpu").fit(X, y).predict(X)
    with torch.device("meta"):
        model.set_params(device=ACCELERATOR.type).fit(X, y)
    assert_allclose(model.predict(X), expected, atol=1e-3)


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


@needs_gpu
def test_rows_that_are_encoded_on_demand_go_to_the_gpu_once(monkeypatch):
    X, y = orders(600)
    model = MLPRegressor(device=ACCELERATOR.type, max_iter=5, random_state=0)
    expected = model.fit(X, y).predict(X)
    monkeypatch.setattr(_datasets, "_AFFORDABLE_BYTES", 0)
    monkeypatch.setattr(data, "_UPLOAD_VALUES", 10_000)
    monkeypatch.setattr(data, "as_tensor", None)  # by which batches would stream
    assert_allclose(model.fit(X, y).predict(X), expected, atol=1e-3)


def convolutional(n_inputs, n_outputs):
    features = [nn.Conv1d(1, 4, 3, padding=1), nn.BatchNorm1d(4), nn.Tanh(), nn.Dropout(0.2)]
    return nn.Sequential(
        nn.Unflatten(1, (1, n_inputs)), *features, nn.Flatten(), nn.Linear(4 * n_inputs, n_outputs)
    )


@needs_cuda
@pytest.mark.parametrize(
    ("kind", "options"),
    [*map(random_options, range(40)), ("multiclass", {"network": convolutional, "solver": "sgd"})],
)
def test_a_cuda_graph_matches_the_eager_step(monkeypatch, kind, options):
    launched, launch = [], step.GradientStep.__call__

    def spy(self, *arguments):
        launch(self, *arguments)
        launched.append([type(call) for call in self.replay or []] == [step.CudaGraph])

    monkeypatch.setattr(step.GradientStep, "__call__", spy)
    X, y = problem(kind)
    model = estimator(kind, **options, max_iter=10, learning_rate_init=0.003)
    fast = outputs(model.set_params(device="cuda", dtype="float64").fit(X, y), X)
    assert set(launched) == {True}
    monkeypatch.setattr(recording, "CAN_RECORD", False)
    assert_allclose(fast, outputs(model.fit(X, y), X), atol=1e-6, rtol=1e-6)


@needs_cuda
def test_a_graph_outlives_other_models_and_resumes_exactly():
    X, y = problem("regression", n_rows=4096, n_columns=300)
    params = {"hidden_layer_sizes": (256, 256), "batch_size": 4096, "dropout": 0.1}
    other, model = (estimator("regression", device="cuda", **params) for _ in range(2))
    for _ in range(3):
        other.partial_fit(X, y)
        model.partial_fit(X, y)
    loaded = pickle.loads(pickle.dumps(model))
    del other
    torch.cuda.empty_cache()
    expected = model.partial_fit(X, y).partial_fit(X, y).predict(X)
    assert_array_equal(loaded.partial_fit(X, y).partial_fit(X, y).predict(X), expected)


@needs_cuda
def test_many_fits_hold_no_more_gpu_memory_than_a_few():
    def reserved_after(n_fits):
        for _ in range(n_fits):
            estimator("binary", device="cuda", max_iter=10).fit(*problem("binary"))
        return torch.cuda.memory_reserved()

    assert reserved_after(3) >= reserved_after(40)


@needs_cuda
def test_threads_share_a_gpu():
    class OwnDropout(nn.Dropout):
        """Runs eagerly, and draws from the global generator."""

    def fit(seed):
        X, y = problem("multiclass")
        activation = nn.ReLU if seed % 4 else OwnDropout
        model = estimator("multiclass", device="cuda", activation=activation, max_iter=10)
        return model.set_params(random_state=seed).fit(X, y).predict_proba(X)

    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(fit, range(24))), list(map(fit, range(24))))

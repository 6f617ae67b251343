"""Seeds, threads and leaks."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV
from torch import nn

from sktorch_mlp import MLPClassifier
from tests.problems import estimator, outputs, problem, random_options, run_python

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


class Noisy(nn.Linear):
    def forward(self, x):
        return super().forward(nn.functional.dropout(x, 0.2, self.training))


def fit_generated(seed):
    kind, options = random_options(seed)
    X, y = problem(kind, seed=seed)
    network = Noisy if seed % 4 == 0 else None
    return outputs(estimator(kind, **options, network=network).fit(X, y), X)


@pytest.mark.parametrize("seed", range(80))
def test_a_fit_gives_finite_predictions_or_a_clear_error(seed):
    kind, options = random_options(seed)
    rng = np.random.default_rng(seed)
    X, y = problem(kind, rng.choice([1, 3, 40, 300]), seed=seed)
    X = X * rng.choice([1e-30, 1, 1e4, 1e30], 5) + rng.choice([0, 1e9], 5)
    X[rng.random(X.shape) < rng.choice([0, 0, 0.3])] = rng.choice([np.nan, 0, 1e15])
    given = sparse.csr_array(X) if seed % 5 == 0 else X
    model = estimator(kind, **options, learning_rate_init=rng.choice([1e-3, 0.03, 3]))
    try:
        predictions = outputs(model.fit(given, y), given)
    except ValueError as error:
        assert any(cause in str(error) for cause in ("diverged", "in column"))  # noqa: PT017
    else:
        assert np.isfinite(predictions).all()


def test_threads_give_the_sequential_results():
    with ThreadPoolExecutor(4) as pool:
        concurrent = list(pool.map(fit_generated, range(16)))
    for seed, result in enumerate(concurrent):
        assert_array_equal(result, fit_generated(seed))


def test_one_model_predicts_in_many_threads():
    X, y = problem("regression", 400)
    model = estimator("regression").fit(X, y)
    chunks = [3 * X[:size] for size in range(1, 400, 7)]
    with ThreadPoolExecutor(4) as pool:
        for chunk, result in zip(chunks, pool.map(model.predict, chunks), strict=True):
            assert_array_equal(result, model.predict(chunk))


def test_workers_give_the_sequential_results():
    def search(n_jobs):
        grid = {"solver": ["sgd", "adamw"], "learning_rate_init": np.array([0.01, 0.1])}
        found = GridSearchCV(estimator("regression", dropout=0.1), grid, cv=2, n_jobs=n_jobs)
        return found.fit(*problem("regression")).cv_results_["mean_test_score"]

    assert_array_equal(search(2), search(1))


@pytest.fixture
def two_threads():
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(1)


def test_a_small_network_does_not_depend_on_the_number_of_threads(two_threads):
    X, y = load_digits(return_X_y=True)

    def probabilities():
        model = MLPClassifier(max_iter=3, batch_size=32, random_state=0)
        return model.fit(X, y).predict_proba(X[:100])

    pools = torch.__config__.parallel_info()
    on_two = probabilities()
    assert torch.__config__.parallel_info() == pools
    torch.set_num_threads(1)
    assert_array_equal(probabilities(), on_two)


@pytest.mark.parametrize("seed", range(5))
def test_global_state_is_untouched(seed):
    def state():
        generators = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()  # noqa: NPY002
        return generators, torch.get_num_threads(), torch.get_default_dtype()

    before = state()
    fit_generated(seed)
    assert state() == before


@pytest.mark.parametrize(
    "mode",
    [
        torch.no_grad,
        torch.inference_mode,
        lambda: torch.autocast("cpu"),
        lambda: torch.device("meta"),
    ],
)
@pytest.mark.parametrize("seed", [1, 2, 3, 5, 6, 7])
def test_the_callers_mode_changes_nothing(mode, seed):
    with mode():
        inside = fit_generated(seed)
    assert_array_equal(inside, fit_generated(seed))


def test_a_model_holds_no_rows_and_is_freed_without_the_collector():
    X, y = problem("regression")
    X = X.astype(np.float32)
    gc.collect()
    gc.disable()
    try:
        model = estimator("regression", preprocessing=None, max_iter=10).fit(X, y)
        rows, module = weakref.ref(X), weakref.ref(model.module_)
        del X
        assert rows() is None
        del model
        assert module() is None
    finally:
        gc.enable()


def test_a_default_fit_imports_nothing_slow():
    code = """
import pickle, sys, torch
from sklearn.base import clone
from sklearn.datasets import load_iris
from sktorch_mlp import MLPClassifier
X, y = load_iris(return_X_y=True)
for solver in ("adamw", "sgd", "rmsprop", "adagrad", "adadelta"):
    pickle.loads(pickle.dumps(clone(MLPClassifier(solver=solver)).fit(X, y))).predict(X)
slow_imports = {"torch._dynamo", "sympy", "skorch", "matplotlib"}
print(slow_imports & set(sys.modules), torch.cuda.is_initialized())
"""
    assert run_python(code) == "set() False"


def test_the_notebook_display_works_before_and_after_fit():
    model = estimator("binary", ensemble_size=2)
    assert "MLPClassifier" in model._repr_html_()
    assert "MLPClassifier" in model.fit(*problem("binary"))._repr_html_()

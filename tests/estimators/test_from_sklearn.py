import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neural_network
from sklearn.exceptions import ConvergenceWarning

from sktorch_mlp import from_sklearn
from tests.problems import KINDS, outputs, problem

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def reference(kind, **params):
    is_regression = kind in ("regression", "multioutput")
    cls = neural_network.MLPRegressor if is_regression else neural_network.MLPClassifier
    shared = {"hidden_layer_sizes": (7, 4), "max_iter": 25, "batch_size": 32, "alpha": 0.01}
    return cls(**shared | {"random_state": 3} | params)


def assert_same_fit(theirs, X, y):
    ours = from_sklearn(theirs).fit(X, y)
    theirs.fit(X, y)
    assert ours.n_iter_ == theirs.n_iter_
    assert_allclose(ours.loss_curve_, theirs.loss_curve_, atol=1e-6, rtol=0)
    assert (ours.t_, ours.best_loss_) == pytest.approx((theirs.t_, theirs.best_loss_))
    for name in ("coefs_", "intercepts_"):
        for mine, expected in zip(getattr(ours, name), getattr(theirs, name), strict=True):
            assert_allclose(mine, expected, atol=1e-6, rtol=0)
    for name in ("n_layers_", "n_outputs_", "out_activation_"):
        assert getattr(ours, name) == getattr(theirs, name)


@pytest.mark.parametrize("solver", ["adam", "sgd"])
@pytest.mark.parametrize("kind", KINDS)
def test_training_follows_scikit_learn(kind, solver):
    assert_same_fit(reference(kind, solver=solver), *problem(kind))


@pytest.mark.parametrize(
    "params",
    [
        {"activation": "logistic"},
        {"activation": "tanh", "shuffle": False},
        {"activation": "identity", "batch_size": "auto"},
        {"loss": "poisson"},
        {"beta_1": 0.5, "beta_2": 0.9, "epsilon": 1e-3, "learning_rate": "invscaling"},
        {"tol": 0.2, "n_iter_no_change": 2},
        {"solver": "sgd", "momentum": 0.0},
        {"solver": "sgd", "nesterovs_momentum": False},
        {"solver": "sgd", "learning_rate": "invscaling", "power_t": 0.3},
        {"solver": "sgd", "learning_rate": "adaptive", "tol": 0.5, "n_iter_no_change": 1},
    ],
    ids=str,
)
def test_options_follow_scikit_learn(params):
    assert_same_fit(reference("regression", **params), *problem("regression"))


@pytest.mark.parametrize("n_rows", [100, 5000])
@pytest.mark.parametrize("kind", ["binary", "multiclass", "multilabel", "regression"])
def test_lbfgs_finds_the_same_minimum_of_a_convex_loss(kind, n_rows):
    X, y = problem(kind, n_rows)
    theirs = reference(kind, solver="lbfgs", hidden_layer_sizes=(), alpha=n_rows / 100, tol=1e-7)
    ours = from_sklearn(theirs.set_params(max_iter=200)).fit(X, y)
    assert_allclose(outputs(ours, X), outputs(theirs.fit(X, y), X), atol=1e-3)


@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_lbfgs_gets_as_far_as_scikit_learn_on_a_network(activation):
    X, y = problem("regression", 300)
    ratios = []
    for seed in range(5):
        theirs = reference("regression", solver="lbfgs", activation=activation, random_state=seed)
        ours = from_sklearn(theirs.set_params(max_iter=100))
        ratios.append(ours.fit(X, y).loss_ / theirs.fit(X, y).loss_)
    assert np.median(ratios) < 1.1


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", KINDS)
def test_a_fitted_model_carries_over_and_goes_on(kind, dtype):
    X, y = problem(kind)
    X = pd.DataFrame(X.astype(dtype)).add_prefix("x")
    theirs = reference(kind).fit(X, y)
    ours = from_sklearn(theirs)
    assert_allclose(outputs(ours, X), outputs(theirs, X), atol=1e-5)
    assert outputs(ours, X).dtype == dtype
    assert_array_equal(ours.feature_names_in_, theirs.feature_names_in_)
    assert ours.partial_fit(X, y).loss_curve_[:-1] == pytest.approx(theirs.loss_curve_)
    assert ours.loss_ < theirs.loss_


def test_running_out_of_iterations_warns_as_in_scikit_learn():
    with pytest.warns(ConvergenceWarning, match="Maximum iterations") as caught:
        from_sklearn(reference("binary", max_iter=2)).fit(*problem("binary"))
    assert caught[0].filename == __file__


def test_other_estimators_are_refused():
    with pytest.raises(TypeError, match="neural_network"):
        from_sklearn(neural_network.BernoulliRBM())

"""Weights, validation, early stopping, and going on from an earlier fit."""

import copy

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import VotingRegressor
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from torch import nn

from sktorch_mlp import MLPClassifier, MLPRegressor
from sktorch_mlp.estimators._splits import held_out_masks
from tests.problems import KINDS, estimator, outputs, problem


def test_weights_of_one_change_nothing():
    X, y = problem("multiclass")
    weighted = estimator("multiclass").fit(X, y, np.ones(100))
    assert_array_equal(outputs(weighted, X), outputs(estimator("multiclass").fit(X, y), X))


def test_weights_hold_at_a_batch_size_of_one():
    model = MLPRegressor(hidden_layer_sizes=4, batch_size=1, max_iter=60, random_state=0)
    model.fit(np.zeros((20, 1)), [0, 1] * 10, [1, 9] * 10)
    assert model.predict([[0]])[0] == pytest.approx(0.9, abs=0.02)


def test_weights_need_a_loss_for_each_row():
    data = np.zeros((20, 1)), [0, 1] * 10, [1, 9] * 10
    model = MLPRegressor(nn.MSELoss(reduction="none"), 4, random_state=0).fit(*data)
    assert model.predict([[0]])[0] == pytest.approx(0.9, abs=0.02)
    with pytest.raises(ValueError, match="reduction='none'"):
        model.set_params(loss=nn.MSELoss()).fit(*data)


@pytest.mark.parametrize(("class_weight", "expected"), [("balanced", 0.5), ({"b": 27}, 0.75)])
def test_class_weights_shift_the_prior(class_weight, expected):
    model = MLPClassifier(
        4, class_weight=class_weight, early_stopping=False, weight_decay=0, random_state=0
    )
    model.fit(np.zeros((100, 1)), ["a"] * 90 + ["b"] * 10)
    assert model.predict_proba([[0]])[0, 1] == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("early_stopping", [True, "auto"])
def test_the_best_weights_are_restored_when_the_epochs_run_out(early_stopping):
    X, y = problem("binary", 80, 30)
    X_val, y_val = problem("binary", 80, 30, seed=1)
    y[::4] = 1 - y[::4]
    model = estimator("binary", max_iter=40, n_iter_no_change=99, early_stopping=early_stopping)
    curve = model.fit(X, y, X_val=X_val, y_val=y_val).validation_loss_curve_
    assert model.n_iter_ == len(curve) == 40
    assert min(curve) < curve[-1]
    assert log_loss(y_val, model.predict_proba(X_val)) == pytest.approx(min(curve), rel=1e-5)
    assert model.best_loss_ is None


@pytest.mark.parametrize("kind", KINDS)
def test_validation_rows_are_recorded_without_early_stopping(kind):
    X, y = problem(kind)
    X_val, y_val = problem(kind, seed=1)
    weights = np.arange(100.0)
    model = estimator(kind, early_stopping=False)
    unwatched = outputs(model.fit(X, y), X)
    assert model.validation_scores_ is None
    model.fit(X, y, X_val=X_val, y_val=y_val, sample_weight_val=weights)
    assert len(model.validation_loss_curve_) == 5
    expected = model.score(X_val, y_val, weights)
    assert model.validation_scores_[-1] == pytest.approx(expected, abs=1e-5)
    assert_array_equal(outputs(model, X), unwatched)


@pytest.mark.parametrize("is_requested", [False, True])
def test_validation_rows_pass_through_a_pipeline(is_requested):
    X, y = problem("regression")
    X_val, y_val = problem("regression", seed=1)
    with sklearn.config_context(enable_metadata_routing=True):
        model = estimator("regression", early_stopping=False)
        pipeline = make_pipeline(MinMaxScaler(), model)
        if is_requested:
            model.set_fit_request(X_val=True, y_val=True)
            pipeline.set_params(transform_input=["X_val"])
        pipeline.fit(X, y, X_val=X_val, y_val=y_val)
        assert model.validation_scores_[-1] == pytest.approx(pipeline.score(X_val, y_val), abs=1e-5)


def test_weights_are_routed_without_a_request_unless_refused():
    X, y = problem("regression")
    weights = np.linspace(0, 2, len(y))
    weighted, plain = (estimator("regression").fit(X, y, w).predict(X) for w in (weights, None))
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(estimator("regression")).fit(X, y, sample_weight=weights)
        assert_array_equal(pipeline.predict(X), weighted)
        refusing = estimator("regression").set_fit_request(sample_weight=False)
        both = VotingRegressor([("refusing", refusing), ("willing", estimator("regression"))])
        assert_array_equal(both.fit(X, y, sample_weight=weights).transform(X).T, [plain, weighted])


def test_patience_stops_a_run():
    model = estimator("binary", max_iter=500, early_stopping=True, n_iter_no_change=3, tol=10)
    assert model.fit(*problem("binary")).n_iter_ == 5


@pytest.mark.parametrize("y", [[0, 1], [0, 1, 2], [0] * 30 + [1, 2], [0, 0, 1, 1, 2]], ids=str)
@pytest.mark.parametrize("ensemble_size", [1, 3])
def test_few_rows_and_rare_classes_are_all_learned(y, ensemble_size):
    X = np.eye(3)[y]
    model = MLPClassifier(early_stopping=True, ensemble_size=ensemble_size, random_state=0)
    assert model.fit(X, y).predict(X).tolist() == y


@pytest.mark.parametrize("seed", range(10))
def test_held_out_rows_are_stratified_and_take_turns(seed):
    labels = np.random.default_rng(seed).choice(4, 500, p=[0.6, 0.3, 0.09, 0.01])
    masks = held_out_masks(labels, 0.2, 4, seed, keep_every_stratum=True)
    assert masks.sum(1).tolist() == [100] * 4
    assert masks.sum(0).max() == 1
    for mask in masks:
        assert_allclose(np.bincount(labels[mask], minlength=4), np.bincount(labels) / 5, atol=2)
        assert set(labels[~mask]) == set(labels)


@pytest.mark.parametrize("n_rows", [1, 2, 33, 65])
def test_batch_norm_takes_any_number_of_rows(n_rows):
    X, y = problem("regression", n_rows)
    model = estimator("regression", normalization="batch", early_stopping=False).fit(X, y)
    assert model.predict(X[:1]) == pytest.approx(model.predict(X)[:1], rel=1e-4)


def test_values_that_the_user_sets_are_obeyed():
    model = estimator("binary", max_iter=7, early_stopping=True, validation_fraction=0.25)
    model.fit(*problem("binary"))
    assert (model.n_iter_, model.t_) == (7, 7 * 75)


@pytest.mark.parametrize("n_rows", [30, 1000, 30_000])
def test_defaults_suit_any_number_of_rows(n_rows):
    model = MLPRegressor(random_state=0).fit(*problem("regression", n_rows, 3))
    assert model.score(*problem("regression", 1000, 3, seed=1)) > (0.8 if n_rows < 99 else 0.96)
    assert (model.validation_scores_ is None) == (n_rows < 60)


def test_a_warm_start_goes_on_with_a_new_schedule_and_patience():
    X, y = problem("regression")
    model = estimator("regression", warm_start=True, max_iter=99, n_iter_no_change=2, tol=10)
    first = model.fit(X, y).loss_curve_
    model.fit(X, y)
    assert model.n_iter_ == 4
    assert model.loss_curve_[:4] == first
    assert model.loss_curve_[-1] < first[-1]
    assert model.learning_rate_curve_[4:] == model.learning_rate_curve_[:4]


@pytest.mark.parametrize(
    "change", [{"hidden_layer_sizes": 9}, {"ensemble_size": 2}, {"loss": "poisson"}], ids=str
)
def test_a_warm_start_refuses_another_network(change):
    model = estimator("regression", warm_start=True).fit(*problem("regression"))
    with pytest.raises(ValueError, match=next(iter(change))):
        model.set_params(**change).fit(*problem("regression"))


def test_a_stream_may_lack_classes_but_not_add_them():
    X, y = problem("multiclass")
    model = estimator("multiclass")
    with pytest.raises(ValueError, match="classes must be passed"):
        model.partial_fit(X, y)
    model.partial_fit(X[y == 0], y[y == 0], classes=[0, 1, 2]).partial_fit(X[y > 0], y[y > 0])
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match="label 3"):
        model.partial_fit(X + 5, y + 1)
    assert_array_equal(model.predict_proba(X), before)
    assert len(model.loss_curve_) == 2


@pytest.mark.parametrize("first", [1, 1500])
def test_a_stream_recovers_from_a_poor_first_chunk(first):
    X, y = problem("regression", 12_000)
    y[:first] -= X[:first, 0]
    X[:first, 0] = 0
    X, y = 1.7e9 + X * [1e4, 1e-3, 30, 1, 1], 1e6 * y
    model = MLPRegressor(random_state=0).partial_fit(X[:first], y[:first])
    for start in range(first, 11_000, 50):
        model.partial_fit(X[start : start + 50], y[start : start + 50])
    assert model.score(X[11_500:], y[11_500:]) > 0.95


def test_a_stream_is_one_long_run():
    X, y = problem("regression")
    params = {"preprocessing": None, "early_stopping": False, "shuffle": False, "solver": "adam"}
    whole = estimator("regression", **params, learning_rate="constant", tol=1, n_iter_no_change=1)
    stream = copy.copy(whole)
    for _ in range(whole.fit(X, y).n_iter_):
        stream.partial_fit(X, y)
    assert_allclose(stream.predict(X), whole.predict(X), atol=1e-5)


def test_a_stream_follows_edits_to_the_module():
    X, y = problem("regression")
    model = estimator("regression").partial_fit(X, y).partial_fit(X, y)
    model.module_[0].requires_grad_(False)
    model.module_[2] = nn.Linear(8, 1)
    frozen, replaced = copy.deepcopy(model.coefs_)
    model.partial_fit(X, y)
    assert_array_equal(model.coefs_[0], frozen)
    assert not np.allclose(model.coefs_[1], replaced)


def test_partial_fit_needs_a_stochastic_solver():
    assert not hasattr(MLPRegressor(solver="lbfgs"), "partial_fit")


def test_an_ensemble_averages_networks_that_differ():
    X, y = problem("regression")
    model = estimator("regression", ensemble_size=3, preprocessing=None).fit(X, y)
    rows = model.module_.members[0][0].weight.new_tensor(X)
    members = np.array([member(rows).detach()[:, 0] for member in model.module_.members])
    assert members.std(0).min() > 0
    assert_allclose(model.predict(X), members.mean(0), atol=1e-5)
    assert len(model.loss_curve_) == len(model.validation_loss_curve_) == model.n_iter_
    assert not hasattr(model, "coefs_")


def convolutional(n_inputs, n_outputs):
    layers = [nn.Unflatten(1, (1, n_inputs)), nn.Conv1d(1, 4, 3), nn.ReLU(), nn.Flatten()]
    return nn.Sequential(*layers, nn.LazyLinear(n_outputs))


def test_an_own_network_gets_one_input_for_each_column():
    X, y = problem("regression", 400)
    X[::9, 4] = np.nan
    model = MLPRegressor(network=convolutional, random_state=0).fit(X, y)
    assert model.module_[0].unflattened_size == (1, 5)
    assert model.score(X, y) > 0.9


def test_weights_can_be_read_and_written_as_in_scikit_learn():
    X, y = problem("regression")
    model = estimator("regression", preprocessing=None).fit(X, y)
    (first, second), biases = model.coefs_, model.intercepts_
    expected = np.maximum(X @ first + biases[0], 0) @ second + biases[1]
    assert_allclose(model.predict(X), expected[:, 0], atol=1e-5)
    model.coefs_[1] = np.zeros((8, 1))
    model.intercepts_ = [biases[0], [2.0]]
    assert set(model.predict(X)) == {2.0}


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"learning_rate": 0.01}, "learning_rate_init"),
        ({"learning_rate_init": np.nan}, r"a number in \(0, inf\)"),
        ({"hidden_layer_sizes": (8, 0)}, "hidden_layer_sizes"),
        ({"solver": "adom"}, "'adam'"),
        ({"activation": nn.ReLU()}, "nn.Module class"),
        ({"solver": "lbfgs", "dropout": 0.1}, "dropout"),
        ({"device": "toaster"}, "toaster"),
        ({"early_stopping": True, "validation_fraction": 0}, "validation_fraction"),
        ({"network": lambda n_in, n_out: nn.Linear(n_in, 7)}, r"gave \(2, 7\)"),
        ({"quantile": (0.5, 0.5)}, "distinct"),
    ],
)
def test_bad_parameters_are_named(params, message):
    with pytest.raises(ValueError, match=message):
        estimator("regression", **params).fit(*problem("regression"))

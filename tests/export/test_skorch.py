import copy
import pickle

import numpy as np
import polars as pl
import pytest
import skorch
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.metrics import f1_score, log_loss, mean_absolute_error
from sklearn.model_selection import GridSearchCV
from skorch.callbacks import Checkpoint, EarlyStopping, EpochScoring, Freezer, LRScheduler
from skorch.dataset import Dataset
from skorch.helper import predefined_split
from torch import nn

from sktorch_mlp import MLPClassifier, MLPRegressor


@pytest.fixture(autouse=True)
def _seeded():
    """skorch shuffles with torch's global generator."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


def assert_same_predictions(net, model, X):
    if is_classifier(model):
        assert_array_equal(net.predict(X), model.predict(X), strict=True)
        assert_allclose(net.predict_proba(X), model.predict_proba(X), atol=1e-5, strict=True)
    else:
        assert_allclose(net.predict(X), model.predict(X), rtol=2e-5, atol=1e-4, strict=True)


def test_the_net_predicts_and_scores_as_the_estimator_does(case):
    net = case.model.to_skorch()

    kind = skorch.NeuralNetClassifier if is_classifier(case.model) else skorch.NeuralNetRegressor
    assert isinstance(net, kind)
    assert_same_predictions(net, case.model, case.new_X)
    assert_same_predictions(net, case.model, case.new_X[:1])
    assert net.score(case.X, case.y) == pytest.approx(case.model.score(case.X, case.y), abs=1e-5)


def test_fine_tuning_improves_the_net_and_leaves_the_estimator_alone(case):
    before = case.model.state_dict()["checksums"]
    net = case.model.to_skorch(lr=0.02, max_epochs=8, batch_size=64, verbose=0)

    net.fit(case.X, case.y)

    assert net.score(case.X, case.y) > case.model.score(case.X, case.y)
    assert case.model.state_dict()["checksums"] == before


@pytest.mark.parametrize("use_caching", [True, False])
@pytest.mark.parametrize(
    ("name", "scoring", "oracle"),
    [
        ("multiclass_frame", "f1_macro", lambda y, found: f1_score(y, found, average="macro")),
        ("regression_frame", "neg_mean_absolute_error", lambda *y: -mean_absolute_error(*y)),
    ],
)
def test_callbacks_score_in_the_users_labels_and_units(
    case_named, name, scoring, oracle, use_caching
):
    case = case_named(name)
    X_val, y_val = case.X[200:], case.y[200:]
    net = case.model.to_skorch(
        max_epochs=2, callbacks=[EpochScoring(scoring, use_caching=use_caching)], verbose=0
    )
    net.set_params(train_split=predefined_split(net.get_dataset(X_val, y_val)))

    net.fit(case.X[:200], case.y[:200])

    assert net.history[-1, scoring] == pytest.approx(oracle(y_val, net.predict(X_val)))


def test_a_plain_skorch_dataset_is_encoded_too(case_named):
    case = case_named("multilabel_ensemble")
    validation = Dataset(case.X, case.y)
    net = case.model.to_skorch(lr=0, max_epochs=1, train_split=predefined_split(validation))

    net.fit(validation, None)

    by_label = zip(case.y.T, case.model.predict_proba(case.X).T, strict=True)
    assert net.history[-1, "valid_loss"] == pytest.approx(sum(log_loss(*p) for p in by_label), 1e-5)
    assert net.history[-1, "valid_acc"] == pytest.approx(case.model.score(case.X, case.y))


def test_skorchs_own_callbacks_freeze_schedule_stop_and_save(case_named, tmp_path):
    case = case_named("regression_frame")
    checkpoint = Checkpoint(dirname=tmp_path, load_best=True)
    callbacks = [
        Freezer("network.0.*"),
        LRScheduler("StepLR", step_size=1, gamma=0.5),
        EarlyStopping(patience=2, threshold=0.9),
        checkpoint,
    ]
    net = case.model.to_skorch(max_epochs=50, callbacks=callbacks, verbose=0).fit(case.X, case.y)

    assert len(net.history) <= 3
    assert net.history[:2, "event_lr"] == [0.001, 0.0005]
    assert torch.equal(net.module_.network[0].weight, case.model.module_[0].weight)
    assert not torch.equal(net.module_.network[-1].weight, case.model.module_[-1].weight)
    reloaded = case.model.to_skorch()
    reloaded.load_params(checkpoint=checkpoint)
    assert_array_equal(reloaded.predict(case.X), net.predict(case.X))


def test_tuned_weights_survive_a_pickle_and_go_back_into_an_estimator(case_named):
    case = case_named("regression_frame")
    net = case.model.to_skorch(max_epochs=2, verbose=0).fit(case.X, case.y)
    net = pickle.loads(pickle.dumps(net))

    model = copy.deepcopy(case.model)
    model.module_.load_state_dict(net.module_.network.state_dict())

    assert_same_predictions(net, model, case.new_X)
    assert not np.allclose(model.predict(case.new_X), case.model.predict(case.new_X))


def test_a_search_over_the_net_starts_each_fit_from_the_fitted_weights(case_named):
    case = case_named("binary")
    net = case.model.to_skorch(max_epochs=1, verbose=0)

    search = GridSearchCV(net, {"lr": [0.0]}, cv=2).fit(case.X, case.y)

    assert_same_predictions(search, case.model, case.new_X)


def test_class_weights_carry_over_and_a_torch_criterion_can_replace_the_loss():
    X, y = np.random.default_rng(0).normal(size=(90, 2)), np.repeat(["a", "b", "c"], [60, 20, 10])
    model = MLPClassifier(class_weight="balanced", max_iter=3, random_state=0).fit(X, y)
    weights = np.repeat([1, 3, 6], [60, 20, 10])
    expected = log_loss(y, model.predict_proba(X), sample_weight=weights)

    for criterion in ({}, {"criterion": nn.CrossEntropyLoss, "criterion__reduction": "none"}):
        net = model.to_skorch(max_epochs=1, train_split=None, verbose=0, **criterion).fit(X, y)
        assert net.history[0, "train_loss"] == pytest.approx(expected, 1e-5)


def test_batch_normalisation_survives_a_last_batch_of_one_row(case_named):
    case = case_named("multiclass_frame")
    net = case.model.to_skorch(max_epochs=1, batch_size=128, train_split=None, verbose=0)
    net.fit(case.X, case.y)
    assert net.history[0, "batches", :, "train_batch_size"] == [128, 128]


@pytest.mark.parametrize(
    "convert", [np.ndarray.tolist, sparse.csr_matrix, pl.DataFrame, torch.from_numpy]
)
def test_it_takes_every_kind_of_table(convert):
    values = np.random.default_rng(0).normal(size=(50, 3))
    X, y = convert(values), values[:, :1].tolist()
    model = MLPRegressor("absolute_error", max_iter=3, random_state=0).fit(X, y)
    net = model.to_skorch(lr=0, max_epochs=1, verbose=0).fit(X, y)
    assert_same_predictions(net, model, X)


def test_bad_input_gets_the_estimators_errors(case_named):
    case = case_named("multiclass_frame")
    net = case.model.to_skorch(verbose=0)
    with pytest.raises(ValueError, match="same order"):
        net.predict(case.X.iloc[:, ::-1])
    with pytest.raises(ValueError, match="'new', which is not among the classes"):
        net.fit(case.X, ["new"] * len(case.X))
    with pytest.raises(NotFittedError):
        MLPClassifier().to_skorch()

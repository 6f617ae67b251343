"""Watching a fit, and stopping it: callbacks, interrupts and the progress bar."""

import pickle

import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.callback import FitCallback, ScoringMonitor
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from tests.problems import estimator, problem

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


class RaisesAt(FitCallback):
    def __init__(self, epoch, error):
        self.epoch, self.error = epoch, error

    def on_fit_task_end(self, estimator, context):
        if context.task_name != "epoch" or context.task_id + 1 != self.epoch:
            return False
        if self.error:
            raise self.error
        return True


def test_an_interrupt_keeps_the_best_weights():
    X, y = problem("binary")
    model = estimator("binary", max_iter=99, n_iter_no_change=99, early_stopping=True)
    with pytest.raises(KeyboardInterrupt):
        model.set_callbacks(RaisesAt(30, KeyboardInterrupt)).fit(X, y, X_val=X, y_val=1 - y)
    assert model.n_iter_ == 30
    best = min(model.validation_loss_curve_)
    assert log_loss(1 - y, model.predict_proba(X)) == pytest.approx(best, rel=1e-5)


@pytest.mark.parametrize("warm_start", [False, True])
def test_an_error_leaves_the_estimator_as_it_was(warm_start):
    model = estimator("binary", warm_start=warm_start, normalization="batch", dropout=0.1)
    before = pickle.dumps(model.fit(*problem("binary")))
    with pytest.raises(MemoryError):
        model.set_callbacks(RaisesAt(3, MemoryError)).fit(*problem("binary", seed=1))
    assert pickle.dumps(model.set_callbacks()) == before


@pytest.mark.parametrize("solver", ["adamw", "lbfgs"])
def test_a_callback_can_stop_a_fit(solver):
    model = estimator("binary", solver=solver).set_callbacks(RaisesAt(2, None))
    assert model.fit(*problem("binary")).n_iter_ == 2


@pytest.mark.parametrize("ensemble_size", [1, 2])
def test_a_callback_sees_the_model_of_each_epoch(ensemble_size):
    X, y = problem("regression")
    model = estimator("regression", early_stopping=False, ensemble_size=ensemble_size)
    monitor = ScoringMonitor(scoring_train="r2")
    watched = clone(model).set_callbacks(monitor).fit(X, y)
    scores = [row["r2"] for row in monitor.get_logs().train_scores if row["task_name"] == "epoch"]
    assert len(scores) == 5 * ensemble_size
    assert scores[0] < scores[-1] == model.fit(X, y).score(X, y) == watched.score(X, y)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_callback_scores_with_the_sample_weights(method, routing):
    X, y = problem("regression")
    weights = np.linspace(0, 2, len(y))
    monitor = ScoringMonitor(scoring_train="r2")
    model = estimator("regression", early_stopping=False).set_callbacks(monitor)
    with sklearn.config_context(enable_metadata_routing=routing):
        getattr(model, method)(X, y, weights)
    assert monitor.get_logs().train_scores[-1]["r2"] == model.score(X, y, weights)


def test_validation_rows_reach_only_the_callbacks_that_request_them():
    X, y = problem("regression")
    X_val, y_val = problem("regression", seed=1)
    weights = np.linspace(0, 2, len(y_val))
    monitor = ScoringMonitor(scoring_val="r2")
    model = estimator("regression", early_stopping=False)
    pipeline = make_pipeline(MinMaxScaler(), model)
    with sklearn.config_context(enable_metadata_routing=True):
        for callback in (RaisesAt(2, None), monitor):
            model.set_callbacks(callback)
            pipeline.fit(X, y, X_val=X_val, y_val=y_val, sample_weight_val=weights)
    scores = [row["r2"] for row in monitor.get_logs().val_scores if row["task_name"] == "epoch"]
    assert scores == pytest.approx(model.validation_scores_, abs=1e-5)


def test_only_verbose_prints(capfd):
    estimator("binary").fit(*problem("binary"))
    assert capfd.readouterr() == ("", "")
    model = estimator("binary", verbose=True).fit(*problem("binary"))
    assert f"loss={model.loss_:.4g}" in capfd.readouterr().err

"""The estimators inside scikit-learn's own displays, inspection tools and meta-estimators."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV, CalibrationDisplay
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import (
    BaggingClassifier,
    BaggingRegressor,
    StackingClassifier,
    StackingRegressor,
)
from sklearn.inspection import (
    DecisionBoundaryDisplay,
    PartialDependenceDisplay,
    permutation_importance,
)
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import (
    ConfusionMatrixDisplay,
    PredictionErrorDisplay,
    RocCurveDisplay,
    brier_score_loss,
)
from sklearn.model_selection import LearningCurveDisplay

from sktorch_mlp import MLPClassifier, MLPRegressor

# The targets depend on the first two columns only, and in a way that no linear model can follow.
X, X_new = np.random.default_rng(0).uniform(-1, 1, (2, 400, 3))
y, y_new = (2 * rows[:, 0] ** 2 + rows[:, 1] ** 2 for rows in (X, X_new))
labels, labels_new = (np.where(values < 0.9, "inside", "outside") for values in (y, y_new))


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def classifier():
    return MLPClassifier(random_state=0).fit(X, labels)


def test_displays_of_a_classifiers_quality(classifier):
    matrix = ConfusionMatrixDisplay.from_estimator(classifier, X_new, labels_new).confusion_matrix
    assert matrix.trace() / matrix.sum() == classifier.score(X_new, labels_new) > 0.9
    assert RocCurveDisplay.from_estimator(classifier, X_new, labels_new).roc_auc > 0.97
    curve = CalibrationDisplay.from_estimator(
        classifier, X_new, labels_new, n_bins=2, strategy="uniform"
    )
    assert_allclose(curve.prob_pred, curve.prob_true, atol=0.1)


def test_the_decision_boundary_is_the_true_ellipse():
    model = MLPClassifier(random_state=0).fit(X[:, :2], labels)
    display = DecisionBoundaryDisplay.from_estimator(model, X[:, :2], eps=0, grid_resolution=30)
    is_outside = 2 * display.xx0**2 + display.xx1**2 > 0.9
    assert np.mean((display.response > 0.5) == is_outside) > 0.9


def test_displays_of_a_regressor():
    model = MLPRegressor(random_state=0).fit(X, y)

    errors = PredictionErrorDisplay.from_estimator(model, X_new, y_new)
    assert_array_equal(errors.y_pred, model.predict(X_new))
    (found,) = PartialDependenceDisplay.from_estimator(model, X, [0], grid_resolution=9).pd_results
    assert_allclose(found.average[0], 2 * found.grid_values[0] ** 2 + 1 / 3, atol=0.2)
    curve = LearningCurveDisplay.from_estimator(model, X, y, train_sizes=[10, 200], cv=2)
    assert curve.test_scores[0].max() < curve.test_scores[1].min()


def test_permutation_importance_ranks_the_columns_of_a_raw_table():
    table = pd.DataFrame(
        {"strong": X[:, 0], "text": np.where(X[:, 1] > 0, "a", "b"), "noise": X[:, 2]}
    )
    target = 3 * X[:, 0] + (X[:, 1] > 0)
    model = MLPRegressor(random_state=0).fit(table, target)

    strong, text, noise = permutation_importance(
        model, table, target, random_state=0
    ).importances_mean

    # Shuffling a column adds twice its variance to the squared error.
    assert_allclose(
        [strong, text, noise], np.array([6, 0.5, 0]) / target.var(), rtol=0.2, atol=0.01
    )


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
def test_calibration_repairs_a_timid_classifier(method):
    timid = MLPClassifier(label_smoothing=0.6, early_stopping=False, random_state=0)
    models = (timid, CalibratedClassifierCV(timid, method=method, cv=2))
    before, after = (
        brier_score_loss(labels_new == "outside", model.fit(X, labels).predict_proba(X_new)[:, 1])
        for model in models
    )
    assert after < 0.7 * before


@pytest.mark.parametrize(
    "ensemble",
    [
        StackingClassifier(
            [("mlp", MLPClassifier(random_state=0)), ("line", LogisticRegression())], cv=2
        ),
        BaggingClassifier(MLPClassifier(), n_estimators=3, random_state=0),
    ],
)
def test_ensembles_of_classifiers(ensemble):
    assert ensemble.fit(X, labels).score(X_new, labels_new) > 0.9


@pytest.mark.parametrize(
    "ensemble",
    [
        StackingRegressor([("mlp", MLPRegressor(random_state=0)), ("line", Ridge())], cv=2),
        BaggingRegressor(MLPRegressor(), n_estimators=3, random_state=0),
    ],
)
def test_ensembles_of_regressors(ensemble):
    assert ensemble.fit(X, y).score(X_new, y_new) > 0.95


def test_a_transformed_target_gives_the_same_as_transforming_it_by_hand():
    model, skewed = MLPRegressor(random_state=0), np.exp(3 * y)
    wrapped = TransformedTargetRegressor(model, func=np.log, inverse_func=np.exp).fit(X, skewed)
    assert_allclose(wrapped.predict(X_new), np.exp(model.fit(X, np.log(skewed)).predict(X_new)))

"""Quantiles, intervals and probabilities against the distributions that made the data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import norm
from sklearn.metrics import d2_pinball_score
from torch.nn import functional

from sktorch_mlp import MLPClassifier, MLPRegressor
from tests.problems import estimator, problem


def fanning_out(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(1, 5, (n_rows, 1))
    return X, 1000 + 10 * X[:, 0] + X[:, 0] * rng.normal(size=n_rows)


def test_quantiles_are_those_of_the_noise_and_never_cross():
    levels = [0.9, 0.1, 0.5]
    model = MLPRegressor("quantile", quantile=levels, random_state=0).fit(*fanning_out(6000, 0))
    X, y = fanning_out(500, 1)
    predicted = model.predict(X)
    assert np.abs(predicted - (1000 + 10 * X + X * norm.ppf(levels))).mean() < 0.3
    far = model.predict(np.linspace(-50, 50, 200)[:, None])
    assert (np.diff(far[:, [1, 2, 0]]) >= 0).all()
    scores = [d2_pinball_score(y, predicted[:, i], alpha=level) for i, level in enumerate(levels)]
    assert model.score(X, y) == pytest.approx(np.mean(scores))


@pytest.mark.parametrize(
    ("kind", "quantile", "shape"),
    [
        ("regression", 0.3, (100,)),
        ("regression", [0.3], (100, 1)),
        ("multioutput", 0.3, (100, 3)),
        ("multioutput", (0.3, 0.6), (100, 3, 2)),
    ],
)
def test_a_sequence_of_quantiles_adds_a_last_axis(kind, quantile, shape):
    X, y = problem(kind)
    model = estimator(kind, loss="quantile", quantile=quantile).fit(X, y)
    assert model.predict(X).shape == shape
    assert [bound.shape for bound in model.predict_interval(X)] == [y.shape] * 2


@pytest.mark.parametrize(
    "params", [{}, {"ensemble_size": 3}, {"loss": "quantile", "quantile": (0.1, 0.9)}], ids=str
)
def test_intervals_cover_their_level_where_the_noise_is_small_and_large(params):
    model = MLPRegressor(hidden_layer_sizes=32, validation_fraction=0.3, random_state=0, **params)
    model.fit(*fanning_out(4000, 0))
    X, y = fanning_out(8000, 1)
    for level in (0.5, 0.9):
        lower, upper = model.predict_interval(X, level=level)
        covered = (lower <= y) & (y <= upper)
        assert covered.mean() == pytest.approx(level, abs=0.03)
        assert covered[X[:, 0] < 2].mean() == pytest.approx(covered[X[:, 0] > 4].mean(), abs=0.1)


def test_intervals_say_what_they_need():
    X, y = problem("regression")
    model = estimator("regression", early_stopping=False).fit(X, y)
    with pytest.raises(ValueError, match="early_stopping=True"):
        model.predict_interval(X)
    with pytest.raises(ValueError, match="level"):
        model.fit(X, y, X_val=X, y_val=y).predict_interval(X, level=90)
    with pytest.raises(ValueError, match="held none out"):
        model.partial_fit(X, y).predict_interval(X)


@pytest.mark.parametrize("ensemble_size", [1, 3])
def test_probabilities_are_calibrated(ensemble_size):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 10))
    truth = expit(2 * X[:, 0] - X[:, 1])
    model = MLPClassifier(ensemble_size=ensemble_size, random_state=0)
    predicted = model.fit(X[:3000], rng.random(3000) < truth[:3000]).predict_proba(X[3000:])[:, 1]
    for rows in np.array_split(predicted.argsort(), 10):
        assert predicted[rows].mean() == pytest.approx(truth[3000:][rows].mean(), abs=0.05)


@pytest.mark.parametrize(
    ("loss", "expected"),
    [("squared_error", 300), ("poisson", 300), ("absolute_error", 100), (functional.l1_loss, 100)],
)
def test_each_loss_finds_its_own_centre(loss, expected):
    model = MLPRegressor(loss, 4, early_stopping=False, random_state=0)
    model.fit(np.zeros((100, 1)), [0, 100, 100, 100, 1200] * 20)
    assert_allclose(model.predict([[0]]), expected, atol=10)

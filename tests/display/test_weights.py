import numpy as np
from numpy.testing import assert_array_equal
from sklearn.datasets import load_iris
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from torch import nn

from sktorch_mlp import MLPClassifier, WeightDisplay

X, y = load_iris(return_X_y=True)


def mlp(*sizes, **params):
    return MLPClassifier(sizes, preprocessing="standard", max_iter=2, random_state=0, **params)


def counts(ax):
    return [bar.get_height() for bar in ax.patches]


def test_each_panel_is_the_histogram_of_one_layer():
    pipeline = make_pipeline(MinMaxScaler(), mlp(10, 6, normalization="batch")).fit(X, y)
    edges = np.linspace(-2, 2, 9)

    axes = WeightDisplay.from_estimator(pipeline, bins=edges).axes_

    assert [ax.get_title() for ax in axes] == [
        "Layer 1: 4 → 10",
        "Layer 2: 10 → 6",
        "Layer 3: 6 → 3",
    ]
    for ax, weights in zip(axes, pipeline[-1].coefs_, strict=True):
        assert_array_equal(counts(ax), np.histogram(weights, edges)[0])


def test_an_ensemble_is_pooled_and_many_layers_wrap_without_empty_panels():
    display = WeightDisplay.from_estimator(mlp(5, 5, 5, 5, ensemble_size=2).fit(X, y))
    assert [sum(counts(ax)) for ax in display.figure_.axes] == [40, 50, 50, 50, 30]


def test_a_network_of_ones_own_gets_a_panel_for_each_kernel_and_matrix():
    def network(n_inputs, n_outputs):
        first = nn.Sequential(nn.Unflatten(1, (1, n_inputs)), nn.Conv1d(1, 2, 3))
        return nn.Sequential(first, nn.Flatten(), nn.Linear(4, n_outputs))

    display = WeightDisplay.from_estimator(mlp(network=network).fit(X, y))

    assert list(display.weights) == ["Layer 1: Conv1d (2, 1, 3)", "Layer 2: 4 → 3"]


def test_zeros_stand_in_the_middle_bar_under_a_title_drawn_as_written(drawn_texts):
    display = WeightDisplay(weights={"$a_1$": np.zeros((3, 4))}).plot()
    assert counts(display.axes_[0]) == [0, 0, 0, 0, 12, 0, 0, 0, 0]
    assert "$a_1$" in drawn_texts(display.figure_)

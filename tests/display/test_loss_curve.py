import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import neural_network
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import make_regression
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from sktorch_mlp import LagForecaster, LossCurveDisplay, MLPRegressor

X, y = make_regression(100, 3, noise=30, random_state=0)


def mlp(**params):
    return MLPRegressor(max_iter=12, random_state=0).set_params(**params)


def test_it_draws_each_curve_by_epoch_and_marks_the_lowest_validation_loss():
    model = mlp(early_stopping=True).fit(X, y)

    display = LossCurveDisplay.from_estimator(model, show_learning_rate=True)

    training, validation = display.ax_.lines
    assert_array_equal(training.get_xdata(), np.arange(model.n_iter_) + 1)
    assert_array_equal(training.get_ydata(), model.loss_curve_)
    assert_array_equal(validation.get_ydata(), model.validation_loss_curve_)
    assert validation.get_markevery() == [np.argmin(model.validation_loss_curve_)]
    assert_array_equal(display.rate_ax_.lines[0].get_ydata(), model.learning_rate_curve_)


def test_several_models_keep_one_colour_each_and_their_names_as_written(drawn_texts):
    models = {
        "_first": mlp(early_stopping=True).fit(X, y),
        "$5 or $10": neural_network.MLPRegressor().partial_fit(X, y),
    }

    display = LossCurveDisplay.from_estimator(models)

    first, its_validation, second = (line.get_color() for line in display.lines_)
    assert first == its_validation != second
    assert {"_first", "_first, validation", "$5 or $10"} <= set(drawn_texts(display.figure_))


def test_a_second_display_on_the_same_axes_adds_to_the_legend():
    ax = LossCurveDisplay(train_loss={"a": [3, 2]}).plot().ax_
    LossCurveDisplay(train_loss={"b": [4, 1]}).plot(ax)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["a", "b"]


@pytest.mark.parametrize(
    ("losses", "log_scale", "scale"),
    [
        ([100, 1], None, "log"),
        ([2, 1], None, "linear"),
        ([100, -1], None, "linear"),
        ([2, 1], True, "log"),
        ([100, 1], False, "linear"),
    ],
)
def test_the_scale_follows_the_losses_unless_it_is_given(losses, log_scale, scale):
    display = LossCurveDisplay(train_loss={"": losses}).plot(log_scale=log_scale)
    assert display.ax_.get_yscale() == scale


def test_it_finds_the_model_inside_searches_pipelines_and_wrappers():
    pipeline = make_pipeline(MinMaxScaler(), TransformedTargetRegressor(mlp()))
    search = GridSearchCV(pipeline, {"minmaxscaler__clip": [True]}, cv=2).fit(X, y)
    forecaster = LagForecaster(mlp(), lags=3).fit(y)

    display = LossCurveDisplay.from_estimator({"search": search, "forecaster": forecaster})

    assert display.train_loss == {
        "search": search.best_estimator_[-1].regressor_.loss_curve_,
        "forecaster": forecaster.estimator_.loss_curve_,
    }


def test_one_axes_is_divided_for_the_rates_and_a_pair_is_used_as_it_is():
    display = LossCurveDisplay(train_loss={"": [2, 1]}, learning_rate={"": [0.1, 0.1]})
    figure, (one, *pair) = plt.subplots(1, 3)

    assert [display.plot(pair, show_learning_rate=True).ax_, display.rate_ax_] == pair
    display.plot(one, show_learning_rate=True)
    assert figure.axes == [*pair, display.ax_, display.rate_ax_]
    with pytest.raises(ValueError, match="ax holds 2 axes"):
        display.plot(pair)


def test_errors_say_what_is_wrong_with_the_estimator():
    with pytest.raises(NotFittedError):
        LossCurveDisplay.from_estimator(make_pipeline(MinMaxScaler(), mlp()))
    with pytest.raises(TypeError, match=r"needs an MLP.*Got Ridge"):
        LossCurveDisplay.from_estimator(Ridge().fit(X, y))
    with pytest.raises(ValueError, match="refit=True"):
        LossCurveDisplay.from_estimator(GridSearchCV(mlp(), {}, cv=2, refit=False).fit(X, y))
    with pytest.raises(ValueError, match="needs a stochastic solver"):
        LossCurveDisplay.from_estimator(
            mlp(solver="lbfgs", max_iter="auto").fit(X, y), show_learning_rate=True
        )


def test_a_missing_matplotlib_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r"pip install 'sktorch_mlp\[plot\]'"):
        LossCurveDisplay(train_loss={"": [2, 1]}).plot()


def test_importing_the_displays_and_fitting_loads_no_optional_library():
    script = """
import sys
from sktorch_mlp import LossCurveDisplay, MLPClassifier
MLPClassifier().fit([[0], [1]], [0, 1]).predict([[0]])
print({"matplotlib", "onnx", "skorch", "torch._dynamo", "torchinfo"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"

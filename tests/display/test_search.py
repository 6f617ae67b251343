import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.tree import DecisionTreeClassifier

from sktorch_mlp import MLPClassifier, SearchDisplay

X, y = load_iris(return_X_y=True)


@pytest.fixture(scope="module")
def search():
    grid = {
        "mlpclassifier__hidden_layer_sizes": [(4,), (8, 8)],
        "mlpclassifier__learning_rate_init": [0.1, 0.001],
        "mlpclassifier__solver": ["sgd", "adam", "rmsprop"],
    }
    pipeline = make_pipeline(MinMaxScaler(), MLPClassifier(max_iter=3, random_state=0))
    return GridSearchCV(pipeline, grid, cv=2, scoring="neg_log_loss").fit(X, y)


def points(display):
    """What a reader sees: (panel title, legend entry, tick) -> (score, half the bar)."""
    legend = [text.get_text() for text in display.axes_[-1].get_legend().get_texts()]
    found = {}
    for ax in display.axes_:
        ticks = [label.get_text() for label in ax.get_xticklabels()]
        for group, (line, _, (bars,)) in zip(legend, ax.containers, strict=False):
            for (x, score), bar in zip(line.get_xydata(), bars.get_segments(), strict=True):
                found[ax.get_title(), group, ticks[round(x)]] = (score, np.ptp(bar[:, 1]) / 2)
    return found


def display_of(grid, scores):
    params = list(ParameterGrid(grid))
    return SearchDisplay(params=params, mean_score=scores, std_score=np.zeros(len(params)))


def test_every_candidate_stands_under_its_parameters_with_its_spread(search):
    found, results = points(SearchDisplay.from_estimator(search)), search.cv_results_

    assert len(found) == 12
    for index, params in enumerate(results["params"]):
        sizes, rate, solver = params.values()
        folds = [results[f"split{fold}_test_score"][index] for fold in range(2)]
        point = found[f"hidden_layer_sizes = {sizes}", solver, str(rate)]
        assert_allclose(point, (np.mean(folds), np.std(folds)))


def test_the_roles_can_be_chosen_and_the_best_is_circled(search):
    display = SearchDisplay.from_estimator(
        search, x="solver", panel="mlpclassifier__learning_rate_init"
    )

    titles = [ax.get_title() for ax in display.axes_]
    assert titles == ["learning_rate_init = 0.001", "learning_rate_init = 0.1"]
    assert display.axes_[0].get_ylabel() == "Cross-validated neg_log_loss"
    _, rate, solver = search.best_params_.values()
    ax = display.axes_[titles.index(f"learning_rate_init = {rate}")]
    ((x, score),) = ax.lines[-1].get_xydata()
    assert (ax.get_xticklabels()[round(x)].get_text(), score) == (solver, search.best_score_)


def test_a_fourth_parameter_is_shown_at_its_best_and_failed_fits_are_left_out():
    grid = {"a": [1, 2], "b": ["x"], "c": ["y"], "hidden": [10, 20]}
    display = display_of(grid, [0.3, 0.7, 0.4, np.nan]).plot(x="a", color="b", panel="c")
    assert points(display) == {("c = y", "x", "1"): (0.7, 0), ("c = y", "x", "2"): (0.4, 0)}


def test_many_numbers_stand_at_their_values_on_a_log_axis():
    rates = np.geomspace(1e-4, 1, 12)
    (ax,) = display_of({"rate": rates[::-1]}, np.arange(12)).plot().axes_
    assert ax.get_xscale() == "log"
    assert_allclose(ax.lines[0].get_xydata().T, [rates, np.arange(12)[::-1]])


def test_names_and_values_are_drawn_as_written_even_from_a_list_of_grids(drawn_texts):
    grids = [{"a__unit": ["$1 to $2", "$3"], "b__unit": ["_low", dict]}, {"a__unit": ["$3"]}]
    display = display_of(grids, np.arange(5)).plot(x="a__unit")
    expected = {"a__unit", "$1 to $2", "b__unit", "_low", "dict", "not set", "best: 4"}
    assert expected <= set(drawn_texts(display.figure_))


def test_with_several_metrics_it_draws_the_deciding_one_unless_told_otherwise():
    search = GridSearchCV(
        DecisionTreeClassifier(random_state=0),
        {"max_depth": [1, 2]},
        scoring=["accuracy", "f1_macro"],
        refit="f1_macro",
    )
    pipeline = make_pipeline(MinMaxScaler(), search).fit(X, y)

    for metric, key in [(None, "mean_test_f1_macro"), ("accuracy", "mean_test_accuracy")]:
        (ax,) = SearchDisplay.from_estimator(pipeline, metric=metric).axes_
        assert_allclose(ax.lines[0].get_ydata(), search.cv_results_[key])
    with pytest.raises(ValueError, match=r"Choose from \['accuracy', 'f1_macro'\]"):
        SearchDisplay.from_estimator(search, metric="r2")


def test_errors_list_what_can_be_drawn(search):
    with pytest.raises(ValueError, match=r"color='optimizer' is not a parameter.*'solver'"):
        SearchDisplay.from_estimator(search, color="optimizer")
    with pytest.raises(TypeError, match="needs a fitted search"):
        SearchDisplay.from_estimator(search.best_estimator_)

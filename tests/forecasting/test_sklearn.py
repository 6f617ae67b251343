"""The forecaster inside scikit-learn's tools."""

import io
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_absolute_error, r2_score
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    TimeSeriesSplit,
    cross_val_score,
    train_test_split,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from sktorch_mlp import LagForecaster, MLPRegressor

RULED_OUT_BY_TIME_ORDER = {
    "check_methods_sample_order_invariance": "a forecast depends on the rows before it",
    "check_methods_subset_invariance": "a forecast depends on the rows before it",
}
SMALL = MLPRegressor(hidden_layer_sizes=8, max_iter=2)


@parametrize_with_checks(
    [LagForecaster(SMALL)], expected_failed_checks=lambda _: RULED_OUT_BY_TIME_ORDER
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_default_regressor_is_searchable(monthly):
    grid = {
        "estimator__hidden_layer_sizes": [(4,), (16,)],
        "estimator__learning_rate_init": [0.01],
        "estimator__solver": ["sgd", "adam", "rmsprop"],
        "estimator__max_iter": [10],
    }
    model = LagForecaster(horizon=6, random_state=0)
    search = GridSearchCV(model, grid, cv=TimeSeriesSplit(2), scoring="neg_mean_absolute_error")
    scores = search.fit(monthly, monthly).cv_results_["mean_test_score"]
    assert len(set(scores)) == 6
    assert scores.min() > -6
    assert search.best_estimator_.estimator_.solver == search.best_params_["estimator__solver"]
    assert model.estimator is None


def test_setting_a_default_parameter_changes_only_that(monthly):
    default = LagForecaster(random_state=0)
    assert default.set_params(**default.get_params()).estimator is None
    same = clone(default).set_params(estimator__solver=default.get_params()["estimator__solver"])
    assert_array_equal(same.fit(monthly).forecast(), default.fit(monthly).forecast())
    assert default.set_params(estimator=None, estimator__alpha=2).estimator.alpha == 2
    with pytest.raises(ValueError, match="Invalid parameter 'depth'"):
        LagForecaster().set_params(estimator__depth=3)


def test_early_stopping_validates_on_the_latest_windows():
    class Spy(MLPRegressor):
        def fit(self, X, y, *, X_val=None, y_val=None):
            self.seen = y, y_val
            return super().fit(X, y, X_val=X_val, y_val=y_val)

    spy, series = Spy(early_stopping=True, max_iter=1), np.arange(200.0)
    trained, held_out = LagForecaster(spy, normalize=None).fit(series).estimator_.seen
    assert trained.max() < held_out.min()
    assert LagForecaster(SMALL).fit(series).estimator_.early_stopping is False


def test_pipeline_predicts_in_the_units_of_y(linear, shop):
    X, y = shop[["sales", "promo"]], shop["sales"]
    X_train, X_test, y_train, y_test = train_test_split(X, y, shuffle=False)
    bare = linear(horizon=3, future_covariates=[1])
    pipeline = make_pipeline(MinMaxScaler(), clone(bare)).fit(X_train, y_train)
    assert_allclose(pipeline.predict(X_test), bare.fit(X_train, y_train).predict(X_test))
    assert_allclose(pipeline.predict(X)[300:], pipeline.predict(X_test))
    assert pipeline.score(X_test, y_test) == r2_score(y_test, pipeline.predict(X_test)) > 0.7
    assert pipeline[-1].forecast(3, X=[0, 1, 0]).index.equals(y_test.index[:3])


def test_pipeline_of_many_series(linear, monthly):
    wide = pd.DataFrame({"a": monthly, "b": monthly.to_numpy()[::-1] * 50, "flat": 3.0})
    pipeline = make_pipeline(MinMaxScaler(), linear(horizon=3)).fit(wide[:100], wide[:100])
    assert_allclose(
        pipeline.predict(wide[100:]), linear(horizon=3).fit(wide[:100]).predict(wide[100:])
    )


@pytest.mark.parametrize("gap", [0, 5])
@pytest.mark.parametrize("is_dated", [True, False])
def test_cross_validation_scores_true_forecasts(linear, monthly, gap, is_dated):
    series = monthly if is_dated else monthly.reset_index(drop=True)
    splits = TimeSeriesSplit(3, test_size=6, gap=gap)
    model = linear(horizon=6)
    expected = [
        mean_absolute_error(
            series.iloc[test], model.fit(series.iloc[train]).forecast(gap + 6)[gap:]
        )
        for train, test in splits.split(series)
    ]
    scores = cross_val_score(model, series, series, cv=splits, scoring="neg_mean_absolute_error")
    assert_allclose(-scores, expected)


def test_index_of_y_shows_a_gap_that_X_cannot(linear, monthly):
    X = monthly.to_numpy()[:, None]
    model = linear(horizon=6).fit(X[:100], monthly[:100])
    assert model.score(X[105:], monthly[105:]) == r2_score(
        monthly[105:], model.predict(monthly[105:])
    )


@pytest.mark.parametrize("is_dated", [True, False])
def test_splits_out_of_time_order_are_refused(linear, monthly, is_dated):
    series = monthly if is_dated else monthly.reset_index(drop=True)
    shuffled = train_test_split(series, random_state=0)
    folds = [[series.iloc[rows] for rows in fold] for fold in KFold(3).split(series)]
    for train, test in [shuffled, *folds[:2]]:
        with pytest.raises(ValueError, match="TimeSeriesSplit"):
            linear().fit(train).score(test)


def test_shuffle_seen_only_in_y_is_refused(linear, monthly):
    X_train, X_test, y_train, _ = train_test_split(monthly.to_frame(), monthly, random_state=0)
    pipeline = make_pipeline(MinMaxScaler(), linear()).fit(X_train, y_train)
    with pytest.raises(ValueError, match="shuffle=False"):
        pipeline.predict(X_test)


def through_torch(model):
    torch.save(model.state_dict(), file := io.BytesIO())
    state = torch.load(io.BytesIO(file.getvalue()), weights_only=True)
    return LagForecaster().load_state_dict(state)


@pytest.mark.parametrize("route", ["pickle", "joblib", "state_dict"])
def test_saving_changes_nothing(long, tmp_path, route):
    table = long.assign(kind=np.resize(["x", "y", "z"], len(long)))
    table["month"] = table["month"].dt.tz_localize("Europe/Paris")
    past, later = table[table["month"].dt.year < 2018], table[table["month"].dt.year >= 2018]
    model = LagForecaster(SMALL, horizon=3, id_col="shop", future_covariates="kind")
    model.fit(past, past["sales"])
    if route == "joblib":
        loaded = joblib.load(joblib.dump(model, tmp_path / "model")[0], mmap_mode="r")
    else:
        loaded = pickle.loads(pickle.dumps(model)) if route == "pickle" else through_torch(model)
    assert_array_equal(loaded.predict(later), model.predict(later))
    for bounds in zip(*(m.forecast_interval(X=later) for m in (loaded, model)), strict=True):
        pd.testing.assert_frame_equal(*bounds)


@pytest.mark.parametrize("wrap", [np.array, pd.Series, pd.DataFrame])
def test_state_dict_of_undated_series(monthly, wrap):
    series = wrap(monthly.to_numpy())
    model = LagForecaster(SMALL).fit(series)
    assert_array_equal(through_torch(model).predict(series), model.predict(series))


def test_saved_model_does_not_grow_with_the_series(linear, rng):
    short, longer = (len(pickle.dumps(linear().fit(rng.normal(size=n)))) for n in (300, 30_000))
    assert longer < 1.1 * short


def test_threads_give_the_sequential_results(monthly):
    def run(seed):
        return LagForecaster(SMALL, horizon=3, random_state=seed).fit(monthly).forecast()

    with ThreadPoolExecutor(3) as pool:
        assert_array_equal(list(pool.map(run, range(6))), [run(seed) for seed in range(6)])


@pytest.mark.parametrize(
    "params",
    [
        {"horizon": 0},
        {"lags": []},
        {"lags": [0, 1]},
        {"lags": 2.5},
        {"strategy": "both"},
        {"normalize": True},
        {"season_length": "monthly"},
        {"estimator": Ridge},
    ],
    ids=str,
)
def test_bad_parameters_are_named(monthly, params):
    with pytest.raises(ValueError, match=f"'{next(iter(params))}' parameter"):
        LagForecaster(**params).fit(monthly)


@pytest.mark.parametrize("h", [0, 2.5, 10**8])
def test_bad_number_of_steps_is_refused_at_once(linear, monthly, h):
    with pytest.raises(ValueError, match=r"`h` (must|can) be"):
        linear().fit(monthly).forecast(h)


def test_failed_fit_leaves_the_estimator_as_it_was(linear, monthly):
    model = linear(lags=24)
    with pytest.raises(NotFittedError):
        model.forecast()
    before = model.fit(monthly).forecast()
    with pytest.raises(ValueError, match="`lags` reaches 24 steps back"):
        model.fit(monthly[:20])
    assert model.forecast().equals(before)


def test_works_without_data_frame_libraries():
    code = (
        "import sys; sys.modules.update(pandas=None, polars=None); import sktorch_mlp; "
        "print(sktorch_mlp.LagForecaster().fit(list(range(30))).forecast().round())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[30.]"

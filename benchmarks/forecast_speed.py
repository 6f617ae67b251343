"""LagForecaster's fit, forecast and backtest beside mlforecast's and skforecast's.

    python benchmarks/forecast_speed.py [--threads N] [--cases ...] [--scaling]

The peers need ``pip install mlforecast skforecast``, and use scikit-learn's MLP. All get the same
work: 24 lags, 100 hidden units, 30 epochs of Adam in batches of 200, and 12 recursive steps.
LagForecaster trains on at most 50,000 windows, so the peers' MLP samples as many. LagForecaster's
fit also trains a second, lighter model for its intervals.
"""

import argparse
import time
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import torch
from sklearn import neural_network
from threadpoolctl import threadpool_limits

from sktorch_mlp import LagForecaster, MLPRegressor

LAGS, HORIZON, N_ORIGINS, MAX_WINDOWS = 24, 12, 5, 50_000
NETWORK = {
    "hidden_layer_sizes": (100,),
    "solver": "adam",
    "learning_rate": "constant",
    "learning_rate_init": 0.001,
    "batch_size": 200,
    "max_iter": 30,
    "n_iter_no_change": 30,
    "alpha": 1e-4,
    "random_state": 0,
}
CASES = {
    "1x1000": (1, 1000),
    "1x20000": (1, 20_000),
    "10000x100": (10_000, 100),
    "10000x1000": (10_000, 1000),
}


class SampledMLP(neural_network.MLPRegressor):
    def fit(self, X, y):
        rows = np.random.default_rng(0).choice(len(X), min(len(X), MAX_WINDOWS), replace=False)
        return super().fit(*(part.take(rows, axis=0) for part in (X, y)))


def make_series(n_series, length):
    """Hourly, with a daily wave and a wandering level."""
    rng = np.random.default_rng(0)
    wave = np.sin(2 * np.pi * (np.arange(length)[:, None] / 24 + rng.random(n_series)))
    values = wave + rng.normal(0, 0.02, wave.shape).cumsum(0) + rng.normal(0, 0.2, wave.shape)
    dates = pd.date_range("2020-01-01", periods=length, freq="h", name="ds")
    return pd.DataFrame(values, dates, [f"s{number:05}" for number in range(n_series)])


def to_long(wide):
    return wide.melt(ignore_index=False, var_name="unique_id", value_name="y").reset_index()


def calls_of(model, wide):
    table = to_long(wide)
    model.set_params(horizon=HORIZON, id_col="unique_id", time_col="ds")
    return (
        lambda: model.fit(table),
        lambda: model.forecast(HORIZON),
        lambda: model.backtest(table, n_origins=N_ORIGINS),
    )


def same_work(wide):
    network = MLPRegressor(**NETWORK, preprocessing=None)
    return calls_of(LagForecaster(network, lags=LAGS, strategy="recursive", normalize=None), wide)


def defaults(wide):
    return calls_of(LagForecaster(random_state=0), wide)


def mlforecast(wide):
    from mlforecast import MLForecast

    table = to_long(wide)
    model = MLForecast([SampledMLP(**NETWORK)], freq="h", lags=range(1, LAGS + 1))
    return (
        lambda: model.fit(table),
        lambda: model.predict(HORIZON),
        lambda: model.cross_validation(table, n_windows=N_ORIGINS, h=HORIZON, refit=False),
    )


def skforecast(wide):
    from skforecast import model_selection, recursive

    folds = model_selection.TimeSeriesFold(
        HORIZON, initial_train_size=len(wide) - N_ORIGINS * HORIZON, verbose=False
    )
    if wide.shape[1] == 1:
        data, backtest = wide.iloc[:, 0], model_selection.backtesting_forecaster
        model = recursive.ForecasterRecursive(SampledMLP(**NETWORK), lags=LAGS)
    else:
        data, backtest = dict(wide.items()), model_selection.backtesting_forecaster_multiseries
        model = recursive.ForecasterRecursiveMultiSeries(SampledMLP(**NETWORK), LAGS, encoding=None)
    return (
        lambda: model.fit(data, suppress_warnings=True),
        lambda: model.predict(HORIZON, suppress_warnings=True),
        lambda: backtest(
            model, data, folds, "mean_absolute_error", show_progress=False, suppress_warnings=True
        ),
    )


METHODS = {method.__name__: method for method in (same_work, defaults, mlforecast, skforecast)}


def best_time(call, budget=1.5):
    """The fastest of as many runs as start within ``budget`` seconds."""
    times = []
    while sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def compare(cases, methods):
    print(
        "| Series x steps | Method | fit, ms | forecast, ms | backtest, ms |\n|---|---|---|---|---|"
    )
    for case in cases:
        wide = make_series(*CASES[case])
        for method in methods:
            times = " | ".join(f"{1000 * best_time(call):,.1f}" for call in METHODS[method](wide))
            print(f"| {case} | {method} | {times} |", flush=True)


def scaling():
    print(
        "| Series x steps | Layout | Data, MB | Peak of fit, MB | fit, s |\n|---|---|---|---|---|"
    )
    for n_series in (1000, 10_000):
        wide = make_series(n_series, 1000)
        long = to_long(wide).astype({"unique_id": "category"})
        for layout, table, id_col in [("wide", wide, None), ("long", long, "unique_id")]:
            model = LagForecaster(horizon=HORIZON, id_col=id_col, random_state=0)
            seconds = best_time(lambda model=model, table=table: model.fit(table))
            tracemalloc.start()
            model.fit(table)
            size, peak = table.memory_usage().sum() / 1e6, tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
            print(f"| {n_series}x1000 | {layout} | {size:.0f} | {peak:.0f} | {seconds:.1f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--cases", choices=CASES, nargs="+", default=list(CASES))
    parser.add_argument("--methods", choices=METHODS, nargs="+", default=list(METHODS))
    parser.add_argument("--scaling", action="store_true", help="measure memory, without the peers")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", message=".*Maximum iterations")
    torch.set_num_threads(options.threads)
    with threadpool_limits(options.threads):
        if options.scaling:
            scaling()
        else:
            compare(options.cases, options.methods)


if __name__ == "__main__":
    main()

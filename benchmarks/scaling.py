"""How time and memory grow with the job, over a long run, and over many fits. Linux only."""

import gc
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import psutil
import torch
from sklearn.callback import FitCallback

from sktorch_mlp import MLPClassifier, MLPRegressor


def table(n_rows, n_columns, n_classes):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_columns), np.float32)
    return X, (np.abs(X[:, 0] + X[:, 1]) * 1e4).astype(int) % n_classes


def megabytes_in_use():
    gc.collect()
    return psutil.Process().memory_info().rss / 1e6


def fit_and_predict(n_rows, n_columns, n_classes):
    MLPClassifier().fit(*table(1000, 5, 3))
    X, y = table(n_rows, n_columns, n_classes)
    before, start = megabytes_in_use(), time.perf_counter()
    model = MLPClassifier(max_iter=3, batch_size=256, random_state=0).fit(X, y)
    fitted = time.perf_counter()
    model.predict(X)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    return (
        f"{n_rows:,} rows, {n_columns} columns, {n_classes} classes ({X.nbytes / 1e6:.0f} MB): "
        f"fit {fitted - start:.2f} s, predict {time.perf_counter() - fitted:.2f} s, "
        f"{peak - before:.0f} MB extra at the peak"
    )


def wide_prediction():
    X, y = table(1_000_000, 10, 3)
    model = MLPClassifier(2048, max_iter=1, preprocessing="standard").fit(X[:500], y[:500])
    before = megabytes_in_use()
    model.predict(X)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    return f"1,000,000 rows through 2,048 units: {peak - before:.0f} MB extra at the peak"


class Clock(FitCallback):
    def setup(self, estimator, context):
        self.ticks = []

    def on_fit_task_end(self, estimator, context):
        self.ticks.append(time.perf_counter())


def long_run(solver):
    """Decay pulls the weights of dead units towards zero, where arithmetic can become slow."""
    X, _ = table(1000, 20, 2)
    clock = Clock()
    plain = {"early_stopping": False, "preprocessing": None}
    model = MLPRegressor(
        hidden_layer_sizes=(64, 64), solver=solver, max_iter=4000, alpha=0.1, **plain
    )
    model.set_callbacks(clock).fit(X, X[:, 0])
    first, last = (np.median(part) * 1e3 for part in np.array_split(np.diff(clock.ticks), 20)[::19])
    return f"4,000 epochs of {solver}: the first take {first:.2f} ms, the last {last:.2f} ms"


def many_fits():
    X, y = table(500, 10, 3)
    sizes = []
    for _ in range(6):
        for _ in range(100):
            MLPClassifier(max_iter=10, dropout=0.1).fit(X, y).predict(X)
        sizes.append(megabytes_in_use())
    return f"500 fits after the first 100: {sizes[-1] - sizes[0]:+.1f} MB"


def main():
    shapes = [(100_000, 20, 10), (1_000_000, 20, 10), (100_000, 200, 10), (100_000, 2000, 10)]
    tasks = [
        (fit_and_predict, *shape) for shape in (*shapes, (100_000, 20, 100), (100_000, 20, 1000))
    ]
    tasks += [(wide_prediction,), (long_run, "adam"), (long_run, "sgd"), (many_fits,)]
    # A process for each, as the peak of one would hide that of the next.
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, torch.set_num_threads, (1,), max_tasks_per_child=1) as pool:
        for task in tasks:
            print(pool.submit(*task).result(), flush=True)


if __name__ == "__main__":
    main()

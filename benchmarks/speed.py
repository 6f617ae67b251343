"""Time what users call, beside every peer that can do the same, on one thread and on two.

python benchmarks/speed.py                  # everything
python benchmarks/speed.py fit search       # some sections
python benchmarks/speed.py options --only dropout --threads 1
"""

import argparse
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
import torch
from joblib.externals.loky import get_reusable_executor
from peers import ACTIVATIONS, LOSSES, OPTIMIZERS, Job
from sklearn import neural_network
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from threadpoolctl import threadpool_limits

from sktorch_mlp import MLPClassifier, from_sklearn

SECONDS_PER_CONTENDER = 1.0
MAX_ROUNDS = 5

SMALL = partial(Job, 24, (40,), 64, 2000, 15)
LARGE = partial(Job, 300, (384, 192), 256, 5120, 5)


def fit(threads):
    for shape in [
        (4, (10,), 16, 800, 40),
        (4, (10,), 120, 1200, 200),
        (64, (32,), 200, 2000, 100),
        (20, (100,), 32, 1600, 30),
        (20, (100,), 200, 4000, 50),
        (16, (64, 64, 64), 200, 4000, 20),
        (1, (64, 64, 64), 800, 800, 200),
        (50, (128, 128, 128), 256, 5120, 20),
        (50, (256, 256, 256), 256, 5120, 10),
        (784, (512, 256), 256, 5120, 10),
    ]:
        for task, n_classes in (("regressor", 0), ("classifier", 10 if shape[0] > 4 else 3)):
            name = f"{shape[0]} inputs, {shape[1]}, batch {shape[2]}, {task}"
            yield name, partial(Job, *shape, n_classes)


def options(threads):
    cases = {name: {"options": {"solver": name}} for name in OPTIMIZERS}
    cases |= {name: {"options": {"activation": name}} for name in ACTIVATIONS if name != "relu"}
    cases |= {name: {"options": {"loss": name}, "n_classes": 0} for name in LOSSES}
    cases |= {
        "dropout": {"options": {"dropout": 0.2}},
        "batch norm": {"options": {"normalization": "batch"}},
        "layer norm": {"options": {"normalization": "layer"}},
        "sample weights": {"weighted": True},
        "early stopping": {"options": {"early_stopping": True}},
        "multilabel": {"multilabel": True},
        "1,000 classes": {"n_classes": 1000},
        "ensemble of 5": {"options": {"ensemble_size": 5}},
        "float64": {"options": {"dtype": "float64"}},
    }
    for name, case in cases.items():
        for size, job in (("small", SMALL), ("large", LARGE)):
            yield f"{name}, {size}", partial(job, **{"n_classes": 5} | case)
    lbfgs = {"solver": "lbfgs"}
    yield "lbfgs, small", partial(Job, 24, (40,), 500, 500, 100, 0, lbfgs)
    yield "lbfgs, large", partial(Job, 300, (384, 192), 3000, 3000, 15, 0, lbfgs)
    yield "sparse, 50,000 columns", partial(Job, 50_000, (100,), 200, 4000, 2, 20, is_sparse=True)
    yield "bfloat16, wide", partial(Job, 784, (512, 256), 256, 5120, 10, 10, {"dtype": "bfloat16"})


def stream(threads):
    def contenders(job):
        chunks = list(
            zip(np.split(job.X, len(job.X) // 32), np.split(job.y, len(job.y) // 32), strict=True)
        )
        first = {"classes": np.unique(job.y)} if job.n_classes else {}

        def run(make):
            model = make().set_params(batch_size=32).partial_fit(*chunks[0], **first)
            for chunk in chunks[1:]:
                model.partial_fit(*chunk)

        return {"ours": partial(run, job.ours), "scikit-learn": partial(run, job.sklearn)}

    for size, shape in (
        ("small", (24, (40,), 32, 9600, 1)),
        ("large", (300, (384, 192), 32, 3200, 1)),
    ):
        for task, n_classes in (("regressor", 0), ("classifier", 5)):
            yield f"partial_fit, {size} {task}", partial(contenders, Job(*shape, n_classes))


def predict(threads):
    def contenders(shape, n_classes, method, n_rows, preprocessing):
        """With preprocessing, the input is a frame and scikit-learn's MLP gets a scaler."""
        job = Job(*shape, 200, 1000, 1, n_classes)
        wrap = (lambda X: pd.DataFrame(X).add_prefix("x")) if preprocessing else np.asarray
        X = wrap(np.random.default_rng(1).standard_normal((n_rows, shape[0]), np.float32))
        models = {
            "ours": job.ours().set_params(preprocessing=preprocessing),
            "scikit-learn": make_pipeline(StandardScaler(), job.sklearn())
            if preprocessing
            else job.sklearn(),
        }
        calls = range(max(1, 50_000 // (n_rows + 100)))
        methods = {name: getattr(m.fit(wrap(job.X), job.y), method) for name, m in models.items()}
        return {name: lambda f=f: [f(X) is None for _ in calls] for name, f in methods.items()}

    small, large = (24, (100,)), (100, (384, 192))
    for name, shape, n_classes, method, preprocessing in [
        ("predict, small, array", small, 0, "predict", None),
        ("predict_proba, small, array", small, 5, "predict_proba", None),
        ("predict, small, scaled frame", small, 5, "predict", "standard"),
        ("predict, small, binned frame", small, 0, "predict", "auto"),
        ("predict, large, array", large, 0, "predict", None),
        ("predict_proba, large, scaled frame", large, 5, "predict_proba", "standard"),
    ]:
        for n_rows in (1, 1000, 1_000_000):
            case = partial(contenders, shape, n_classes, method, n_rows, preprocessing)
            yield f"{name} of {n_rows:,}", case


def search(threads):
    """``threads`` is the number of workers, whose start-up counts."""
    X, y = load_digits(return_X_y=True)
    grid = {
        "mlpclassifier__hidden_layer_sizes": [(10,), (20,), (50,)],
        "mlpclassifier__learning_rate_init": [0.001, 0.01, 0.03],
        "mlpclassifier__solver": ["sgd", "adam"],
    }

    def grid_search(model, X):
        GridSearchCV(make_pipeline(MinMaxScaler(), model), grid, n_jobs=threads).fit(X, y)

    def cross_validation(model, X):
        cross_val_score(make_pipeline(MinMaxScaler(), model), X, y, cv=10, n_jobs=threads)

    def contenders(task, ours):
        return {
            "ours": partial(task, ours, X),
            "scikit-learn float64": partial(task, theirs, X),
            "scikit-learn float32": partial(task, theirs, X.astype(np.float32)),
        }

    theirs = neural_network.MLPClassifier(random_state=0)
    same_work = from_sklearn(theirs).set_params(dtype="float32")
    yield "GridSearchCV, the same settings", partial(contenders, grid_search, same_work)
    yield (
        "GridSearchCV, each at its defaults",
        partial(contenders, grid_search, MLPClassifier(random_state=0)),
    )
    yield "cross_val_score, the same settings", partial(contenders, cross_validation, same_work)


SECTIONS = {f.__name__: f for f in (fit, options, stream, predict, search)}


def race(contenders):
    """Each contender's best time. They take turns, so that a slow moment is shared."""
    times = {name: [] for name in contenders}
    for round_number in range(MAX_ROUNDS):
        for name, function in contenders.items():
            spent = sum(times[name])
            if spent < SECONDS_PER_CONTENDER or (round_number < 2 and spent < 30):
                get_reusable_executor().shutdown(wait=True)  # so that none inherits warm workers
                time.sleep(0.12)  # for the last library's threads to stop spinning
                start = time.perf_counter()
                function()
                times[name].append(time.perf_counter() - start)
    return {name: min(seconds) for name, seconds in times.items()}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("sections", nargs="*", default=list(SECTIONS), help=", ".join(SECTIONS))
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--only", nargs="+", default=[""], help="cases whose name has one of these")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")

    print(
        "| Case | Threads | Ours, ms | Fastest peer | Its ms | Ratio |\n|---|--:|--:|---|--:|--:|"
    )
    for threads in arguments.threads:
        torch.set_num_threads(threads)
        cases = [case for section in arguments.sections for case in SECTIONS[section](threads)]
        for name, prepare in cases:
            if any(text in name for text in arguments.only):
                with threadpool_limits(threads):
                    case = prepare()
                    times = race(case.contenders() if isinstance(case, Job) else case)
                ours, peer = times.pop("ours"), min(times, key=times.get)
                figures = f"{ours * 1e3:.1f} | {peer} | {times[peer] * 1e3:.1f}"
                print(f"| {name} | {threads} | {figures} | {times[peer] / ours:.1f}x |", flush=True)


if __name__ == "__main__":
    main()

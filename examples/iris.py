"""Classify irises with two published networks, and then let a search choose one."""

import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from sktorch_mlp import LossCurveDisplay, MLPClassifier, SearchDisplay, WeightDisplay

OUTPUT = Path("output")

FULL_BATCH_SGD = {
    "init": "torch",
    "preprocessing": None,
    "solver": "sgd",
    "momentum": 0,
    "batch_size": 120,
    "learning_rate": "constant",
    "n_iter_no_change": np.inf,
    "early_stopping": False,
    "verbose": True,
    "random_state": 0,
}
PUBLISHED = [(10, 0.01, 20_000), (20, 0.001, 30_000)]  # units, rate, epochs
GRID = {
    "mlpclassifier__hidden_layer_sizes": [(10,), (20,)],
    "mlpclassifier__learning_rate_init": [0.001, 0.01],
    "mlpclassifier__solver": ["sgd", "adam", "rmsprop"],
}


def main(quick=False):
    X, y = load_iris(return_X_y=True)
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=42)
    accuracies = {}

    def fit(name, model):
        start = time.perf_counter()
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(X_train, y_train)
        seconds = time.perf_counter() - start
        accuracies[name] = model.score(X_test, y_test)
        print(f"{name}: test accuracy {accuracies[name]:.2%}, {seconds:.2f} s")
        return model

    published = {}
    for units, rate, epochs in PUBLISHED:
        mlp = MLPClassifier(
            units,
            learning_rate_init=rate,
            max_iter=epochs // 20 if quick else epochs,
            **FULL_BATCH_SGD,
        )
        name = f"{units} units at {rate}"
        published[name] = fit(name, make_pipeline(MinMaxScaler(), mlp))
        print(f"Final loss {mlp.loss_:.3f}", mlp.summary(), sep="\n")

    pipeline = make_pipeline(MinMaxScaler(), MLPClassifier(random_state=0))
    fit("defaults", pipeline)
    search = fit("search", GridSearchCV(pipeline, GRID, cv=2 if quick else 5))
    print(f"The search chose {search.best_params_}")

    OUTPUT.mkdir(exist_ok=True)
    LossCurveDisplay.from_estimator(published).figure_.savefig(OUTPUT / "iris_loss.png")
    WeightDisplay.from_estimator(search).figure_.savefig(OUTPUT / "iris_weights.png")
    SearchDisplay.from_estimator(search).figure_.savefig(OUTPUT / "iris_search.png")
    return accuracies


if __name__ == "__main__":
    main()

"""What a new process pays for this package once torch and scikit-learn are imported."""

import importlib
import io
import time
from contextlib import contextmanager

import joblib
import numpy as np


@contextmanager
def timed(name):
    start = time.perf_counter()
    yield
    print(f"{name}: {time.perf_counter() - start:.3f} s")


def main():
    X, file = np.random.default_rng(0).normal(size=(150, 4)), io.BytesIO()
    with timed("import torch and scikit-learn's MLP"):
        importlib.import_module("torch")
        importlib.import_module("sklearn.neural_network")
    with timed("import sktorch_mlp"):
        package = importlib.import_module("sktorch_mlp")
    with timed("first fit"):
        model = package.MLPClassifier(random_state=0).fit(X, X[:, :3].argmax(axis=1))
    with timed("save"):
        joblib.dump(model, file)
    file.seek(0)
    with timed("load and predict"):
        joblib.load(file).predict(X)


if __name__ == "__main__":
    main()

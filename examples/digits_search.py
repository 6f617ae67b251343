"""Search for a digit classifier, save it, and get the same predictions from a new process."""

import subprocess
import sys
import time
from pathlib import Path

import joblib
import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from sktorch_mlp import MLPClassifier

OUTPUT = Path("output")

GRID = {
    "mlpclassifier__hidden_layer_sizes": [(32,), (128,)],
    "mlpclassifier__learning_rate_init": [0.001, 0.01, 0.1],
    "mlpclassifier__solver": ["sgd", "adam", "rmsprop"],
}
LOAD_AND_PREDICT = """
import joblib, numpy
search = joblib.load("digits.joblib")
numpy.save("digits_probabilities.npy", search.predict_proba(numpy.load("digits_test.npy")))
"""


def main(quick=False):
    X, y = load_digits(return_X_y=True)
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

    pipeline = make_pipeline(
        MinMaxScaler(), MLPClassifier(max_iter=3 if quick else "auto", random_state=0)
    )
    start = time.perf_counter()
    search = GridSearchCV(pipeline, GRID, cv=3).fit(X_train, y_train)
    n_fits, seconds = (
        len(search.cv_results_["params"]) * search.n_splits_,
        time.perf_counter() - start,
    )
    accuracy = search.score(X_test, y_test)
    print(f"{n_fits} fits in {seconds:.1f} s. Best: {search.best_params_}")
    print(f"Test accuracy: {accuracy:.1%}")

    OUTPUT.mkdir(exist_ok=True)
    joblib.dump(search, OUTPUT / "digits.joblib")
    np.save(OUTPUT / "digits_test.npy", X_test)
    subprocess.run([sys.executable, "-c", LOAD_AND_PREDICT], cwd=OUTPUT, check=True)
    is_same = np.array_equal(
        np.load(OUTPUT / "digits_probabilities.npy"), search.predict_proba(X_test)
    )
    print(f"A new process loads {OUTPUT / 'digits.joblib'} and predicts the same: {is_same}")
    return accuracy, is_same


if __name__ == "__main__":
    main()

"""Compare default accuracy and CPU time on public tables.

python benchmarks/accuracy.py                    # nine tables
python benchmarks/accuracy.py --realmlp          # also RealMLP-TD: pip install pytabkit
python benchmarks/accuracy.py --tables further   # the other tables
"""

import argparse
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
import tables
import torch
from scipy.stats import gmean
from sklearn import ensemble, neural_network
from sklearn.compose import (
    TransformedTargetRegressor,
    make_column_selector,
    make_column_transformer,
)
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from threadpoolctl import threadpool_limits

import sktorch_mlp

NUMBERS = make_column_selector(dtype_include=["number", "bool"])
TEXT = make_column_selector(dtype_exclude=["number", "bool"])


def ours(table, X, seed, **params):
    cls = sktorch_mlp.MLPClassifier if table.classify else sktorch_mlp.MLPRegressor
    return cls(random_state=seed, **params)


def sklearn_mlp(table, X, seed):
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), NUMBERS),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), TEXT),
    )
    if table.classify:
        return make_pipeline(columns, neural_network.MLPClassifier(random_state=seed))
    regressor = neural_network.MLPRegressor(random_state=seed)
    return make_pipeline(
        columns, TransformedTargetRegressor(regressor, transformer=StandardScaler())
    )


def boosting(table, X, seed):
    codes = OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=np.nan, max_categories=250
    )
    cls = (
        ensemble.HistGradientBoostingClassifier
        if table.classify
        else ensemble.HistGradientBoostingRegressor
    )
    return make_pipeline(
        make_column_transformer((codes, TEXT), ("passthrough", NUMBERS)),
        cls(categorical_features=list(range(len(TEXT(X)))) or None, random_state=seed),
    )


def realmlp(table, X, seed):
    import pytabkit

    shared = {"random_state": seed, "device": "cpu", "n_threads": 1}
    if table.classify:
        model = pytabkit.RealMLP_TD_Classifier(
            val_metric_name="cross_entropy", use_ls=False, **shared
        )
    else:
        model = pytabkit.RealMLP_TD_Regressor(**shared)
    columns = make_column_transformer(
        (SimpleImputer(strategy="median"), NUMBERS),
        (SimpleImputer(strategy="constant", fill_value="missing"), TEXT),
    )
    return make_pipeline(columns.set_output(transform="pandas"), model)


def calibration_error(model, X, y):
    """The mean gap between confidence and accuracy, over ten equal groups of rows."""
    probabilities = model.predict_proba(X)
    confidence, is_right = probabilities.max(1), model.classes_[probabilities.argmax(1)] == y
    groups = np.array_split(confidence.argsort(), 10)
    return np.mean([abs(confidence[rows].mean() - is_right[rows].mean()) for rows in groups])


def measure(table, name, make, seed):
    X_train, X_test, y_train, y_test = table.split()
    model = make(table, X_train, seed)
    start = time.process_time()
    model.fit(X_train, y_train)
    row = {"table": table.name, "model": name, "seconds": time.process_time() - start}
    row["error"] = table.error(model, X_test, y_test)
    if table.classify:
        row["calibration error"] = calibration_error(model, X_test, y_test)
    elif getattr(model, "validation_scores_", None):
        lower, upper = model.predict_interval(X_test, level=0.9)
        row["coverage of 90%"] = np.mean((lower <= y_test) & (y_test <= upper))
    return row


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--tables", choices=["nine", "further"], default="nine")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--realmlp", action="store_true", help="one seed only: it takes minutes")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)

    own = {"default": ours, "ensemble of 5": partial(ours, ensemble_size=5)}
    peers = {"scikit-learn MLP": sklearn_mlp, "histogram boosting": boosting}
    peers |= {"RealMLP-TD": realmlp} if arguments.realmlp else {}
    with threadpool_limits(1):
        rows = [
            measure(table, name, make, seed)
            for table in getattr(tables, arguments.tables.upper())
            for name, make in (own | peers).items()
            for seed in range(1 if make is realmlp else arguments.seeds)
        ]

    means = pd.DataFrame(rows).groupby(["table", "model"], sort=False).mean().unstack(sort=False)
    for figure in means.columns.unique(0):
        known = means[figure].dropna(how="all").dropna(axis=1, how="all")
        print(f"\n{figure}\n{known.to_string(float_format='{:.5g}'.format)}")
    errors = means["error"]
    ratios = {name: {peer: gmean(errors[name] / errors[peer]) for peer in peers} for name in own}
    print(f"\nGeometric mean of our error over the peer's\n{pd.DataFrame(ratios).T.round(3)}")
    print(f"\nTotal CPU seconds\n{means['seconds'].sum().round(2).to_string()}")


if __name__ == "__main__":
    main()

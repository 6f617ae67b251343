"""Small models that between them hold every saved type.

After raising FORMAT, write their files once with `python -m tests.persistence.specimens`.
"""

import json
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import torch
from torch.nn import functional

from sktorch_mlp import LagForecaster, MLPClassifier, MLPRegressor
from sktorch_mlp.persistence import FORMAT

SMALL = {"hidden_layer_sizes": (4,), "max_iter": 8, "random_state": 0}
CODE = {"l1_loss": functional.l1_loss}

rng = np.random.RandomState(0)  # unlike a Generator's, its stream is the same in every NumPy
NUMBERS = rng.normal(size=(240, 3))
AMOUNT = np.exp(NUMBERS[:, 0] / 2) + NUMBERS[:, 1] ** 2
TABLE = pd.DataFrame(
    {
        "order_id": range(240),
        "price": np.where(NUMBERS[:, 2] > 1, np.nan, NUMBERS[:, 0]),
        "city": rng.choice(["Zürich", "Oslo", "Lima"], 240),
        "placed": pd.date_range("2021-01-01", periods=240),
        "note": [f"{rng.choice(['late', 'fine'])} parcel no{row}" for row in range(240)],
    }
)
SALES = 50 + np.arange(240) / 10 + 5 * np.sin(np.arange(240) * np.pi / 6) + NUMBERS[:, 0]
MONTHS = pd.Series(SALES[:60], pd.date_range("2015-01-01", periods=60, freq="MS"))
SHOPS = pd.DataFrame(
    {
        "shop": np.repeat(["north", "south"], 120),
        "day": np.tile(pd.bdate_range("2021-01-04", periods=120), 2),
        "promo": rng.choice(["none", "flyer"], 240),
        "sales": SALES,
    }
)


def forecaster(**params):
    return LagForecaster(MLPRegressor(**SMALL), horizon=3, random_state=0, **params)


# Each has an estimator, and what it is fitted on.
SPECIMENS = {
    "classifier": (MLPClassifier(**SMALL), TABLE, np.array(["a", "b", "é"])[NUMBERS.argmax(1)]),
    "multilabel": (
        MLPClassifier(**SMALL, solver="sgd", normalization="batch", dropout=0.1, ensemble_size=2),
        NUMBERS,
        (NUMBERS > 0).astype(int),
    ),
    "regressor": (MLPRegressor(**SMALL), TABLE, AMOUNT),
    **{
        getattr(loss, "__name__", loss): (
            MLPRegressor(**SMALL, loss=loss, quantile=(0.1, 0.9), preprocessing="standard"),
            NUMBERS,
            AMOUNT,
        )
        for loss in ("absolute_error", "huber", "poisson", "quantile", functional.l1_loss)
    },
    "forecaster": (forecaster(), MONTHS, None),
    "undated": (forecaster(strategy="recursive"), SALES[:60], None),
    "shops": (forecaster(id_col="shop", time_col="day"), SHOPS, SHOPS["sales"]),
}


def answers(model, X, y):
    """What a model predicts, and what it predicts after it has gone on training."""
    if isinstance(model, LagForecaster):
        tables = model.forecast(5), *model.forecast_interval(5)
        numbers = [pd.DataFrame(table).select_dtypes("number").to_numpy() for table in tables]
        return dict(zip(["forecast", "lower", "upper"], numbers, strict=True))
    predict = getattr(model, "predict_proba", model.predict)
    found = {"predictions": predict(X[:5]), "loss_curve": model.loss_curve_}
    if model.loss == "squared_error":
        found["interval"] = model.predict_interval(X[:5])
    model.partial_fit(X, y)
    return found | {"after_partial_fit": predict(X[:5])}


def main():
    folder = Path(__file__).with_name(f"format{FORMAT}")
    folder.mkdir()  # the files of a released format are never written again
    for name, (model, X, y) in SPECIMENS.items():
        model.fit(X, y)
        joblib.dump(model, folder / f"{name}.joblib")
        torch.save(model.state_dict(), folder / f"{name}.pt")
        expected = {key: np.asarray(value).tolist() for key, value in answers(model, X, y).items()}
        (folder / f"{name}.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()

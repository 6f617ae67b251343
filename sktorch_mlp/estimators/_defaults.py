"""What each ``"auto"`` means for a given amount of data."""

import math
from dataclasses import fields
from typing import Any

import numpy as np

from ..network.losses import Loss
from ..training.settings import Settings
from ..training.solvers import own_rate
from ._parameters import MLPParameters

RATES = {
    "adamw": 0.008,
    "adam": 0.008,
    "rmsprop": 0.004,
    "sgd": 0.05,
    "adagrad": 0.1,
    "adadelta": 2.0,
    "lbfgs": 1.0,
}
CONSTANT_RATE_SHARE = 0.25  # a rate that never decays must start lower
MIN_ROWS_TO_VALIDATE = 400
MIN_STEPS = 400
EPOCHS = 40
BATCH = 128
WEIGHT_DECAY = 0.05
DROPOUT = 0.1

_LBFGS_ITERATIONS = 500
_LBFGS_CHUNK = 2048
_SETTING_NAMES = {field.name for field in fields(Settings)}
_PASSED_ON = [field.name for field in fields(MLPParameters) if field.name in _SETTING_NAMES]


def chosen(value: Any, automatic: Any) -> Any:
    return automatic if isinstance(value, str) and value == "auto" else value


def dropout(params: MLPParameters) -> float:
    return float(chosen(params.dropout, 0 if params.solver == "lbfgs" else DROPOUT))


def stops_early(
    params: MLPParameters, n_rows: int, has_validation: bool, incremental: bool
) -> bool:
    can_spare_rows = n_rows >= MIN_ROWS_TO_VALIDATE and params.solver != "lbfgs"
    can_validate = has_validation or (can_spare_rows and params.validation_fraction != 0)
    return bool(chosen(params.early_stopping, can_validate and not incremental))


def validation_fraction(params: MLPParameters, n_rows: int) -> float:
    return float(chosen(params.validation_fraction, min(0.1, 10_000 / n_rows)))


def settings(
    params: MLPParameters, loss: Loss, n_rows: int, *, early_stopping: bool, incremental: bool
) -> Settings:
    """``n_rows`` are those trained on, without any that are held out."""
    if params.solver == "lbfgs":
        if dropout(params) or chosen(params.weight_decay, 0) or params.max_grad_norm:
            raise ValueError(
                "solver='lbfgs' needs the exact gradient of one fixed loss, so it cannot use "
                "dropout, weight_decay or max_grad_norm. Regularise it with `alpha`."
            )
        batch_size = n_rows if params.normalization == "batch" else min(n_rows, _LBFGS_CHUNK)
        max_iter = chosen(params.max_iter, _LBFGS_ITERATIONS)
    else:
        batch_size = min(n_rows, chosen(params.batch_size, _batch_size(n_rows, incremental)))
        max_iter = 1 if incremental else chosen(params.max_iter, _n_epochs(n_rows, batch_size))

    schedule = chosen(params.learning_rate, "constant" if incremental else "cosine")
    if isinstance(params.solver, str):
        rate = RATES[params.solver] * (CONSTANT_RATE_SHARE if schedule == "constant" else 1)
        decay = WEIGHT_DECAY if params.solver == "adamw" else 0.0
    else:
        rate, decay = own_rate(params.solver) or 1e-3, None
    # Under a cosine most of the gain comes late, as the rate falls.
    patience = max(10, max_iter // 3) if schedule == "cosine" else 10
    if schedule == "cosine" and not early_stopping:
        patience = math.inf

    given = {name: getattr(params, name) for name in _PASSED_ON}
    decided = {
        "batch_size": int(batch_size),
        "max_iter": int(max_iter),
        "early_stopping": early_stopping,
        "learning_rate": schedule,
        "learning_rate_init": chosen(params.learning_rate_init, rate),
        "weight_decay": chosen(params.weight_decay, decay),
        "n_iter_no_change": chosen(params.n_iter_no_change, patience),
    }
    # A search hands over NumPy scalars, which would set the precision of whatever they touch.
    plain = {k: v.item() if isinstance(v, np.generic) else v for k, v in (given | decided).items()}
    return Settings(
        **plain, loss=loss, mixed_precision=params.dtype == "bfloat16", incremental=incremental
    )


def _batch_size(n_rows: int, incremental: bool) -> int:
    """Batches of about equal size, as a short last one would make a noisy step."""
    aim = min(1024, max(BATCH, math.sqrt(n_rows) * 1.5))
    return math.ceil(n_rows / math.ceil(n_rows / aim))


def _n_epochs(n_rows: int, batch_size: int) -> int:
    n_epochs = EPOCHS * min(1, (10_000 / n_rows) ** 0.3)
    return math.ceil(max(n_epochs, MIN_STEPS / math.ceil(n_rows / batch_size)))

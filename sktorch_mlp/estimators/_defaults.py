"""What each ``"auto"`` means for a given amount of data.

The constants were chosen on validation splits of the tables in ``benchmarks/tables.py``.
"""

import math
from dataclasses import fields, replace
from typing import Any

import numpy as np

from ..network.losses import Loss
from ..training.settings import Settings
from ..training.solvers import own_rate
from ._parameters import MLPParameters

_RATES = {
    "adamw": 0.02,
    "adam": 0.02,
    "rmsprop": 0.004,
    "sgd": 0.05,
    "adagrad": 0.1,
    "adadelta": 2.0,
    "lbfgs": 1.0,
}
_CONSTANT_RATE_SHARE = 0.25  # a rate that never decays must start lower
_MIN_ROWS_TO_VALIDATE = 60
_MIN_STEPS = 400
_EPOCHS = 40
_BATCH = 128
_TOTAL_DECAY = 2.8

_STREAM_DECAY = 0.05
_LBFGS_ITERATIONS = 500
_LBFGS_CHUNK = 1024
_SETTING_NAMES = {field.name for field in fields(Settings)}
_PASSED_ON = [field.name for field in fields(MLPParameters) if field.name in _SETTING_NAMES]


def stops_early(
    params: MLPParameters, n_rows: int, has_validation: bool, incremental: bool
) -> bool:
    can_spare_rows = n_rows >= _MIN_ROWS_TO_VALIDATE and params.solver != "lbfgs"
    can_validate = has_validation or (can_spare_rows and params.validation_fraction != 0)
    return bool(_chosen(params.early_stopping, can_validate and not incremental))


def validation_fraction(params: MLPParameters, n_rows: int) -> float:
    """A tenth, but more while that is under 200 rows, and never over 10,000."""
    n_held_out = min(max(0.1 * n_rows, 200), 0.2 * n_rows, 10_000)
    return float(_chosen(params.validation_fraction, n_held_out / n_rows))


def settings(
    params: MLPParameters, loss: Loss, n_rows: int, *, early_stopping: bool, incremental: bool
) -> Settings:
    """``n_rows`` are those trained on, without any that are held out."""
    is_lbfgs = params.solver == "lbfgs"
    if is_lbfgs:
        if params.dropout or _chosen(params.weight_decay, 0) or params.max_grad_norm:
            raise ValueError(
                "solver='lbfgs' needs the exact gradient of one fixed loss, so it cannot use "
                "dropout, weight_decay or max_grad_norm. Regularise it with `alpha`."
            )
        batch_size = n_rows if params.normalization == "batch" else _even_size(n_rows, _LBFGS_CHUNK)
        max_iter = _chosen(params.max_iter, _LBFGS_ITERATIONS)
    else:
        batch_size = min(n_rows, _chosen(params.batch_size, _batch_size(n_rows)))
        max_iter = 1 if incremental else _chosen(params.max_iter, _n_epochs(n_rows, batch_size))

    schedule = _chosen(params.learning_rate, "constant" if incremental else "cosine")
    decay: float | None = 0.0
    if isinstance(params.solver, str):
        rate = _RATES[params.solver] * (_CONSTANT_RATE_SHARE if schedule == "constant" else 1)
        rate *= _rate_share(params)
    else:
        rate, decay = own_rate(params.solver) or 1e-3, None
    if params.solver == "adamw":
        n_steps = max_iter * math.ceil(n_rows / batch_size)
        decay = _STREAM_DECAY if incremental else _weight_decay(n_rows, n_steps)
    patience, tol = 10.0, 1e-4
    if schedule == "cosine" and not is_lbfgs:  # most of its gain comes late, as the rate falls
        patience, tol = max(10, max_iter // 3) if early_stopping else math.inf, 0.0

    given = {name: getattr(params, name) for name in _PASSED_ON}
    decided = {
        "batch_size": batch_size,
        "max_iter": max_iter,
        "early_stopping": early_stopping,
        "learning_rate": schedule,
        "learning_rate_init": _chosen(params.learning_rate_init, rate),
        "weight_decay": _chosen(params.weight_decay, decay),
        "n_iter_no_change": _chosen(params.n_iter_no_change, patience),
        "tol": _chosen(params.tol, tol),
    }
    # A search hands over NumPy scalars, which would set the precision of whatever they touch.
    plain = {k: v.item() if isinstance(v, np.generic) else v for k, v in (given | decided).items()}
    return Settings(
        **plain,
        loss=loss,
        averaging=early_stopping and params.early_stopping == "auto" and not is_lbfgs,
        mixed_precision=params.dtype == "bfloat16",
        incremental=incremental,
    )


def final_pass(params: MLPParameters, main: Settings, best_epoch: int) -> Settings | None:
    """A short, gentle run that takes in the held-out rows, unless the user planned the training."""
    planned = (params.early_stopping, params.max_iter, params.learning_rate)
    if planned != ("auto",) * 3 or params.warm_start:
        return None
    share_used = min(1, best_epoch / main.max_iter)  # an early best means a risk of overfitting
    return replace(
        main,
        max_iter=max(1, round(0.2 * best_epoch)),
        learning_rate_init=0.2 * math.sqrt(share_used) * main.learning_rate_init,
        early_stopping=False,
        averaging=False,
        n_iter_no_change=math.inf,
    )


def _chosen(value: Any, automatic: Any) -> Any:
    return automatic if isinstance(value, str) and value == "auto" else value


def _rate_share(params: MLPParameters) -> float:
    """More units move the output further in one step. A user's network may have many."""
    n_units = 2048 if params.network else np.sum(params.hidden_layer_sizes)
    return math.sqrt(128 / max(128, n_units))


def _batch_size(n_rows: int) -> int:
    return _even_size(n_rows, min(1024, max(_BATCH, math.sqrt(n_rows) * 1.5)))


def _even_size(n_rows: int, largest: float) -> int:
    """Batches of about equal size, as a short last one would make a noisy step."""
    return math.ceil(n_rows / math.ceil(n_rows / largest))


def _n_epochs(n_rows: int, batch_size: int) -> int:
    n_epochs = _EPOCHS * min(1, (10_000 / n_rows) ** 0.3)
    return math.ceil(max(n_epochs, _MIN_STEPS / math.ceil(n_rows / batch_size)))


def _weight_decay(n_rows: int, n_steps: int) -> float:
    """The same shrinkage over a whole run however long it is, and less as the rows get many."""
    total = _TOTAL_DECAY * min(1, math.sqrt(3000 / n_rows))
    return total / (max(n_steps, _MIN_STEPS) * _RATES["adamw"] / 2)

"""How to train, with every ``"auto"`` already decided."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from ..network.losses import Loss

type OptimizerFactory = Callable[..., torch.optim.Optimizer]


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Fields that share a name with an estimator's parameter mean the same."""

    loss: Loss
    solver: str | OptimizerFactory
    learning_rate: str
    learning_rate_init: float
    batch_size: int
    max_iter: int
    n_iter_no_change: float
    early_stopping: bool
    alpha: float
    weight_decay: Any  # a float, or None to leave a user's optimizer its own
    max_grad_norm: float | None
    shuffle: bool
    tol: float
    max_fun: int
    momentum: float
    nesterovs_momentum: bool
    beta_1: float
    beta_2: float
    epsilon: float
    power_t: float
    plateau_factor: float
    min_learning_rate: float
    averaging: bool  # validate and keep a running average of the weights
    mixed_precision: bool
    incremental: bool  # go on with the optimizer and schedule of the call before

"""The hyperparameters that both estimators share, each declared once."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from ..network.architecture import ACTIVATIONS, INITS, NORMALIZATIONS
from ..training.schedule import SCHEDULES
from ..training.solvers import SOLVERS
from ._rules import (
    AUTO,
    BOOLEAN,
    NONE,
    Rule,
    code,
    instance,
    integer,
    number,
    one_of,
    parameter,
    several,
)

_POSITIVE = number("(0, inf)")
_NOT_NEGATIVE = number("[0, inf)")
_LAYER_CLASS = Rule("an nn.Module class", lambda v: callable(v) and not isinstance(v, nn.Module))
_FACTORY = Rule("a function (n_inputs, n_outputs) -> nn.Module", _LAYER_CLASS.accepts)
_INFINITY = Rule("inf", lambda value: isinstance(value, float) and value == math.inf)
_COLUMNS = Rule("a list of columns", lambda value: np.ndim(value) == 1)


@dataclass(eq=False, repr=False)
class MLPParameters:
    hidden_layer_sizes: Any = parameter((128,), integer(1) | several(integer(1)), positional=True)
    activation: Any = parameter("relu", one_of(*ACTIVATIONS) | _LAYER_CLASS, positional=True)
    normalization: str | None = parameter(None, one_of(None, *NORMALIZATIONS))
    init: Any = parameter("glorot_uniform", one_of(*INITS) | code("a function of a weight tensor"))
    network: Any = parameter(None, NONE | _FACTORY)
    ensemble_size: int = parameter(1, integer(1))

    preprocessing: str | None = parameter("auto", one_of("auto", "standard", None))
    categorical_features: Any = parameter("from_dtype", one_of("from_dtype", None) | _COLUMNS)

    solver: Any = parameter("adamw", one_of(*SOLVERS, "lbfgs") | code("a torch optimizer class"))
    batch_size: int | str = parameter("auto", AUTO | integer(1))
    max_iter: int | str = parameter("auto", AUTO | integer(1))
    learning_rate: str = parameter(
        "auto",
        one_of("auto", *SCHEDULES),
        hint="It names the schedule. The rate itself is `learning_rate_init`.",
    )
    learning_rate_init: float | str = parameter("auto", AUTO | _POSITIVE)
    power_t: float = parameter(0.5, _NOT_NEGATIVE)
    plateau_factor: float = parameter(0.2, number("(0, 1)"))
    min_learning_rate: float = parameter(1e-6, _NOT_NEGATIVE)
    momentum: float = parameter(0.9, number("[0, 1]"))
    nesterovs_momentum: bool = parameter(True, BOOLEAN)
    beta_1: float = parameter(0.9, number("[0, 1)"))
    beta_2: float = parameter(0.999, number("[0, 1)"))
    epsilon: float = parameter(1e-8, _POSITIVE)
    max_fun: int = parameter(15000, integer(1))
    max_grad_norm: float | None = parameter(None, NONE | _POSITIVE)
    shuffle: bool = parameter(True, BOOLEAN)

    alpha: float = parameter(0.0, _NOT_NEGATIVE)
    weight_decay: float | str = parameter("auto", AUTO | _NOT_NEGATIVE)
    dropout: float = parameter(0.0, number("[0, 1)"))

    early_stopping: bool | str = parameter("auto", AUTO | BOOLEAN)
    validation_fraction: float | str = parameter("auto", AUTO | number("[0, 1)"))
    n_iter_no_change: float | str = parameter("auto", AUTO | integer(1) | _INFINITY)
    tol: float | str = parameter("auto", AUTO | _NOT_NEGATIVE)

    warm_start: bool = parameter(False, BOOLEAN)
    random_state: Any = parameter(
        None, NONE | integer(0) | instance("a RandomState", np.random.RandomState)
    )
    verbose: bool | int = parameter(False, BOOLEAN | integer(0))
    device: Any = parameter("auto", instance("'auto' or a torch device", str | torch.device))
    dtype: str | None = parameter("float32", one_of("float32", "float64", "bfloat16", None))

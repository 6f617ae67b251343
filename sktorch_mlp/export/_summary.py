"""A table of a network's layers."""

from typing import Any

import torch

from .._optional import require
from ..estimators._model import Model


def summarise(model: Model) -> Any:
    architecture = model.architecture
    row = torch.zeros(1, architecture.n_inputs, dtype=architecture.torch_dtype, device=model.device)
    return require("torchinfo", "summary").summary(
        model.module,
        input_data=row,
        col_names=("input_size", "output_size", "num_params"),
        col_width=18,
        verbose=0,
    )

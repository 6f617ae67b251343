"""Run a trained network on any number of rows, in the memory of one chunk."""

from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from .architecture import ACTIVATIONS
from .forward import pure_layers, run_layers, sparse_linear, takes_sparse_rows

_CHUNK_VALUES = 2**18  # in the widest layer: about what a core's cache holds
_MIN_CHUNK_ROWS = 256  # fewer would spend the time on reading the weights
_MAX_CHUNK_VALUES = 2**24
_ANY_PRECISION = {*ACTIVATIONS.values(), nn.Linear, nn.Dropout}


class Inference:
    """Evaluates a module as it is now. Call it under ``torch.inference_mode()``."""

    def __init__(self, module: nn.Module, device: torch.device) -> None:
        self._module, self._device = module, device
        self._layers = pure_layers(module)

    def chunk_rows(self, widest: int, is_sparse: bool) -> int:
        if is_sparse and self._layers and takes_sparse_rows(self._layers):
            widest = max(layer.out_features for layer in self._layers if type(layer) is nn.Linear)
        if self._device.type != "cpu":
            return max(1, _MAX_CHUNK_VALUES // widest)
        return max(
            1, min(max(_MIN_CHUNK_ROWS, _CHUNK_VALUES // widest), _MAX_CHUNK_VALUES // widest)
        )

    def accepts_float64(self) -> bool:
        """Whether float64 rows can pass, whatever the precision of the weights."""
        is_plain = self._layers is not None and _ANY_PRECISION.issuperset(map(type, self._layers))
        return is_plain and self._device.type == "cpu"

    def __call__(self, rows: Any) -> Tensor:
        """Raw outputs, of shape (rows, outputs), for an array, a tensor or a CSR matrix."""
        layers = self._layers
        if layers is None:
            return self._module(as_tensor(rows, self._device)).reshape(rows.shape[0], -1)
        if sparse.issparse(rows) and takes_sparse_rows(layers):
            return run_layers(layers[1:], sparse_linear(layers[0], rows))
        outputs = run_layers(layers, as_tensor(rows, self._device))
        return outputs if outputs.ndim == 2 else outputs.reshape(len(outputs), -1)


def as_tensor(rows: Any, device: torch.device) -> Tensor:
    if isinstance(rows, Tensor):
        return rows
    dense = np.asarray(rows) if isinstance(rows, np.ndarray) else rows.toarray()
    tensor = torch.from_numpy(dense)
    return tensor if device.type == "cpu" else tensor.to(device, non_blocking=True)


def without_autocast() -> ExitStack:
    """A caller's autocast would lower the precision, and serve weights from before a step."""
    stack = ExitStack()
    for kind in filter(torch.is_autocast_enabled, ("cpu", "cuda", "mps")):
        stack.enter_context(torch.autocast(kind, enabled=False))
    return stack

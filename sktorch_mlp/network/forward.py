"""Run a network layer by layer, without the overhead of ``nn.Module.__call__``."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from .._torch_internals import has_hooks, onednn_linear
from .architecture import ACTIVATIONS, NORMALIZATIONS
from .products import suits_onednn

# Layers whose result depends on nothing but tensors: no Python state, no hidden random draws.
PURE_LAYERS: set[type[nn.Module]] = {
    *ACTIVATIONS.values(),
    *NORMALIZATIONS.values(),
    *(nn.Linear, nn.Dropout, nn.Flatten, nn.Unflatten),
    *(nn.CELU, nn.Hardswish, nn.Hardtanh, nn.PReLU, nn.ReLU6, nn.Softplus, nn.Softsign),
    *(nn.Conv1d, nn.Conv2d, nn.MaxPool1d, nn.MaxPool2d, nn.AvgPool1d, nn.AvgPool2d),
}

type Dropout = Callable[[Tensor, float], Tensor]

MIN_SPARSE_INPUTS = 1024  # narrower sparse rows are faster as dense batches
_NARROW = 32


def pure_layers(module: nn.Module) -> list[nn.Module] | None:
    """The module as a flat list of pure layers, or None if any part of it is not known to be."""
    if has_hooks(module) or "forward" in vars(module):
        return None
    if type(module) is not nn.Sequential:
        return [module] if type(module) in PURE_LAYERS else None
    layers = []
    for child in module:
        if (inner := pure_layers(child)) is None:
            return None
        layers += inner
    return layers


def run_layers(layers: list[Any], x: Tensor, dropout: Dropout | None = None) -> Tensor:
    """Apply pure layers to a batch. ``dropout(x, rate)`` stands in for each ``nn.Dropout``."""
    is_fresh = False  # whether nothing else holds x, so that it can be overwritten
    for layer in layers:
        kind = type(layer)
        if kind is nn.Linear:
            x = _linear(layer, x, is_last=layer is layers[-1])
        elif kind is nn.ReLU and is_fresh:
            x = x.relu_()
        elif kind is not nn.Dropout:
            x = layer.forward(x)
        elif dropout:
            x = dropout(x, layer.p)
        is_fresh = kind is nn.Linear and not x.requires_grad
    return x


def takes_sparse_rows(layers: list[nn.Module]) -> bool:
    first = layers[0]
    return type(first) is nn.Linear and first.in_features >= MIN_SPARSE_INPUTS


def sparse_linear(layer: Any, rows: sparse.csr_array) -> Tensor:
    sums = sparse_product(rows, layer.weight.detach().T)
    return sums if layer.bias is None else sums.add_(layer.bias.detach())


def sparse_product(left: sparse.csr_array, right: Tensor) -> Tensor:
    """For each row on the left, a weighted sum of the rows on the right that it has entries for."""
    columns, starts, values = (
        torch.from_numpy(np.array(part)).to(right.device, non_blocking=True)
        for part in (left.indices, left.indptr[:-1], left.data)
    )
    return functional.embedding_bag(columns, right, starts, mode="sum", per_sample_weights=values)


def _linear(layer: Any, x: Tensor, is_last: bool) -> Tensor:
    weight, bias = layer.weight, layer.bias
    if x.dtype == torch.float64 != weight.dtype:
        weight, bias = weight.double(), bias if bias is None else bias.double()
    if x.ndim == 2:
        if not torch.is_grad_enabled() and suits_onednn(x, layer.out_features):
            if x.is_contiguous() or bias is None:
                return onednn_linear(x, weight, bias)
            # oneDNN would spend as long again on copying rows that are stored column by column.
            return onednn_linear(weight, x, None).add_(bias[:, None]).T
        if is_last and bias is not None and 1 < layer.out_features < _NARROW <= len(x):
            # With a few outputs, storing them output by output lets this product and the softmax
            # after it fill their vector registers: both run two to four times as fast.
            return torch.addmm(bias[:, None], weight, x.T).T
    return functional.linear(x, weight, bias)

"""The first layer on sparse rows, in time that follows the number of entries."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..network.forward import sparse_linear, sparse_product, takes_sparse_rows


class SparseLayer:
    """Applies a linear layer outside the recorded step, whose shapes may not vary.

    The step starts from ``tensor``, the layer's output, and returns the gradient for that in
    place of those for the layer's parameters: ``gradient_of`` is edited to say so.
    """

    def __init__(self, layer: Any, n_rows: int, gradient_of: dict[Tensor, Tensor]) -> None:
        self._layer = layer
        self._weight_gradient = gradient_of.pop(layer.weight).T
        self._bias_gradient = gradient_of.pop(layer.bias)
        self._output = layer.weight.new_zeros(n_rows, layer.out_features)
        self.tensor = self._output.detach().requires_grad_()
        self._upstream = gradient_of[self.tensor] = torch.zeros_like(self._output)

    @staticmethod
    def can_replace(layers: list[nn.Module]) -> bool:
        n_trained = sum(parameter.requires_grad for parameter in layers[0].parameters())
        return takes_sparse_rows(layers) and n_trained == 2

    def fill(self, source: Any, rows: np.ndarray) -> None:
        self._rows = source[rows]
        self._output.copy_(sparse_linear(self._layer, self._rows))

    def backward(self) -> None:
        by_input = self._rows.T.tocsr()
        present = np.flatnonzero(np.diff(by_input.indptr))
        sums = sparse_product(by_input[present], self._upstream)
        self._weight_gradient.zero_()[
            torch.from_numpy(present).to(sums.device, non_blocking=True)
        ] = sums
        torch.sum(self._upstream, 0, out=self._bias_gradient)

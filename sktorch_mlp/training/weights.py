"""All of a network's parameters in one tensor, so that an optimizer step is one call."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from ..network.forward import MIN_SPARSE_INPUTS

# Dead units decay towards zero and would stay denormal, which processors handle very slowly.
_NEGLIGIBLE = 1e-30


class FlatWeights:
    """Turns a module's trainable parameters into views of ``values``, matrices first."""

    def __init__(self, module: nn.Module) -> None:
        trainable = [(name, p) for name, p in module.named_parameters() if p.requires_grad]
        if not trainable:
            raise ValueError("The network has no trainable parameters.")
        self.parameters = dict(sorted(trainable, key=lambda item: item[1].ndim < 2))
        self.shapes = {name: parameter.shape for name, parameter in self.parameters.items()}
        self.buffers = list(module.buffers())
        self.n_penalised = sum(p.numel() for p in self.parameters.values() if p.ndim >= 2)

        self.values = trainable[0][1].new_empty(sum(p.numel() for _, p in trainable))
        self.gradient = torch.empty_like(self.values)
        for name, view in self.views_of(self.values).items():
            parameter = self.parameters[name]
            parameter.data = view.copy_(parameter.data)
        self._module = module
        self._fingerprint = self._addresses()

    def views_of(self, flat: Tensor) -> dict[str, Tensor]:
        """Cut any tensor laid out like ``values`` into one view for each parameter."""
        pieces = flat.split([parameter.numel() for parameter in self.parameters.values()])
        return {
            name: _shaped(piece, parameter.shape)
            for (name, parameter), piece in zip(self.parameters.items(), pieces, strict=True)
        }

    def gradient_of_parameters(self) -> dict[Tensor, Tensor]:
        views = self.views_of(self.gradient)
        return {parameter: views[name] for name, parameter in self.parameters.items()}

    def is_stale(self) -> bool:
        """Whether a user has since moved, frozen or replaced a parameter."""
        return self._fingerprint != self._addresses()

    def tensors(self) -> list[Tensor]:
        """Everything in the module that training changes."""
        return [self.values, *self.buffers]

    def _addresses(self) -> list[tuple[int, bool]]:
        return [(p.data_ptr(), p.requires_grad) for p in self._module.parameters()]


class Snapshot:
    """The values of some tensors, to be put back later."""

    def __init__(self, tensors: list[Tensor]) -> None:
        self._pairs = [(tensor, tensor.clone()) for tensor in tensors]

    def restore(self) -> None:
        for tensor, copy in self._pairs:
            tensor.copy_(copy)


class RunningAverage:
    """The mean of some tensors over about their last ``horizon`` values."""

    def __init__(self, tensors: list[Tensor], horizon: float) -> None:
        self._pairs = [(t, t.clone()) for t in tensors if t.is_floating_point()]
        self._horizon, self._count = max(1.0, horizon), 0

    @contextmanager
    def updated_and_swapped_in(self) -> Iterator[None]:
        self._count += 1
        current = Snapshot([tensor for tensor, _ in self._pairs])
        for tensor, mean in self._pairs:
            tensor.copy_(mean.lerp_(tensor, max(1 / self._horizon, 2 / (self._count + 1))))
        yield
        current.restore()


def flush_negligible(tensors: list[Tensor]) -> None:
    for tensor in tensors:
        torch.hardshrink(tensor, _NEGLIGIBLE, out=tensor)


def to_arrays(tensors: dict[str, Tensor]) -> dict[str, np.ndarray]:
    return {name: np.array(t.numpy(force=True), order="C") for name, t in tensors.items()}


def _shaped(piece: Tensor, shape: torch.Size) -> Tensor:
    """Matrix products are up to four times as fast when the longer side is the contiguous one.

    Very wide inputs are the exception: they may be sparse, and are then read input by input.
    """
    if len(shape) == 2 and (shape[0] >= min(shape[1], 32) or shape[1] >= MIN_SPARSE_INPUTS):
        return piece.view(shape[1], shape[0]).T
    return piece.view(shape)

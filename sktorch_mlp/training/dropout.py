"""Dropout whose masks are ordinary tensors, redrawn before each step from a private generator."""

import numpy as np
import torch
from torch import Tensor, nn

from ..network.forward import Dropout, run_layers


class Noise:
    """The random stream behind one run's masks."""

    def __init__(self, seed: int, device: torch.device) -> None:
        self.bits = np.random.SFC64(seed)
        self.generator = None if device.type == "cpu" else torch.Generator(device).manual_seed(seed)


class DropoutMasks:
    """One mask for each ``nn.Dropout`` among some layers, at the shape of one batch."""

    def __init__(self, layers: list[nn.Module], batch: Tensor) -> None:
        self._masks: list[tuple[Tensor, float]] = []
        if any(type(layer) is nn.Dropout for layer in layers):
            with torch.no_grad():
                run_layers(layers, batch, self._add_mask)

    def draw(self, noise: Noise) -> None:
        for mask, rate in self._masks:
            scale = 1 / (1 - rate) if rate < 1 else 0.0
            if noise.generator is not None:
                mask.bernoulli_(1 - rate, generator=noise.generator).mul_(scale)
                continue
            # Sixteen random bits an element: ten times as fast as torch's bernoulli_ on a CPU.
            values = mask.numpy().reshape(-1)
            draws = noise.bits.random_raw(values.size // 4 + 1).view(np.uint16)[: values.size]
            np.copyto(values, draws >= round(rate * 2**16))
            values *= scale

    def dropout(self) -> Dropout:
        """A function for one forward pass, which applies the masks in turn."""
        masks = iter(self._masks)
        return lambda x, rate: x * next(masks)[0].to(x.dtype)

    def _add_mask(self, x: Tensor, rate: float) -> Tensor:
        self._masks.append((x.new_ones(x.shape), rate))
        return x

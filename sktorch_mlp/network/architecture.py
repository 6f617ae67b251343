"""What a network is made of, and its first weights."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import psutil
import torch
from torch import Tensor, nn

from ..persistence import saved
from .seeding import borrowed_global_generator, draw_seed

ACTIVATIONS: dict[str, type[nn.Module]] = {
    "identity": nn.Identity,
    "logistic": nn.Sigmoid,
    "tanh": nn.Tanh,
    "relu": nn.ReLU,
    "elu": nn.ELU,
    "selu": nn.SELU,
    "gelu": nn.GELU,
    "silu": nn.SiLU,
    "mish": nn.Mish,
    "leaky_relu": nn.LeakyReLU,
}
NORMALIZATIONS: dict[str, type[nn.Module]] = {"batch": nn.BatchNorm1d, "layer": nn.LayerNorm}
INITS = ("glorot_uniform", "he", "torch")

type Init = str | Callable[[Tensor], Any]
type NetworkFactory = Callable[[int, int], nn.Module]

_COPIES_IN_TRAINING = 5  # weights, gradients, two optimizer moments and the best weights


@saved
@dataclass(frozen=True)
class Architecture:
    """Enough to build a network again: an MLP, or whatever a user's ``factory`` returns."""

    n_inputs: int
    n_outputs: int
    dtype: str
    hidden: tuple[int, ...] = ()
    activation: str | Callable[[], nn.Module] = "relu"
    normalization: str | None = None
    dropout: float = 0.0
    factory: NetworkFactory | None = None

    @property
    def widths(self) -> tuple[int, ...]:
        return (self.n_inputs, *self.hidden, self.n_outputs)

    @cached_property
    def n_weights(self) -> int:
        return sum((fan_in + 1) * fan_out for fan_in, fan_out in pairwise(self.widths))

    @property
    def torch_dtype(self) -> torch.dtype:
        return getattr(torch, self.dtype)

    def build(self) -> nn.Module:
        """A network on the CPU, in evaluation mode, for the caller to load weights into."""
        return self._call_factory(seed=0) if self.factory else self._build_mlp()

    def build_initialised(self, init: Init, rng: np.random.RandomState) -> nn.Module:
        """A network ready to train. A factory's network keeps the weights that it came with."""
        if self.factory:
            return self._call_factory(draw_seed(rng))
        module = self._build_mlp()
        with torch.no_grad():
            for layer in linear_layers(module):
                self._initialise(layer, init, rng)
        return module

    def _build_mlp(self) -> nn.Sequential:
        self._refuse_if_too_large()
        layers: list[nn.Module] = []
        for fan_in, fan_out in pairwise(self.widths[:-1]):
            layers.append(_uninitialised_linear(fan_in, fan_out, self.torch_dtype))
            if self.normalization:
                normalization = NORMALIZATIONS[self.normalization]
                layers.append(normalization(fan_out, device="cpu", dtype=self.torch_dtype))
            layers.append(self._build_activation())
            if self.dropout:
                layers.append(nn.Dropout(self.dropout))
        layers.append(_uninitialised_linear(self.widths[-2], self.n_outputs, self.torch_dtype))
        return nn.Sequential(*layers).eval()

    def _build_activation(self) -> nn.Module:
        if isinstance(self.activation, str):
            return ACTIVATIONS[self.activation]()
        with borrowed_global_generator(0):
            return self.activation().to("cpu", self.torch_dtype)

    def _initialise(self, layer: nn.Linear, init: Init, rng: np.random.RandomState) -> None:
        if callable(init):
            with borrowed_global_generator(draw_seed(rng)):
                init(layer.weight)
            layer.bias.zero_()
            return
        fan_out, fan_in = layer.weight.shape
        glorot = math.sqrt((2 if self.activation == "logistic" else 6) / (fan_in + fan_out))
        weight_bound, bias_bound = {
            "glorot_uniform": (glorot, glorot),
            "he": (math.sqrt(6 / fan_in), 0.0),
            "torch": (1 / math.sqrt(fan_in), 1 / math.sqrt(fan_in)),
        }[init]
        # The same draws in the same order as scikit-learn, so that a seed means the same here.
        weight = rng.uniform(-weight_bound, weight_bound, (fan_in, fan_out))
        layer.weight.copy_(torch.from_numpy(weight).T)
        layer.bias.copy_(torch.from_numpy(rng.uniform(-bias_bound, bias_bound, fan_out)))

    def _call_factory(self, seed: int) -> nn.Module:
        assert self.factory is not None
        with borrowed_global_generator(seed), torch.no_grad():
            module = self.factory(self.n_inputs, self.n_outputs)
            if not isinstance(module, nn.Module):
                raise TypeError(f"`network` must return a torch.nn.Module, got {module!r}.")
            # A factory may hand out one pretrained network to every fit of a search.
            module = copy.deepcopy(module).to("cpu", self.torch_dtype).eval()
            # This also gives lazy layers their shapes.
            outputs = module(torch.zeros(2, self.n_inputs, dtype=self.torch_dtype, device="cpu"))
        if len(outputs) != 2 or outputs.numel() != 2 * self.n_outputs:
            raise ValueError(
                f"`network` must map inputs of shape (rows, {self.n_inputs}) to outputs of shape "
                f"(rows, {self.n_outputs}), but for 2 rows it gave {tuple(outputs.shape)}."
            )
        return module

    def _refuse_if_too_large(self) -> None:
        n_weights = self.n_weights
        needed = n_weights * self.torch_dtype.itemsize * _COPIES_IN_TRAINING
        if needed > 2**28 and needed > (available := psutil.virtual_memory().total):
            raise ValueError(
                f"hidden_layer_sizes={self.hidden} on {self.n_inputs:,} inputs makes {n_weights:,} "
                f"weights, which need {needed / 1e9:,.0f} GB of memory to train. This machine has "
                f"{available / 1e9:,.0f} GB. Use smaller layers."
            )


def linear_layers(module: nn.Module) -> list[nn.Linear]:
    return [layer for layer in module.children() if isinstance(layer, nn.Linear)]


def _uninitialised_linear(fan_in: int, fan_out: int, dtype: torch.dtype) -> nn.Linear:
    """The constructor would draw from the global generator or, on the meta device, import SymPy."""
    layer = nn.Linear.__new__(nn.Linear)
    nn.Module.__init__(layer)
    layer.in_features, layer.out_features = fan_in, fan_out
    layer.weight = nn.Parameter(torch.empty(fan_out, fan_in, dtype=dtype, device="cpu"))
    layer.bias = nn.Parameter(torch.empty(fan_out, dtype=dtype, device="cpu"))
    return layer

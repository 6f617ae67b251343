"""Optimizers over the flat weights.

Constructing a ``torch.optim`` optimizer imports torch._dynamo, which costs every search worker
a second. The built-in solvers therefore keep their own state and call torch's functional forms.
"""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.optim.adadelta import adadelta
from torch.optim.adam import adam

from .._torch_internals import fused_adam, fused_adamw
from ..persistence import map_children, saved
from .settings import OptimizerFactory, Settings
from .weights import FlatWeights, Snapshot, flush_negligible, to_arrays

_FLUSH_EVERY = 128  # steps: too few for a moment to decay from negligible to denormal


@saved
@dataclass
class SolverState:
    solver: str | OptimizerFactory
    n_steps: int
    last_rate: float
    memory: dict[Any, Any]


class Solver:
    """Moves the weights along ``weights.gradient``."""

    moment_names: ClassVar[tuple[str, ...]] = ()

    def __init__(self, solver: str | OptimizerFactory, weights: FlatWeights) -> None:
        self.solver, self.weights = solver, weights
        self.moments = [torch.zeros_like(weights.values) for _ in self.moment_names]
        self.n_steps, self.last_rate = 0, 0.0

    def step(self, rate: float, settings: Settings) -> None:
        self.n_steps += 1
        self._update(rate, settings)
        self.last_rate = rate
        if self.n_steps % _FLUSH_EVERY == 0:
            flush_negligible([self.weights.values, *self.moments])

    def _update(self, rate: float, settings: Settings) -> None:
        raise NotImplementedError

    def state(self) -> SolverState:
        return SolverState(self.solver, self.n_steps, self.last_rate, self._memory())

    def load(self, state: SolverState) -> None:
        self.n_steps, self.last_rate = state.n_steps, state.last_rate
        self._load_memory(state.memory)

    def checkpoint(self) -> Callable[[], None]:
        """A function that puts the solver back as it is now."""
        moments, counts = Snapshot(self.moments), (self.n_steps, self.last_rate)

        def restore() -> None:
            moments.restore()
            self.n_steps, self.last_rate = counts

        return restore

    def _memory(self) -> dict[Any, Any]:
        """By parameter name, so that the layout of the flat tensor is no part of the format."""
        moments = zip(self.moment_names, self.moments, strict=True)
        return {name: to_arrays(self.weights.views_of(moment)) for name, moment in moments}

    def _load_memory(self, memory: dict[Any, Any]) -> None:
        for name, moment in zip(self.moment_names, self.moments, strict=True):
            for parameter, view in self.weights.views_of(moment).items():
                view.copy_(torch.from_numpy(memory[name][parameter]))


class SGD(Solver):
    """scikit-learn's momentum, in which each past gradient keeps the rate of its own step."""

    moment_names = ("momentum_buffer",)

    def _update(self, rate: float, settings: Settings) -> None:
        values, gradient, (velocity,) = self.weights.values, self.weights.gradient, self.moments
        if settings.weight_decay:
            gradient.add_(values, alpha=settings.weight_decay)
        if settings.momentum:
            carried = settings.momentum * self.last_rate / rate
            torch.add(gradient, velocity, alpha=carried, out=velocity)
            if settings.nesterovs_momentum:
                gradient.add_(velocity, alpha=settings.momentum)
            else:
                gradient = velocity
        values.add_(gradient, alpha=-rate)


class _AdamKernel(Solver):
    """A rule that torch's fused Adam kernel can carry out, in one pass over the weights.

    The kernel is told of a step so late that its own bias corrections are 1. A rule that wants
    them folds them into the arguments, which saves advancing a tensor on every step.
    """

    def __init__(self, solver: str | OptimizerFactory, weights: FlatWeights) -> None:
        super().__init__(solver, weights)
        # Without momentum, the mean of the gradient is the gradient itself.
        mean, square = self.moments if len(self.moments) == 2 else (weights.gradient, *self.moments)
        late = weights.values.new_full((), 1e30, dtype=torch.float32)
        pieces = [_in_pieces(flat) for flat in (weights.values, weights.gradient, mean, square)]
        self._lists = [*pieces, [], [late] * len(pieces[0])]
        self._decoupled = solver == "adamw"
        public = partial(adam, foreach=False, decoupled_weight_decay=self._decoupled)
        self._kernel: Any = (fused_adamw if self._decoupled else fused_adam) or public

    def _run(self, rate: float, betas: tuple[float, float], decay: float, epsilon: float) -> None:
        self._kernel(
            *self._lists,
            lr=rate,
            beta1=betas[0],
            beta2=betas[1],
            weight_decay=decay,
            eps=epsilon,
            amsgrad=False,
            maximize=False,
        )


def _in_pieces(flat: Tensor) -> list[Tensor]:
    """The CUDA kernel gives up to 65,536 values to one block, which leaves most of a GPU idle."""
    size = 4096 * math.ceil(len(flat) / (16 * 4096))
    return list(flat.split(size)) if flat.is_cuda else [flat]


class Adam(_AdamKernel):
    """``adam`` as in scikit-learn and ``adamw`` as in torch, which place epsilon differently."""

    moment_names = ("exp_avg", "exp_avg_sq")

    def _update(self, rate: float, settings: Settings) -> None:
        root = math.sqrt(1 - settings.beta_2**self.n_steps)
        correction = root / (1 - settings.beta_1**self.n_steps)
        decay, epsilon = settings.weight_decay, settings.epsilon
        if self._decoupled:
            decay, epsilon = decay / correction, epsilon * root
        self._run(rate * correction, (settings.beta_1, settings.beta_2), decay, epsilon)


class RMSprop(_AdamKernel):
    """Adam without momentum or bias correction, with torch's constants."""

    moment_names = ("square_avg",)

    def _update(self, rate: float, settings: Settings) -> None:
        self._run(rate, (0.0, 0.99), settings.weight_decay, 1e-8)


class Adagrad(_AdamKernel):
    """Its sum of squared gradients is kept as their mean, and the count goes into the rate."""

    moment_names = ("square_avg",)

    def _update(self, rate: float, settings: Settings) -> None:
        root = math.sqrt(self.n_steps)
        self._run(rate / root, (0.0, 1 - 1 / self.n_steps), settings.weight_decay, 1e-10 / root)


class Adadelta(Solver):
    moment_names = ("square_avg", "acc_delta")

    def _update(self, rate: float, settings: Settings) -> None:
        square_avg, acc_delta = self.moments
        adadelta(
            [self.weights.values],
            [self.weights.gradient],
            [square_avg],
            [acc_delta],
            [torch.zeros((), device="cpu")],  # a count that the rule never reads
            foreach=False,
            lr=rate,
            rho=0.9,
            eps=1e-6,
            weight_decay=settings.weight_decay,
            maximize=False,
        )


class TorchOptimizer(Solver):
    """A user's optimizer. It gets the parameters one by one, as some rules need their shapes."""

    def __init__(self, solver: OptimizerFactory, weights: FlatWeights) -> None:
        super().__init__(solver, weights)
        self._gradient_of = weights.gradient_of_parameters()
        self._optimizer = solver(list(self._gradient_of), lr=own_rate(solver) or 1e-3)
        closure = inspect.signature(self._optimizer.step).parameters.get("closure")
        if closure and closure.default is closure.empty:
            raise ValueError(f"solver={solver!r} needs a closure. For L-BFGS use solver='lbfgs'.")

    def _update(self, rate: float, settings: Settings) -> None:
        for group in self._optimizer.param_groups:
            group["lr"] = rate
            if settings.weight_decay is not None:
                group["weight_decay"] = settings.weight_decay
        for parameter, gradient in self._gradient_of.items():
            parameter.grad = gradient
        with torch.inference_mode(False):
            self._optimizer.step()
        self._optimizer.zero_grad()

    def checkpoint(self) -> Callable[[], None]:
        return partial(self.load, self.state())

    def _memory(self) -> dict[Any, Any]:
        def to_numpy(node: Any) -> Any:
            is_tensor = isinstance(node, Tensor)
            return node.numpy(force=True).copy() if is_tensor else map_children(to_numpy, node)

        return to_numpy(self._optimizer.state_dict())

    def _load_memory(self, memory: dict[Any, Any]) -> None:
        def to_torch(node: Any) -> Any:
            is_array = isinstance(node, np.ndarray)
            return torch.from_numpy(node.copy()) if is_array else map_children(to_torch, node)

        self._optimizer.load_state_dict(to_torch(memory))
        # Some kernels assume that a moment is laid out in memory as its parameter is.
        for parameter, state in self._optimizer.state.items():
            for name, value in state.items():
                if isinstance(value, Tensor) and value.shape == parameter.shape:
                    state[name] = torch.empty_like(parameter, dtype=value.dtype).copy_(value)


SOLVERS: dict[str, type[Solver]] = {
    "sgd": SGD,
    "adam": Adam,
    "adamw": Adam,
    "rmsprop": RMSprop,
    "adagrad": Adagrad,
    "adadelta": Adadelta,
}


def make_solver(solver: str | OptimizerFactory, weights: FlatWeights) -> Solver:
    if isinstance(solver, str):
        return SOLVERS[solver](solver, weights)
    return TorchOptimizer(solver, weights)


def own_rate(solver: OptimizerFactory) -> float | None:
    """The default rate of an optimizer class, or the one given to a partial of it."""
    rate = inspect.signature(solver).parameters.get("lr")
    return float(rate.default) if rate and isinstance(rate.default, int | float) else None

"""The gradient of one batch: written once, run eagerly or replayed."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from ..network.forward import run_layers
from ..network.losses import CrossEntropy, Loss
from ..network.products import BoundCall
from .cuda_graph import CudaGraph
from .data import Dataset, Index, Slot
from .dropout import DropoutMasks, Noise
from .recording import NotReplayableError
from .replay import compile_replay
from .sparse import SparseLayer
from .weights import FlatWeights, Snapshot

_BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)


@dataclass(frozen=True)
class StepKind:
    """All that a recording depends on, beyond the weights."""

    layers: tuple[nn.Module, ...] | None  # None unless they are all pure
    n_rows: int
    n_inputs: int
    n_targets: int
    loss: Loss
    weighted: bool
    sparse: bool
    mixed_precision: bool
    replay: bool


class GradientStep:
    """Leaves the gradient of a batch's mean loss in ``weights.gradient``."""

    def __init__(self, module: nn.Module, weights: FlatWeights, kind: StepKind) -> None:
        self._module, self._weights, self._kind = module, weights, kind
        self._layers = None if kind.layers is None else list(kind.layers)
        dtype, device = weights.values.dtype, weights.values.device

        gradient_of = weights.gradient_of_parameters()
        self._X: Slot | SparseLayer
        if kind.sparse and self._layers and SparseLayer.can_replace(self._layers):
            self._X = SparseLayer(self._layers.pop(0), kind.n_rows, gradient_of)
        else:
            self._X = Slot((kind.n_rows, kind.n_inputs), dtype, device)
        target_dtype = torch.int64 if isinstance(kind.loss, CrossEntropy) else dtype
        self._y = Slot((kind.n_rows, kind.n_targets), target_dtype, device)
        self._weight = Slot((kind.n_rows,), dtype, device)
        self._equal_shares = self._weight.tensor.fill_(1) / kind.n_rows
        self._masks = DropoutMasks(self._layers or [], self._X.tensor)

        self._losses = weights.values.new_zeros(kind.n_rows)
        # By place in the batch, for the caller to reset.
        self.loss_sums = torch.zeros_like(self._losses)
        self._variables = list(gradient_of)
        self._results = [self._losses, *gradient_of.values()]

        self._add_losses: BoundCall = partial(
            self.loss_sums.addcmul_, self._losses, self._weight.tensor
        )
        if device.type == "cpu" and not kind.weighted:
            sums = self.loss_sums.numpy()
            self._add_losses = partial(np.add, sums, self._losses.numpy(), sums)

        self.replay: list[BoundCall] | None = None
        self._is_verified = False
        if kind.replay and self._layers is not None and kind.loss.is_pure:
            with self._buffers_kept(), self._training_mode(), suppress(NotReplayableError):
                self.replay = compile_replay(self._differentiate, self._results)

    def __call__(self, data: Dataset, rows: Index, noise: Noise | None) -> None:
        """Take the gradient on ``rows``, and add their weighted losses to ``loss_sums``."""
        self._X.fill(data.X, rows)
        self._y.fill(data.y, rows)
        if data.weight is not None:
            self._weight.fill(data.weight, rows)
        if noise:
            self._masks.draw(noise)

        if self.replay is None:
            self._run_eagerly()
        elif self._is_verified:
            for call in self.replay:
                call()
        else:
            self._replay_and_verify(self.replay)

        if isinstance(self._X, SparseLayer):
            self._X.backward()
        self._add_losses()

    def _differentiate(self) -> list[Tensor]:
        """Each row's loss, then the gradient of their weighted mean for each variable."""
        kind, X = self._kind, self._X.tensor
        mixed = partial(torch.autocast, X.device.type, torch.bfloat16, cache_enabled=False)
        with mixed() if kind.mixed_precision else nullcontext():
            if self._layers is None:
                outputs = self._module(X)
            else:
                outputs = run_layers(self._layers, X, self._masks.dropout())
        if outputs.ndim != 2:
            outputs = outputs.reshape(kind.n_rows, -1)
        losses = kind.loss(outputs.to(X.dtype), self._y.tensor)
        shares = self._weight.tensor * self._equal_shares if kind.weighted else self._equal_shares
        # Given as grad_outputs, the shares would make torch import SymPy: half a second.
        losses.register_hook(lambda _: shares)
        gradients = torch.autograd.grad(losses.sum(), self._variables, materialize_grads=True)
        return [losses, *gradients]

    def _run_eagerly(self) -> None:
        with self._training_mode():
            values = self._differentiate()
        for result, value in zip(self._results, values, strict=True):
            result.copy_(value.detach())

    def _replay_and_verify(self, replay: list[BoundCall]) -> None:
        """The recording saw a batch of zeros. Trust it once it matches eager on a real one."""
        with self._buffers_kept():
            self._run_eagerly()
        expected = [result.clone() for result in self._results]
        before = Snapshot(self._weights.buffers)
        for call in replay:
            call()
        tolerance = 5e-2 if self._kind.mixed_precision else 1e-3
        errors = torch.stack(
            [torch.dist(*pair) for pair in zip(self._results, expected, strict=True)]
        )
        sizes = torch.stack([value.norm() for value in expected])
        # A gradient that cancels to zero is all rounding, so each is judged against the largest.
        self._is_verified = bool(errors.max() <= tolerance * sizes[1:].max() + 1e-5 * sizes[0])
        if not self._is_verified:
            self.replay = None
            before.restore()
            self._run_eagerly()
        elif self._losses.is_cuda:
            self.replay = [CudaGraph(replay, self._losses.device)]

    @contextmanager
    def _training_mode(self) -> Iterator[None]:
        self._module.train()
        if self._kind.n_rows == 1:  # one row has no variance, so use the running statistics
            for layer in self._module.modules():
                if isinstance(layer, _BATCH_NORMS):
                    layer.eval()
        try:
            with torch.inference_mode(False), torch.enable_grad():
                yield
        finally:
            self._module.eval()

    @contextmanager
    def _buffers_kept(self) -> Iterator[None]:
        snapshot = Snapshot(self._weights.buffers)
        yield
        snapshot.restore()

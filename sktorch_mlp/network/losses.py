"""Losses on raw network outputs, one value for each row.

Outputs have shape (rows, outputs). So do targets, except that class numbers have shape (rows, 1).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn import functional

from ..persistence import saved


@dataclass(frozen=True)
class Loss:
    """A loss, the link from raw outputs to predictions, and the score that goes with them."""

    is_pure: ClassVar[bool] = True
    out_activation: ClassVar[str] = "identity"

    def __call__(self, outputs: Tensor, targets: Tensor) -> Tensor:
        losses = self.elementwise(outputs, targets)
        return losses.squeeze(1) if losses.shape[1] == 1 else losses.sum(1)

    def elementwise(self, outputs: Tensor, targets: Tensor) -> Tensor:
        raise NotImplementedError

    def link(self, outputs: Tensor) -> Tensor:
        return outputs

    def reported_share(self, n_outputs: int) -> float:
        """What the loss is multiplied by in curves. Gradients always follow the sum."""
        return 1.0

    def score(self, outputs: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        """R², averaged over outputs. ``weights`` sum to one."""
        error = weights @ (self.link(outputs) - targets).square()
        spread = weights @ (targets - weights @ targets).square()
        return torch.where(spread > 0, 1 - error / spread, 0).mean()


@saved
@dataclass(frozen=True)
class SquaredError(Loss):
    def elementwise(self, outputs: Tensor, targets: Tensor) -> Tensor:
        errors = outputs - targets
        return 0.5 * errors * errors

    def reported_share(self, n_outputs: int) -> float:
        return 1 / n_outputs  # as scikit-learn reports it


@saved
@dataclass(frozen=True)
class AbsoluteError(Loss):
    def elementwise(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return (outputs - targets).abs()


@saved
@dataclass(frozen=True)
class Huber(Loss):
    def elementwise(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return functional.huber_loss(outputs, targets, reduction="none")


@saved
@dataclass(frozen=True)
class Poisson(Loss):
    """Half the Poisson deviance, with a log link."""

    out_activation: ClassVar[str] = "exp"

    def elementwise(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return outputs.exp() + (torch.xlogy(targets, targets) - targets - targets * outputs)

    def link(self, outputs: Tensor) -> Tensor:
        return outputs.exp()


@saved
@dataclass(frozen=True)
class Pinball(Loss):
    """The outputs hold each target's ``quantiles`` side by side."""

    quantiles: tuple[float, ...]

    def elementwise(self, outputs: Tensor, targets: Tensor) -> Tensor:
        errors = targets.unsqueeze(2) - outputs.unflatten(1, (-1, len(self.quantiles)))
        levels = _constant(self.quantiles, outputs.dtype, outputs.device)
        return (levels * errors + (-errors).relu()).flatten(1)

    def link(self, outputs: Tensor) -> Tensor:
        """Sorting crossed quantiles never raises their loss (Chernozhukov et al. 2010)."""
        ranks = sorted(self.quantiles)
        as_given = [ranks.index(quantile) for quantile in self.quantiles]
        ordered = outputs.unflatten(1, (-1, len(ranks))).sort(dim=2).values
        return ordered[:, :, as_given].flatten(1)

    def score(self, outputs: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        """The mean pinball D²: the share of a constant quantile's loss that is explained."""
        ordered, order = targets.T.sort(dim=1)
        levels = outputs.new_tensor(self.quantiles).repeat(len(ordered), 1)
        positions = torch.searchsorted(weights[order].cumsum(1).contiguous(), levels)
        constant = ordered.gather(1, positions.clamp(max=len(targets) - 1)).reshape(1, -1)
        error = weights @ self.elementwise(self.link(outputs), targets)
        spread = weights @ self.elementwise(constant, targets)
        return torch.where(spread > 0, 1 - error / spread, 0).mean()


@saved
@dataclass(frozen=True)
class CustomLoss(Loss):
    """A user's ``function(prediction, target)``, called in the user's units.

    Dividing by ``unit`` gives it the size of a built-in loss, so that ``tol`` and the learning
    rate mean the same as for those.
    """

    function: Callable[[Tensor, Tensor], Tensor]
    center: tuple[float, ...]
    scale: tuple[float, ...]
    unit: float = 1.0

    is_pure: ClassVar[bool] = False

    def elementwise(self, outputs: Tensor, targets: Tensor) -> Tensor:
        center, scale = (
            _constant(values, outputs.dtype, outputs.device) for values in (self.center, self.scale)
        )
        losses = self.function(outputs * scale + center, targets * scale + center) / self.unit
        if losses.shape not in ((), outputs.shape, outputs.shape[:1]):
            raise ValueError(
                f"`loss` got predictions and targets of shape {tuple(outputs.shape)} and returned "
                f"{tuple(losses.shape)}. Return a loss for each element or row, or their mean."
            )
        return (
            losses.expand(len(outputs), 1) if losses.ndim == 0 else losses.reshape(len(losses), -1)
        )


@saved
@dataclass(frozen=True)
class BinaryLogLoss(Loss):
    """One logit for each label: two classes, or a multilabel target."""

    smoothing: float = 0.0

    out_activation: ClassVar[str] = "logistic"

    def elementwise(self, outputs: Tensor, targets: Tensor) -> Tensor:
        if self.smoothing:
            targets = targets * (1 - self.smoothing) + self.smoothing / 2
        # Past 40, softplus(x) is x even in float64.
        return functional.softplus(outputs, threshold=40) + outputs * -targets

    def link(self, outputs: Tensor) -> Tensor:
        return outputs.sigmoid()

    def score(self, outputs: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        """Accuracy: every label of a row must be right."""
        return weights @ ((outputs > 0) == targets).all(1).to(weights.dtype)


@saved
@dataclass(frozen=True)
class CrossEntropy(Loss):
    smoothing: float = 0.0

    out_activation: ClassVar[str] = "softmax"

    def __call__(self, outputs: Tensor, targets: Tensor) -> Tensor:
        outputs, targets, classes = _as_stored(outputs, targets)
        log_probabilities = outputs.log_softmax(classes)
        losses = -log_probabilities.gather(classes, targets).squeeze(classes)
        if self.smoothing:
            losses = (1 - self.smoothing) * losses - self.smoothing * log_probabilities.mean(
                classes
            )
        return losses

    def link(self, outputs: Tensor) -> Tensor:
        return outputs.softmax(1) if outputs.is_contiguous() else outputs.T.softmax(0).T

    def score(self, outputs: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        """Accuracy."""
        return weights @ (outputs.argmax(1) == targets.squeeze(1)).to(weights.dtype)


def _as_stored(outputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor, int]:
    """Both in the layout that spares the softmax a copy, and the axis of the classes."""
    return (outputs, targets, 1) if outputs.is_contiguous() else (outputs.T, targets.T, 0)


@lru_cache(maxsize=32)
def _constant(values: tuple[float, ...], dtype: torch.dtype, device: torch.device) -> Tensor:
    """Kept, as sending it to an accelerator would make every batch wait."""
    with torch.inference_mode(False):
        return torch.tensor(values, dtype=dtype, device=device)

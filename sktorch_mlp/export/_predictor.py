"""A whole prediction, from unscaled numbers to the user's units, as one traceable module.

Arrays become tensors beforehand, as the tracer that a ``len(x)`` in a user's network calls for
cannot follow NumPy.
"""

import torch
from torch import Tensor, nn

from ..encoding.targets import Labels, Quantities
from ..estimators._model import Model
from ._network import EncodedNetwork


class Predictor(nn.Module):
    """Takes float64, so that a large offset is removed before any precision is lost to a cast."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        encoder, target = model.encoder, model.target
        scaling = encoder.scaling
        self.center = torch.tensor(scaling.center if scaling else 0.0)
        self.scale = torch.tensor(scaling.scale if scaling else 1.0)
        self.fills_gaps = encoder.allows_missing and not encoder.expansion
        self.dtype = model.architecture.torch_dtype
        self.network = EncodedNetwork(model).cpu()
        self.loss = model.loss
        self.decode = ToLabels(target) if isinstance(target, Labels) else ToUnits(target)
        self.eval()

    def forward(self, numbers: Tensor) -> tuple[Tensor, ...]:
        standardised = ((numbers - self.center) / self.scale).to(self.dtype)
        if self.fills_gaps:
            standardised = standardised.masked_fill(standardised.isnan(), 0)
        return self.decode(self.loss.link(self.network(standardised).double()))


class ToLabels(nn.Module):
    """Gives each label's position in ``classes_``, and a probability for each class."""

    def __init__(self, target: Labels) -> None:
        super().__init__()
        self.is_multilabel, self.n_classes = target.is_multilabel, len(target.classes)

    def forward(self, probabilities: Tensor) -> tuple[Tensor, Tensor]:
        if self.is_multilabel:
            return (probabilities > 0.5).long(), probabilities
        if self.n_classes == 1:
            probabilities = torch.ones_like(probabilities)
        elif self.n_classes == 2:
            probabilities = torch.cat([1 - probabilities, probabilities], dim=1)
        return probabilities.argmax(1), probabilities


class ToUnits(nn.Module):
    """Gives predictions with an axis only for several targets or quantiles."""

    def __init__(self, target: Quantities) -> None:
        super().__init__()
        scaling = target.scaling
        self.center = torch.tensor(scaling.center[:, None] if scaling else 0.0)
        self.spread = torch.tensor(scaling.spread[:, None] if scaling else 1.0)
        self.n_targets, self.n_quantiles = target.n_targets, target.n_quantiles

    def forward(self, predictions: Tensor) -> tuple[Tensor]:
        values = predictions.unflatten(1, (self.n_targets, -1)) * self.spread + self.center
        values = values if self.n_quantiles else values[:, :, 0]
        return (values if self.n_targets > 1 else values[:, 0],)

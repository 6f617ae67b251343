"""A whole prediction, from unscaled numbers to the user's units, as one traceable module."""

import torch
from torch import Tensor, nn

from ..encoding.targets import Labels
from ..estimators._model import Model
from ._network import EncodedNetwork


class Predictor(nn.Module):
    """Takes float64, so that a large offset is removed before any precision is lost to a cast.

    A regressor returns its predictions. A classifier returns the positions of its labels in
    ``classes_``, and its probabilities.
    """

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.network = EncodedNetwork(model).cpu()
        self.target, self.loss = model.target, model.loss
        self.dtype = model.architecture.torch_dtype
        self.eval()

    def forward(self, numbers: Tensor) -> tuple[Tensor, ...]:
        outputs = self.network(self._standardise(numbers)).double()
        if isinstance(self.target, Labels):
            return self._classify(outputs)
        return (self._in_units(self.loss.link(outputs)),)

    def _standardise(self, numbers: Tensor) -> Tensor:
        encoder = self.network.encoder
        if scaling := encoder.scaling:
            numbers = (numbers - torch.tensor(scaling.center)) / torch.tensor(scaling.scale)
        if encoder.allows_missing and not encoder.expansion:
            numbers = numbers.masked_fill(numbers.isnan(), 0)
        return numbers.to(self.dtype)

    def _classify(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        probabilities = self.loss.link(logits)
        if self.target.is_multilabel:
            return (logits > 0).long(), probabilities
        if len(self.target.classes) == 1:
            probabilities = torch.ones_like(probabilities)
        elif not self.target.is_multiclass:
            probabilities = torch.cat([1 - probabilities, probabilities], dim=1)
        return probabilities.argmax(1), probabilities

    def _in_units(self, predictions: Tensor) -> Tensor:
        target = self.target
        values = predictions.unflatten(1, (target.n_targets, -1))
        if scaling := target.scaling:
            values = (
                values * torch.tensor(scaling.spread)[:, None]
                + torch.tensor(scaling.center)[:, None]
            )
        values = values if target.n_quantiles else values[:, :, 0]
        return values if target.n_targets > 1 else values[:, 0]

"""A copy of a fitted network, with the steps around it that torch can differentiate and trace."""

import copy

import torch
from torch import Tensor, nn

from ..estimators._model import Model


class EncodedNetwork(nn.Module):
    """From a standardised table to raw outputs, of shape (rows, outputs)."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.encoder = copy.deepcopy(model.encoder)
        self.network = copy.deepcopy(model.module)
        self.n_outputs = model.architecture.n_outputs
        self.eval()

    def forward(self, standardised: Tensor) -> Tensor:
        table = standardised.cpu()  # where the encoder keeps its constants
        if not self.encoder.continuation:
            return self._outputs(table, standardised.device)

        # Every row gets a chord, with a factor of zero within range, so that no shape depends on
        # the values. One batch holds both ends, so that batch normalisation treats them alike.
        inner, factors = self.encoder.continuation.chords(table)
        both = self._outputs(torch.cat([table, inner]), standardised.device)
        outputs, at_inner = both.unflatten(0, (2, -1)).unbind()
        return outputs + factors.to(outputs) * (outputs - at_inner)

    def _outputs(self, table: Tensor, device: torch.device) -> Tensor:
        inputs = self.encoder.expansion(table) if self.encoder.expansion else table
        return self.network(inputs.to(device)).reshape(-1, self.n_outputs)

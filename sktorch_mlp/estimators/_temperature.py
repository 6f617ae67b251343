"""Temperature scaling (Guo et al. 2017): one factor on the logits, fitted on held-out rows."""

import torch

from ..network.architecture import linear_layers
from ._fitting import Job

_FACTORS = [2 ** (step / 8) for step in range(-8, 9)]


def apply_temperature(jobs: list[Job]) -> None:
    """The factor goes into the last layer, so that the bare network stays the whole model."""
    losses = torch.zeros(len(_FACTORS))
    for job in jobs:
        if evaluation := job.evaluation():
            outputs = evaluation.outputs()
            losses += torch.tensor([evaluation.loss(factor * outputs) for factor in _FACTORS])
    factor = _FACTORS[int(losses.argmin())]
    for job in jobs:
        for parameter in linear_layers(job.learner.module)[-1].parameters():
            parameter.detach().mul_(factor)

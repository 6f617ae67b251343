"""Temperature scaling (Guo et al. 2017): one factor on the logits, fitted on held-out rows."""

import torch

from ..training.evaluation import Evaluation

_DOUBLINGS = [step / 8 for step in range(-8, 9)]
_COST_OF_DOUBLING = 8.0  # in nats: a few rows that all happen to be right are no evidence


def logit_factor(evaluations: list[Evaluation]) -> float:
    costs = _COST_OF_DOUBLING * torch.tensor(_DOUBLINGS).square()
    for evaluation in evaluations:
        logits = evaluation.outputs()
        costs += len(logits) * torch.tensor([evaluation.loss(2**d * logits) for d in _DOUBLINGS])
    return float(2 ** _DOUBLINGS[int(costs.argmin())])

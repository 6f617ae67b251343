"""Temperature scaling (Guo et al. 2017): one factor on the logits, fitted on held-out rows."""

import numpy as np

from ..training.evaluation import Evaluation

_DOUBLINGS = np.linspace(-1, 1, 17)
_COST_OF_DOUBLING = 8.0  # in nats: a few rows that all happen to be right are no evidence


def logit_factor(evaluations: list[Evaluation]) -> float:
    factors, costs = (2**_DOUBLINGS).tolist(), _COST_OF_DOUBLING * _DOUBLINGS**2
    for evaluation in evaluations:
        logits = evaluation.outputs()
        costs += [len(logits) * evaluation.loss(factor * logits) for factor in factors]
    return factors[costs.argmin()]

"""Full-batch training with SciPy's L-BFGS-B, as in scikit-learn."""

from collections.abc import Callable

import numpy as np
import torch
from scipy.optimize import OptimizeResult, minimize

from .data import Dataset
from .learner import Learner
from .objective import Objective
from .settings import Settings


def run_lbfgs(
    learner: Learner,
    data: Dataset,
    objective: Objective,
    settings: Settings,
    begin_epoch: Callable[[], None],
    end_epoch: Callable[[float], bool],
) -> bool:
    """Minimise the loss on all rows. Return whether that ended before the limits did."""
    values, gradient = learner.weights.values, learner.weights.gradient
    batches = objective.batches(data.rows)

    def loss_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        begin_epoch()
        values.copy_(torch.from_numpy(point))
        total = torch.zeros_like(gradient)
        for rows in batches:
            objective.differentiate_loss(rows)
            total.add_(gradient, alpha=len(rows) / len(data))
        gradient.copy_(total)
        objective.add_penalty(len(data))
        return sum(objective.collect()), gradient.numpy(force=True).astype(np.float64)

    def end_iteration(intermediate_result: OptimizeResult) -> None:
        if end_epoch(intermediate_result.fun):
            raise StopIteration

    result = minimize(
        loss_and_gradient,
        values.numpy(force=True).astype(np.float64),
        method="L-BFGS-B",
        jac=True,
        callback=end_iteration,
        options={"maxfun": settings.max_fun, "maxiter": settings.max_iter, "gtol": settings.tol},
    )
    values.copy_(torch.from_numpy(result.x))
    if not result.nit:
        end_epoch(result.fun)
    return result.status != 1

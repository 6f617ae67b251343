"""Full-batch training with L-BFGS (Nocedal 1980), stopping as scikit-learn's does.

SciPy's version spends longer on its own bookkeeping, in float64 on the host, than the network
does on the gradient, and its threads fight torch's.
"""

import math
from collections import deque

import torch
from torch import Tensor

from .data import Dataset
from .objective import Objective
from .settings import Settings
from .weights import FlatWeights

_MEMORY = 10
_MAX_TRIALS = 25
_LEAST_GAIN = 2.2e-9  # of the loss
_ENOUGH_FALL, _ENOUGH_FLATTENING = 1e-4, 0.9  # Wolfe's conditions


class LBFGS:
    def __init__(
        self, weights: FlatWeights, data: Dataset, objective: Objective, settings: Settings
    ) -> None:
        self._values, self._gradient = weights.values, weights.gradient
        self._objective, self._settings = objective, settings
        self._batches, self._n_rows = objective.batches(data.rows), len(data)
        self._pairs: deque[tuple[Tensor, Tensor, float]] = deque(maxlen=_MEMORY)
        self.n_evaluations, self.has_converged = 0, False
        self._loss = self._evaluate()

    def iterate(self) -> float:
        """Move the weights once, and return the new loss."""
        before, self._loss = self._loss, self._search_line(self._direction(), self._loss)
        has_stalled = before - self._loss <= _LEAST_GAIN * max(abs(before), 1)
        self.has_converged = has_stalled or self._gradient.abs().max().item() <= self._settings.tol
        return self._loss

    def _evaluate(self) -> float:
        """Return the loss on all rows, and leave its gradient."""
        self.n_evaluations += 1
        if len(self._batches) == 1:
            self._objective.differentiate_loss(self._batches[0])
        else:
            total = torch.zeros_like(self._gradient)
            for rows in self._batches:
                self._objective.differentiate_loss(rows)
                total.add_(self._gradient, alpha=len(rows) / self._n_rows)
            self._gradient.copy_(total)
        self._objective.add_penalty(self._n_rows)
        return sum(self._objective.collect())

    def _direction(self) -> Tensor:
        """The two-loop recursion: downhill, bent by the curvature that recent moves met."""
        direction = -self._gradient
        if not self._pairs:
            return direction / direction.norm().clamp(min=1e-30)
        shares = []
        for move, change, curvature in reversed(self._pairs):
            shares.append(move.dot(direction).item() / curvature)
            direction.add_(change, alpha=-shares[-1])
        _, change, curvature = self._pairs[-1]
        direction *= curvature / change.dot(change)
        for move, change, curvature in self._pairs:
            direction.add_(move, alpha=shares.pop() - change.dot(direction).item() / curvature)
        return direction

    def _search_line(self, direction: Tensor, loss: float) -> float:
        """Find a step that meets the weak Wolfe conditions, which suit kinks like ReLU's."""
        start, start_gradient = self._values.clone(), self._gradient.clone()
        slope = start_gradient.dot(direction).item()
        step, too_short, too_long = 1.0, 0.0, math.inf
        for _ in range(_MAX_TRIALS):
            torch.add(start, direction, alpha=step, out=self._values)
            new_loss = self._evaluate()
            new_slope = self._gradient.dot(direction).item()
            if not new_loss <= loss + _ENOUGH_FALL * step * slope:
                too_long = step
            elif new_slope < _ENOUGH_FLATTENING * slope:
                too_short = step
            else:
                if (curvature := step * (new_slope - slope)) > 0:
                    self._pairs.append(
                        (direction * step, self._gradient - start_gradient, curvature)
                    )
                return new_loss
            if too_short:
                step = min(2 * step, (too_short + too_long) / 2)
            else:  # towards the bottom of the parabola that fits what is known
                rise = new_loss - loss - step * slope
                step *= max(0.1, -step * slope / (2 * rise)) if rise > 0 else 0.1
        self._values.copy_(start + too_short * direction if too_short else start)
        return self._evaluate()

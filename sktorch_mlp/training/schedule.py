"""The learning rate of each step, and when to stop."""

import math
from dataclasses import dataclass

from ..persistence import saved
from .settings import Settings

SCHEDULES = ("constant", "invscaling", "adaptive", "cosine")

_WARM_UP_SHARE = 0.05


@saved
@dataclass
class Schedule:
    """Where a run stands. ``partial_fit`` carries one from call to call."""

    rows_seen: int = 0
    plateau_scale: float = 1.0
    best_loss: float = math.inf
    n_stalled_epochs: int = 0

    def rates(self, settings: Settings, epoch: int, n_batches: int) -> list[float]:
        """One rate for each step of an epoch."""
        rate = settings.learning_rate_init
        if settings.learning_rate == "cosine":
            n_steps = settings.max_iter * n_batches
            steps = range(epoch * n_batches, (epoch + 1) * n_batches)
            return [rate * _warm_cosine(step, n_steps) for step in steps]
        if settings.learning_rate == "invscaling":
            rate /= (self.rows_seen + 1) ** settings.power_t
        elif settings.learning_rate == "adaptive":
            rate *= self.plateau_scale
        return [rate] * n_batches

    def should_stop(self, loss: float, settings: Settings) -> bool:
        """Take in an epoch's loss. When it stalls, ``adaptive`` first tries a lower rate."""
        has_improved = loss <= self.best_loss - settings.tol
        self.n_stalled_epochs = 0 if has_improved else self.n_stalled_epochs + 1
        self.best_loss = min(self.best_loss, loss)
        if self.n_stalled_epochs <= settings.n_iter_no_change:
            return False
        # The margin keeps rounding from costing a further plateau: 0.01 * 0.1**5 > 1e-7.
        floor = settings.min_learning_rate * (1 + 1e-9)
        rate = settings.learning_rate_init * self.plateau_scale
        if settings.learning_rate != "adaptive" or settings.solver == "lbfgs" or rate <= floor:
            return True
        self.plateau_scale *= settings.plateau_factor
        self.n_stalled_epochs = 0
        return False


def _warm_cosine(step: int, n_steps: int) -> float:
    n_warm_up = int(_WARM_UP_SHARE * n_steps)
    if step < n_warm_up:
        return (step + 1) / (n_warm_up + 1)
    return math.cos(math.pi / 2 * (step - n_warm_up) / (n_steps - n_warm_up)) ** 2

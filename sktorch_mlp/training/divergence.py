"""Turn a run that has blown up into an error, before it can become predictions."""

import math

import torch

from .data import Dataset
from .evaluation import Evaluation
from .learner import Learner
from .settings import Settings

_PROBE_ROWS = 256
_TIMES_WORSE_THAN_UNTRAINED = 20


class DivergenceCheck:
    def __init__(self, learner: Learner, data: Dataset, settings: Settings) -> None:
        self._learner, self._data, self._settings = learner, data, settings
        if learner.history.untrained_loss is None:
            probe = self._probe()
            learner.history.untrained_loss = probe.loss(probe.outputs())

    def check_loss(self, loss: float) -> None:
        if not math.isfinite(loss):
            raise self._error(loss)

    def check_weights(self) -> None:
        """Adam and its kin stay finite at any rate, so compare with knowing nothing at all."""
        values = self._learner.weights.values
        if self._settings.incremental and float(values @ values) < len(values):
            return  # weights this small have not blown up, and a stream should not pay to know
        probe = self._probe()
        outputs = probe.outputs()
        untrained = self._learner.history.untrained_loss or 0.0
        # The floor is for targets that an untrained network happens to fit, such as a constant.
        baseline = max(untrained, probe.loss(torch.zeros_like(outputs)), 0.5)
        if not (loss := probe.loss(outputs)) <= _TIMES_WORSE_THAN_UNTRAINED * baseline:
            raise self._error(loss)

    def _probe(self) -> Evaluation:
        rows = self._data.rows[:: math.ceil(len(self._data) / _PROBE_ROWS)]
        return Evaluation(self._learner, self._data.subset(rows), self._settings.loss)

    def _error(self, loss: float) -> ValueError:
        remedy = "Check the data for huge values, and leave `preprocessing` on to scale them."
        if self._settings.solver != "lbfgs":
            rate = self._settings.learning_rate_init
            remedy = f"Try a learning rate below learning_rate_init={rate:g}. {remedy}"
        return ValueError(f"Training diverged: the loss reached {loss:.3g}. {remedy}")

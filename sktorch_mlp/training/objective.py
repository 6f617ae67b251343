"""The penalised loss and its gradient, batch by batch."""

import numpy as np
import torch

from ..network.forward import pure_layers
from ..network.seeding import draw_seed
from .data import Dataset, Index
from .dropout import Noise
from .learner import Learner
from .settings import Settings
from .step import GradientStep, StepKind

_MIN_USES_TO_RECORD = 8


class Objective:
    """Sums stay on the device until `collect`, so that no batch waits for an accelerator."""

    def __init__(self, learner: Learner, data: Dataset, settings: Settings) -> None:
        self._learner, self._data, self._settings = learner, data, settings
        weights = learner.weights
        self._penalised = weights.values[: weights.n_penalised]
        self._penalised_row = self._penalised[None]
        self._penalty_gradient = weights.gradient[: weights.n_penalised]
        # Weights count as repeated rows, so their size sets the strength of the penalty.
        self._alpha = settings.alpha / data.mean_weight

        self._square_sum = weights.values.new_zeros(1)

        layers = pure_layers(learner.module)
        self._layers = None if layers is None else tuple(layers)
        self.is_pure = layers is not None and settings.loss.is_pure
        has_dropout = any(type(layer) is torch.nn.Dropout for layer in layers or [])
        self._noise = Noise(draw_seed(learner.rng), learner.device) if has_dropout else None

        n_full, n_left = divmod(len(data), settings.batch_size)
        uses = {settings.batch_size: n_full, n_left: 1}
        self._steps = {size: self._step(size, count) for size, count in uses.items() if size}

    def batches(self, order: np.ndarray) -> list[Index]:
        return self._data.batches(order, self._settings.batch_size)

    def differentiate_loss(self, rows: Index) -> None:
        """Set the gradient to that of the mean loss on ``rows``."""
        self._steps[len(rows)](self._data, rows, self._noise)

    def add_penalty(self, n_rows: int) -> None:
        """scikit-learn's L2 penalty: it spares the biases, and is divided by the batch's size."""
        if self._alpha:
            self._penalty_gradient.add_(self._penalised, alpha=self._alpha / n_rows)
            self._square_sum.addmv_(self._penalised_row, self._penalised)

    def collect(self) -> tuple[float, float]:
        """The loss and the penalty since the last call, each divided by the number of rows."""
        sums = [step.loss_sums for step in self._steps.values()]
        loss = sum(float(part.sum()) for part in sums)
        squares = float(self._square_sum) if self._alpha else 0.0
        for part in (*sums, self._square_sum):
            part.zero_()
        return loss / len(self._data), self._alpha / 2 * squares / len(self._data)

    def _step(self, n_rows: int, uses_per_epoch: int) -> GradientStep:
        data, settings = self._data, self._settings
        # A replay may round differently, so the choice rests only on what a saved model keeps.
        is_streaming = settings.incremental and self._learner.history.n_rows == len(data)
        kind = StepKind(
            layers=self._layers,
            n_rows=n_rows,
            n_inputs=data.X.shape[1],
            n_targets=data.y.shape[1],
            loss=settings.loss,
            weighted=data.weight is not None,
            sparse=data.is_sparse,
            mixed_precision=settings.mixed_precision,
            replay=is_streaming or uses_per_epoch * settings.max_iter >= _MIN_USES_TO_RECORD,
        )
        with torch.inference_mode(False):
            step = self._learner.step_for(kind)
        step.loss_sums.zero_()  # a run that was interrupted left its own
        return step

"""The training loop."""

import math
from contextlib import nullcontext

import numpy as np
import torch

from ..network.seeding import borrowed_global_generator, draw_seed
from .data import Dataset
from .divergence import DivergenceCheck
from .evaluation import Evaluation
from .lbfgs import LBFGS
from .learner import History, Learner
from .objective import Objective
from .schedule import Schedule
from .settings import Settings
from .weights import RunningAverage, Snapshot

_AVERAGED_SHARE = 0.15  # of the epochs


class Observer:
    """Is told of each epoch. This one does nothing."""

    has_asked_to_stop = False

    def begin_epoch(self) -> None:
        pass

    def end_epoch(self, history: History) -> bool:
        """Return True to stop."""
        return False


def train(
    learner: Learner,
    data: Dataset,
    validation: Dataset | None,
    settings: Settings,
    observer: Observer,
) -> None:
    """Train in place.

    With early stopping, the best weights are restored however the run ends, Ctrl-C included.
    """
    # An overflow is for the divergence check to report, and not for NumPy.
    with torch.inference_mode(), np.errstate(all="ignore"):
        run = _Run(learner, data, validation, settings, observer)
        try:
            run.to_the_end()
        finally:
            run.finish()
        run.divergence.check_weights()


def train_off_the_record(learner: Learner, data: Dataset, settings: Settings) -> None:
    """Train without adding to the curves, which would no longer line up with validation's."""
    history = learner.history
    learner.history = History(untrained_loss=history.untrained_loss)
    try:
        train(learner, data, None, settings, Observer())
    finally:
        history.rows_seen += learner.history.rows_seen
        learner.history = history


class _Run:
    def __init__(
        self,
        learner: Learner,
        data: Dataset,
        validation: Dataset | None,
        settings: Settings,
        observer: Observer,
    ) -> None:
        self._learner, self._data, self._settings = learner, data, settings
        self._observer = observer
        self._objective = Objective(learner, data, settings)
        self._validation = Evaluation(learner, validation, settings.loss) if validation else None
        self.divergence = DivergenceCheck(learner, data, settings)
        self._schedule = learner.schedule if settings.incremental else Schedule()
        self._best_loss = math.inf
        self._best_weights: Snapshot | None = None
        self._average = None
        if settings.averaging:
            horizon = _AVERAGED_SHARE * settings.max_iter
            self._average = RunningAverage(learner.weights.tensors(), horizon)

        history = learner.history
        history.n_epochs, history.n_rows = 0, len(data)
        history.stopped_early, history.early_stopping = False, settings.early_stopping
        history.is_validated = validation is not None

    def to_the_end(self) -> None:
        learner, settings = self._learner, self._settings
        with (
            nullcontext()
            if self._objective.is_pure
            else borrowed_global_generator(draw_seed(learner.rng), learner.device)
        ):
            run = self._run_lbfgs if settings.solver == "lbfgs" else self._run_epochs
            learner.history.stopped_early = run()

    def finish(self) -> None:
        if self._best_weights:
            self._best_weights.restore()
        if not self._settings.incremental:
            self._learner.steps.clear()  # their buffers hold training rows
            self._learner.schedule = Schedule()

    def _run_lbfgs(self) -> bool:
        solver = LBFGS(self._learner.weights, self._data, self._objective, self._settings)
        for _ in range(self._settings.max_iter):
            self._observer.begin_epoch()
            if self._end_epoch(solver.iterate()) or solver.has_converged:
                return True
            if solver.n_evaluations >= self._settings.max_fun:
                break
        return False

    def _run_epochs(self) -> bool:
        learner, settings, objective = self._learner, self._settings, self._objective
        with torch.inference_mode(False):
            solver = learner.solver_for(settings)
        gradient, max_norm = learner.weights.gradient, settings.max_grad_norm
        share = settings.loss.reported_share(self._data.y.shape[1])
        order = self._data.rows.copy()

        for epoch in range(settings.max_iter):
            self._observer.begin_epoch()
            if settings.shuffle:
                learner.rng.shuffle(order)
            batches = objective.batches(order)
            rates = self._schedule.rates(settings, epoch, len(batches))
            for rows, rate in zip(batches, rates, strict=True):
                objective.differentiate_loss(rows)
                objective.add_penalty(len(rows))
                if max_norm is not None:
                    gradient.mul_((max_norm / (gradient.norm() + 1e-6)).clamp_(max=1))
                solver.step(rate, settings)

            loss, penalty = objective.collect()
            learner.history.rate.append(rates[len(rates) // 2])
            if self._end_epoch(share * loss + penalty):
                return True
        return False

    def _end_epoch(self, loss: float) -> bool:
        """Record an epoch, and return whether to stop."""
        history, settings = self._learner.history, self._settings
        self.divergence.check_loss(loss)
        history.loss.append(loss)
        history.n_epochs += 1
        history.rows_seen += len(self._data)
        self._schedule.rows_seen += len(self._data)

        if self._validation:
            with self._average.updated_and_swapped_in() if self._average else nullcontext():
                self._validate(self._validation)
        if settings.early_stopping:
            loss = history.validation_loss[-1]

        watches_loss = settings.early_stopping or settings.solver != "lbfgs"
        has_stalled = watches_loss and self._schedule.should_stop(loss, settings)
        self._observer.has_asked_to_stop = self._observer.end_epoch(history)
        return self._observer.has_asked_to_stop or has_stalled

    def _validate(self, validation: Evaluation) -> None:
        history, outputs = self._learner.history, validation.outputs()
        history.validation_loss.append(loss := validation.loss(outputs))
        history.validation_score.append(validation.score(outputs))
        if self._settings.early_stopping and loss < self._best_loss:
            self._best_loss, self._best_weights = loss, Snapshot(self._learner.weights.tensors())

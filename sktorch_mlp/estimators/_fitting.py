"""Train a model's networks, and hand the result to the estimator."""

import warnings
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning

from ..network.architecture import linear_layers
from ..network.threads import threads_for
from ..training.evaluation import Evaluation
from ..training.loop import Observer, train, train_off_the_record
from . import _defaults
from ._datasets import Rows
from ._model import Model
from ._planning import Job, plan
from ._progress import observed

if TYPE_CHECKING:
    from ._base import BaseMLP


def train_model(
    estimator: BaseMLP,
    model: Model,
    numbers: Any,
    rows: Rows,
    held_out: Rows | None,
    *,
    incremental: bool,
) -> None:
    """Train ``model`` and make it the estimator's. An error leaves the estimator as it was."""
    with ExitStack() as undo:
        for learner in model.learners:
            if learner.history.loss:
                undo.enter_context(learner.rolled_back_on_error())
        jobs = plan(estimator, model, numbers, rows, held_out, incremental)
        n_epochs = sum(job.settings.max_iter for job in jobs)
        try:
            with (
                threads_for(model.architecture, jobs[0].settings.batch_size),
                observed(estimator, model, rows, held_out, n_epochs) as observer,
            ):
                for job in jobs:
                    train(job.learner, job.data, job.validation, job.settings, observer)
                if jobs[0].validation:
                    _use_held_out_rows(estimator, model, jobs, observer, held_out is None)
        except KeyboardInterrupt:
            if begun := [learner for learner in model.learners if learner.history.loss]:
                estimator._model = replace(model, learners=begun)
            raise
    estimator._model = model
    _warn_if_cut_short(estimator, jobs)


def _use_held_out_rows(
    estimator: BaseMLP, model: Model, jobs: list[Job], observer: Observer, is_own_split: bool
) -> None:
    """Calibrate on them while they are still unseen, and then learn from them too."""
    with torch.inference_mode():
        evaluations = [
            Evaluation(j.learner, j.validation, model.loss) for j in jobs if j.validation
        ]
        output_factor = estimator._calibrate(model, evaluations, is_own_split)
    for job in jobs:
        best_epoch = int(np.argmin(job.learner.history.validation_loss or [0])) + 1
        settings = _defaults.final_pass(estimator, job.settings, best_epoch)
        if settings and job.validation and is_own_split and not observer.has_asked_to_stop:
            # Twice, as they have all the earlier epochs to catch up on.
            rows = np.concatenate([job.data.rows, job.validation.rows, job.validation.rows])
            train_off_the_record(job.learner, job.data.subset(rows), settings)
        if output_factor != 1:  # in the last layer, so that the bare network stays the whole model
            for parameter in linear_layers(job.learner.module)[-1].parameters():
                parameter.detach().mul_(output_factor)


def _warn_if_cut_short(estimator: BaseMLP, jobs: list[Job]) -> None:
    """A cosine schedule, like an automatic number of epochs, is meant to run to its end."""
    settings = jobs[0].settings
    is_planned = settings.learning_rate == "cosine" and settings.solver != "lbfgs"
    if settings.incremental or is_planned or estimator.max_iter == "auto":
        return
    if not all(job.learner.history.stopped_early for job in jobs):
        message = (
            f"Maximum iterations ({settings.max_iter}) reached and the optimization hasn't "
            "converged yet. Raise `max_iter`."
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=6)

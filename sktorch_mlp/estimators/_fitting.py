"""Build a model for some rows, or carry one on, and train its networks."""

import warnings
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning

from ..encoding.columns import Categories
from ..encoding.inputs import fit_encoder
from ..encoding.targets import Labels
from ..network.architecture import Architecture, linear_layers
from ..network.seeding import draw_seed, own_random_state
from ..training.data import Dataset
from ..training.devices import automatic_device, requested_device
from ..training.evaluation import Evaluation
from ..training.learner import Learner
from ..training.loop import Observer, train, train_off_the_record
from ..training.settings import Settings
from . import _defaults
from ._datasets import Rows, make_dataset
from ._model import Model
from ._progress import observed
from ._splits import held_out_masks

if TYPE_CHECKING:
    from ._base import BaseMLP


@dataclass(frozen=True)
class Job:
    """One network's share of a fit."""

    learner: Learner
    data: Dataset
    validation: Dataset | None
    settings: Settings


def new_model(
    estimator: "BaseMLP", rows: Rows, target: Any, *, is_stream: bool
) -> tuple[Model, Any]:
    """An untrained model, and the numbers that its encoder read in ``rows``."""
    encoder, numbers = fit_encoder(
        rows.X,
        rows.weights,
        estimator.preprocessing,
        estimator.categorical_features,
        expands=not is_stream and estimator.network is None,
        extrapolates=not isinstance(target, Labels),
    )
    if is_stream:
        _refuse_categories(encoder)
    dtype = estimator.dtype or ("float32" if numbers.dtype == np.float32 else "float64")
    architecture = architecture_of(estimator, encoder.n_inputs, target.n_outputs, dtype)
    rng = own_random_state(estimator.random_state)
    size = estimator.ensemble_size
    rngs = [rng] if size == 1 else [np.random.RandomState(draw_seed(rng)) for _ in range(size)]
    model = Model(
        encoder,
        target,
        estimator._make_loss(target),
        architecture,
        [Learner(architecture.build_initialised(estimator.init, own), own) for own in rngs],
        result_dtype="float64" if estimator.dtype else dtype,
        is_stream=is_stream,
    )
    return model, numbers


def continued_model(estimator: "BaseMLP", model: Model, rows: Rows) -> tuple[Model, Any]:
    """The same networks, with what depends on the data or the parameters brought up to date."""
    _refuse_new_architecture(estimator, model)
    numbers = model.encoder.read(rows.X)
    target = model.target.updated(rows.y, rows.weights, model.is_stream)
    encoder = model.encoder.updated(numbers, rows.weights, model.is_stream)
    loss = estimator._make_loss(target)
    return replace(model, encoder=encoder, target=target, loss=loss, errors=None), numbers


def architecture_of(
    estimator: "BaseMLP", n_inputs: int, n_outputs: int, dtype: str
) -> Architecture:
    dtype = "float32" if dtype == "bfloat16" else dtype  # mixed precision keeps float32 weights
    if estimator.network is not None:
        return Architecture(n_inputs, n_outputs, dtype, factory=estimator.network)
    sizes = estimator.hidden_layer_sizes
    return Architecture(
        n_inputs,
        n_outputs,
        dtype,
        hidden=tuple(map(int, sizes if hasattr(sizes, "__iter__") else [sizes])),
        activation=estimator.activation,
        normalization=estimator.normalization,
        dropout=float(estimator.dropout),
    )


def train_model(
    estimator: "BaseMLP",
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
        jobs = _plan(estimator, model, numbers, rows, held_out, incremental)
        n_epochs = sum(job.settings.max_iter for job in jobs)
        try:
            with observed(estimator, model, rows, n_epochs) as observer:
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
    estimator: "BaseMLP", model: Model, jobs: list[Job], observer: Observer, is_own_split: bool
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


def _plan(
    estimator: "BaseMLP",
    model: Model,
    numbers: Any,
    rows: Rows,
    held_out: Rows | None,
    incremental: bool,
) -> list[Job]:
    data = make_dataset(model, numbers, rows.y, estimator._weights(model.target, rows, rows))
    stops_early = _defaults.stops_early(estimator, len(data), held_out is not None, incremental)
    splits: list[tuple[np.ndarray, np.ndarray | None]] = [(data.rows, None)] * len(model.learners)
    if stops_early and held_out is None:
        splits = _split(estimator, model, data)
        stops_early = splits[0][1] is not None
    settings = _defaults.settings(
        estimator,
        model.loss,
        len(splits[0][0]),
        early_stopping=stops_early,
        incremental=incremental,
    )
    device = _device(estimator, model, settings, len(data))
    data = data.placed_on(device)
    given = None
    if held_out is not None:
        weights = estimator._weights(model.target, held_out, rows)
        given = make_dataset(
            model, model.encoder.read(held_out.X), held_out.y, weights, is_unseen=True
        )
        given = given.placed_on(device)
    jobs = []
    for learner, (trained, held) in zip(model.learners, splits, strict=True):
        learner.move_to(device)
        validation = given if held is None else data.subset(held)
        jobs.append(Job(learner, data.subset(trained), validation, settings))
    return jobs


def _split(
    estimator: "BaseMLP", model: Model, data: Dataset
) -> list[tuple[np.ndarray, np.ndarray | None]]:
    """The rows to train on and to hold out, for each network. None can be spared from too few."""
    fraction = _defaults.validation_fraction(estimator, len(data))
    if not fraction:
        raise ValueError("early_stopping=True needs validation_fraction > 0, or X_val and y_val.")
    if model.split_seed is None:  # kept, so that a warm start holds the same rows out
        model.split_seed = draw_seed(model.learners[0].rng)
    targets, is_labelled = data.y[data.rows], isinstance(model.target, Labels)
    strata = targets[:, 0]
    if is_labelled and model.target.is_multilabel:  # by each row's rarest label
        strata = (targets / np.maximum(targets.sum(0), 1)).argmax(1)
    masks = held_out_masks(
        strata, fraction, len(model.learners), model.split_seed, keep_every_stratum=is_labelled
    )
    return [(data.rows[~mask], data.rows[mask] if mask.any() else None) for mask in masks]


def _device(estimator: "BaseMLP", model: Model, settings: Settings, n_rows: int) -> torch.device:
    if estimator.device != "auto" and not model.has_lost_device:
        return requested_device(estimator.device)
    learner = model.learners[0]
    if learner.history.loss and model.device.type != "cpu":
        return model.device
    n_steps = settings.max_iter * n_rows // settings.batch_size
    work = settings.batch_size * len(learner.weights.values)
    return automatic_device(work, n_steps, model.architecture.torch_dtype)


def _refuse_categories(encoder: Any) -> None:
    for position, reader in enumerate(encoder.readers or ()):
        if isinstance(reader, Categories):
            raise ValueError(
                f"Column {encoder.name_of(position)!r} holds categories, which one chunk cannot "
                "show in full. Call `fit` on a sample of the stream before `partial_fit`."
            )


def _refuse_new_architecture(estimator: "BaseMLP", model: Model) -> None:
    old = model.architecture
    new = architecture_of(estimator, old.n_inputs, old.n_outputs, estimator.dtype or old.dtype)
    is_changed = {
        "network": (new.factory is None) != (old.factory is None),
        "hidden_layer_sizes": new.hidden != old.hidden,
        "activation": isinstance(new.activation, str) and new.activation != old.activation,
        "normalization": new.normalization != old.normalization,
        "dropout": new.dropout != old.dropout,
        "dtype": new.dtype != old.dtype,
        "ensemble_size": estimator.ensemble_size != len(model.learners),
    }
    for name in filter(is_changed.get, is_changed):
        raise ValueError(
            f"{name}={getattr(estimator, name)!r} is not what this model was built with, so it "
            "cannot go on training. Set it back, or start afresh with `fit` and warm_start=False."
        )


def _warn_if_cut_short(estimator: "BaseMLP", jobs: list[Job]) -> None:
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

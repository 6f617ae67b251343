"""Decide what each network of a fit trains on, how, and where."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from ..encoding.targets import Labels
from ..network.seeding import draw_seed
from ..training.data import Dataset
from ..training.devices import automatic_device, requested_device
from ..training.learner import Learner
from ..training.settings import Settings
from . import _defaults
from ._datasets import Rows, make_dataset
from ._model import Model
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


def plan(
    estimator: BaseMLP,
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
    estimator: BaseMLP, model: Model, data: Dataset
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


def _device(estimator: BaseMLP, model: Model, settings: Settings, n_rows: int) -> torch.device:
    if estimator.device != "auto" and not model.has_lost_device:
        return requested_device(estimator.device)
    learner = model.learners[0]
    if learner.history.loss and model.device.type != "cpu":
        return model.device
    n_steps = settings.max_iter * n_rows // settings.batch_size
    work = settings.batch_size * len(learner.weights.values)
    return automatic_device(work, n_steps, model.architecture.torch_dtype)

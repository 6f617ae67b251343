"""Build a model for some rows, or ready an earlier one to go on."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..encoding.columns import Categories
from ..encoding.inputs import InputEncoder, fit_encoder
from ..encoding.targets import Labels
from ..network.architecture import Architecture
from ..network.seeding import draw_seed, own_random_state
from ..training.learner import Learner
from ._datasets import Rows
from ._model import Model

if TYPE_CHECKING:
    from ._base import BaseMLP


def new_model(estimator: BaseMLP, rows: Rows, target: Any, *, is_stream: bool) -> tuple[Model, Any]:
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


def continued_model(estimator: BaseMLP, model: Model, rows: Rows) -> tuple[Model, Any]:
    """The same networks, with what depends on the data or the parameters brought up to date."""
    _refuse_new_architecture(estimator, model)
    numbers = model.encoder.read(rows.X)
    target = model.target.updated(rows.y, rows.weights, model.is_stream)
    encoder = model.encoder.updated(numbers, rows.weights, model.is_stream)
    loss = estimator._make_loss(target)
    return replace(model, encoder=encoder, target=target, loss=loss, errors=None), numbers


def architecture_of(estimator: BaseMLP, n_inputs: int, n_outputs: int, dtype: str) -> Architecture:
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


def _refuse_categories(encoder: InputEncoder) -> None:
    for position, reader in enumerate(encoder.readers or ()):
        if isinstance(reader, Categories):
            raise ValueError(
                f"Column {encoder.name_of(position)!r} holds categories, which one chunk cannot "
                "show in full. Call `fit` on a sample of the stream before `partial_fit`."
            )


def _refuse_new_architecture(estimator: BaseMLP, model: Model) -> None:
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

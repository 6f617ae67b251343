"""Write a fitted model as one ONNX file."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import nn

from .._optional import require
from ..encoding.targets import Labels
from ..estimators._model import Model
from ._onnx_text import column_groups, look_up_labels, read_columns
from ._predictor import Predictor

# ONNX Runtime has no float64 kernels for these.
_FLOAT32_ONLY = (
    *(nn.CELU, nn.ELU, nn.GELU, nn.Hardswish, nn.LeakyReLU, nn.Mish, nn.PReLU, nn.SELU),
    *(nn.Softplus, nn.Softsign, nn.AvgPool1d, nn.AvgPool2d, nn.Conv1d, nn.Conv2d),
)


def write_onnx(model: Model, path: str | os.PathLike[str]) -> None:
    onnx = require("onnx", "onnx")
    require("onnxscript", "onnx")
    groups = column_groups(model.encoder)  # first, as it may refuse
    is_classifier = isinstance(model.target, Labels)
    proto = _trace(model, ["position", "probabilities"] if is_classifier else ["prediction"])
    read_columns(proto, model.encoder, groups)
    if is_classifier:
        look_up_labels(proto, model.target.classes)
    onnx.save(proto, path)


def _trace(model: Model, output_names: list[str]) -> Any:
    predictor = Predictor(model)
    if predictor.dtype == torch.float64:
        for layer in predictor.modules():
            if isinstance(layer, _FLOAT32_ONLY):
                _run_in_float32(layer)
    rows = torch.zeros(3, model.encoder.n_numbers, dtype=torch.float64)
    with torch.no_grad(), _quiet_exporter():
        predictor(rows)  # the encoder caches its tensors, and they must be real ones
        program = torch.onnx.export(
            predictor,
            (rows,),
            input_names=["numbers"],
            output_names=output_names,
            dynamic_shapes=({0: "rows"},),
            verbose=False,
        )
    assert program is not None
    proto = program.model_proto
    for node in proto.graph.node:
        del node.metadata_props[:]  # stack traces, with local paths
    return proto


def _run_in_float32(layer: nn.Module) -> None:
    layer.float()
    layer.register_forward_pre_hook(lambda _, inputs: inputs[0].float())
    layer.register_forward_hook(lambda _, inputs, output: output.double())


@contextmanager
def _quiet_exporter() -> Iterator[None]:
    """It remarks on torchvision being absent, and on torch's own use of deprecated names."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(over="ignore"):
            yield
    finally:
        logger.setLevel(level)

"""The two ends of an ONNX graph that torch cannot trace, as they may hold text."""

import json
from typing import Any

import numpy as np

from .._optional import require
from ..encoding.columns import Categories, Dates, Numbers, Words
from ..encoding.inputs import InputEncoder

onnx = require("onnx", "onnx")

_ML_DOMAIN = "ai.onnx.ml"
_UNREADABLE = {Dates: "dates", Words: "free text"}


def column_groups(encoder: InputEncoder) -> dict[str, list[int]]:
    """Which of the user's columns go into each input. Those that the model ignores go nowhere."""
    kinds = list(map(type, encoder.readers or [Numbers()] * encoder.n_columns))
    for column, kind in enumerate(kinds):
        if kind in _UNREADABLE:
            raise ValueError(
                f"Column {encoder.name_of(column)!r} holds {_UNREADABLE[kind]}, which ONNX cannot "
                "parse. Turn it into numbers or categories before `fit`, or leave it out."
            )
    groups = {
        name: [column for column, kind in enumerate(kinds) if kind is wanted]
        for name, wanted in (("X", Numbers), ("categories", Categories))
    }
    return {name: columns for name, columns in groups.items() if columns}


def read_columns(model: Any, encoder: InputEncoder, groups: dict[str, list[int]]) -> None:
    """Replace the input ``numbers`` by ``X`` and ``categories``, as `InputEncoder.read` would."""
    graph, make_node = model.graph, onnx.helper.make_node
    del graph.input[:]
    for name, columns in groups.items():
        kind = onnx.TensorProto.DOUBLE if name == "X" else onnx.TensorProto.STRING
        graph.input.append(onnx.helper.make_tensor_value_info(name, kind, ["rows", len(columns)]))
        model.metadata_props.add(key=name, value=json.dumps(list(map(encoder.name_of, columns))))

    if "categories" in groups:
        model.opset_import.append(onnx.helper.make_opsetid(_ML_DOMAIN, 2))
        nodes = _category_nodes(encoder, groups)
    else:
        nodes = [make_node("Identity", ["X"], ["numbers"])]
    for place, node in enumerate(nodes):
        graph.node.insert(place, node)


def look_up_labels(model: Any, classes: np.ndarray) -> None:
    """Replace the first output, ``position``, by ``label``."""
    graph = model.graph
    table = onnx.numpy_helper.from_array(np.array(classes.tolist()), "classes")
    graph.initializer.append(table)
    graph.node.append(onnx.helper.make_node("Gather", ["classes", "position"], ["label"]))
    graph.output[0].name, graph.output[0].type.tensor_type.elem_type = "label", table.data_type


def _category_nodes(encoder: InputEncoder, groups: dict[str, list[int]]) -> list[Any]:
    """Cut both inputs into columns, number the categories, and join them in the table's order."""
    make_node = onnx.helper.make_node
    nodes = []
    numbers: dict[int, str] = {}  # the name of each column's value in the graph
    for name, columns in groups.items():
        pieces = [f"column.{column}" for column in columns]
        nodes.append(make_node("Split", [name], pieces, axis=1, num_outputs=len(pieces)))
        numbers |= dict(zip(columns, pieces, strict=True))
    for column, reader in enumerate(encoder.readers or ()):
        if isinstance(reader, Categories):
            text, code, numbers[column] = numbers[column], f"code.{column}", f"number.{column}"
            nodes += [
                make_node(
                    "LabelEncoder",
                    [text],
                    [code],
                    domain=_ML_DOMAIN,
                    keys_strings=list(reader._codes),
                    values_floats=list(map(float, reader._codes.values())),
                    default_float=-1.0,
                ),
                make_node("Cast", [code], [numbers[column]], to=onnx.TensorProto.DOUBLE),
            ]
    in_order = [numbers[column] for column in sorted(numbers)]
    return [*nodes, make_node("Concat", in_order, ["numbers"], axis=1)]

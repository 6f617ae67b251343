"""Trees to and from what ``torch.load(weights_only=True)`` reads: tensors and plain values.

Anything else becomes a dict with one marker key, such as ``{"__array__": [...], ...}``.
"""

import zlib
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from sklearn.base import BaseEstimator

from ._tree import map_children

_PLAIN = (bool, int, float, str, bytes, type(None))


def to_tensors(node: Any) -> Any:
    """Return a copy of a tree that holds only tensors and plain values."""
    if type(node) in _PLAIN:
        return node
    if isinstance(node, np.ndarray):
        return _array_to_tensors(node)
    if isinstance(node, np.datetime64 | np.timedelta64):
        return _array_to_tensors(np.asarray(node))
    if isinstance(node, np.generic):
        return node.item()
    if isinstance(node, dict):
        return {to_tensors(key): to_tensors(child) for key, child in node.items()}
    if isinstance(node, list | tuple):
        return map_children(to_tensors, node)
    if isinstance(node, range):
        return list(node)
    if isinstance(node, torch.device | torch.dtype | np.dtype):
        return str(node).removeprefix("torch.")
    if isinstance(node, np.random.RandomState):
        return {"__random_state__": to_tensors(node.get_state())}
    if isinstance(node, partial):
        return {"__partial__": to_tensors((node.func, node.args, node.keywords))}
    if isinstance(node, BaseEstimator) and hasattr(node, "state_dict"):
        return {"__estimator__": node.state_dict()}
    if callable(node):
        return {"__code__": _code_name(node)}
    raise TypeError(f"A state_dict cannot hold {node!r}. Save this model with joblib instead.")


def from_tensors(node: Any, code: Mapping[str, Any], estimators: Mapping[str, type]) -> Any:
    """Undo `to_tensors`, taking functions from ``code`` and nested models from ``estimators``."""
    if isinstance(node, torch.Tensor):
        return node.numpy(force=True).copy()
    if isinstance(node, dict) and "__estimator__" in node:
        state = node["__estimator__"]
        return estimators[state["estimator"]]().load_state_dict(state, code=code)
    node = map_children(lambda child: from_tensors(child, code, estimators), node)
    match node:
        case {"__array__": values, "dtype": "|O", "shape": shape}:
            return np.fromiter(values, dtype=object, count=len(values)).reshape(shape)
        case {"__array__": values, "dtype": dtype, "shape": shape}:
            return np.array(values).astype(dtype).reshape(shape)
        case {"__random_state__": state}:
            random_state = np.random.RandomState(0)
            random_state.set_state(state)
            return random_state
        case {"__partial__": (function, args, keywords)}:
            return partial(function, *args, **keywords)
        case {"__code__": name}:
            return code.get(name) or _torch_class(name)
    return node


def code_in(values: Any) -> dict[str, Any]:
    """The functions and classes among some parameter values, by their saved names."""
    found: dict[str, Any] = {}
    for value in values:
        if isinstance(value, partial):
            found |= code_in([value.func, *value.args, *value.keywords.values()])
        elif callable(value):
            found[_code_name(value)] = value
    return found


def checksum(node: Any) -> int:
    """CRC-32 of a tree of tensors and plain values, whatever its device and key order."""
    crc = 0
    for piece in _pieces(node):
        crc = zlib.crc32(piece, crc)
    return crc


def _pieces(node: Any) -> Iterator[bytes]:
    if isinstance(node, torch.Tensor):
        yield f"{node.dtype}{list(node.shape)}".encode()
        yield node.numpy(force=True).tobytes()
    elif isinstance(node, dict):
        yield from _pieces(sorted(node.items(), key=lambda item: str(item[0])))
    elif isinstance(node, list | tuple):
        yield b"[%d" % len(node)
        for child in node:
            yield from _pieces(child)
    else:
        yield f"{node!a},".encode()


def _array_to_tensors(array: np.ndarray) -> Any:
    if array.dtype.kind in "bif" or array.dtype == np.uint8:
        return torch.from_numpy(np.array(array, order="C"))
    flat = array.ravel()
    is_countable = array.dtype.kind in "uMm"
    values = flat.astype(np.int64) if is_countable else flat.tolist()
    return {"__array__": to_tensors(values), "dtype": array.dtype.str, "shape": array.shape}


def _code_name(code: Any) -> str:
    """Users' code goes by its bare name: a script's ``__main__`` is a module elsewhere."""
    if not hasattr(code, "__name__"):
        return f"{type(code).__name__}(...)"
    name = str(code.__name__)
    for namespace in (torch.nn, torch.optim):
        if getattr(namespace, name, None) is code:
            return f"{namespace.__name__}.{name}"
    return name


def _torch_class(name: str) -> type:
    """Only layers and optimizers are looked up by name: a file must not choose what code runs."""
    namespace, _, short_name = name.rpartition(".")
    found = getattr(
        {"torch.nn": torch.nn, "torch.optim": torch.optim}.get(namespace), short_name, 0
    )
    if isinstance(found, type) and issubclass(found, torch.nn.Module | torch.optim.Optimizer):
        return found
    raise ValueError(
        f"This model was built with your own {name!r}, and a state_dict holds no code. Pass it to "
        "the estimator that loads the state_dict, in the same parameter as before."
    )

"""Dataclasses to and from trees of plain containers.

A saved tree names each dataclass without its module, so that code can move between files
and old models still open.
"""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

_SAVED_TYPES: dict[str, type] = {}


def saved[T: type](cls: T) -> T:
    """Let a dataclass be saved. Its name and ``init`` fields become part of the format."""
    if _SAVED_TYPES.setdefault(cls.__name__, cls).__module__ != cls.__module__:
        raise TypeError(f"Two saved types are named {cls.__name__}.")
    _SAVED_TYPES[cls.__name__] = cls
    return cls


def map_children(function: Callable[[Any], Any], node: Any) -> Any:
    """Apply ``function`` to the items of a dict, list or tuple; return anything else as is."""
    if isinstance(node, dict):
        return {key: function(child) for key, child in node.items()}
    if isinstance(node, list):
        return [function(child) for child in node]
    if isinstance(node, tuple):
        return tuple(function(child) for child in node)
    return node


def to_tree(value: Any) -> Any:
    """Replace each ``@saved`` dataclass by a dict of its fields."""
    name = type(value).__name__
    if is_dataclass(value) and _SAVED_TYPES.get(name) is type(value):
        content = {field.name: getattr(value, field.name) for field in fields(value) if field.init}
        return {"__type__": name, **to_tree(content)}
    return map_children(to_tree, value)


def from_tree(tree: Any) -> Any:
    """Undo `to_tree`. Arrays are copied, as they may be mapped from a file that later changes."""
    if isinstance(tree, np.ndarray):
        return np.array(tree)
    value = map_children(from_tree, tree)
    if isinstance(value, dict) and "__type__" in value:
        return _SAVED_TYPES[value.pop("__type__")](**value)
    return value

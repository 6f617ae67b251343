"""The parameters that a search has varied, and which of them each part of a picture shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

MAX_GROUPS = 8  # more colours or panels cannot be told apart

_NOT_SET = "not set"  # a list of grids need not set the same parameters in each


@dataclass(frozen=True, eq=False)
class Parameter:
    name: str
    label: str  # without the steps that lead to it, where that leaves it unique
    levels: list[str]  # its distinct values as text, in the order to draw them
    codes: np.ndarray  # each candidate's position in `levels`
    numbers: np.ndarray | None  # the levels as numbers, if they all are

    @classmethod
    def of(cls, name: str, label: str, values: list[Any]) -> Parameter:
        are_numbers = all(isinstance(v, Real) and not isinstance(v, bool) for v in values)
        keys = values if are_numbers else list(map(_as_text, values))
        distinct = sorted(set(keys)) if are_numbers else list(dict.fromkeys(keys))
        codes = np.array([distinct.index(key) for key in keys])
        numbers = np.array(distinct, float) if are_numbers else None
        return cls(name, label, list(map(_as_text, distinct)), codes, numbers)


def parameters_of(candidates: Sequence[Mapping[str, Any]]) -> list[Parameter]:
    names = list(dict.fromkeys(name for candidate in candidates for name in candidate))
    endings = [name.rpartition("__")[2] for name in names]
    return [
        Parameter.of(
            name,
            ending if endings.count(ending) == 1 else name,
            [candidate.get(name, _NOT_SET) for candidate in candidates],
        )
        for name, ending in zip(names, endings, strict=True)
    ]


def assign_roles(parameters: list[Parameter], **asked: str | None) -> list[Parameter]:
    """The parameters for ``x``, ``color`` and ``panel``. A role left over gets a constant."""
    roles = {role: _named(name, role, parameters) for role, name in asked.items() if name}
    free = [p for p in parameters if p not in roles.values()]
    # An axis suits numbers, and colours suit names.
    free.sort(key=lambda p: (len(p.levels) > 1, p.numbers is not None, len(p.levels)))
    if "x" not in roles and free:
        roles["x"] = free.pop()
    free = [p for p in free if 1 < len(p.levels) <= MAX_GROUPS]
    free.sort(key=lambda p: (p.numbers is not None, -len(p.levels)))
    roles |= zip([role for role in ("color", "panel") if role not in roles], free, strict=False)
    constant = Parameter.of("", "", [""] * len(parameters[0].codes))
    return [roles.get(role, constant) for role in ("x", "color", "panel")]


def _named(name: str, role: str, parameters: list[Parameter]) -> Parameter:
    for parameter in parameters:
        if name in (parameter.name, parameter.label):
            return parameter
    labels = [parameter.label for parameter in parameters]
    raise ValueError(f"{role}={name!r} is not a parameter of this search. Choose from {labels}.")


def _as_text(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else getattr(value, "__name__", str(value))

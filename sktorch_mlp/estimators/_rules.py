"""What a parameter may be, in words and as a test."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any

import numpy as np

_REAL = (float, int, np.floating, np.integer)


@dataclass(frozen=True)
class Rule:
    description: str
    accepts: Callable[[Any], Any]

    def __or__(self, other: Rule) -> Rule:
        return Rule(
            f"{self.description}, or {other.description}",
            lambda value: self.accepts(value) or other.accepts(value),
        )


def one_of(*options: str | None) -> Rule:
    return Rule(
        ", ".join(map(repr, options)),
        lambda value: (value is None or isinstance(value, str)) and value in options,
    )


def number(interval: str) -> Rule:
    """A number in an interval written as in mathematics, such as ``"[0, 1)"``."""
    low, high = map(float, interval[1:-1].split(","))
    low = math.nextafter(low, high) if interval[0] == "(" else low
    high = math.nextafter(high, low) if interval[-1] == ")" else high
    return Rule(
        f"a number in {interval}",
        lambda value: isinstance(value, _REAL) and low <= float(value) <= high,
    )


def integer(least: int) -> Rule:
    return Rule(
        f"an integer of at least {least}",
        lambda value: isinstance(value, int | np.integer) and value >= least,
    )


def several(rule: Rule) -> Rule:
    return Rule(
        "a sequence of such",
        lambda values: _is_sequence(values) and all(map(rule.accepts, values)),
    )


def instance(description: str, kind: Any) -> Rule:
    return Rule(description, lambda value: isinstance(value, kind))


def code(description: str) -> Rule:
    return Rule(description, callable)


AUTO = one_of("auto")
NONE = one_of(None)
BOOLEAN = instance("True or False", bool | np.bool_)


def parameter(default: Any, rule: Rule, *, positional: bool = False, hint: str = "") -> Any:
    """Declare a hyperparameter as a dataclass field. ``hint`` ends the error for a bad value."""
    return field(default=default, kw_only=not positional, metadata={"rule": rule, "hint": hint})


def check_parameters(estimator: Any) -> None:
    for name, rule, hint in _declared(estimator.__class__):
        if not rule.accepts(value := getattr(estimator, name)):
            raise ValueError(
                f"The {name!r} parameter of {type(estimator).__name__} must be "
                f"{rule.description}. Got {value!r} instead. {hint}".strip()
            )


@cache
def _declared(cls: Any) -> list[tuple[str, Rule, str]]:
    return [(f.name, f.metadata["rule"], f.metadata["hint"]) for f in fields(cls) if f.metadata]


def _is_sequence(values: Any) -> bool:
    return isinstance(values, tuple | list | range) or getattr(values, "ndim", 0) == 1

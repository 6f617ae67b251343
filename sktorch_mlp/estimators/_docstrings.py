"""The parts of the two estimators' docstrings that are the same."""

import textwrap
from typing import TypeVar

T = TypeVar("T", bound=type)

_PARAMETERS = """\
hidden_layer_sizes : int or sequence of int, default=(100,)
    The number of units in each hidden layer.
"""

_ATTRIBUTES = """\
module_ : torch.nn.Module
"""


def with_shared_sections(cls: T) -> T:
    """Fill in ``{parameters}`` and ``{attributes}``."""
    for name, text in (("{parameters}", _PARAMETERS), ("{attributes}", _ATTRIBUTES)):
        cls.__doc__ = (cls.__doc__ or "").replace(name, textwrap.indent(text, "    ").strip())
    return cls

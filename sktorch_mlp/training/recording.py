"""List the ATen calls that a function makes, with the tensors that they read and write."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .._torch_internals import CAN_RECORD, DispatchMode, Operator, mutates
from ..persistence import map_children

_UNREPEATABLE = {
    torch.Tag.data_dependent_output,
    torch.Tag.dynamic_output_shape,
    torch.Tag.nondeterministic_seeded,
}


class NotReplayableError(Exception):
    """Repeating the calls on other values might not give what the function would."""


@dataclass
class Call:
    operator: Operator
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    outputs: tuple[Tensor | None, ...]  # empty for a call that works in place

    def inputs(self) -> Iterator[Tensor]:
        return _tensors_in([*self.args, *self.kwargs.values()])

    def map_tensors(self, function: Callable[[Tensor], Tensor]) -> Call:
        def visit(node: Any) -> Any:
            return function(node) if isinstance(node, Tensor) else map_children(visit, node)

        return Call(self.operator, *visit((self.args, self.kwargs, self.outputs)))


def record(function: Callable[[], list[Tensor]]) -> tuple[list[Call], list[Tensor]]:
    """Run ``function`` once. Return its calls, other than views, and its results."""
    if not CAN_RECORD:
        raise NotReplayableError("this version of torch cannot record calls")
    with _Recorder() as recorder:
        results = function()
    if recorder.obstacle:
        raise NotReplayableError(recorder.obstacle)
    return recorder.calls, [result.detach() for result in results]


def memory_of(tensor: Tensor) -> int:
    """Equal for a tensor and all its views."""
    return tensor.untyped_storage().data_ptr()


class _Recorder(DispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.calls: list[Call] = []
        self.obstacle = ""

    def __torch_dispatch__(
        self, operator: Operator, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        result = operator(*args, **(kwargs or {}))
        if operator.is_view or torch.Tag.inplace_view in operator.tags:
            return result
        outputs = tuple(result) if isinstance(result, tuple | list) else (result,)
        call = Call(operator, args, kwargs or {}, () if mutates(operator) else outputs)
        if _UNREPEATABLE.intersection(operator.tags):
            self.obstacle = f"{operator} depends on the data or on chance"
        elif not all(output is None or isinstance(output, Tensor) for output in outputs):
            self.obstacle = f"{operator} returns a Python value"
        elif not _is_view_in_disguise(call):
            # Aliases keep the memory alive, and keep their shape if the original's is changed.
            self.calls.append(call.map_tensors(Tensor.detach))
        return result


def _is_view_in_disguise(call: Call) -> bool:
    """Such as ``_unsafe_view``, whose schema declares no alias."""
    outputs = {memory_of(output) for output in _tensors_in(call.outputs)}
    return bool(outputs) and outputs <= {memory_of(tensor) for tensor in call.inputs()}


def _tensors_in(values: Any) -> Iterator[Tensor]:
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from _tensors_in(value)

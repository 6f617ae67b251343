"""Turn a recorded function into a flat list of calls on fixed tensors.

A small network spends its time in Python, autograd and the allocator. A replay has none of
these: each call is bound once to the tensors that it reads and writes.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .._torch_internals import direct_function, name_of, onednn_linear, out_variant
from ..network.products import suits_onednn
from .recording import Call, memory_of, record

BoundCall = Callable[[], Any]

_ARITHMETIC = ("add", "sub", "mul", "div")


def compile_replay(function: Callable[[], list[Tensor]], results: list[Tensor]) -> list[BoundCall]:
    """Calls that do what ``function`` does and leave what it returns in ``results``.

    The function must take all that varies from tensors, which the caller refills in place.
    Raises `NotReplayableError` where the recording shows that it does not.
    """
    calls, returned = record(function)
    calls += [
        Call(torch.ops.aten.copy_.default, (result, value), {}, ())
        for result, value in zip(results, returned, strict=True)
    ]
    return [_bind(call) for call in _share_memory(calls, n_copies=len(results))]


def _share_memory(calls: list[Call], n_copies: int) -> list[Call]:
    """Compute results where the last ``n_copies`` calls would put them. Reuse spent tensors."""
    temporaries = {memory_of(t) for call in calls for t in call.outputs if t is not None}
    last_use = {memory_of(t): i for i, call in enumerate(calls) for t in call.inputs()}
    homes: dict[int, Tensor] = {}

    def moved(tensor: Tensor) -> Tensor:
        if (home := homes.get(memory_of(tensor))) is None:
            return tensor
        offset = home.storage_offset() + tensor.storage_offset()
        return home.as_strided(tensor.shape, tensor.stride(), offset)

    body, copies = calls[:-n_copies], []
    for copy in calls[-n_copies:]:
        result, value = copy.args
        if memory_of(value) in temporaries - homes.keys() and _can_stand_in(result, value):
            homes[memory_of(value)] = result
        else:
            copies.append(copy)

    for position, call in enumerate(body):
        if torch.Tag.pointwise not in call.operator.tags or len(call.outputs) != 1:
            continue
        (output,), (first, *others) = call.outputs, call.inputs()
        assert output is not None
        memory = memory_of(first)
        is_spent = memory in temporaries and last_use[memory] == position
        is_whole = _can_stand_in(output, first) and _can_stand_in(first, output)
        if is_spent and is_whole and memory not in map(memory_of, others):
            homes.setdefault(memory_of(output), moved(first))
    return [call.map_tensors(moved) for call in body + copies]


def _can_stand_in(home: Tensor, tensor: Tensor) -> bool:
    """Whether ``tensor`` fills its own memory, and has the same layout as ``home``."""
    return (
        (home.shape, home.dtype, home.device) == (tensor.shape, tensor.dtype, tensor.device)
        and tensor.nbytes == tensor.untyped_storage().nbytes()
        and all(
            size == 1 or mine == theirs
            for size, mine, theirs in zip(home.shape, home.stride(), tensor.stride(), strict=True)
        )
    )


def _bind(call: Call) -> BoundCall:
    """The cheapest way to make a call write into its recorded outputs."""
    operator, args, kwargs, name = call.operator, call.args, call.kwargs, name_of(call.operator)
    if not call.outputs:
        return partial(operator, *args, **kwargs)
    out = call.outputs[0]
    if out is None or any(output is None for output in call.outputs):
        return partial(_call_and_copy, call)

    if name in ("zeros", "zeros_like", "new_zeros"):
        return out.zero_
    if name in ("clone", "_to_copy"):
        return partial(out.copy_, args[0])
    if name in ("mm", "addmm") and not kwargs and suits_onednn(args[-2], out.shape[1]):
        bias = args[0] if name == "addmm" else None
        if bias is None or bias.ndim == 1:
            return partial(_onednn_product, out, args[-2], args[-1].T, bias)
    if name in _ARITHMETIC and isinstance(args[1], float) and out.dtype != torch.bfloat16:
        # Otherwise torch would wrap the number in a new tensor on every call.
        args = (args[0], torch.tensor(args[1], dtype=out.dtype), *args[2:])

    overwrites_input = isinstance(args[0], Tensor) and args[0].data_ptr() == out.data_ptr()
    if overwrites_input and hasattr(out, f"{name}_"):
        return partial(getattr(out, f"{name}_"), *args[1:], **kwargs)
    if function := direct_function(operator):
        return partial(function, *args, **kwargs, out=out)
    if variant := out_variant(operator):
        function, out_names = variant
        return partial(function, *args, **kwargs, **dict(zip(out_names, call.outputs, strict=True)))
    return partial(_call_and_copy, call)


def _onednn_product(out: Tensor, x: Tensor, weight: Tensor, bias: Tensor | None) -> None:
    out.copy_(onednn_linear(x, weight, bias))


def _call_and_copy(call: Call) -> None:
    result = call.operator(*call.args, **call.kwargs)
    values = result if isinstance(result, tuple | list) else (result,)
    for output, value in zip(call.outputs, values, strict=True):
        if output is not None:
            output.copy_(value)

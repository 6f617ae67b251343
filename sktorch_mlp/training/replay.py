"""Turn a recorded function into a flat list of calls on fixed tensors.

A small network spends its time in Python, autograd and the allocator. A replay has none of
these: each call is bound once to the tensors that it reads and writes.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from ..network.products import BoundCall
from .binding import bind
from .recording import Call, memory_of, record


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
    calls = _share_memory(_without_unread(calls), len(results))
    return [bound for call in calls for bound in bind(call)]


def _without_unread(calls: list[Call]) -> list[Call]:
    """Drop the calls whose outputs nothing reads."""
    kept: list[Call] = []
    read: set[int] = set()
    for call in reversed(calls):
        if not call.outputs or any(t is not None and memory_of(t) in read for t in call.outputs):
            kept.append(call)
            read.update(map(memory_of, call.inputs()))
    return kept[::-1]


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

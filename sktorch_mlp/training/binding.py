"""The cheapest way to make a recorded call write into its recorded outputs."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._torch_internals import direct_function, name_of, out_variant
from ..network.products import BoundCall, bind_product, mkl_is_slow
from .recording import Call

# Exact operations, so NumPy gives the same bits. Its call takes a quarter of the time of torch's.
_ARITHMETIC: dict[str, np.ufunc] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "neg": np.negative,
}
_MAX_NUMPY_VALUES = 8192
_FROM_MKL = {"tanh": np.tanh, "exp": np.exp, "log": np.log}  # torch leaves these to it


def bind(call: Call) -> list[BoundCall]:
    if not call.outputs:
        return [partial(call.operator, *call.args, **call.kwargs)]
    out = call.outputs[0]
    if out is None or any(output is None for output in call.outputs):
        return [partial(_call_and_copy, call)]
    return _bind_outside_torch(call, out) or [_bind_in_torch(call, out)]


def _bind_outside_torch(call: Call, out: Tensor) -> list[BoundCall] | None:
    name, args = name_of(call.operator), call.args
    if call.kwargs or not out.is_cpu or out.dtype not in (torch.float32, torch.float64):
        return None
    if name in ("mm", "addmm"):
        return bind_product(out, args[-2], args[-1], args[0] if name == "addmm" else None)
    if name == "sum" and args[0].ndim == 2 and args[1:2] in (([0],), ([1],)):
        # The gradient of a bias, as a product with ones.
        summed = args[0] if args[1] == [0] else args[0].T
        if summed.numel() <= _MAX_NUMPY_VALUES:
            return bind_product(out.view(1, -1), summed.new_ones(1, len(summed)), summed, None)
    if name in _FROM_MKL and mkl_is_slow() and args[0].dtype == out.dtype:
        return [partial(_FROM_MKL[name], args[0].numpy(), out.numpy())]
    if (
        name in _ARITHMETIC
        and len(args) == _ARITHMETIC[name].nin
        and out.numel() <= _MAX_NUMPY_VALUES
    ):
        operands = [_as_array(value, out) for value in args]
        if all(operand is not None for operand in operands):
            return [partial(_ARITHMETIC[name], *operands, out.numpy())]
    return None


def _as_array(value: Any, out: Tensor) -> np.ndarray | None:
    """None for an operand that needs a cast or broadcasting, at which NumPy is the slower."""
    if isinstance(value, int | float):
        return np.array(value, out.numpy().dtype)
    return value.numpy() if (value.dtype, value.shape) == (out.dtype, out.shape) else None


def _bind_in_torch(call: Call, out: Tensor) -> BoundCall:
    operator, args, kwargs, name = call.operator, call.args, call.kwargs, name_of(call.operator)
    if name in ("zeros", "zeros_like", "new_zeros"):
        return out.zero_
    if name in ("clone", "_to_copy"):
        return partial(out.copy_, args[0])
    if (
        name in _ARITHMETIC
        and len(args) == 2
        and isinstance(args[1], float)
        and out.dtype != torch.bfloat16
    ):
        # Otherwise torch would wrap the number in a new tensor on every call.
        args = (args[0], torch.tensor(args[1], dtype=out.dtype, device="cpu"))

    overwrites_input = isinstance(args[0], Tensor) and args[0].data_ptr() == out.data_ptr()
    if overwrites_input and hasattr(out, f"{name}_"):
        return partial(getattr(out, f"{name}_"), *args[1:], **kwargs)
    if function := direct_function(operator):
        return partial(function, *args, **kwargs, out=out)
    if variant := out_variant(operator):
        function, out_names = variant
        return partial(function, *args, **kwargs, **dict(zip(out_names, call.outputs, strict=True)))
    return partial(_call_and_copy, call)


def _call_and_copy(call: Call) -> None:
    result = call.operator(*call.args, **call.kwargs)
    values = result if isinstance(result, tuple | list) else (result,)
    for output, value in zip(call.outputs, values, strict=True):
        if output is not None:
            output.copy_(value)

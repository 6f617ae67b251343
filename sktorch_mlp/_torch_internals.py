"""Every private torch name that the package uses.

Each is only a shortcut. Where a torch release lacks one, training falls back to public calls.
"""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

type Operator = Any  # an ATen overload, such as torch.ops.aten.add.Tensor

try:
    from torch.utils._python_dispatch import TorchDispatchMode

    CAN_RECORD = hasattr(torch.ops.aten.mm.default, "_schema")
except ImportError:
    TorchDispatchMode = object  # type: ignore[assignment, misc]
    CAN_RECORD = False

fused_adam = getattr(torch, "_fused_adam_", None)
fused_adamw = getattr(torch, "_fused_adamw_", None)

# These act on the calling thread alone. torch.set_num_threads would also reach threads that start
# in the meantime, and stay with them.
_linked = ctypes.CDLL(torch._C.__file__)
set_openmp_threads = getattr(_linked, "omp_set_num_threads", lambda count: None)
swap_mkl_threads = getattr(_linked, "MKL_Set_Num_Threads_Local", lambda count: None)

# Functions whose Python signature is their ATen schema. Calling one directly takes half the
# time of the same call through torch.ops.
_DIRECT_NAMES = (
    *("add", "addcmul", "addmm", "clamp", "div", "exp", "gather", "mm", "mul", "neg", "sub", "sum"),
    *("gelu", "mse_loss", "sigmoid", "silu", "softplus", "tanh", "scatter_add"),
    *("_log_softmax", "_log_softmax_backward_data"),
)


class DispatchMode(TorchDispatchMode):
    """A dispatch mode that does not import torch._dynamo, which takes over a second."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False


def name_of(operator: Operator) -> str:
    return str(operator.overloadpacket.__name__)


def mutates(operator: Operator) -> bool:
    return bool(operator._schema.is_mutable)


def direct_function(operator: Operator) -> Callable[..., Any] | None:
    name = name_of(operator)
    if name not in _DIRECT_NAMES:
        return None
    return getattr(torch, name, None) or getattr(getattr(torch._C, "_nn", None), name, None)


@cache
def out_variant(operator: Operator) -> tuple[Callable[..., Any], list[str]] | None:
    """The overload that writes its results into given tensors, and the names of those."""
    if name_of(operator).startswith("cudnn"):  # these may swap an output for a new tensor
        return None
    inputs = [(argument.name, argument.type) for argument in operator._schema.arguments]
    for name in operator.overloadpacket.overloads():
        overload = getattr(operator.overloadpacket, name)
        arguments = overload._schema.arguments
        outputs = [argument.name for argument in arguments if argument.is_out]
        takes_same_inputs = inputs == [(a.name, a.type) for a in arguments if not a.is_out]
        if outputs and takes_same_inputs and torch.Tag.generated not in overload.tags:
            return getattr(overload, "_op", overload), outputs
    return None


def has_hooks(module: nn.Module) -> bool:
    state = vars(module)
    return bool(
        state.get("_forward_hooks", True)
        or state.get("_forward_pre_hooks", True)
        or state.get("_backward_hooks", True)
        or state.get("_backward_pre_hooks", True)
    )


def has_onednn_linear() -> bool:
    return torch.backends.mkldnn.is_available() and hasattr(torch.ops.mkldnn, "_linear_pointwise")


def onednn_linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise.default(x, weight, bias, "none", [], "")

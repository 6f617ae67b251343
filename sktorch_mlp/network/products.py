"""Which library multiplies a pair of matrices.

On AMD processors torch's MKL leaves AVX-512 unused. NumPy's OpenBLAS and torch's bundled oneDNN
use it and are over twice as fast, the first on small products and the second on large ones. The
choice is a fixed rule and never a timing, so that a seed always gives the same model.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_info
from torch import Tensor

from .._torch_internals import has_onednn_linear, onednn_linear

type BoundCall = Callable[[], Any]

# All sizes are in multiply-adds.
_TINY = 20_000  # on any processor the call then costs more than the work, and NumPy's is cheapest
_SMALL_KERNEL = 10**6  # OpenBLAS runs this much on one thread. More threads would fight torch's.
_MIN_PIECE_ROWS = 8
_MAX_FOR_NUMPY = 4_500_000
_MIN_FOR_ONEDNN = 1_300_000  # below this, the fixed cost of its call eats the gain
_MIN_SIDE = 16  # thinner products wait for memory, whichever library runs them


@cache
def mkl_is_slow() -> bool:
    processor = torch.cpu.get_capabilities()
    is_amd = "AMD" in processor.get("cpu_name", "")
    return is_amd and processor.get("avx512_f", False) and has_onednn_linear()


@cache
def numpy_is_faster() -> bool:
    """Whether NumPy's BLAS is one that has the AVX-512 kernels for small products."""
    kernels = {pool.get("architecture") for pool in threadpool_info() if pool["user_api"] == "blas"}
    return mkl_is_slow() and bool(kernels & {"SkylakeX", "Cooperlake", "SapphireRapids"})


def suits_onednn(left: Tensor, n_columns: int) -> bool:
    """Whether oneDNN beats torch's own product of ``left`` and a matrix of ``n_columns``."""
    return (
        left.numel() * n_columns >= _MIN_FOR_ONEDNN
        and mkl_is_slow()
        and min(*left.shape, n_columns) >= _MIN_SIDE
        and left.dtype == torch.float32
        and left.is_cpu
    )


def bind_product(
    out: Tensor, left: Tensor, right: Tensor, bias: Tensor | None
) -> list[BoundCall] | None:
    """Calls that set ``out`` to ``left @ right + bias``, or None if torch's own is the fastest."""
    if calls := _bind_to_numpy(out, left, right):
        return calls if bias is None else [*calls, partial(out.add_, bias)]
    if suits_onednn(left, out.shape[1]) and (bias is None or bias.ndim == 1):
        return [partial(_onednn_product, out, left, right.T, bias)]
    return None


def _bind_to_numpy(out: Tensor, left: Tensor, right: Tensor) -> list[BoundCall]:
    if not (out.is_cpu and out.dtype in (torch.float32, torch.float64) and out.is_contiguous()):
        return []
    a, b, c = left.numpy(), right.numpy(), out.numpy()
    size = a.size * c.shape[1]
    if size <= _TINY:
        return [partial(np.dot, a, b, c)]
    if len(b) == 1 or not numpy_is_faster():
        return []

    calls: list[BoundCall] = []
    piece_rows = _SMALL_KERNEL // b.size
    is_too_large = size > _MAX_FOR_NUMPY or piece_rows < min(len(a), _MIN_PIECE_ROWS)
    if is_too_large:  # oneDNN has no float64, and a single thread has nothing to fight
        is_alone = out.dtype == torch.float64 and torch.get_num_threads() == 1
        return [partial(np.matmul, a, b, c)] if is_alone else []
    if not b.flags.c_contiguous:  # OpenBLAS has no fast small kernel for this layout
        if len(a) < 2 * _MIN_SIDE:
            return []
        b = np.empty_like(b, order="C")
        calls.append(partial(np.copyto, b, right.numpy()))
    n_pieces = -(-len(a) // piece_rows)
    pieces = zip(np.array_split(a, n_pieces), np.array_split(c, n_pieces), strict=True)
    multiply = np.dot if n_pieces == 1 else np.matmul  # np.dot would copy a strided piece
    return calls + [partial(multiply, rows, b, result) for rows, result in pieces]


def _onednn_product(out: Tensor, x: Tensor, weight: Tensor, bias: Tensor | None) -> None:
    out.copy_(onednn_linear(x, weight, bias))

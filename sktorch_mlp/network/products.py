"""Which library multiplies a pair of matrices.

On AMD processors MKL leaves AVX-512 unused, and torch's bundled oneDNN is about twice as fast.
The choice is a fixed rule and never a timing, so that a seed always gives the same model.
"""

from functools import cache

import torch
from torch import Tensor

from .._torch_internals import has_onednn_linear

_MIN_MULTIPLY_ADDS = 2_000_000  # below this, the fixed cost of a oneDNN call eats the gain
_MIN_SIDE = 16  # thinner products wait for memory, whichever library runs them


@cache
def processor_prefers_onednn() -> bool:
    processor = torch.cpu.get_capabilities()
    is_amd = "AMD" in processor.get("cpu_name", "")
    return is_amd and processor.get("avx512_f", False) and has_onednn_linear()


def suits_onednn(left: Tensor, n_columns: int) -> bool:
    """Whether oneDNN should multiply ``left`` by a matrix of ``n_columns``."""
    return (
        processor_prefers_onednn()
        and left.numel() * n_columns >= _MIN_MULTIPLY_ADDS
        and min(*left.shape, n_columns) >= _MIN_SIDE
        and left.dtype == torch.float32
        and left.is_cpu
    )

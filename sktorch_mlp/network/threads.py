"""Keep small jobs on one thread.

Their calls are too short to share out: a second thread makes them slower, and many times slower
on a busy machine. One thread also rounds as a search's workers do.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from .._torch_internals import set_openmp_threads, swap_mkl_threads
from .architecture import Architecture

_MAX_WEIGHTS = 100_000
_MAX_WORK = 10**7  # multiply-adds in a forward pass


@contextmanager
def threads_for(architecture: Architecture, n_rows: int) -> Iterator[None]:
    """For passes over ``n_rows`` at a time. The cost of a user's network is unknown."""
    n_threads, n_weights = torch.get_num_threads(), architecture.n_weights
    if architecture.factory or n_weights > _MAX_WEIGHTS or n_weights * n_rows > _MAX_WORK:
        yield
        return
    set_openmp_threads(1)
    n_mkl_threads = swap_mkl_threads(1)
    try:
        yield
    finally:
        set_openmp_threads(n_threads)
        swap_mkl_threads(n_mkl_threads)

"""Launch all the kernels of a replay at once."""

import torch

from ..network.products import BoundCall
from ..network.seeding import global_generator_lock

# Graphs that run on one stream take turns, so they share the scratch memory of the first, which
# is kept. With memory of its own, a graph would take cuBLAS's workspace from the others when freed.
_first_captures: dict[torch.cuda.Stream, tuple[torch.cuda.Stream, torch.cuda.CUDAGraph]] = {}


class CudaGraph:
    """Does what ``calls`` do. They must have run once on this thread, to set their libraries up."""

    def __init__(self, calls: list[BoundCall], device: torch.device) -> None:
        self._calls = calls  # the graph holds only the addresses of their tensors
        self._graph = torch.cuda.CUDAGraph()
        # During a capture no other may begin, and no thread may draw from the global generator.
        with global_generator_lock, torch.cuda.device(device), torch.inference_mode(False):
            stream = torch.cuda.current_stream()
            side_stream, first = _first_captures.get(stream) or (torch.cuda.Stream(), None)
            pool = first.pool() if first else None
            with torch.cuda.graph(self._graph, pool, side_stream, capture_error_mode="relaxed"):
                for call in calls:
                    call()
            _first_captures.setdefault(stream, (side_stream, self._graph))

    def __call__(self) -> None:
        self._graph.replay()

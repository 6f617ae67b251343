"""Everything that a fit produces, in one object, so that an estimator changes all at once."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..encoding.inputs import InputEncoder
from ..encoding.targets import Labels
from ..network.architecture import Architecture
from ..network.ensemble import Ensemble, average
from ..network.inference import Inference, without_autocast
from ..network.losses import Loss
from ..network.threads import threads_for
from ..training.devices import is_available
from ..training.learner import Learner
from ._intervals import ErrorSummary

# A small job runs in float64, where it costs nothing. A row's prediction then does not depend,
# even in the last digits, on the few other rows that it is predicted with.
_MAX_EXACT_ROWS = 64
_MAX_EXACT_WEIGHTS = 50_000


@dataclass(eq=False)
class Model:
    encoder: InputEncoder
    target: Any  # Labels or Quantities
    loss: Loss
    architecture: Architecture
    learners: list[Learner]
    result_dtype: str
    is_stream: bool  # whether `partial_fit` began it
    split_seed: int | None = None
    errors: list[ErrorSummary] | None = None
    has_lost_device: bool = False  # it was loaded on a machine without the one that it trained on

    @cached_property
    def module(self) -> nn.Module:
        modules = [learner.module for learner in self.learners]
        return modules[0] if len(modules) == 1 else Ensemble(modules)

    @property
    def device(self) -> torch.device:
        """Where the weights are now, even if a user has moved them."""
        return next(iter(self.learners[0].weights.parameters.values())).device

    def state(self) -> dict[str, Any]:
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        learners = [learner.state() for learner in self.learners]
        return state | {"learners": learners, "device": str(self.device)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Model:
        """On the device that it was saved from if this machine has that, and else on the CPU."""
        state = dict(state)
        device, build = torch.device(state.pop("device")), state["architecture"].build
        with torch.inference_mode(False):
            state["learners"] = [Learner.from_state(build(), saved) for saved in state["learners"]]
            if not is_available(device):
                state["has_lost_device"] = True
            elif device.type != "cpu":
                for learner in state["learners"]:
                    learner.move_to(device)
        return cls(**state)

    def labels(self, X: Any) -> np.ndarray:
        assert isinstance(self.target, Labels)
        return self._map_outputs(X, lambda outputs: self.target.decode(outputs.numpy(force=True)))

    def probabilities(self, X: Any) -> np.ndarray:
        return self._map_outputs(X, lambda outputs: self.target.per_class(self.linked(outputs)))

    def quantities(self, X: Any) -> np.ndarray:
        predictions = self._map_outputs(X, lambda outputs: self.target.decode(self.linked(outputs)))
        return predictions.astype(self.result_dtype, copy=False)

    def linked(self, outputs: Tensor) -> np.ndarray:
        return self.loss.link(outputs.cpu().to(getattr(torch, self.result_dtype))).numpy()

    def _map_outputs(self, X: Any, finish: Callable[[Tensor], np.ndarray]) -> np.ndarray:
        """Apply ``finish`` to the raw outputs for a table, one chunk of rows at a time."""
        numbers, device = self.encoder.read(X), self.device
        n_rows, architecture = numbers.shape[0], self.architecture
        members = [Inference(learner.module, device) for learner in self.learners]
        is_small = n_rows <= _MAX_EXACT_ROWS and architecture.n_weights <= _MAX_EXACT_WEIGHTS
        dtype = "float64" if is_small and members[0].accepts_float64() else architecture.dtype
        stays_sparse = not isinstance(numbers, np.ndarray) and self.encoder.keeps_sparse
        chunk_rows = size = members[0].chunk_rows(max(architecture.widths), stays_sparse)
        if self.encoder.expansion:  # the narrow steps before and after it can take more at once
            size = members[0].chunk_rows(max(numbers.shape[1], architecture.n_outputs), False)

        def network(inputs: Any) -> Tensor:
            return average([member(inputs) for member in members])

        def predict(rows: Any) -> np.ndarray:
            standardised = self.encoder.standardise(rows, dtype)
            return finish(self.encoder.through(standardised, network, chunk_rows))

        with torch.inference_mode(), without_autocast(), threads_for(architecture, n_rows):
            if n_rows <= size:
                return predict(numbers)
            results = np.empty(0)
            for start in range(0, n_rows, size):
                chunk = predict(numbers[start : start + size])
                if not start:
                    results = np.empty((n_rows, *chunk.shape[1:]), chunk.dtype)
                results[start : start + size] = chunk
            return results

"""A network together with all that it needs to go on training exactly where it stopped."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import nn

from ..persistence import saved
from .schedule import Schedule
from .settings import Settings
from .solvers import Solver, SolverState, make_solver
from .step import GradientStep, StepKind
from .weights import FlatWeights, Snapshot, to_arrays

_MAX_KEPT_STEPS = 4


@saved
@dataclass
class History:
    """Curves have one entry for each epoch since the weights were drawn."""

    loss: list[float] = field(default_factory=list)
    rate: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    validation_score: list[float] = field(default_factory=list)
    rows_seen: int = 0
    untrained_loss: float | None = None
    # The rest describe the latest call.
    n_epochs: int = 0
    n_rows: int = 0
    stopped_early: bool = False
    early_stopping: bool = False
    is_validated: bool = False

    def curves(self) -> list[list[float]]:
        return [self.loss, self.rate, self.validation_loss, self.validation_score]


@saved
@dataclass
class LearnerState:
    weights: dict[str, np.ndarray]
    random_state: Any
    history: History
    schedule: Schedule
    solver: SolverState | None


class Learner:
    def __init__(self, module: nn.Module, rng: np.random.RandomState) -> None:
        self.module, self.rng = module, rng
        self.weights = FlatWeights(module)
        self.history = History()
        self.schedule = Schedule()
        self.solver: Solver | None = None
        self.steps: dict[StepKind, GradientStep] = {}
        self._unloaded_solver: SolverState | None = None

    @classmethod
    def from_state(cls, module: nn.Module, state: LearnerState) -> Learner:
        module.load_state_dict({name: torch.from_numpy(w) for name, w in state.weights.items()})
        learner = cls(module, np.random.RandomState(0))
        learner.rng.set_state(state.random_state)
        learner.history, learner.schedule = state.history, state.schedule
        learner._unloaded_solver = state.solver  # a model that only predicts needs no optimizer
        return learner

    def state(self) -> LearnerState:
        return LearnerState(
            to_arrays(self.module.state_dict()),
            self.rng.get_state(),
            copy.deepcopy(self.history),
            copy.copy(self.schedule),
            self._solver_state(),
        )

    @property
    def device(self) -> torch.device:
        return self.weights.values.device

    def move_to(self, device: torch.device) -> None:
        """Also picks up parameters that a user has since moved, frozen or replaced."""
        if device == self.device and not self.weights.is_stale():
            return
        self.module.to(device)
        if self.weights.is_stale():
            shapes, state = self.weights.shapes, self._solver_state()
            self.weights, self.solver = FlatWeights(self.module), None
            self._unloaded_solver = state if shapes == self.weights.shapes else None
            self.steps.clear()

    def solver_for(self, settings: Settings) -> Solver:
        """The solver of the last call if this one continues it, and otherwise a new one."""
        if not (settings.incremental and self.solver and self.solver.solver == settings.solver):
            state, self._unloaded_solver = self._unloaded_solver, None
            self.solver = make_solver(settings.solver, self.weights)
            if settings.incremental and state and _same_solver(state.solver, settings.solver):
                self.solver.load(state)
        return self.solver

    def step_for(self, kind: StepKind) -> GradientStep:
        if (step := self.steps.get(kind)) is None:
            if len(self.steps) == _MAX_KEPT_STEPS:
                del self.steps[next(iter(self.steps))]
            step = self.steps[kind] = GradientStep(self.module, self.weights, kind)
        return step

    @contextmanager
    def rolled_back_on_error(self) -> Iterator[None]:
        solver, unloaded, schedule = self.solver, self._unloaded_solver, copy.copy(self.schedule)
        restore_solver = solver.checkpoint() if solver else None
        weights, random_state = Snapshot(self.weights.tensors()), self.rng.get_state()
        counts, lengths = dict(vars(self.history)), [len(curve) for curve in self.history.curves()]
        try:
            yield
        except Exception:
            weights.restore()
            self.rng.set_state(random_state)
            vars(self.history).update(counts)
            for curve, length in zip(self.history.curves(), lengths, strict=True):
                del curve[length:]
            self.solver, self._unloaded_solver, self.schedule = solver, unloaded, schedule
            if restore_solver:
                restore_solver()
            raise

    def _solver_state(self) -> SolverState | None:
        return self.solver.state() if self.solver else self._unloaded_solver


def _same_solver(first: Any, second: Any) -> bool:
    """Partials have no equality, and loading makes new ones."""
    return bool(first == second or repr(first) == repr(second))

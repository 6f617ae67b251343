"""Repeatable draws for users' code, which can only draw from torch's global generator."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from sklearn.utils import check_random_state

CPU = torch.device("cpu")

global_generator_lock = threading.RLock()


def draw_seed(rng: np.random.RandomState) -> int:
    return int(rng.randint(2**31 - 1))


def own_random_state(seed: int | np.random.RandomState | None) -> np.random.RandomState:
    """A stream that a model can save and resume. A shared stream only provides its seed."""
    if seed is None or isinstance(seed, np.random.RandomState):
        seed = draw_seed(check_random_state(seed))
    return np.random.RandomState(seed)


@contextmanager
def borrowed_global_generator(seed: int, device: torch.device = CPU) -> Iterator[None]:
    """Seed torch's global generator for one thread at a time, and put it back afterwards."""
    accelerators = [] if device.type == "cpu" else [device]
    with global_generator_lock, torch.random.fork_rng(accelerators, device_type=device.type):
        torch.default_generator.manual_seed(seed)
        if accelerators:
            generator = torch.Generator(device).manual_seed(seed)
            torch.get_device_module(device).set_rng_state(generator.get_state(), device)
        yield

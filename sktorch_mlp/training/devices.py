"""Which device to train on. Nothing here touches an accelerator until a job asks for one."""

import torch

from ..network.seeding import CPU

# Multiply-adds in the forward pass. A smaller step costs less than launching its kernels, and
# a smaller job less than starting the accelerator: see benchmarks/gpu.py.
_MIN_WORK_PER_STEP = 2e6
_MIN_WORK_PER_JOB = 2e10


def requested_device(name: str | torch.device) -> torch.device:
    """The device that a user named, or an error if this machine lacks it."""
    try:
        device = torch.device(name)
    except RuntimeError as error:
        raise ValueError(f"device={name!r} is neither 'auto' nor a torch device.") from error
    if not is_available(device):
        raise ValueError(
            f"device={name!r} is not available to torch {torch.__version__} on this machine. "
            "Use device='auto' or device='cpu'."
        )
    return device


def automatic_device(work_per_step: float, n_steps: int, dtype: torch.dtype) -> torch.device:
    if work_per_step < _MIN_WORK_PER_STEP or work_per_step * n_steps < _MIN_WORK_PER_JOB:
        return CPU
    candidates = ["cuda"] if dtype == torch.float64 else ["cuda", "mps"]  # MPS has no float64
    return next(filter(is_available, map(torch.device, candidates)), CPU)


def is_available(device: torch.device) -> bool:
    if device.type == "cpu":
        return True
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    return (
        accelerator is not None
        and accelerator.type == device.type
        and (device.index or 0) < torch.accelerator.device_count()
    )


def has_room_for(n_bytes: int, device: torch.device) -> bool:
    """Data may take half of the free memory; the rest is for the network and its batches."""
    if device.type == "mps":
        return n_bytes < torch.mps.recommended_max_memory() / 2
    return n_bytes < torch.get_device_module(device).mem_get_info(device)[0] / 2

"""Time whole fits on a CUDA device, beside skorch and a torch loop there, and beside our CPU fit.

python benchmarks/gpu.py
"""

import time
import warnings
from dataclasses import replace
from functools import partial

import torch
from peers import Job
from speed import race

SHAPES = [
    (20, (100,), 32, 3200, 20),
    (20, (100,), 200, 20_000, 20),
    (16, (64, 64, 64), 200, 20_000, 20),
    (50, (128, 128, 128), 256, 25_600, 20),
    (50, (256, 256, 256), 256, 25_600, 20),
    (784, (512, 256), 256, 25_600, 20),
    (500, (1024, 1024, 1024), 1024, 51_200, 10),
]


def fit(job):
    job.ours().fit(job.X, job.y)


def to_the_end(function):
    function()
    torch.cuda.synchronize()


def main():
    warnings.simplefilter("ignore")
    first = Job(20, (100,), 32, 320, 1, 10, device="cuda")
    for name in ("first", "second"):
        start = time.perf_counter()
        fit(first)
        print(f"The {name} fit of ten steps: {time.perf_counter() - start:.3f} s")

    print(f"{torch.cuda.get_device_name()}, {torch.get_num_threads()} CPU threads\n")
    print("| Inputs | Hidden layers | Batch | Ours, µs a step | skorch | torch loop | Our CPU |")
    print("|--:|---|--:|--:|--:|--:|--:|")
    for shape in SHAPES:
        job = Job(*shape, 10, device="cuda")
        on_gpu = {"ours": partial(fit, job), "skorch": job.skorch, "torch loop": job.torch_loop}
        contenders = {name: partial(to_the_end, function) for name, function in on_gpu.items()}
        times = race(contenders | {"CPU": partial(fit, replace(job, device="cpu"))})
        ours = times.pop("ours")
        step = ours / (job.epochs * job.n_rows / job.batch_size)
        ratios = " | ".join(f"{seconds / ours:.1f}x" for seconds in times.values())
        network = f"{job.n_inputs} | {job.hidden} | {job.batch_size}"
        print(f"| {network} | {step * 1e6:.0f} | {ratios} |", flush=True)


if __name__ == "__main__":
    main()

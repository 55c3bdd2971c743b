"""Times one workload in PyTorch, and prints `step_ms` and `peak_mb` as `fovea bench` does.

compare.py starts this in a fresh process, with the allocator's settings in the environment.
"""

import argparse
import importlib
import itertools
import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import torch
from workload import Workload

WARM_UP_STEPS = 2
GPU_WARM_UP_STEPS = 20
PRECISIONS = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def use_channels_last(workload: Workload) -> None:
    workload.network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    workload.inputs = tuple(
        x.contiguous(memory_format=torch.channels_last) if x.dim() == 4 else x
        for x in workload.inputs
    )


def autocast(precision: torch.dtype) -> torch.autocast:
    return torch.autocast("cuda", precision, enabled=precision != torch.float32)


def training_step(workload: Workload, variant: str, precision: torch.dtype) -> Callable[[], object]:
    fused = None if variant == "plain" else True
    optimizer = torch.optim.AdamW(workload.network.parameters(), lr=1e-3, fused=fused)
    scaler = torch.amp.GradScaler(enabled=precision == torch.float16)

    def forward() -> torch.Tensor:
        with autocast(precision):
            return workload.loss(workload.network(*workload.inputs))

    loss = torch.compile(forward) if variant == "compiled" else forward

    def step() -> None:
        optimizer.zero_grad()
        torch.autograd.backward(scaler.scale(loss()))
        scaler.step(optimizer)
        scaler.update()

    return step


def prediction_step(
    workload: Workload, variant: str, precision: torch.dtype
) -> Callable[[], object]:
    network = workload.network.eval()
    if variant != "plain" and any(isinstance(m, torch.nn.BatchNorm2d) for m in network.modules()):
        from torch.fx.experimental.optimization import fuse

        network = workload.network = fuse(network)
        use_channels_last(workload)
    forward = (
        torch.compile(network, options={"freezing": True}) if variant == "compiled" else network
    )

    def step() -> object:
        with torch.no_grad(), autocast(precision):
            return forward(*workload.inputs)

    return step


def median_ms(step: Callable[[], object], steps: int) -> float:
    times = []
    for _ in range(WARM_UP_STEPS + steps):
        start = time.perf_counter()
        step()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[WARM_UP_STEPS:])


def median_gpu_ms(step: Callable[[], object], steps: int) -> float:
    """By the GPU's own clock, so that the host never waits between steps."""
    marks = []
    for _ in range(GPU_WARM_UP_STEPS + steps):
        step()
        marks.append(torch.Event(enable_timing=True))
        marks[-1].record()
    torch.cuda.synchronize()
    timed = itertools.pairwise(marks[GPU_WARM_UP_STEPS - 1 :])
    return statistics.median(start.elapsed_time(end) for start, end in timed)


def peak_mb() -> float:
    """Not getrusage(), whose figure starts from that of the parent process."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload")
    parser.add_argument("variant", choices=["plain", "tuned", "compiled"])
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--predict", action="store_true")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--precision", choices=PRECISIONS, default="fp32")
    options = parser.parse_args()

    torch.set_num_threads(options.threads)
    torch.manual_seed(0)
    module = importlib.import_module(options.workload)
    with torch.device(options.device):
        workload: Workload = module.make_workload()
    workload.network.to(options.device)
    if options.variant != "plain":
        use_channels_last(workload)
        torch.backends.cudnn.benchmark = True
    make_step = prediction_step if options.predict else training_step
    step = make_step(workload, options.variant, PRECISIONS[options.precision])
    if options.device == "cuda":
        step_ms = median_gpu_ms(step, options.steps)
        peak = torch.cuda.max_memory_allocated() / 2**20
    else:
        step_ms, peak = median_ms(step, options.steps), peak_mb()
    print(json.dumps({"step_ms": step_ms, "peak_mb": peak, "version": torch.__version__}))


if __name__ == "__main__":
    main()

"""Times one workload in PyTorch, and prints `step_ms` and `peak_mb` as `fovea bench` does.

compare.py starts this in a fresh process, with the allocator's settings in the environment.
"""

import importlib
import itertools
import statistics
from collections.abc import Callable

import torch
from catalog import FOREIGN_WORKLOADS, WORKLOADS, make_workload
from stopwatch import Stopwatch, peak_mb, print_timing, timing_parser
from torch import nn
from workload import Workload

GPU_WARM_UP_STEPS = 20
PRECISIONS = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}


def use_channels_last(workload: Workload) -> None:
    dimensions = workload.inputs[0].dim()
    layout = CHANNELS_LAST[dimensions]
    workload.network.to(memory_format=layout)  # type: ignore[call-overload]
    workload.inputs = tuple(
        x.to(memory_format=layout) if x.dim() == dimensions else x for x in workload.inputs
    )


def use_group_norms(network: nn.Module) -> None:
    """The same function as an instance norm, which leaves the channels-last layout. On a CPU that
    still costs less than GroupNorm's slow code for bf16, unless that is compiled."""
    for name, norm in list(network.named_modules()):
        if isinstance(norm, nn.InstanceNorm2d | nn.InstanceNorm3d):
            grouped = nn.GroupNorm(norm.num_features, norm.num_features, norm.eps)
            grouped.load_state_dict(norm.state_dict())
            network.set_submodule(name, grouped)


def fold_batch_norms(network: nn.Module) -> None:
    """In all these networks a BatchNorm is declared right after its convolution. Folding by
    torch.fx would pass over timm's, which include their activation."""
    for (_, conv), (name, norm) in itertools.pairwise(list(network.named_modules())):
        if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
            folded = nn.utils.fuse_conv_bn_eval(conv, norm)
            conv.weight, conv.bias = folded.weight, folded.bias
            network.set_submodule(name, getattr(norm, "act", nn.Identity()))


def autocast(device: str, precision: torch.dtype) -> torch.autocast:
    return torch.autocast(device, precision, enabled=precision != torch.float32)


def training_step(workload: Workload, variant: str, precision: torch.dtype) -> Callable[[], object]:
    fused = None if variant == "plain" else True
    optimizer = torch.optim.AdamW(workload.network.parameters(), lr=1e-3, fused=fused)
    scaler = torch.amp.GradScaler(enabled=precision == torch.float16)
    device = workload.inputs[0].device.type

    def forward() -> torch.Tensor:
        with autocast(device, precision):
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
    device = workload.inputs[0].device.type
    if variant not in ("plain", "fovea"):
        fold_batch_norms(network)
        use_channels_last(workload)
    forward = (
        torch.compile(network, options={"freezing": True}) if variant == "compiled" else network
    )

    def step() -> object:
        with torch.no_grad(), autocast(device, precision):
            return forward(*workload.inputs)

    return step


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


def main() -> None:
    parser = timing_parser(__doc__)
    parser.add_argument("workload", choices=WORKLOADS | FOREIGN_WORKLOADS)
    parser.add_argument("variant", choices=["plain", "tuned", "compiled", "fovea"])
    parser.add_argument("--predict", action="store_true")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--precision", choices=[*PRECISIONS, "mixed"], default="fp32")
    options = parser.parse_args()

    torch.set_num_threads(options.threads)
    torch.manual_seed(0)
    with torch.device(options.device):
        workload = make_workload(options.workload)
    workload.network.to(options.device)
    if options.variant == "fovea":
        # Not at the top, as it would count toward the peers' memory.
        importlib.import_module("fovea").accelerate(workload.network, options.precision)
    elif options.variant != "plain":
        use_channels_last(workload)
        torch.backends.cudnn.benchmark = True
        if options.device == "cpu" and (options.variant, options.precision) != ("tuned", "bf16"):
            use_group_norms(workload.network)
    make_step = prediction_step if options.predict else training_step
    step = make_step(workload, options.variant, PRECISIONS.get(options.precision, torch.float32))
    if options.device == "cuda":
        step_ms = median_gpu_ms(step, options.steps)
        peak = torch.cuda.max_memory_reserved() / 2**20
    else:
        stopwatch = Stopwatch(options.limit_ms)
        if options.variant == "compiled":
            torch._dynamo.callback.on_compile_start(lambda _: stopwatch.suspend_limit())
            torch._dynamo.callback.on_compile_end(lambda _: stopwatch.renew_limit())
        step_ms, peak = stopwatch.median_ms(step, options.steps), peak_mb()
    print_timing(step_ms, peak, torch.__version__)


if __name__ == "__main__":
    main()

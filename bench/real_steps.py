"""Times steps of `fovea train`, which reads and augments its data, beside those of `fovea bench`.

Each run has the network, batch and size of its workload. docs/speed.md gives the method.
"""

import argparse
import itertools
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from results import spread

PROGRAM = Path(__file__).resolve().parent.parent / "bin" / "fovea"
WARM_UP_STEPS = 2


@dataclass
class RealRun:
    task: str
    folder: str | None
    """Below --data. Without it the run takes the synthetic data of `fovea example`."""
    options: str


def classifier_run(model: str, batch: int) -> RealRun:
    options = f"--model {model} --image-size 224 --channels 3 --batch-size {batch}"
    return RealRun("classify", "medical/busi", options)


# The `segment` workloads have no task that trains them.
RUNS = {
    "resnet18": classifier_run("resnet18", 32),
    "edsr": RealRun(
        "superres", "sr/T91", "--model edsr-baseline --scale 2 --patch 96 --batch-size 16"
    ),
    "detector": RealRun(
        "detect", "obb/ssdd/train", "--model resnet18 --image-size 320 --batch-size 8"
    ),
    "unet": RealRun("diffusion", None, "--model unet --crop 18:82 --dropout 0 --batch-size 8"),
    "resnet50": classifier_run("resnet50", 16),
    "efficientnet": classifier_run("efficientnet_b0", 16),
    "convnext": classifier_run("convnext_tiny", 8),
}
COMMON_OPTIONS = "--optimizer adamw --ema 0 --val-fraction 0 --steps 1000 --log-every 1"


def step_ends(lines: Iterable[str], count: int) -> list[float]:
    """The moments at which the first `count` progress lines arrive."""
    ends, others = [], []
    for line in lines:
        if re.match(r"step \d+/", line):
            ends.append(time.perf_counter())
        else:
            others.append(line)
        if len(ends) == count:
            return ends
    sys.exit(f"training ended after {len(ends)} of {count} steps:\n{''.join(others)}")


def train_ms(run: RealRun, data: Path, steps: int, precision: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = [str(PROGRAM), "train", run.task, str(data), "--out", f"{folder}/run"]
        command += f"{run.options} {COMMON_OPTIONS} --device cpu --precision {precision}".split()
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as process:
            try:
                ends = step_ends(process.stdout or [], WARM_UP_STEPS + steps)
            finally:
                process.kill()
    timed = itertools.pairwise(ends[WARM_UP_STEPS - 1 :])
    return 1000 * statistics.median(end - start for start, end in timed)


def bench_ms(workload: str, steps: int, precision: str) -> float:
    command = [str(PROGRAM), "bench", workload, "--json", "--device", "cpu", "--steps", str(steps)]
    command += ["--precision", precision]
    return float(json.loads(subprocess.check_output(command))["step_ms"])


def table_row(workload: str, options: argparse.Namespace, scratch: Path) -> str:
    run = RUNS[workload]
    if options.data and run.folder:
        data, name = options.data / run.folder, run.folder
    else:
        data, name = scratch / workload, "synthetic"
        subprocess.run([PROGRAM, "example", run.task, data], check=True, capture_output=True)
    rounds = [
        (
            bench_ms(workload, options.steps, options.precision),
            train_ms(run, data, options.steps, options.precision),
        )
        for _ in range(options.rounds)
    ]
    bench, train = (statistics.median(times) for times in zip(*rounds, strict=True))
    ratio = spread([real / made_up for made_up, real in rounds])
    return f"| {workload} | {name} | {bench:.0f} ms | {train:.0f} ms | {ratio} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", choices=RUNS, help="all by default")
    add("--data", type=Path, help="holds medical/busi, sr/T91 and obb/ssdd; else data is synthetic")
    add("--precision", choices=["fp32", "mixed"], default="fp32", help="of both sides (fp32)")
    add("--rounds", type=int, default=3, help="fresh processes for each side (3)")
    add("--steps", type=int, default=7, help="timed steps, after two warm-up steps (7)")
    options = parser.parse_args()
    print("| Workload | Data | `bench` | `train` | Ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for workload in options.workloads or RUNS:
            print(table_row(workload, options, Path(scratch)), flush=True)


if __name__ == "__main__":
    main()

"""Times PyTorch and Fovea side by side. docs/speed.md gives the method."""

import argparse
import json
import os
import platform
import shutil
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

from results import FOVEA, PEERS, Comparison, Timing, markdown_table, milliseconds, svg_chart

HERE = Path(__file__).resolve().parent
KEEP_PAGES = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(64 << 30)}
AVX2_ONLY = {
    "FOVEA_INSTRUCTION_SET": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


class SideFailed(Exception):
    pass


def known_workloads() -> list[str]:
    modules = sorted(HERE.glob("*.py"))
    return [path.stem for path in modules if "\ndef make_workload(" in path.read_text()]


def processor_name() -> str:
    """With family and model, as a virtual machine often gives only the brand."""
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    facts = {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in lines)}
    if "model name" not in facts:
        return platform.machine()
    return f"{facts['model name']} (family {facts['cpu family']}, model {facts['model']})"


def gpu_name() -> str:
    query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    return subprocess.run(query, capture_output=True, text=True, check=True).stdout.splitlines()[0]


def side_environment(side: str, avx2: bool) -> dict[str, str]:
    environment = dict(os.environ)
    if side in ("tuned", "compiled"):
        environment |= KEEP_PAGES
    if side == "compiled" and not shutil.which("g++"):
        for compiler in Path(sys.executable).parent.glob("*-conda-linux-gnu-clang++"):
            environment.setdefault("CXX", str(compiler))
    return environment | AVX2_ONLY if avx2 else environment


def time_side(side: str, workload: str, options: argparse.Namespace) -> Timing:
    if side == FOVEA:
        command = [str(options.fovea), "bench", workload, "--json"]
    else:
        command = [sys.executable, str(HERE / "peer.py"), workload, side]
    command += ["--steps", str(options.steps), "--threads", str(options.threads)]
    command += [
        "--device",
        "cuda" if options.cuda else "cpu",
        "--precision",
        options.cuda or "fp32",
    ]
    if options.predict:
        command.append("--predict")
    environment = side_environment(side, options.avx2)
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    if done.returncode != 0:
        raise SideFailed(f"{workload}, {side}: exit {done.returncode}\n{done.stderr[-2000:]}")
    result = json.loads(done.stdout.splitlines()[-1])
    return Timing(result["step_ms"], result["peak_mb"])


def compare(workload: str, options: argparse.Namespace) -> Comparison:
    sides = [*dict.fromkeys(options.peers), FOVEA]
    comparison = Comparison(workload, {side: [] for side in sides})
    for round_number in range(1, options.rounds + 1):
        for side in list(comparison.timings):
            try:
                timing = time_side(side, workload, options)
            except SideFailed as failure:
                # torch.compile needs a tool chain that not every machine has.
                if side != "compiled" or len(sides) == 2:
                    raise
                print(f"Going on without torch.compile. {failure}", file=sys.stderr)
                del comparison.timings[side]
                continue
            comparison.timings[side].append(timing)
            figures = f"{milliseconds(timing.step_ms)}, {timing.peak_mb:.0f} MB"
            print(f"{workload}, round {round_number}, {side}: {figures}", file=sys.stderr)
    return comparison


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not at least 1")
    return int(text)


def parse_options() -> argparse.Namespace:
    known = known_workloads()
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help=f"{', '.join(known)}; all by default")
    add("--peers", nargs="+", choices=PEERS, default=PEERS, help="variants of PyTorch to time")
    add("--rounds", type=count, default=3, help="fresh processes for each side (3)")
    add("--steps", type=count, help="timed steps, after warming up (5; 100 on a GPU)")
    add("--threads", type=count, default=len(os.sched_getaffinity(0)), help="for both sides")
    add("--predict", action="store_true", help="time prediction instead of training")
    add("--avx2", action="store_true", help="keep both sides from using AVX-512")
    add("--cuda", choices=["bf16", "fp16"], help="time the first GPU, in this mixed precision")
    add("--fovea", type=Path, default=HERE.parent / "bin" / "fovea", help="the program to time")
    add("--json", type=Path, metavar="FILE", help="write every timing here")
    add("--chart", type=Path, metavar="FILE", help="write an SVG chart here")
    options = parser.parse_args()
    for workload in options.workloads:
        if workload not in known:
            parser.error(f"workload '{workload}' is not one of {', '.join(known)}")
    if not options.fovea.is_file():
        parser.error(f"{options.fovea} does not exist; run `make` first")
    options.workloads = options.workloads or known
    options.steps = options.steps or (100 if options.cuda else 5)
    return options


def main() -> None:
    options = parse_options()
    try:
        comparisons = [compare(workload, options) for workload in options.workloads]
    except SideFailed as failure:
        sys.exit(str(failure))
    what = "Prediction" if options.predict else "Training step"
    limit = ", limited to AVX2" if options.avx2 else ""
    title = f"{what} on {processor_name()}, {options.threads} threads{limit}"
    if options.cuda:
        title = f"{what} on {gpu_name()}, {options.cuda}"
    print(f"{title}; rounds: {options.rounds}, steps in each: {options.steps}\n")
    print(markdown_table(comparisons))
    if options.json:
        report = {"title": title, "comparisons": [asdict(each) for each in comparisons]}
        options.json.write_text(json.dumps(report, indent=1) + "\n")
    if options.chart:
        options.chart.write_text(svg_chart(comparisons, f"{title}: relative speed"))


if __name__ == "__main__":
    main()

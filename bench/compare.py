"""Times Fovea and its peers side by side. docs/speed.md gives the method."""

import argparse
import importlib.util
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from catalog import FOREIGN_WORKLOADS, WORKLOADS
from results import (
    BF16,
    CONTESTS,
    FLOAT32,
    FOVEA,
    FOVEA_MIXED,
    PEERS,
    RUNTIMES,
    Comparison,
    Timing,
    contest_table,
    milliseconds,
    side_table,
    svg_chart,
)

HERE = Path(__file__).resolve().parent
KEEP_PAGES = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(64 << 30)}
AVX2_ONLY = {
    "FOVEA_INSTRUCTION_SET": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}
# Of the fastest peer's time: beyond the first, a peer is cut short; within the second, timed again.
HOPELESS = 3
CLOSE = 1.1


class SideFailed(Exception):
    pass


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
    if side.startswith(("tuned", "compiled")):
        environment |= KEEP_PAGES
    if side.startswith("compiled") and not shutil.which("g++"):
        for compiler in Path(sys.executable).parent.glob("*-conda-linux-gnu-clang++"):
            environment.setdefault("CXX", str(compiler))
    return environment | AVX2_ONLY if avx2 else environment


def output_of(side: str, command: list[str], avx2: bool = False) -> str:
    done = subprocess.run(command, capture_output=True, text=True, env=side_environment(side, avx2))
    if done.returncode != 0:
        raise SideFailed(f"{' '.join(command)}: exit {done.returncode}\n{done.stderr[-2000:]}")
    return done.stdout


def side_command(side: str, workload: str, options: argparse.Namespace, export: str) -> list[str]:
    counts = ["--steps", str(options.steps), "--threads", str(options.threads)]
    if side in RUNTIMES:
        return [sys.executable, str(HERE / "runtime_peer.py"), export, side, *counts]
    program, _, precision = side.partition("-")
    if program == FOVEA and not options.accelerate:
        command = [str(options.fovea), "bench", workload, "--json"]
    else:
        command = [sys.executable, str(HERE / "peer.py"), workload, program]
    command += ["--device", "cuda" if options.cuda else "cpu"]
    command += ["--precision", precision or options.cuda or "fp32", *counts]
    return [*command, "--predict"] if options.predict else command


def time_side(side: str, command: list[str], limit_ms: float | None, avx2: bool) -> Timing | None:
    """None if it was cut short."""
    limit = ["--limit-ms", str(limit_ms)] if limit_ms else []
    result = json.loads(output_of(side, command + limit, avx2).splitlines()[-1])
    return None if "cut_short" in result else Timing(result["step_ms"], result["peak_mb"])


def is_installed(package: str) -> bool:
    return importlib.util.find_spec(package) is not None


def export_for_runtimes(workload: str, peers: list[str], folder: str) -> dict[str, str]:
    """Gives a note for each runtime that cannot be timed."""
    runtimes = [side for side in peers if side in RUNTIMES]
    notes = {side: "not installed" for side in runtimes if not is_installed(side)}
    if len(notes) < len(runtimes):
        try:
            output_of("export", [sys.executable, str(HERE / "export.py"), workload, folder])
        except SideFailed as failure:
            print(f"{workload} does not export. {failure}", file=sys.stderr)
            return dict.fromkeys(runtimes, "does not export") | notes
    return notes


def hopeless_ms(comparison: Comparison, side: str) -> float | None:
    """A peer is judged only by those that it meets in all its contests."""
    contests = [set(contest.peers) for contest in CONTESTS if side in contest.peers]
    best = comparison.fastest(set.intersection(*contests)) if contests else None
    return HOPELESS * comparison.step_ms(best) if best else None


def is_close_to_fastest(comparison: Comparison, side: str) -> bool:
    kind = next((kind for kind in (FLOAT32, BF16, RUNTIMES) if side in kind), (side,))
    return comparison.step_ms(side) <= CLOSE * comparison.step_ms(comparison.fastest(kind) or side)


def compare(workload: str, options: argparse.Namespace, export: str) -> Comparison:
    comparison = Comparison(workload, notes=export_for_runtimes(workload, options.peers, export))
    ours = [FOVEA, FOVEA_MIXED] if set(options.peers) & set(BF16) else [FOVEA]
    sides = [side for side in PEERS if side in options.peers] + ours
    for round_number in range(1, options.rounds + 1):
        sides = [side for side in sides if side not in comparison.notes]
        if round_number == 2 and not options.exhaustive:
            sides = [side for side in sides if is_close_to_fastest(comparison, side)]
        for side in sides:
            may_cut = round_number == 1 and not options.exhaustive
            limit_ms = hopeless_ms(comparison, side) if may_cut else None
            command = side_command(side, workload, options, export)
            try:
                timing = time_side(side, command, limit_ms, options.avx2)
            except SideFailed as failure:
                # torch.compile needs a tool chain, and a runtime may lack an operator. What has
                # run once must run again, or a slower peer would take its place.
                if round_number > 1 or not side.startswith(("compiled", *RUNTIMES)):
                    raise
                print(f"Going on without {side}. {failure}", file=sys.stderr)
                comparison.notes[side] = "not run"
                continue
            if timing is None:
                figures = comparison.notes[side] = f"cut short at {milliseconds(limit_ms or 0)}"
            else:
                comparison.timings.setdefault(side, []).append(timing)
                figures = f"{milliseconds(timing.step_ms)}, {timing.peak_mb:.0f} MB"
            print(f"{workload}, round {round_number}, {side}: {figures}", file=sys.stderr)
    return comparison


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not at least 1")
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help=f"{', '.join(WORKLOADS)}; all by default")
    add("--peers", nargs="+", choices=PEERS, help="what to time beside Fovea")
    add("--exhaustive", action="store_true", help="time slow peers too, in full and in each round")
    add("--rounds", type=count, default=3, help="fresh processes for each side (3)")
    add("--steps", type=count, help="timed steps, after warming up (5; 100 on a GPU)")
    add("--threads", type=count, default=len(os.sched_getaffinity(0)), help="for both sides")
    add("--predict", action="store_true", help="time prediction instead of training")
    add("--accelerate", action="store_true", help="time fovea.accelerate() on the peer's network")
    add("--avx2", action="store_true", help="keep both sides from using AVX-512")
    add("--cuda", choices=["bf16", "fp16"], help="time the first GPU, in this mixed precision")
    add("--fovea", type=Path, default=HERE.parent / "bin" / "fovea", help="the program to time")
    add("--json", type=Path, metavar="FILE", help="write every timing here, after each workload")
    add("--chart", type=Path, metavar="FILE", help="write an SVG chart here")
    options = parser.parse_args()
    known = [*WORKLOADS, *(FOREIGN_WORKLOADS if options.accelerate else ())]
    for workload in options.workloads:
        if workload not in known:
            parser.error(f"workload '{workload}' is not one of {', '.join(known)}")
    if not options.fovea.is_file():
        parser.error(f"{options.fovea} does not exist; run `make` first")
    others = () if options.cuda else RUNTIMES if options.predict else BF16
    options.peers = options.peers or [*FLOAT32, *others]
    if options.cuda and not set(options.peers) <= set(FLOAT32):
        parser.error(f"--cuda sets the precision, and takes only the peers {', '.join(FLOAT32)}")
    if set(options.peers) & set(RUNTIMES) and not options.predict:
        parser.error(f"{' and '.join(RUNTIMES)} need --predict")
    options.workloads = options.workloads or known
    options.steps = options.steps or (100 if options.cuda else 5)
    return options


def title_of(options: argparse.Namespace) -> str:
    what = "Prediction" if options.predict else "Training step"
    if options.cuda:
        return f"{what} on {gpu_name()}, {options.cuda} on both sides"
    limit = ", limited to AVX2" if options.avx2 else ""
    return f"{what} on {processor_name()}, {options.threads} threads{limit}"


def main() -> None:
    options = parse_options()
    title = title_of(options)
    comparisons = []
    for workload in options.workloads:
        try:
            with tempfile.TemporaryDirectory() as export:
                comparisons.append(compare(workload, options, export))
        except SideFailed as failure:
            sys.exit(str(failure))
        if options.json:
            report = {"title": title, "comparisons": [asdict(each) for each in comparisons]}
            options.json.write_text(json.dumps(report, indent=1) + "\n")
    print(f"{title}; rounds: {options.rounds}, steps in each: {options.steps}\n")
    print(contest_table(comparisons), side_table(comparisons), sep="\n\n")
    if options.chart:
        options.chart.write_text(svg_chart(comparisons, f"{title}: speed-up"))


if __name__ == "__main__":
    main()

"""Times a workload in one process and in several, and measures what each of them sends."""

import argparse
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from results import spread

FOVEA = Path(__file__).resolve().parents[1] / "bin" / "fovea"
ESTIMATED_MACHINES = (8, 64)
LINK_BYTES_PER_SECOND = 10e9 / 8


def bench(workload: str, processes: int, steps: int) -> dict[str, float]:
    flags = ["--device", "cpu", "--threads", "1", "--steps", str(steps), "--json"]
    line = [str(FOVEA), "bench", workload, "--processes", str(processes), *flags]
    figures: dict[str, float] = json.loads(
        subprocess.run(line, check=True, capture_output=True).stdout
    )
    return figures


def ring_share(ranks: int) -> float:
    """What each rank of a ring all-reduce sends, in units of the gradient's size."""
    return 2 * (ranks - 1) / ranks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", nargs="?", default="edsr")
    parser.add_argument("--processes", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=7, help="alternating pairs of runs")
    parser.add_argument("--steps", type=int, default=10)
    options = parser.parse_args()

    speedups = []
    for _ in range(options.rounds):
        alone, together = (
            bench(options.workload, count, options.steps) for count in (1, options.processes)
        )
        speedups.append(alone["step_ms"] / together["step_ms"])
        print(f"{alone['step_ms']:.1f} ms alone, {together['step_ms']:.1f} ms together")
    print(f"speed-up: {spread(speedups)}")

    # Processes that share nothing but the machine show how much its cores slow each other down.
    with ThreadPoolExecutor(options.processes) as pool:
        runs = pool.map(
            lambda _: bench(options.workload, 1, options.steps), range(options.processes)
        )
        print(f"unconnected, side by side: {max(run['step_ms'] for run in runs):.1f} ms")

    sent = together["sent_bytes_per_step"]
    print(f"each of {options.processes} processes sends {sent / 1e6:.2f} MB per step")
    for machines in ESTIMATED_MACHINES:
        estimate = sent * ring_share(machines) / ring_share(options.processes)
        milliseconds = 1000 * estimate / LINK_BYTES_PER_SECOND
        print(
            f"estimate for {machines}: {estimate / 1e6:.1f} MB, {milliseconds:.0f} ms at 10 Gbit/s"
        )


if __name__ == "__main__":
    main()

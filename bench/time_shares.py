"""Shows where the time of a step goes, from a profile by Linux's `perf`.

docs/speed.md gives the method.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from catalog import WORKLOADS

PROGRAM = Path(__file__).resolve().parent.parent / "bin" / "fovea"
PEAK_LOOP = re.compile("multiply_(pairs_)?in_registers")
# A function belongs to the first kind whose pattern is found in its name.
KINDS = {
    "Products": r"conv::multiply",
    "Rounding": r"conv::round_",
    "Depthwise": r"kernels::.*(_blocks<|read_input|pass_input|write_result|read_result|_rows<)",
    "Transforms, packing": r"::conv::|mix_slices|Winograd|PatchProduct|Direct|_parts|_panels",
    "Norms, activations": r"kernels::.*(deviation|[nN]orm|gradient|pool|gelu|gate|activat)",
    "Optimiser": r"kernels::.*update",
    "Waiting": r"kmp_|gomp_|sched",
    "Other": r"",
}


def kind_of(function: str) -> str:
    return next(kind for kind, pattern in KINDS.items() if re.search(pattern, function))


def timed_samples(samples: list[tuple[float, str]], seconds: float) -> list[str]:
    """The functions in the last `seconds` of the steps, which the measuring of the peak follows."""
    end = next(moment for moment, function in samples if PEAK_LOOP.search(function))
    return [function for moment, function in samples if end - seconds <= moment < end]


def profile(workload: str, options: argparse.Namespace) -> tuple[dict[str, float], Counter[str]]:
    """What `fovea bench` reports, and the number of samples in each function."""
    bench = [str(PROGRAM), "bench", workload, "--json", "--products", "--device", "cpu"]
    bench += ["--steps", str(options.steps), "--precision", options.precision]
    bench += ["--predict"] if options.predict else []
    with tempfile.TemporaryDirectory() as folder:
        record = ["perf", "record", "-q", "-e", "cpu-clock", "-F", "997", "-o", f"{folder}/data"]
        result = json.loads(subprocess.check_output([*record, *bench]))
        script = ["perf", "script", "-i", f"{folder}/data", "-F", "time,ip,sym"]
        lines = subprocess.check_output(script, text=True).splitlines()
    samples = [(float(line.split(":")[0]), line.split(None, 2)[-1]) for line in lines]
    return result, Counter(timed_samples(samples, options.steps * result["step_ms"] / 1000))


def table_row(workload: str, result: dict[str, float], functions: Counter[str]) -> list[str]:
    shares = dict.fromkeys(KINDS, 0.0)
    for function, count in functions.items():
        shares[kind_of(function)] += count / functions.total()
    rate = result["product_gflop"] / (shares["Products"] * result["step_ms"] / 1000)
    return [
        workload,
        f"{result['step_ms']:.0f} ms",
        *(f"{100 * share:.0f} %" for share in shares.values()),
        f"{result['product_gflop']:.0f}",
        f"{rate:.0f} of {result['peak_gflops']:.0f}",
        f"{100 * rate / result['peak_gflops']:.0f} %",
    ]


def main() -> None:
    known = list(WORKLOADS)
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", choices=known, help="all by default")
    add("--steps", type=int, default=5, help="profiled steps, after two warm-up steps (5)")
    add("--precision", choices=["fp32", "mixed"], default="fp32", help="of the steps (fp32)")
    add("--predict", action="store_true", help="profile prediction instead of training")
    add("--functions", type=int, default=0, metavar="N", help="also list the N costliest")
    options = parser.parse_args()

    header = ["Workload", "Step", *KINDS, "GFLOP", "GFLOP/s in products", "Share of peak"]
    print("|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    for workload in options.workloads or known:
        result, functions = profile(workload, options)
        print("|", " | ".join(table_row(workload, result, functions)), "|", flush=True)
        for function, count in functions.most_common(options.functions):
            print(f"    {100 * count / functions.total():4.1f} %  {kind_of(function)}: {function}")


if __name__ == "__main__":
    main()

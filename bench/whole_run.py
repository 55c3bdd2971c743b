"""Times a whole training run on BUSI in Fovea and in tuned PyTorch, from start to exit.

docs/speed.md gives the method.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from compare import KEEP_PAGES

HERE = Path(__file__).resolve().parent
RECIPE = (
    "--model resnet18 --image-size 128 --batch-size 32 --augment light --device cpu "
    "--optimizer adamw --lr 1e-3 --schedule cosine --warmup 0.05"
)


def timed(command: list[object], environment: dict[str, str]) -> tuple[float, str]:
    """The seconds that a command takes, and what it prints."""
    start = time.perf_counter()
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env=os.environ | environment
    )
    if done.returncode != 0:
        sys.exit(f"{command[0]}: exit {done.returncode}\n{done.stderr[-2000:]}")
    return time.perf_counter() - start, done.stdout


def print_row(side: str, seconds: float, aucs: list[float]) -> None:
    print(f"| {side} | {seconds:.1f} s | {aucs[-1]:.3f} | {max(aucs):.3f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="BUSI, or other grey images in a folder for each class")
    add("--epochs", type=int, default=30, help="for both sides (30)")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="for both sides")
    add("--channels", type=int, default=3, help="of the network's input, for both sides (3)")
    add("--fovea", type=Path, default=HERE.parent / "bin" / "fovea", help="the program to time")
    options = parser.parse_args()
    shared = [f"--{name}={getattr(options, name)}" for name in ("epochs", "threads", "channels")]

    print("| Side | Wall time | AUC, last epoch | AUC, best epoch |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        run, peer_run = Path(scratch, "fovea"), Path(scratch, "peer")
        train = [options.fovea, "train", "classify", options.data, "--out", run]
        train += ["--precision", "fp32"]
        ours, _ = timed([*train, *RECIPE.split(), *shared], {})
        with (run / "history.csv").open(newline="") as history:
            print_row("Fovea", ours, [float(row["val_auc"]) for row in csv.DictReader(history)])
        peer = [sys.executable, HERE / "whole_run_peer.py", options.data, run / "split.csv"]
        theirs, printed = timed([*peer, peer_run, *shared], KEEP_PAGES)
        print_row("tuned PyTorch", theirs, json.loads(printed))
    print(f"\nFovea is {theirs / ours:.2f} times as fast.")


if __name__ == "__main__":
    main()

"""Starts the ranks of one job, watches them, and compares runs up to rounding."""

import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file
from support.program import command

# Under Adam, rounding noise in a gradient near zero becomes a whole step. This EMA stays at the
# starting weights, so it shows how far training has moved them.
COMPARABLE = [
    *["--optimizer", "sgd", "--threads", 1, "--seed", 3, "--precision", "fp32"],
    *["--ema", 0.9999999, "--no-ema-warmup", "--choose-with", "live"],
]


def distance(reference, other, name="last.safetensors"):
    """How far `other` is from `reference`, as a share of the way that training went: the larger of
    that for parameters and for BatchNorm's statistics."""
    start = load_file(reference / "ema.safetensors")
    first, second = load_file(reference / name), load_file(other / name)
    assert first.keys() == second.keys()
    shares = []
    for is_statistic in (False, True):
        keys = [
            key
            for key in first
            if ("running_" in key) == is_statistic and first[key].dtype.kind == "f"
        ]
        if keys:
            apart, moved = (
                sum(np.square(first[key] - weights[key], dtype=float).sum() for key in keys)
                for weights in (second, start)
            )
            shares.append(float(np.sqrt(apart / moved)))
    return max(shares)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def by_options(size, host="127.0.0.1"):
    """The flags of each rank."""
    place = ["--world-size", size, "--coordinator", f"{host}:{free_port()}"]
    return [["--rank", rank, *place] for rank in range(size)]


@contextmanager
def started(*lines, **options):
    """Runs whole command lines side by side, and kills what is left of them at the end."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen(list(map(str, line)), **pipes, **options) for line in lines]
    try:
        yield processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def outcomes(processes, seconds=40):
    """Each one's exit status, output and messages. A hang fails the test."""
    texts = [process.communicate(timeout=seconds) for process in processes]
    return [(process.returncode, *text) for process, text in zip(processes, texts, strict=True)]


def run_ranks(*arguments_of_each):
    lines = [
        command(*arguments, *flags)
        for arguments, flags in zip(
            arguments_of_each, by_options(len(arguments_of_each)), strict=True
        )
    ]
    with started(*lines) as processes:
        return outcomes(processes)


def await_condition(holds, seconds=40):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def await_checkpoint(run):
    await_condition(lambda: any(run.glob("checkpoints/*.ckpt")))


def children_of(process_id):
    """In the order of their start."""
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            fields = stat.read_text().rpartition(")")[2].split()
        except OSError:
            continue
        if int(fields[1]) == process_id:
            found.append((int(fields[19]), int(stat.parent.name)))
    return [child for _, child in sorted(found)]


def is_running(process_id):
    try:
        return Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False

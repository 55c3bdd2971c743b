"""Times a peer's steps on a CPU, and prints `step_ms` and `peak_mb` as `fovea bench` does."""

import argparse
import json
import os
import statistics
import threading
import time
from collections.abc import Callable
from pathlib import Path

WARM_UP_STEPS = 2
# What the first step may take beyond the limit, to choose its kernels and to map its pages.
SET_UP_SECONDS = 10


def timing_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--limit-ms", type=float, help="give up if a warm-up step takes longer")
    return parser


def give_up() -> None:
    print(json.dumps({"cut_short": True}), flush=True)
    os._exit(0)


class Stopwatch:
    """Ends the process within a warm-up step that is over the limit: one step can take minutes."""

    def __init__(self, limit_ms: float | None) -> None:
        self.limit_ms = limit_ms
        self.allowed_seconds: float | None = None
        self.alarm: threading.Timer | None = None

    def suspend_limit(self) -> None:
        if self.alarm is not None:
            self.alarm.cancel()

    def renew_limit(self) -> None:
        self.suspend_limit()
        if self.allowed_seconds is not None:
            self.alarm = threading.Timer(self.allowed_seconds, give_up)
            self.alarm.daemon = True
            self.alarm.start()

    def median_ms(self, step: Callable[[], object], steps: int) -> float:
        times = []
        for index in range(WARM_UP_STEPS + steps):
            self.allowed_seconds = None
            if self.limit_ms is not None and index < WARM_UP_STEPS:
                self.allowed_seconds = self.limit_ms / 1000 + (0 if index else SET_UP_SECONDS)
            self.renew_limit()
            start = time.perf_counter()
            step()
            times.append(1000 * (time.perf_counter() - start))
        return statistics.median(times[WARM_UP_STEPS:])


def peak_mb() -> float:
    """Not getrusage(), whose figure starts from that of the parent process."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def print_timing(step_ms: float, peak: float, version: str) -> None:
    print(json.dumps({"step_ms": step_ms, "peak_mb": peak, "version": version}))

"""Kills a training run at seeded moments, and compares it with an unbroken one."""

import json
import signal
import subprocess
import time
from dataclasses import dataclass

from support.program import command


@dataclass
class Kill:
    signal: int
    moment: str
    left_partial_file: bool


def _is_saving(run):
    return any((run / "checkpoints").glob(".*.partial"))


def await_moment(process, run, moment, rng, most_steps):
    if moment == "start":
        while process.poll() is None and not (run / "config.toml").exists():
            time.sleep(0.001)
        return
    steps = rng.randint(1, most_steps)
    for line in process.stderr:
        steps -= line.startswith("step ")
        if steps == 0:
            break
    if moment == "save":
        while process.poll() is None and not _is_saving(run):
            time.sleep(0.0002)
    else:
        time.sleep(rng.uniform(0, 0.02))


def train_with_kills(train, run, plan, rng, most_steps):
    """Starts the run once per (signal, moment) of `plan` and kills it within `most_steps` steps,
    then lets it finish. A moment is "start", "step" or "save". Gives the result and the kills."""
    kills = []
    for attempt in [*plan, None]:
        by_name = (run / "config.toml").exists() and rng.random() < 0.5
        line = ["resume", run] if by_name else ["train", *train, "--out", run, "--resume"]
        with subprocess.Popen(
            command(*line, "--log-every", 1, "--json"),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            if attempt:
                await_moment(process, run, attempt[1], rng, most_steps)
                process.send_signal(attempt[0])
            output, errors = process.communicate()
        if process.returncode == 0:
            return json.loads(output), kills
        assert attempt and process.returncode in (-attempt[0], 128 + attempt[0]), errors
        if process.returncode > 0:
            assert attempt[0] != signal.SIGKILL and "fovea resume" in errors
        kills.append(Kill(*attempt, _is_saving(run)))


def assert_same_run(first, second):
    names = sorted(path.name for path in first.glob("*.safetensors"))
    assert {"best.safetensors", "last.safetensors"} <= set(names)
    assert names == sorted(path.name for path in second.glob("*.safetensors"))
    for name in [*names, "history.csv", "steps.csv", "split.csv"]:
        same = (first / name).read_bytes() == (second / name).read_bytes()
        assert same, f"{name} differs"
    assert not list(second.rglob("*.partial"))

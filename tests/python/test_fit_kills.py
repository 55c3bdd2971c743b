"""The same call carries on a killed `fit`, to the bytes of an unbroken one."""

import os
import random
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support.killing import assert_same_run, await_moment

SCRIPT = Path(__file__).with_name("killed_fit.py")
TORCHRUN = ["-m", "torch.distributed.run", "--standalone", "--nproc-per-node", "2"]
# Each start takes seconds, so `make test` kills fewer times under the launcher.
KILLS = {"alone": 10, "torchrun": 10 if os.environ.get("FOVEA_ALL_MODES") else 1}


def start(launcher, run, workers):
    line = [
        sys.executable,
        *(TORCHRUN if launcher == "torchrun" else []),
        SCRIPT,
        run,
        str(workers),
    ]
    return subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(process):
    output, errors = process.communicate()
    assert process.returncode == 0, errors
    return output


def children_of(process):
    return [
        int(it)
        for it in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    ]


@pytest.mark.parametrize("launcher", KILLS)
def test_a_killed_fit_ends_with_the_same_bytes(launcher, tmp_path):
    printed = finish(start(launcher, tmp_path / "whole", 0))
    first, *others = printed.splitlines()
    assert float(first.split()[0]) > 0.8
    assert others == ([first] if launcher == "torchrun" else [])
    rng, run = random.Random(0), tmp_path / "killed"
    for kill in range(KILLS[launcher]):
        process = start(launcher, run, 1 + kill % 2)
        await_moment(process, run, rng.choice(["step", "save"]), rng, 8)
        victim = rng.choice(children_of(process)) if launcher == "torchrun" else process.pid
        os.kill(victim, signal.SIGINT if kill == 3 else signal.SIGKILL)
        errors = process.communicate()[1]
        assert process.returncode != 0 and not (run / "last.safetensors").exists()
        assert kill != 3 or "KeyboardInterrupt" in errors
    assert finish(start(launcher, run, 2)) == printed
    assert_same_run(tmp_path / "whole", run)

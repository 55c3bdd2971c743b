"""Launchers, and what becomes of a run when one of its ranks fails."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tomllib
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.killing import assert_same_run
from support.program import FOVEA, ROOT, command, probe, refusal, replaced, result, run
from support.ranks import (
    COMPARABLE,
    await_checkpoint,
    await_condition,
    by_options,
    children_of,
    distance,
    free_port,
    is_running,
    outcomes,
    run_ranks,
    started,
)

STEPS = 120
TINY = ["--blocks", 1, "--width", 8, "--patch", 16, "--batch-size", 5, "--val-fraction", 0.1]
LENGTH = ["--steps", STEPS, "--steps-per-epoch", STEPS, "--checkpoint-every", 4]


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    run("example", "superres", folder / "example")
    images = folder / "example/images"
    options = [*TINY, *LENGTH, *COMPARABLE, "--lr", 1e-5, "--loss", "1*MSE", "--clip-norm", 100]
    train = ["train", "superres", images, *options]
    unbroken = folder / "unbroken"
    summary = result(*train, "--processes", 2, "--out", unbroken)
    return SimpleNamespace(train=train, images=images, unbroken=unbroken, summary=summary)


def listening_addresses(process_id):
    sockets = set()
    for link in Path(f"/proc/{process_id}/fd").iterdir():
        with suppress(OSError):
            sockets.add(os.readlink(link))
    tables = Path("/proc/net").glob("tcp*")
    rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
    return {r[1].split(":")[0] for r in rows if r[3] == "0A" and f"socket:[{r[9]}]" in sockets}


def test_a_signal_to_one_rank_saves_all_and_the_run_resumes_exactly(job, tmp_path):
    with started(command(*job.train, "--processes", 2, "--out", tmp_path)) as [first]:
        await_checkpoint(tmp_path)
        [second] = children_of(first.pid)
        first.send_signal(signal.SIGSTOP)
        assert listening_addresses(first.pid) == listening_addresses(second) == {"0100007F"}
        os.kill(second, signal.SIGUSR1)
        first.send_signal(signal.SIGCONT)
        [(status, _, errors)] = outcomes([first])
    assert status == 128 + signal.SIGUSR1 and not is_running(second)
    assert errors.count("stopped by signal 10 to rank 1") == errors.count("settings:") == 1
    step = int(errors.split("saved at step ")[1].split(".")[0])
    assert result("resume", tmp_path)["resumed_from"] == step
    assert_same_run(job.unbroken, tmp_path)


@pytest.mark.parametrize(
    ("victim", "blow", "message", "then"),
    [
        (2, signal.SIGKILL, "was killed by signal 9", 1),
        (1, signal.SIGSTOP, "has been silent for 2 s", 2),
        (0, signal.SIGKILL, "has closed its connection", 2),
    ],
)
def test_a_lost_rank_is_named_and_fewer_carry_on(job, tmp_path, victim, blow, message, then):
    line = command(*job.train, "--processes", 3, "--peer-timeout", 2, "--out", tmp_path)
    with started(line) as [first]:
        await_checkpoint(tmp_path)
        ranks = [first.pid, *children_of(first.pid)]
        os.kill(ranks[victim], blow)
        [(status, _, errors)] = outcomes([first])
    assert status == (1 if victim else -blow)
    assert f"rank {victim} (" in errors.splitlines()[-1] and message in errors.splitlines()[-1]
    await_condition(lambda: not any(map(is_running, ranks)), seconds=5)
    assert 0 < result("resume", tmp_path, "--processes", then)["resumed_from"] < STEPS
    assert distance(job.unbroken, tmp_path) < 1e-3


def test_a_killed_rank_of_another_launcher_is_named_by_all(job, tmp_path):
    lines = [command(*job.train, "--out", tmp_path, *flags) for flags in by_options(3)]
    with started(*lines) as ranks:
        await_checkpoint(tmp_path)
        ranks[1].kill()
        # Far less than the default --peer-timeout: the broken connection gives it away.
        for status, _, errors in outcomes([ranks[0], ranks[2]], seconds=25):
            assert status == 1 and "error: rank 1 (" in errors and "it has died" in errors


def test_other_settings_are_named_by_all_and_nothing_is_written(job, tmp_path):
    train = [*job.train, "--out", tmp_path / "run"]
    for status, _, errors in run_ranks(train, replaced(train, "--lr", 0.5)):
        assert status == 2 and "error: rank 1 (" in errors
        assert "--lr: 0.5 here, 1e-05 at rank 0" in errors
    for status, _, errors in run_ranks(train, ["bench"]):
        assert status == 2 and "the command: bench" in errors
    assert not (tmp_path / "run/config.toml").exists()


@pytest.mark.parametrize("fault", ["unreadable", "changed"])
def test_a_bad_file_of_one_rank_is_named_by_all(job, tmp_path, fault):
    copy = shutil.copytree(job.images, tmp_path / "images")
    other = (copy / "cells_02.tif").read_bytes()
    (copy / "cells_01.tif").write_bytes(other[:100] if fault == "unreadable" else other)
    train = replaced(job.train, "--range", 4095, "--val-fraction", 0, "--out", tmp_path / "run")
    for status, _, errors in run_ranks(train, [copy if w == job.images else w for w in train]):
        assert status == 2 and "cells_01.tif" in errors.split("error: rank 1 (")[1]


def test_a_rank_that_fails_before_it_joins_does_not_keep_the_others_waiting(job, tmp_path):
    place = f"WORLD_SIZE=2 MASTER_ADDR=127.0.0.1 MASTER_PORT={free_port()}".split()
    lines = [
        ["env", *place, "RANK=0", *command(*job.train, "--out", tmp_path)],
        ["env", *place, "RANK=1", *command("resume", tmp_path / "unshared")],
    ]
    with started(*lines) as ranks:
        for status, _, errors in outcomes(ranks):
            assert status == 2 and "rank 1 (" in errors and "no run here" in errors


def test_a_rank_that_never_comes_is_named(job, tmp_path):
    flags = [*by_options(2)[0], "--wait-timeout", 1, "--out", tmp_path]
    assert "rank 1 did not join" in run(*job.train, *flags, status=1).stderr
    assert "--coordinator HOST:PORT" in refusal(*job.train, "--rank", 1, "--world-size", 2)


def test_a_rank_that_is_alive_but_stuck_is_named(job, tmp_path):
    # Opening a pipe that nobody writes to hangs as a dead network disk does.
    os.mkfifo(tmp_path / "best.safetensors")
    train = [*job.train, "--wait-timeout", 4, "--out", tmp_path / "run", "--init"]
    ranks = [[*train, folder / "best.safetensors"] for folder in (job.unbroken, tmp_path)]
    for status, _, errors in run_ranks(*ranks):
        assert status == 1 and "error: rank 1 (" in errors and "has fallen behind" in errors


def test_threads_are_divided_anew_for_another_number_of_processes(job, tmp_path):
    train = ["train", "superres", job.images, *TINY, "--steps", 1, "--out", tmp_path]
    threads = []
    unbounded = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    for line in (train, ["resume", tmp_path, "--steps", 2, "--processes", 2]):
        run(*line, env=unbounded)
        threads.append(tomllib.loads((tmp_path / "config.toml").read_text())["threads"])
    assert threads[1] == max(1, threads[0] // 2)


def test_torchrun_gives_the_run_of_our_own_launcher(job, tmp_path):
    agent = [Path(sys.executable).with_name("torchrun"), "--nproc-per-node", 2, "--no-python"]
    place = ["--master-addr", "127.0.0.1", "--master-port", free_port()]
    with started([*agent, *place, *command(*job.train, "--out", tmp_path, "--json")]) as launcher:
        [(status, output, errors)] = outcomes(launcher, seconds=120)
    assert status == 0, errors
    assert json.loads(output)["metrics"] == job.summary["metrics"]
    assert_same_run(job.unbroken, tmp_path)


@pytest.fixture
def two_machines():
    """Two network namespaces of our own, joined by a link named `wire`."""
    names = [f"fovea-test-{os.getpid()}-{side}" for side in "ab"]

    def ip(text, check=True):
        subprocess.run(["ip", *text.split()], check=check, capture_output=True)

    if shutil.which("ip") is None:
        pytest.skip("iproute2 is not installed")
    try:
        try:
            for name in names:
                ip(f"netns add {name}")
            ip(f"link add wire netns {names[0]} type veth peer name wire netns {names[1]}")
        except subprocess.CalledProcessError as failure:
            pytest.skip(f"cannot make network namespaces: {failure.stderr.decode().strip()}")
        for number, name in enumerate(names, 1):
            ip(f"-n {name} address add 192.0.2.{number}/24 dev wire")
            ip(f"-n {name} link set lo up")
            ip(f"-n {name} link set wire up")
        yield names, lambda state: ip(f"-n {names[1]} link set wire {state}")
    finally:
        for name in names:
            ip(f"netns delete {name}", check=False)


def test_a_cut_link_ends_both_ranks_and_the_run_resumes_exactly(job, two_machines, tmp_path):
    names, set_link = two_machines
    # Only rank 0 has the run folder.
    folders = [tmp_path / "run", tmp_path / "unshared"]
    train = [*job.train, "--resume", "--peer-timeout", 2, "--json"]
    lines = [
        ["ip", "netns", "exec", name, *command(*train, "--out", folder, *flags)]
        for name, folder, flags in zip(names, folders, by_options(2, "192.0.2.1"), strict=True)
    ]
    with started(*lines) as ranks:
        await_checkpoint(folders[0])
        set_link("down")
        first, second = outcomes(ranks)
    assert first[0] == 1 and "error: rank 1 (" in first[2] and "cut off" in first[2]
    assert second[0] == 1 and "has lost rank 0" in second[2]
    set_link("up")
    with started(*lines) as ranks:
        first, second = outcomes(ranks)
    assert first[0] == 0 and second == (0, "", "")
    assert 0 < json.loads(first[1])["resumed_from"] < STEPS
    assert_same_run(job.unbroken, folders[0])
    assert not folders[1].exists()


# Stand-ins for SLURM's two commands, after their manual pages.
SRUN = """#!/bin/bash
while [[ $1 == --* ]]; do shift; done
export SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2 SLURM_STEP_NODELIST='127.0.0.[1-2]'
for rank in 0 1; do SLURM_PROCID=$rank SLURM_LOCALID=$rank "$@" & tasks+=($!); done
worst=0
for task in "${tasks[@]}"; do wait "$task"; status=$?; ((status > worst)) && worst=$status; done
exit $worst
"""
SCONTROL = '#!/bin/bash\necho "scontrol $*"\n'


def test_the_batch_script_requeues_when_that_helps(job, tmp_path):
    for name, text in (("srun", SRUN), ("scontrol", SCONTROL)):
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    environment = {
        **os.environ,
        "PATH": f"{tmp_path}:{FOVEA.parent}:{os.environ['PATH']}",
        "SLURM_JOB_ID": "77",
        "MASTER_PORT": str(free_port()),
    }
    folder = tmp_path / "run"

    def submit(blow=None, *more):
        before = set(folder.glob("checkpoints/*.ckpt"))
        line = ["bash", ROOT / "docs/train.sbatch", folder, *job.train[1:], *more]
        with started(line, env=environment) as [script]:
            if blow:
                await_condition(lambda: set(folder.glob("checkpoints/*.ckpt")) - before)
                tasks = children_of(children_of(script.pid)[0])
                targets = {signal.SIGTERM: [script.pid, *tasks], signal.SIGKILL: tasks[:1]}
                for target in targets.get(blow, tasks):
                    os.kill(target, blow)
            [(status, output, _)] = outcomes([script])
        return status, "scontrol requeue 77" in output

    assert submit(signal.SIGUSR1) == (138, True)
    assert submit(signal.SIGTERM) == (143, False)
    assert submit(signal.SIGKILL) == (137, True)
    assert submit(None, "--seed", 4) == (2, False)
    assert submit() == (0, False)
    assert_same_run(job.unbroken, folder)


def test_a_library_task_trains_alike_in_three_processes():
    alone, together = (json.loads(probe("processes", count)) for count in (1, 3))
    apart = together.pop("own statistics")
    assert apart != pytest.approx(alone.pop("own statistics"), abs=1e-3)
    assert alone.keys() == together.keys()
    for name in alone:
        assert together[name] == pytest.approx(alone[name], abs=2e-5), name

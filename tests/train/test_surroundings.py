"""Signals, pipes, launchers and limits, as shells, schedulers and containers bring them."""

import json
import os
import re
import signal
import subprocess
import time

import pytest
from support.program import ROOT, command, run
from support.ranks import await_condition, free_port, outcomes, started

TINY = ["--blocks", 1, "--width", 4, "--patch", 8, "--batch-size", 2, "--resamples", 0]
PLAIN = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("SLURM_", "OMP_NUM", "OMPI_", "PMI", "MASTER_"))
}
CORES = len(os.sched_getaffinity(0))


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    folder = tmp_path_factory.mktemp("surroundings") / "example"
    run("example", "superres", folder)
    return ["train", "superres", folder / "images", *TINY, "--val-fraction", 0.05]


def signalled(train, folder, signals, hang_up=signal.SIG_DFL):
    line = command(*train, "--steps", 10**6, "--steps-per-epoch", 10**5, "--out", folder)
    with started(line, preexec_fn=lambda: signal.signal(signal.SIGHUP, hang_up)) as [process]:
        await_condition((folder / "steps.csv").exists)
        for each in signals:
            process.send_signal(each)
            time.sleep(0.001)
        [(status, _, errors)] = outcomes([process])
    assert "fovea resume" in errors and any(folder.glob("checkpoints/*.ckpt"))
    return status - 128


def test_a_lost_terminal_saves_unless_under_nohup(train, tmp_path):
    assert signalled(train, tmp_path / "a", [signal.SIGHUP]) == signal.SIGHUP
    both = [signal.SIGHUP, signal.SIGTERM]
    assert signalled(train, tmp_path / "b", both, signal.SIG_IGN) == signal.SIGTERM


def test_a_signal_that_repeats_at_once_still_saves(train, tmp_path):
    assert signalled(train, tmp_path, [signal.SIGTERM] * 2) == signal.SIGTERM


def test_a_closed_pipe_ends_quietly_but_a_full_disk_does_not():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(command("options"), stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")
    with open("/dev/full", "w") as full:
        done = subprocess.run(command("--help"), stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1 and b"standard output" in done.stderr


def machine_of(folder, *flags, before=(), **variables):
    """The threads and the cache that a run announces before it finds that it has no data."""
    line = command("train", "superres", folder / "absent", "--out", folder / "run", *flags)
    done = subprocess.run([*before, *line], env=PLAIN | variables, capture_output=True, text=True)
    found = re.search(r"threads (\d+), workers \d+(?:, cache (\d+) MB)?", done.stderr)
    assert found, done.stderr
    return int(found[1]), int(found[2] or 2048)


@pytest.mark.skipif(CORES < 2, reason="one core leaves nothing to bound")
def test_variables_bound_the_default_threads(tmp_path):
    free = machine_of(tmp_path)[0]
    assert machine_of(tmp_path, OMP_NUM_THREADS="1,4")[0] == 1 < free
    assert machine_of(tmp_path, SLURM_CPUS_PER_TASK="1", OMP_NUM_THREADS="2")[0] == 1
    assert machine_of(tmp_path, SLURM_CPUS_PER_TASK="9999", OMP_NUM_THREADS="x")[0] == free
    assert machine_of(tmp_path, "--threads", 2, OMP_NUM_THREADS="1")[0] == 2


def test_nested_control_groups_bound_threads_and_cache(tmp_path):
    if subprocess.run("unshare -rm true", shell=True, capture_output=True).returncode != 0:
        pytest.skip("cannot make a mount namespace for the stand-in files")
    (tmp_path / "groups/job/step").mkdir(parents=True)
    (tmp_path / "groups/job/cpu.max").write_text("100000 100000\n")
    (tmp_path / "groups/job/memory.max").write_text(f"{2 << 30}\n")
    (tmp_path / "own").write_text("0::/job/step\n")
    script = 'mount --bind "$0/groups" /sys/fs/cgroup && mount --bind "$0/own" /proc/$$/cgroup'
    before = ["unshare", "-rm", "sh", "-c", script + ' && exec "$@"', tmp_path]
    assert machine_of(tmp_path, before=before) == (1, 512)
    assert machine_of(tmp_path, "--cache-mb", 900, before=before) == (1, 900)


def slurm_step(rank):
    step = {"SLURM_JOB_ID": "7", "SLURM_STEP_ID": "0", "SLURM_STEP_NODELIST": "127.0.0.1"}
    return step | {"SLURM_STEP_NUM_TASKS": "2", "SLURM_PROCID": rank, "SLURM_LOCALID": rank}


LAUNCHERS = {
    "srun": lambda rank, port: (
        slurm_step(rank) | {"WORLD_SIZE": "1", "RANK": "0", "MASTER_PORT": port}
    ),
    "Open MPI": lambda rank, port: {
        "OMPI_COMM_WORLD_SIZE": "2",
        "OMPI_COMM_WORLD_LOCAL_SIZE": "2",
        "OMPI_COMM_WORLD_RANK": rank,
        "MASTER_PORT": port,
    },
    # Its daemon is the first task of a step.
    "MPICH": lambda rank, port: (
        slurm_step("0")
        | {"PMI_SIZE": "2", "PMI_RANK": rank, "MPI_LOCALNRANKS": "2", "MPI_LOCALRANKID": rank}
        | {"MASTER_PORT": port}
    ),
}


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_the_ranks_of_a_launcher_join(train, tmp_path, launcher):
    line = command(*train, "--steps", 1, "--threads", 1, "--out", tmp_path, "--json")
    port = str(free_port())
    first, second = (PLAIN | LAUNCHERS[launcher](rank, port) for rank in "01")
    with started(line, env=first) as [one], started(line, env=second) as [other]:
        (status, output, errors), silent = outcomes([one, other])
    assert status == 0 and "2 processes on 1 machine" in errors, errors
    assert json.loads(output)["steps"] == 1 and silent == (0, "", "")


def test_the_shell_of_srun_pty_runs_alone(train, tmp_path):
    shell = slurm_step("0") | {"SLURM_PTY_PORT": "1", "SLURM_TASK_PID": str(os.getpid())}
    shell |= {"PMI_SIZE": "2", "PMI_RANK": "0", "MASTER_PORT": str(free_port())}
    line = [*train, "--steps", 1, "--threads", 1, "--wait-timeout", 1]
    assert "processes on" not in run(*line, "--out", tmp_path, env=PLAIN | shell).stderr


def test_the_manual_starts_slurm_jobs_so_that_signals_arrive():
    manual = (ROOT / "docs/clusters.md").read_text().split("## SLURM")[1].split("\n## ")[0]
    text = manual + (ROOT / "docs/train.sbatch").read_text().replace("\\\n", "")
    starts = re.findall(r"^(?!#)(\S*).*fovea train ", text, re.MULTILINE)
    assert set(starts) == {"srun", "exec"}


def test_the_package_runs_on_the_build_of_libtorch_that_it_was_made_with():
    host, running = (ROOT / "packaging/recipe.yaml").read_text().split("\n  run:\n")
    pins = [re.findall(r"- libtorch (.*)", part) for part in (host, running)]
    assert pins[0] == pins[1] and " cpu_" in pins[1][0]

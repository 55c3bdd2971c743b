"""Faults provoked for real: each gets a clear message, and the last good state stays usable."""

import json
import resource
import shutil
import signal
import subprocess

import pytest
from support.killing import assert_same_run
from support.program import command, refusal, result, run
from support.tiny_images import quick_training, write_classes

LENGTH = ["--schedule", "constant", "--warmup", 0, "--epochs"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="module")
def runs(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for epochs in (1, 2, 3):
        run("train", *quick_training(data), *LENGTH, epochs, "--out", folder / str(epochs))
    return folder


@pytest.fixture
def short(runs, tmp_path):
    """A run of two epochs. With a third it must equal runs/3."""
    return shutil.copytree(runs / "2", tmp_path / "run")


def test_a_finished_run_says_so_and_can_be_made_longer(runs, short):
    assert "already finished" in run("resume", short).stderr
    assert "can only be made longer" in refusal("resume", short, "--epochs", 1)
    assert result("resume", "run", "--epochs", 3, cwd=short.parent)["resumed_from"] == 4
    assert_same_run(runs / "3", short)


def damage_checkpoint(folder, damage):
    [checkpoint] = (folder / "checkpoints").iterdir()
    content = bytearray(checkpoint.read_bytes())
    if damage == "torn":
        del content[len(content) // 2 :]
    else:
        content[len(content) // 2] ^= 1
    checkpoint.write_bytes(content)
    return checkpoint


@pytest.mark.parametrize("damage", ["torn", "flipped"])
def test_a_damaged_checkpoint_is_named_and_passed_over(runs, short, damage):
    newest = damage_checkpoint(short, damage)
    # The one before it, which a run has until it finishes.
    shutil.copytree(runs / "1/checkpoints", short / "checkpoints", dirs_exist_ok=True)
    done = run("resume", short, "--epochs", 3, "--json")
    assert f"{newest}: the checkpoint is damaged" in done.stderr
    assert json.loads(done.stdout)["resumed_from"] == 2
    assert_same_run(runs / "3", short)


def test_a_finished_run_whose_checkpoint_is_damaged_loses_nothing(runs, short):
    damage_checkpoint(short, "flipped")
    message = refusal("resume", short, "--epochs", 3)
    assert f"{short}/checkpoints: every checkpoint is damaged" in message and "--init" in message
    assert_same_run(runs / "2", short)
    assert "already finished" in run("resume", short).stderr
    shutil.rmtree(short / "checkpoints")
    assert "there is no checkpoint" in refusal("resume", short, "--epochs", 3)
    assert_same_run(runs / "2", short)


def test_a_write_that_fails_leaves_the_last_good_state(runs, short):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    done = run("resume", short, "--epochs", 3, status=1, preexec_fn=limit_files)
    assert f"error: {short}" in done.stderr and "cannot write: File too large" in done.stderr
    assert not list(short.rglob("*.partial"))
    assert result("resume", short)["resumed_from"] == 4
    assert_same_run(runs / "3", short)


def test_a_full_disk_leaves_the_last_good_state(runs, short, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    room = sum(path.stat().st_size for path in short.rglob("*")) + (5 << 20)
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = f"mount -t tmpfs -o size={room} none disk"
    if not shutil.which("unshare") or subprocess.run([*private, mount], cwd=tmp_path).returncode:
        pytest.skip("this machine does not let a test mount a small file system")

    script = f'{mount} && mv run disk && "$@"; status=$?; mv disk/run .; exit $status'
    line = [*private, script, "sh", *command("resume", "disk/run", "--epochs", 3)]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert f"error: {disk}" in done.stderr and "No space left on device" in done.stderr
    assert not list(short.rglob("*.partial"))
    assert result("resume", short)["resumed_from"] == 4
    assert_same_run(runs / "3", short)


def test_changed_data_are_named(tmp_path):
    data = write_classes(tmp_path / "data")
    run("train", *quick_training(data), "--epochs", 1, "--out", tmp_path / "run")
    best = (tmp_path / "run" / "best.safetensors").read_bytes()
    other = write_classes(tmp_path / "other", side=17)
    shutil.copy(other / "dark" / "0.png", data / "dark" / "3.png")
    shutil.copy(other / "dark" / "1.png", data / "dark" / "new.png")
    (data / "light" / "5.png").unlink()

    lines = refusal("resume", tmp_path / "run", "--epochs", 2).splitlines()
    for kind, name in (("changed", "3.png"), ("added", "new.png"), ("removed", "5.png")):
        assert any(line.startswith(f"  {kind} (") and name in line for line in lines), lines
    assert (tmp_path / "run" / "best.safetensors").read_bytes() == best


def test_a_second_process_is_turned_away_until_the_first_is_gone(data, tmp_path):
    line = ["train", *quick_training(data), "--epochs", 10000, "--out", tmp_path / "run"]
    with subprocess.Popen(command(*line), stderr=subprocess.PIPE, text=True) as first:
        try:
            next(text for text in first.stderr if text.startswith("epoch 1"))
            first.send_signal(signal.SIGSTOP)
            assert f"in use by process {first.pid}" in refusal("resume", tmp_path / "run")
            assert f"in use by process {first.pid}" in refusal(*line, "--overwrite")
        finally:
            first.kill()
    run("train", *quick_training(data), "--epochs", 1, "--out", tmp_path / "run", "--overwrite")


def test_a_loss_that_turns_nan_stops_with_advice(runs, short):
    config = short / "config.toml"
    healthy = config.read_text()
    config.write_text(healthy.replace("\nlr = 0.001", "\nlr = 1e30").replace("= 0.01\n", "= 10\n"))
    done = run("resume", short, "--epochs", 30, status=1)
    assert "20 skipped steps in a row: the loss is not finite. Try a lower --lr" in done.stderr

    config.write_text(healthy)
    assert result("resume", short, "--epochs", 3)["resumed_from"] == 4
    assert_same_run(runs / "3", short)

"""A run's folder among its user's files and other runs."""

import os
import shutil
import time

import pytest
from support.killing import assert_same_run
from support.outputs import contents, end_of, mode_of, suspended
from support.program import refusal, result, run
from support.tiny_images import quick_enlarger, write_noise

EPOCHS = ["--steps", 6, "--steps-per-epoch", 2, "--keep-every", 1]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_noise(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="module")
def finished(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished") / "run"
    run("train", *quick_enlarger(data), *EPOCHS, "--out", folder)
    return folder


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "run")


def training(data, out, *flags):
    return ["train", *quick_enlarger(data), "--steps", 1, "--out", out, *flags]


@pytest.mark.parametrize("is_from_a_run", [False, True])
def test_settings_and_a_split_do_not_make_a_run(data, finished, tmp_path, is_from_a_run):
    shutil.copy(finished / "split.csv", tmp_path)
    shutil.copy(finished / "config.toml", tmp_path)
    if not is_from_a_run:
        (tmp_path / "config.toml").write_text('title = "thesis"\n')
        (tmp_path / "data.json").write_text("{}")
    before = contents(tmp_path)
    assert "not a run folder" in refusal(*training(data, tmp_path, "--overwrite"))
    assert contents(tmp_path) == before


def test_overwrite_spares_nested_runs_and_copies_and_keeps_permissions(data, finished, copy):
    for name in "finetune", "fold-1":
        shutil.copytree(finished, copy / name)
    names = ["checkpoints/step-6-keep.ckpt", "epochs/epoch-3 (copy).safetensors", ".notes.partial"]
    for name in [*names, "oof.csv"]:
        (copy / name).write_text("mine")
    theirs = {n: x for n, x in contents(copy).items() if n not in contents(finished)}
    private = ["best.safetensors", "split.csv", "log.txt", "result.json"]
    for name in private:
        (copy / name).chmod(0o600)
    assert "a run of its own" in refusal(*training(data, copy, "--overwrite", "--folds", 2))
    run(*training(data, copy, "--overwrite"), umask=0o022)
    assert contents(copy).items() >= theirs.items()
    assert not (copy / "epochs/epoch-3.safetensors").exists()
    assert [mode_of(copy / name) for name in private] == [0o600] * 4
    assert mode_of(copy / "last.safetensors") == 0o644


def test_overwrite_clears_checkpoints_that_are_linked_to_another_disk(data, copy, tmp_path):
    (copy / "checkpoints").rename(tmp_path / "scratch")
    (copy / "checkpoints").symlink_to(tmp_path / "scratch")
    run(*training(data, copy, "--overwrite"))
    assert list(contents(tmp_path / "scratch")) == ["step-0000000001.ckpt"]


@pytest.mark.parametrize(
    "removed",
    [
        ["checkpoints"],
        ["checkpoints/*", "last.safetensors", "history.csv"],
        ["checkpoints/*", "last.safetensors", "result.json"],
        ["checkpoints", "last.safetensors", "result.json", "history.csv"],
    ],
)
def test_a_run_without_checkpoints_does_not_start_again_over_its_model(copy, removed):
    for path in [path for pattern in removed for path in copy.glob(pattern)]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    before = contents(copy) | {".fovea-lock": b""}
    assert "there is no checkpoint" in refusal("resume", copy, "--steps", 8)
    assert contents(copy) | {".fovea-lock": b""} == before


def test_a_run_whose_folder_was_replaced_leaves_the_new_run_alone(data, finished, tmp_path):
    out = tmp_path / "run"
    line = ["train", *quick_enlarger(data), "--steps", 9000, "--steps-per-epoch", 5, "--out", out]
    with suspended(line, lambda: any(out.glob("checkpoints/*.ckpt"))) as first:
        shutil.rmtree(out)
        shutil.copytree(finished, out)
        status, messages = end_of(first)
    assert status == 1 and "moved, removed or replaced" in messages
    assert contents(out) == contents(finished)


@pytest.mark.parametrize(("subset", "processes"), [("train", 1), ("val", 1), ("train", 2)])
def test_a_read_error_saves_the_steps_taken(tmp_path, subset, processes):
    for seed, name in enumerate(["train", "val"]):
        write_noise(tmp_path / "data" / name, 4, seed=seed)
    line = ["train", *quick_enlarger(tmp_path / "data"), "--cache-mb", 0, "--log-every", 1]
    line += ["--steps", 120, "--steps-per-epoch", 120, "--processes", processes]
    out = tmp_path / "run"
    log = out / "log.txt"
    with suspended(
        [*line, "--out", out], lambda: log.exists() and "\nstep " in log.read_text()
    ) as p:
        (tmp_path / "data" / subset).rename(tmp_path / "away")
        status, messages = end_of(p)
    assert status == 2 and "saved at step" in messages
    steps = len((out / "steps.csv").read_text().splitlines()) - 1
    (tmp_path / "away").rename(tmp_path / "data" / subset)
    assert result("resume", out)["resumed_from"] == steps > 0
    run(*line, "--out", tmp_path / "unbroken")
    assert_same_run(tmp_path / "unbroken", out)


def test_runs_begun_in_one_second_get_their_own_folders(data, tmp_path):
    now = time.time()
    stamps = [time.strftime("%Y%m%d-%H%M%S", time.localtime(now + s)) for s in range(300)]
    for stamp in stamps:
        (tmp_path / f"runs/superres-{stamp}").mkdir(parents=True)
    line = ["train", *quick_enlarger(data), "--steps", 1, "--processes", 2]
    folder = result(*line, cwd=tmp_path)["run"]
    assert folder in [str(tmp_path / f"runs/superres-{stamp}-2") for stamp in stamps]
    assert len(list(tmp_path.glob("runs/*"))) == len(set(stamps)) + 1


def test_a_moved_project_resumes(data, tmp_path):
    shutil.copytree(data, tmp_path / "a/data")
    run(*training(tmp_path / "a/data", tmp_path / "a/run"))
    (tmp_path / "a").rename(tmp_path / "b")
    assert result("resume", tmp_path / "b/run", "--steps", 2)["resumed_from"] == 1


def test_nothing_is_printed_into_a_file_when_standard_streams_are_closed(data, tmp_path):
    run(*training(data, tmp_path), preexec_fn=lambda: (os.close(0), os.close(2)))
    assert len((tmp_path / ".fovea-lock").read_text().splitlines()) == 1

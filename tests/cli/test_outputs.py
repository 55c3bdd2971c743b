"""Output appears whole or not at all, and replaces only what Fovea wrote."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image
from support.outputs import contents, end_of, mode_of, on_small_disk, suspended
from support.program import command, refusal, result, run
from support.tiny_images import quick_enlarger, write_noise


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    return write_noise(tmp_path_factory.mktemp("images"))


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """Enough to be caught in the middle of."""
    return write_noise(tmp_path_factory.mktemp("many"), 120, seed=1)


@pytest.fixture(scope="module")
def trained(images, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "run"
    run("train", *quick_enlarger(images), "--steps", 1, "--out", folder)
    return folder


@pytest.fixture(params=["export", "average", "report", "inspect"])
def writes_file(request, trained, images):
    """A command, up to the name of its file."""
    if request.param == "inspect":
        return ["inspect", images / "0.png", "--overwrite", "--save"]
    return [request.param, trained, "--overwrite", "--out"]


def enlarging(images, out, *flags):
    return ["predict", "bicubic", images, "--threads", 1, "--out", out, *flags]


def test_a_link_is_written_through_and_the_file_keeps_its_permissions(writes_file, tmp_path):
    file, link = tmp_path / ("x" * 255), tmp_path / ("y" * 255)
    file.write_text("old")
    file.chmod(0o440)
    group = 4242 if os.geteuid() == 0 else os.getgroups()[-1] if os.getgroups() else os.getegid()
    os.chown(file, -1, group)
    link.symlink_to(file.name)
    run(*writes_file, link, umask=0o022)
    assert link.is_symlink() and file.stat().st_size > 1000
    assert (mode_of(file), file.stat().st_gid) == (0o440, group)
    assert not list(tmp_path.glob(".*"))


def test_a_pipe_is_not_replaced(writes_file, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "not a plain file" in refusal(*writes_file, tmp_path / "pipe", timeout=60)
    assert (tmp_path / "pipe").is_fifo()


def test_a_file_behind_standard_output_is_not_replaced(trained, tmp_path):
    (tmp_path / "stdout").symlink_to("/proc/self/fd/1")
    with (tmp_path / "printed").open("w") as printed:
        line = command("export", trained, "--overwrite", "--out", tmp_path / "stdout")
        assert subprocess.run(line, stdout=printed, stderr=subprocess.DEVNULL).returncode == 2
    assert (tmp_path / "printed").read_bytes() == b""


def test_an_unwritable_out_is_refused_before_the_data_are_read(tmp_path):
    damaged = tmp_path / "data"
    damaged.mkdir()
    (damaged / "a.png").write_text("no image")
    (tmp_path / "file").touch()
    for line in ["predict", "bicubic"], ["tile"], ["train", "superres"]:
        assert "file is not a folder" in refusal(*line, damaged, "--out", tmp_path / "file/out")
    assert "too long" in refusal(*enlarging(damaged, tmp_path / "new" / ("x" * 256)))
    assert not (tmp_path / "new").exists()


def test_a_runs_records_are_no_outputs(trained):
    before = contents(trained)
    line = ["report", trained, "--out", trained / "split.csv", "--overwrite"]
    assert "a run's own records" in refusal(*line)
    assert contents(trained) == before


def test_a_page_replaces_earlier_charts_and_no_others(trained, tmp_path):
    line = ["report", trained, "--out", tmp_path / "page.html"]
    run(*line)
    charts = contents(tmp_path / "page-plots")
    first = tmp_path / "page-plots" / min(charts)
    first.rename(first.with_name("another-runs.svg"))
    first.with_name("mine.svg").write_text("<svg/>")
    run(*line)
    assert contents(tmp_path / "page-plots") == charts | {"mine.svg": b"<svg/>"}
    first.write_text("<svg/>")
    assert "no chart of Fovea's" in refusal(*line)


def test_overwrite_replaces_all_earlier_outputs_and_nothing_else(images, tmp_path):
    out = tmp_path / "out"
    run(*enlarging(images, out, "--scale", 3))
    (out / "figure.png").write_text("mine")
    (out / "0.png").chmod(0o600)
    run(*enlarging(images / "0.png", out, "--overwrite"))
    assert {path.name for path in out.iterdir()} == {"0.png", "figure.png", ".fovea-outputs"}
    assert Image.open(out / "0.png").size == (64, 64) and mode_of(out / "0.png") == 0o600


def test_overwrite_spares_a_users_image_of_an_outputs_name(images, tmp_path):
    sharp = write_noise(tmp_path / "sharp", 2, side=64)
    before = contents(sharp)
    assert "not known as an output" in refusal(*enlarging(images, sharp, "--overwrite"))
    assert contents(sharp) == before


def test_overwrite_spares_an_earlier_output_that_is_now_an_input(images, tmp_path):
    shutil.copytree(images, tmp_path / "data/first")
    run(*enlarging(tmp_path / "data", tmp_path / "out"))
    before = contents(tmp_path / "out")
    line = enlarging(tmp_path / "out/first", tmp_path / "out", "--overwrite")
    assert "this is an input" in refusal(*line)
    assert contents(tmp_path / "out") == before


def test_a_killed_prediction_leaves_the_earlier_one_and_bars_no_other(images, many, tmp_path):
    out = tmp_path / "out"
    run(*enlarging(images, out))
    before = {path: path.read_bytes() for path in out.glob("*.png")}
    line = enlarging(many, out, "--overwrite")
    with suspended(line, lambda: any(out.glob(".*.partial/*.png"))) as first:
        assert f"in use by process {first.pid}" in refusal(*enlarging(images, out, "--overwrite"))
    assert {path: path.read_bytes() for path in out.glob("*.png")} == before
    run(*line)
    assert len(contents(out)) == 120 + 1


def test_killed_tiles_are_no_data_and_the_same_command_finishes_them(tmp_path):
    scenes = write_noise(tmp_path / "scenes", 3, side=256)
    for scene in list(scenes.iterdir()):
        scene.with_suffix(".txt").write_text("4 4 20 4 20 16 4 16 ship 0\n")
    out = tmp_path / "tiles"
    line = ["tile", scenes, "--tile-size", 32, "--overlap", 0, "--threads", 1, "--out", out]
    with suspended(line, lambda: any(out.rglob("*.txt"))):
        pass
    run("check", "detect", out, status=2)
    assert result(*line)["tiles"] == len(list(out.glob("images/*"))) == 3 * 64
    assert {path.name for path in out.iterdir()} == {"images", "labelTxt", "tiles.json"}


def test_a_folder_killed_while_its_files_moved_in_is_called_unfinished(images, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    shutil.copy(images / "0.png", out)
    (out / ".fovea-unfinished").write_text("0.png\0" + "1.png\0")
    assert "unfinished" in refusal("score", "superres", out, images)
    run(*enlarging(images, out))
    assert set(contents(out)) == {".fovea-outputs", *contents(images)}


def test_a_killed_example_is_written_again(tmp_path):
    out = tmp_path / "demo"
    with suspended(["example", "superres", out], lambda: any(out.glob(".*.partial/*/*"))):
        pass
    assert not list(out.glob("[!.]*"))
    assert str(out / "recipe.toml") in result("example", "superres", out)["next"]
    assert (out / "recipe.toml").exists() and not list(out.glob(".*"))


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_a_full_disk_leaves_no_folder(tmp_path, suffix):
    image = tmp_path / f"a.{suffix}"
    Image.open(write_noise(tmp_path, 1, side=128) / "0.png").save(image)
    done = on_small_disk(tmp_path, 16 << 10, *enlarging(image, "disk/out"))
    assert (done.returncode, done.stdout) == (1, "") and "No space" in done.stderr


def test_the_longest_names_get_their_enlargements_and_tiles(images, tmp_path):
    for last in "ab":
        shutil.copy(images / "0.png", tmp_path / ("é" * 127 + last))
    run("predict", "bicubic", *tmp_path.iterdir(), "--out", tmp_path / "out")
    assert len(list(tmp_path.glob("out/*.png"))) == 2
    scenes = write_noise(tmp_path / "scenes", 2, side=64)
    for scene in list(scenes.iterdir()):
        scene.rename(scenes / ("x" * 250 + scene.name))
    line = ["tile", scenes, "--tile-size", 32, "--overlap", 0, "--out", tmp_path / "tiles"]
    assert result(*line)["tiles"] == len(list(tmp_path.glob("tiles/images/*"))) == 8


@pytest.mark.parametrize("flags", [[], ["--overwrite"]])
def test_two_writers_of_one_file_do_not_mix(images, tmp_path, flags):
    large = np.zeros((4096, 4096), "u1")
    Image.fromarray(large).save(tmp_path / "large.png")
    out = tmp_path / "out.npy"

    def is_writing():
        # The trial of whether the folder can be written comes and goes.
        try:
            return any(path.stat().st_size for path in tmp_path.glob(".*.partial"))
        except FileNotFoundError:
            return False

    with suspended(["inspect", tmp_path / "large.png", "--save", out, *flags], is_writing) as first:
        run("inspect", images / "0.png", "--save", out, *flags)
        status, messages = end_of(first)
    if flags:
        assert status == 0 and np.array_equal(np.load(out)[0, 0], large)
    else:
        assert status == 2 and "meanwhile" in messages
        assert np.array_equal(np.load(out)[0, 0], Image.open(images / "0.png"))
    assert not list(tmp_path.glob(".*"))

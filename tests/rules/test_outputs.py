"""Predictions never mix with earlier ones, and a run's subset is known to be as it was."""

import numpy as np
import pytest
from PIL import Image
from rules.cases import cases
from rules.tasks import only
from support.outputs import contents, mode_of, on_small_disk
from support.program import refusal, run


def changed_samples(scores):
    return [name for x in scores["findings"] if "changed" in x["message"] for name in x["files"]]


def test_a_subset_that_is_as_it_was_is_not_called_changed(task, usual):
    assert changed_samples(task.evaluate(usual.run, "--subset", "val")) == []


@only("classify", "segment", "superres", "denoise", "detect", "diffusion")
def test_a_subset_that_has_changed_since_the_run_is_noticed(task, here):
    listed = cases(6, subset=["train"] * 4 + ["val"] * 2)
    data = task.write(here / "data", listed, "folders")
    task.train(data, here / "run")
    listed[-1].change = lambda pixels: pixels // 2
    task.write_case(data.files[listed[-1].name].with_suffix(""), listed[-1])
    [name] = changed_samples(task.evaluate(here / "run", "--subset", "val"))
    assert listed[-1].name in name


@only("classify", "series", "diffusion")
def test_a_file_of_predictions_keeps_its_permissions(task, here, usual):
    out = here / task.output
    out.touch(0o600)
    task.predict(usual.model, usual.data, out, "--overwrite")
    assert out.stat().st_size > 0 and mode_of(out) == 0o600


@only("detect")
def test_another_models_results_and_drawings_do_not_stay(task, here, usual):
    first, second = usual.data.inputs[:2]
    flags = ["--out", here / "out", "--draw", here / "out/drawn", "--overwrite"]
    run("predict", usual.model, first, *flags)
    (here / "out/Task1_ship.txt").rename(here / "out/Task1_plane.txt")
    run("predict", usual.model, second, *flags)
    drawings = {f"drawn/{second.name}", "drawn/.fovea-outputs"}
    assert set(contents(here / "out")) == {
        "Task1_ship.txt",
        "thresholds.json",
        "counts.csv",
        ".fovea-outputs",
        *drawings,
    }


@only("classify")
def test_explanations_fit_the_longest_names_and_replace_earlier_ones(task, here):
    task.train(
        task.write(here / "data", cases(6, class_name=["a" * 99, "b" * 99] * 3)), here / "run"
    )
    images = [here / f"{'x' * 250}{index}.png" for index in range(3)]
    for image in images:
        Image.fromarray(np.eye(32, dtype="u1")).save(image)
    flags = ["--out", here / "out.csv", "--overwrite", "--explain"]
    run("predict", here / "run", images[0], *flags, here / "maps")
    (here / "maps/my-gradcam-figure.png").write_text("mine")
    run("predict", here / "run", *images[1:], *flags, here / "maps")
    assert len(list(here.glob("maps/x*.png"))) == 2
    assert (here / "maps/my-gradcam-figure.png").read_text() == "mine"
    assert "is not a folder" in refusal("predict", here / "run", *images, *flags, images[0] / "m")


@only("classify")
@pytest.mark.parametrize("room", [4 << 10, 64 << 10, 1 << 20])
def test_features_on_a_full_disk_leave_nothing(task, here, usual, room):
    line = ["predict", usual.model, *usual.data.inputs[:4], "--features", "--out", "disk/f.h5"]
    done = on_small_disk(here, room, *line)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.endswith("f.h5: cannot write: No space left on device\n")

"""The run folders and model files of format version 1 give what release 0.1.0 got from them."""

import json
import shutil
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np
import pydicom
import pytest
import xxhash
from PIL import Image
from released import catalog
from released.catalog import EPOCHS, EVAL, FINISHED, PREDICT, RUNS, V1, model_of
from released.stored import restore
from safetensors.numpy import load_file
from support.program import refusal, result, run

STOPPED = [name for name in RUNS if name not in FINISHED]
# One step of the output's rounding, or else what another processor may change.
PREDICTION_TOLERANCE = {"superres": 1, "detect": 0.11}
AS_RELEASED = {"diffusion": ["--sample-spacing", "leading"]}


def restored(name, project):
    restore(V1, project, f"runs/{name}", *["features"] * (RUNS[name].task == "series"))
    return Path("runs", name)


def assert_scores(task, found, expected, without=()):
    assert found["samples"] == expected["samples"]
    metrics = {name: x for name, x in expected["metrics"].items() if name not in without}
    if task in ("detect", "superres"):
        # The release's manual promises their losses only in history.csv.
        metrics = {name: x for name, x in metrics.items() if not name.startswith("loss")}
    assert {name: found["metrics"][name] for name in metrics} == pytest.approx(
        metrics, rel=5e-3, abs=1e-3
    )


def splits_of(folder):
    return {path: catalog.read_rows(path) for path in folder.rglob("split.csv")}


@contextmanager
def changed(path):
    """Changes one value in a data file, for a while."""
    original = path.read_bytes()
    if path.suffix == ".png":
        pixels = np.array(Image.open(path))
        pixels[0, 0] ^= 1
        Image.fromarray(pixels).save(path)
    elif path.suffix == ".dcm":
        scan = pydicom.dcmread(path)
        scan.PixelData = bytes([scan.PixelData[0] ^ 1]) + scan.PixelData[1:]
        scan.save_as(path)
    else:
        with h5py.File(path, "r+") as file:
            file["y" if "y" in file else "features"][-1, 0, 0] += 1
    yield
    path.write_bytes(original)


@pytest.mark.parametrize("name", FINISHED)
def test_a_model_file_alone_opens_and_predicts_as_released(name, project, expected):
    restore(V1, project, f"{model_of(name)}/best.safetensors")
    model = shutil.move(f"{model_of(name)}/best.safetensors", "model.safetensors")
    task = RUNS[name].task
    assert task in run("inspect", model).stdout
    run("predict", model, *PREDICT[name].split(), *AS_RELEASED.get(task, []))
    assert catalog.read_prediction(name, project) == pytest.approx(
        expected[name]["prediction"], abs=PREDICTION_TOLERANCE.get(task, 1e-3)
    )


@pytest.mark.parametrize("name", FINISHED)
def test_a_finished_run_scores_and_reports_as_released(name, project, expected):
    folder = restored(name, project)
    flags = EVAL.get(RUNS[name].task, "").split() + AS_RELEASED.get(RUNS[name].task, [])
    scored = result("eval", model_of(name), "--subset", "val", *flags)
    # A new score names the disease as the positive class, where the release took the second.
    swapped = ["sensitivity", "specificity"] if "lesions" in RUNS[name].train else []
    assert_scores(RUNS[name].task, scored, expected[name]["val"], without=swapped)

    run("report", folder)
    assert "<svg" in (folder / "report.html").read_text()
    histories = catalog.read_histories(folder)
    run("resume", folder)
    assert catalog.read_histories(folder) == histories


@pytest.mark.parametrize("name", RUNS)
def test_a_run_goes_on_with_its_split_and_decisions_as_released(name, project, expected):
    folder = restored(name, project)
    splits = splits_of(folder)
    line = ["resume", folder]
    if name in FINISHED:
        line += ["--epochs", EPOCHS + 1]
    elif name.endswith("-split"):
        # As a cluster requeues a job.
        line = ["train", *RUNS[name].train.split(), "--epochs", EPOCHS, "--out", folder, "--resume"]

    with changed(Path(RUNS[name].sample)):
        assert "changed" in refusal(*line)
    resumed = result(*line)

    assert resumed["resumed_from"] > 0
    assert splits_of(folder) == splits
    histories = catalog.read_histories(folder)
    for part, columns in expected[name]["histories"].items():
        for column, values in columns.items():
            assert histories[part][column] == pytest.approx(values, rel=5e-3, abs=1e-3), column
    assert_scores(RUNS[name].task, resumed, expected[name]["resumed"])


def test_a_run_on_repeated_boxes_keeps_them_however_often_it_is_resumed(project):
    folder = restored("detect-val", project)
    labels = Path("data/ships/train/p0_0.txt")
    seed = xxhash.xxh3_64_intdigest(labels.with_suffix(".dcm").read_bytes())
    once, twice = (xxhash.xxh3_64_hexdigest(labels.read_text() * n, seed) for n in (1, 2))
    labels.write_text(labels.read_text() * 2)
    stored = (folder / "data.json").read_text()
    assert once in stored
    (folder / "data.json").write_text(stored.replace(once, twice))
    for epochs in EPOCHS, EPOCHS + 1:
        resumed = result("resume", folder, "--epochs", epochs)
        assert resumed["resumed_from"] > 0 and "repeated" not in json.dumps(resumed["findings"])


def test_the_runs_tell_the_best_epoch_from_the_last(expected):
    told = [
        name
        for name in RUNS
        if (history := expected[name]["histories"].get("."))
        and expected[name]["resumed"]["metrics"]["loss"]
        != pytest.approx(history.get("val_ema_loss", history["val_loss"])[-1], rel=0.01)
    ]
    assert set(told) & set(STOPPED) and set(told) & set(FINISHED)


@pytest.mark.parametrize("name", [name for name in STOPPED if not name.endswith("-split")])
def test_an_unfinished_run_gets_a_report(name, project):
    restore(V1, project, f"runs/{name}")
    run("report", f"runs/{name}")
    assert "<svg" in Path("runs", name, "report.html").read_text()


@pytest.mark.parametrize("name", [name for name in FINISHED if name != "folds-finished"])
def test_a_new_run_starts_from_a_released_model(name, project):
    restore(V1, project, f"runs/{name}/best.safetensors", *["features"] * ("series" in name))
    model = f"runs/{name}/best.safetensors"
    flags = ["--init", model, "--steps", 1, "--no-groups", "--out", "new"]
    run("train", *RUNS[name].train.split(), *flags)
    start, end = load_file(model), load_file("new/last.safetensors")
    assert start.keys() == end.keys()
    # One step of Adam moves no weight by more than the learning rate.
    weights = [name for name in start if name.endswith("weight")]
    assert 0 < max(np.abs(start[name] - end[name]).max() for name in weights) < 0.021

"""Every task trains, scores and predicts alike in one process and in several."""

import csv
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
from support.program import replaced, result
from support.ranks import COMPARABLE, distance
from support.suite import ALL_MODES, all_cases
from support.tiny_images import quick_training, write_classes

CASES = all_cases()
# Five samples divide evenly among neither two ranks nor three. Cut into pieces of two and three,
# they leave one of three ranks without a sample.
SETTINGS = {
    "classify": ["--lr", 1e-4, "--image-size", 64, "--accumulate", 2, "--average-best", 2],
    "detect": ["--lr", 1e-6, "--steps", 3, "--image-size", 96],
    "detect-upright": ["--lr", 1e-6, "--steps", 3, "--image-size", 96],
    "classify-number": ["--lr", 1e-6, "--image-size", 64],
    "diffusion": ["--lr", 1e-2, "--accumulate", 2, "--clip-norm", 0.5],
    "segment": ["--lr", 1e-3],
    "segment-instances": ["--lr", 1e-3],
    "series": ["--lr", 1e-2, "--batch-size", 2],
}

# An untrained ResNet on a few tiny images magnifies rounding: one process on another instruction
# set also ends up to a percent away. tests/train/processes_probe.cpp holds BatchNorm to 2e-5.
TOLERANCES = {"classify": 5e-2, "detect": 5e-2}


@pytest.fixture(scope="module", params=CASES)
def alone(request, tmp_path_factory):
    case = CASES[request.param](tmp_path_factory.mktemp("data"))
    own = SETTINGS.get(request.param, ["--lr", 1e-5])
    train = replaced(["train", *case.train], *COMPARABLE, "--steps", 5, "--batch-size", 5)
    train = replaced(train, *own)
    run = tmp_path_factory.mktemp("runs") / "alone"
    summary = result(*train, "--out", run)
    tolerance = TOLERANCES.get(case.train[0], 1e-3)
    return SimpleNamespace(case=case, train=train, run=run, summary=summary, tolerance=tolerance)


def figures(path):
    with path.open() as file:
        rows = list(csv.DictReader(file))
    return [{name: float(cell or "nan") for name, cell in row.items()} for row in rows]


@pytest.mark.parametrize("processes", [2, 3] if ALL_MODES else [3])
def test_processes_take_the_steps_of_one(alone, processes, tmp_path):
    run = tmp_path / "run"
    summary = result(*alone.train, "--processes", processes, "--out", run)
    assert summary["samples"] == alone.summary["samples"] > 0
    metric = "loss" if "loss" in summary["metrics"] else next(iter(summary["metrics"]))
    assert summary["metrics"][metric] == pytest.approx(alone.summary["metrics"][metric], rel=1e-3)
    print(f"{processes} processes: {distance(alone.run, run):.1e} of the way")
    for model in {"last.safetensors", "average.safetensors"} & {p.name for p in run.iterdir()}:
        assert distance(alone.run, run, model) < alone.tolerance
    for table in ("steps.csv", "history.csv"):
        for row, expected in zip(figures(run / table), figures(alone.run / table), strict=True):
            assert row == pytest.approx(expected, rel=alone.tolerance / 10, nan_ok=True)
    assert {p.name for p in run.iterdir()} == {p.name for p in alone.run.iterdir()}


def content(path):
    if path.is_dir():
        return {entry.name: content(entry) for entry in path.iterdir()}
    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            # As text, in which NaN equals itself.
            return {name: repr(np.asarray(values).tolist()) for name, values in file.items()}
    return path.read_bytes()


def test_eval_and_predict_give_the_very_same(alone, tmp_path):
    shared = ["--threads", 1, "--batch-size", 1]
    scoring = ["eval", alone.run, "--subset", "val", *alone.case.evaluate, *shared]
    assert result(*scoring, "--processes", 3) == result(*scoring)
    for processes in (1, 2):
        out = tmp_path / str(processes) / alone.case.output
        predicting = ["predict", alone.run, *alone.case.predict, *shared]
        result(*predicting, "--out", out, "--processes", processes)
    assert content(tmp_path / "1") == content(tmp_path / "2") != {}


def test_folds_features_and_explanations(tmp_path):
    data = write_classes(tmp_path / "data", per_class=5)
    train = replaced(["train", *quick_training(data)], *COMPARABLE, "--steps", 1, "--folds", 2)
    model = tmp_path / "run1/fold-1"
    for count in (1, 2):
        result(*train, "--out", tmp_path / f"run{count}", "--processes", count)
        out = tmp_path / f"out{count}"
        predict = ["predict", model, data / "dark", "--batch-size", 2, "--threads", 1]
        result(*predict, "--features", "--out", out / "features.h5", "--processes", count)
        result(*predict, "--explain", out / "maps", "--out", out / "a.csv", "--processes", count)
    assert content(tmp_path / "out1") == content(tmp_path / "out2")
    assert len(list(tmp_path.glob("out2/maps/*.png"))) == 5
    first, second = (
        np.loadtxt(tmp_path / f"{name}/oof.csv", delimiter=",", skiprows=1, usecols=(2, 3))
        for name in ("run1", "run2")
    )
    assert first.shape == (10, 2) and second == pytest.approx(first, abs=1e-3)


def test_pictures_of_other_ranks_reach_the_first(tmp_path):
    images = CASES["superres"](tmp_path).train[1]
    scoring = ["eval", "bicubic", images, "--save", "results,residuals,branches", "--threads", 1]
    for count in (1, 2):
        out = tmp_path / str(count)
        result(*scoring, "--save-to", out / "scored", "--processes", count)
        result("predict", "bicubic", images, "--out", out / "enlarged", "--processes", count)
    assert content(tmp_path / "1") == content(tmp_path / "2")
    assert len(list(tmp_path.glob("2/enlarged/*.tif"))) == len(list(images.iterdir())) > 2

"""netCDF's and MATLAB's files, and unfinished ones, through every command of the task."""

import json
import os
import subprocess
import time

import h5py
import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file
from support.matlab import save_matlab
from support.program import command, refusal, result, run

TINY = ("--width", 4, "--batch-size", 4, "--threads", 1, "--resamples", 5)
QUICK = ("--samples", 2, "--sample-steps", 2, "--threads", 1)
X, Y = np.random.default_rng(0).random((2, 12, 6, 8), "f4")
KELVIN = 280 + 20 * Y
FILL = np.float32(9.96921e36)


def write(path, attributes=None, **datasets):
    """`attributes` are those of y."""
    with h5py.File(path, "w") as file:
        file.update(datasets)
        if attributes:
            file["y"].attrs.update(attributes)
    return path


def messages(outcome):
    return "\n".join(finding["message"] for finding in outcome["findings"])


def train(data, out, *options):
    return result("train", "diffusion", data, *TINY, "--steps", 2, "--out", out, *options)


def assert_same_weights(one, other):
    np.testing.assert_equal(*(load_file(folder / "best.safetensors") for folder in (one, other)))


def samples_in(path):
    with h5py.File(path) as file:
        return file["samples"][:]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    data = write(folder / "f.h5", x=X, y=KELVIN)
    train(data, folder / "run")
    run("predict", folder / "run", data, *QUICK, "--out", folder / "samples.h5")
    return folder


def test_packed_truth_scores_in_its_own_units(tmp_path):
    packed = np.round((KELVIN - 290) / 4e-4).astype("i2")
    samples = write(tmp_path / "s.h5", samples=KELVIN[:, None])
    packing = {"scale_factor": 4e-4, "add_offset": 290.0}
    truth = write(tmp_path / "t.nc", packing, x=X, y=packed)
    scores = result("score", "diffusion", samples, truth)
    assert scores["metrics"]["relative_l2"] < 1e-6
    assert scores["findings"] == []
    raw = result("score", "diffusion", samples, truth, "--as-stored")
    assert "12 of 12 predictions may be in other units than the truth" in messages(raw)


def test_held_out_targets_in_other_units_are_a_finding(plain, tmp_path):
    celsius = write(tmp_path / "c.h5", x=X[::-1] + 0.01, y=KELVIN - 273.15)
    checked = result("check", "diffusion", plain / "f.h5", "--val", celsius)
    assert "12 of 12 held-out targets may be in other units" in messages(checked)
    assert "held-out conditions" not in messages(checked)
    assert "other units than the truth" in messages(result("eval", plain / "run", celsius, *QUICK))


def test_no_data_counts_in_no_transform_or_score(tmp_path):
    missing = np.random.default_rng(1).random(Y.shape) < 0.3
    missing[11] = True
    truth = np.ma.masked_array(KELVIN.astype("f8"), missing)[:11]
    data = write(tmp_path / "f.nc", x=X, y=np.where(missing, FILL, KELVIN))
    trained = train(data, tmp_path / "run", "--val-fraction", 0)
    assert f"no range, loss or score: {missing.sum()} in {data}" in messages(trained)
    assert "1 event with a field that is all no data" in messages(trained)
    with safe_open(tmp_path / "run/best.safetensors", "np") as file:
        transform = json.loads(file.metadata()["fovea.preprocessing"])["target_transform"]
    assert transform["mean"] + transform["deviation"] == pytest.approx([truth.mean(), truth.std()])
    assert "Observables" in (tmp_path / "run/report.html").read_text()

    drawn = np.where(missing, np.nan, KELVIN + X)[:11]
    scores = result("score", "diffusion", write(tmp_path / "s.h5", samples=drawn), data)

    def error(guess):
        return np.sqrt(((guess - truth) ** 2).sum((1, 2)) / (truth**2).sum((1, 2))).mean()

    others = (truth.sum(0) - truth) / (truth.count(0) - 1)
    assert scores["metrics"]["relative_l2"] == pytest.approx(error((KELVIN + X)[:11]), rel=1e-5)
    assert scores["baseline"]["metrics"]["relative_l2"] == pytest.approx(error(others), rel=1e-5)


def test_no_data_counts_in_no_loss(tmp_path):
    # Predicting zero for the noise costs its square, and an event's noise is fixed. So the losses
    # over two halves of the cells average to that over all.
    left = np.broadcast_to(np.arange(8) < 4, Y.shape)
    whole = write(tmp_path / "whole.h5", x=X, y=Y)
    train(whole, tmp_path / "run", "--val-fraction", 0, "--objective", "noise")

    def loss(name, missing):
        data = write(tmp_path / name, {"_FillValue": np.nan}, x=X, y=np.where(missing, np.nan, Y))
        scores = result("eval", tmp_path / "run", data, "--keep-leaks", *QUICK)
        return scores["baseline"]["metrics"]["loss"]

    halves = loss("left.h5", left), loss("right.h5", ~left)
    assert halves[0] != pytest.approx(halves[1], rel=1e-3)
    assert np.mean(halves) == pytest.approx(loss("none.h5", left & ~left), rel=1e-5)


def test_coordinates_are_no_fields_and_unwritten_rows_no_events(tmp_path):
    data = write(tmp_path / "f.nc", x=X, lat=X[0], time=np.arange(12), edges=np.ones((12, 2)))
    with h5py.File(data, "r+") as file:
        file.create_dataset("y", Y.shape, "f4", chunks=(1, 6, 8))[:7] = Y[:7]
        file["y"].attrs["coordinates"] = "lat"
        file["time"].make_scale()
        file["time"].attrs["bounds"] = "edges"
        file["y"].dims[0].attach_scale(file["time"])
    checked = result("check", "diffusion", data)
    assert checked["samples"] == 7
    assert "5 of its 12 events were never written" in messages(checked)
    refused = result("check", "diffusion", data, "--condition", "time", status=2)
    assert "coordinates of a dimension; expected a field, such as x, y" in messages(refused)

    stopped = write(tmp_path / "g.h5", x=X, y=Y * (np.arange(12) < 7)[:, None, None])
    assert "last 5 targets, from g.h5[7] on" in messages(result("check", "diffusion", stopped))


def test_the_sample_axis_holds_in_every_command(plain, tmp_path):
    data = save_matlab(tmp_path / "f.mat", x=np.moveaxis(X, 0, 2), y=np.moveaxis(KELVIN, 0, 2))
    line = ("train", "diffusion", data, "--out", tmp_path / "run")
    assert "--sample-axis first or last" in refusal(*line)
    assert "contradicts" in refusal(*line, "--sample-axis", "last", "--first-axis", "samples")
    train(data, tmp_path / "run", "--sample-axis", "last")
    assert_same_weights(tmp_path / "run", plain / "run")

    # This model has no axis of its own, but knows the size of its fields.
    out = tmp_path / "samples.h5"
    run("predict", plain / "run", data, *QUICK, "--out", out)
    np.testing.assert_array_equal(samples_in(out), samples_in(plain / "samples.h5"))
    scores = result("score", "diffusion", out, data)
    evaluated = result("eval", tmp_path / "run", data, "--keep-leaks", *QUICK)
    assert scores["samples"] == 12
    assert scores["metrics"]["relative_l2"] == pytest.approx(evaluated["metrics"]["relative_l2"])

    # And this one knows that any file may have its samples last.
    last = write(tmp_path / "last.h5", x=np.moveaxis(X, 0, 2))
    run("predict", tmp_path / "run", last, *QUICK, "--out", out, "--overwrite")
    np.testing.assert_array_equal(samples_in(out), samples_in(plain / "samples.h5"))
    run("resume", tmp_path / "run", "--steps", 4)


def test_matlabs_samples_are_found_by_shape_or_labels(tmp_path):
    square = save_matlab(tmp_path / "a.mat", x=X[:, :, :6], y=Y[:, :, :6], rate=np.ones(1))
    assert result("check", "diffusion", square)["samples"] == 12
    labelled = save_matlab(tmp_path / "b.mat", x=X, y=Y, k=np.arange(8.0) % 2)
    assert result("check", "diffusion", labelled, "--label-dataset", "k")["samples"] == 8


@pytest.mark.parametrize("change", ["cut", "rewritten"])
def test_a_file_that_changes_during_a_run_stops_it(tmp_path, change):
    # Larger than the buffer that the library reads ahead into.
    fields = np.random.default_rng(0).random((2, 400, 8, 8), "f4")
    data, folder = write(tmp_path / "f.h5", x=fields[0], y=fields[1]), tmp_path / "run"
    line = ("train", "diffusion", data, *TINY, "--steps", 3000, "--cache-mb", 0, "--out", folder)
    with subprocess.Popen(command(*line), stderr=subprocess.PIPE, text=True) as process:
        while not (folder / "split.csv").exists() and process.poll() is None:
            time.sleep(0.01)
        if change == "cut":
            os.truncate(data, 4096)
        else:
            data.write_bytes(write(tmp_path / "new.h5", x=fields[1], y=fields[0]).read_bytes())
        assert "f.h5: has changed" in process.communicate()[1]
    assert process.returncode == 2

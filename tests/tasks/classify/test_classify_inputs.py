"""What a classifier makes of clips, CT and table columns, by default."""

import tomllib

import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image
from pytest import approx
from support.classify_data import QUICK, read_probabilities, read_rows, write_noise, write_table
from support.program import refusal, result, run


def test_a_clip_is_the_mean_of_its_frames_in_validation_and_prediction(tmp_path):
    random = np.random.default_rng(0)
    for i in range(10):
        clip = random.integers(0, 100, (2 + i % 3, 16, 16)) + random.integers(
            0, 150, (2 + i % 3, 1, 1)
        )
        path = tmp_path / "data" / ["left", "right"][i % 2] / f"{i}.tif"
        path.parent.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(path, clip.astype("u1"), imagej=True, metadata={"axes": "TYX"})
    training = result("train", "classify", tmp_path / "data", *QUICK, "--out", tmp_path / "run")
    [epoch] = read_rows(tmp_path / "run/history.csv")
    for name in ("loss", "log_loss"):
        assert float(epoch[f"val_{name}"]) == approx(training["metrics"][name], rel=1e-4)
    assert tomllib.loads((tmp_path / "run/config.toml").read_text())["no-mirror"]

    path = tmp_path / "data/left/2.tif"
    frames = [tmp_path / f"{i}.png" for i in range(4)]
    for frame, pixels in zip(frames, tifffile.imread(path), strict=True):
        Image.fromarray(pixels).save(frame)
    run("predict", tmp_path / "run", *frames, path, "--batch-size", 3, "--out", tmp_path / "p.csv")
    found = read_probabilities(tmp_path / "p.csv")
    assert np.ptp(found[:4, 0]) > 1e-4
    assert found[4] == approx(found[:4].mean(0), abs=1e-5)


@pytest.mark.parametrize(
    ("part", "first"), [("HEAD", "40/80"), ("CHEST", "-600/1500"), ("", "-600/1500")]
)
def test_head_windows_are_for_head_ct(tmp_path, part, first):
    for i in range(4):
        scan = pydicom.Dataset()
        scan.Modality, scan.BodyPartExamined, scan.SOPClassUID = (
            "CT",
            part,
            pydicom.uid.CTImageStorage,
        )
        scan.set_pixel_data(
            np.random.default_rng(i).integers(0, 999, (8, 8), "u2"), "MONOCHROME2", 16
        )
        path = tmp_path / "data" / "ab"[i % 2] / f"{i}.dcm"
        path.parent.mkdir(parents=True, exist_ok=True)
        scan.save_as(path, enforce_file_format=True)
    options = ["--val-fraction", 0, *QUICK, "--out", tmp_path / "run"]
    run("train", "classify", tmp_path / "data", *options)
    assert tomllib.loads((tmp_path / "run/config.toml").read_text())["window-levels"][0] == first


def test_a_fusion_model_needs_its_columns_and_keeps_no_rare_text(tmp_path):
    rows = [
        [write_noise(tmp_path / "in" / f"{i}.png", i).name, i % 2, "smoker" if i else "astronaut"]
        for i in range(10)
    ]
    table = write_table(tmp_path / "t.csv", ["image", "label", "note"], rows)
    options = ["--feature-column", "note", "--val-fraction", 0, *QUICK]
    run("train", "classify", table, *options, "--out", tmp_path / "run")
    model = (tmp_path / "run/best.safetensors").read_bytes()
    assert b"smoker" in model
    assert b"astronaut" not in model

    out = ["--out", tmp_path / "p.csv"]
    assert "reads the columns note" in refusal("predict", tmp_path / "run", tmp_path / "in", *out)
    bare = write_table(tmp_path / "bare.csv", ["image", "label"], [row[:2] for row in rows])
    assert "reads the columns note" in refusal("eval", tmp_path / "run", bare, "--keep-leaks")
    assert not (tmp_path / "p.csv").exists()
    assert "--feature-column" in refusal(
        "train", "classify", table, "--pool", table, "--out", tmp_path / "x"
    )

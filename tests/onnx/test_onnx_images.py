"""ONNX Runtime against `fovea predict`, in the tasks that give maps or boxes."""

from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image
from support.classify_data import read_rows
from support.program import refusal, run
from support.runtime import Exported, batch_of
from support.suite import train_briefly


@pytest.mark.parametrize("name", ["superres-scales", "superres-rcan", "superres-rdn"])
def test_superres(name, tmp_path):
    case = train_briefly(name, tmp_path)
    scale = ["--scale", 3] if name == "superres-scales" else []
    exported = Exported(tmp_path / "run", tmp_path / "m.onnx", *scale)
    low = tifffile.imread(case.predict[0])[:37, :50]
    for index, image in enumerate([low, np.dstack([low, low // 2, low[::-1]])]):
        tifffile.imwrite(tmp_path / "low.tif", image)
        run(
            "predict",
            tmp_path / "run",
            tmp_path / "low.tif",
            *scale,
            "--out",
            tmp_path / str(index),
        )
        expected = batch_of(tifffile.imread(tmp_path / f"{index}/low.tif"))
        np.testing.assert_allclose(exported(batch_of(image))["enlarged"], expected, rtol=0, atol=1)


@pytest.mark.parametrize("name", ["denoise", "denoise-blind"])
def test_denoise(name, tmp_path):
    case = train_briefly(name, tmp_path, steps=20)
    run("predict", tmp_path / "run", *case.predict, "--out", tmp_path / "out")
    noisy = tifffile.imread(case.predict[0])
    expected = tifffile.imread(tmp_path / "out/cells_01.tif")
    found = Exported(tmp_path / "run", tmp_path / "m.onnx")(noisy[None, None])["denoised"][0, 0]
    np.testing.assert_allclose(found.clip(0), expected, rtol=0, atol=1)
    assert np.abs(found - noisy).max() > 5


def test_segment_volumes_of_other_spacings(tmp_path):
    case = train_briefly("segment", tmp_path, steps=40)
    exported = Exported(tmp_path / "run", tmp_path / "m.onnx")
    scan = nibabel.as_closest_canonical(nibabel.load(case.predict[0]))
    for index, stretch in enumerate([(1, 1, 1), (1.3, 0.8, 1), (0.7, 0.7, 4)]):
        spacing = np.float32(scan.header.get_zooms()) * np.float32(stretch)
        path, out = tmp_path / "scan.nii", tmp_path / str(index)
        nibabel.Nifti1Image(np.asarray(scan.dataobj), np.diag([*spacing, 1])).to_filename(path)
        run("predict", tmp_path / "run", path, "--probabilities", "--out", out)
        mask, maps = (nibabel.load(it).get_fdata().T for it in sorted(out.glob("*.nii*")))
        found = exported(scan.get_fdata().T[None, None], spacing=spacing[::-1].copy())
        assert np.mean(found["mask"][0] == mask) >= 0.999 and len(np.unique(mask)) > 1
        np.testing.assert_allclose(found["probabilities"][0], maps, atol=5e-3)


def test_segment_objects_in_a_batch(tmp_path):
    case = train_briefly("segment-instances", tmp_path, steps=40)
    run("predict", tmp_path / "run", *case.predict, "--probabilities", "--out", tmp_path / "out")
    images = np.concatenate([batch_of(Image.open(path)) for path in case.predict])
    found = Exported(tmp_path / "run", tmp_path / "m.onnx")(images)

    for own, path in zip(found["mask"], case.predict, strict=True):
        objects = np.array(Image.open(tmp_path / "out" / path.name)) > 0
        assert objects.any() and np.mean(own == objects) >= 0.99


@pytest.mark.parametrize(
    ("name", "options"),
    [("detect", []), ("detect-upright", ["--aspect", 1.75])],
    ids=["tiled", "whole"],
)
def test_detect_in_images_and_scenes(name, options, tmp_path):
    train_briefly(name, tmp_path, *options, steps=50)
    exported = Exported(tmp_path / "run", tmp_path / "m.onnx")
    first, second = (np.array(Image.open(tmp_path / f"data/{n}.png")) for n in range(2))
    scene = np.vstack([np.hstack([first, second, first]), np.hstack([second, first, second])])
    counts = []
    for batch in ([first, second], [first[2:, :27, 0]], [scene[:, :151]]):
        paths = [tmp_path / f"new{index}.png" for index in range(len(batch))]
        for path, image in zip(paths, batch, strict=True):
            Image.fromarray(image).save(path)
        run("predict", tmp_path / "run", *paths, "--out", tmp_path / "boxes.csv", "--overwrite")
        rows = read_rows(tmp_path / "boxes.csv")
        found = exported(np.concatenate([batch_of(image) for image in batch]))
        corners = [[float(row[xy + str(n)]) for n in range(1, 5) for xy in "xy"] for row in rows]
        np.testing.assert_allclose(found["boxes"], np.reshape(corners, (-1, 8)), atol=0.1)
        np.testing.assert_allclose(found["scores"], [float(it["score"]) for it in rows], atol=5e-3)
        assert [f"new{n}" for n in found["images"]] == [Path(row["image"]).stem for row in rows]
        counts.append(len(rows))
    assert counts[0] > 0 and counts[2] > 2


def test_what_onnx_cannot_hold_is_refused(tmp_path):
    train_briefly("series", tmp_path)
    before = set(tmp_path.iterdir())
    assert "cannot be written as ONNX" in refusal(
        "export", tmp_path / "run", "--out", tmp_path / "m.onnx"
    )
    assert set(tmp_path.iterdir()) == before

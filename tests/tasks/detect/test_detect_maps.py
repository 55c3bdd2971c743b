"""Scenes that lie on a map, have holes, or are large."""

import csv

import numpy as np
import pytest
import rasterio
from PIL import Image
from rasterio.transform import Affine
from support.dicom import dicom, save
from support.program import result

BOX = "8 8 24 10 22 22 6 20 ship\n"
PLACE = Affine(0.5, 0.1, 400_000, 0.1, -0.5, 5_000_000)
QUICK = ("--steps", 1, "--batch-size", 1, "--val-fraction", 0, "--augment", "none")


def write_map(folder, values, no_data):
    folder.mkdir()
    height, width = values.shape
    layout = {"height": height, "width": width, "count": 1, "dtype": values.dtype}
    place = {"crs": "EPSG:32633", "transform": PLACE, "nodata": no_data}
    with rasterio.open(folder / "a.tif", "w", driver="GTiff", **layout, **place) as file:
        file.write(values, 1)
    (folder / "a.txt").write_text(BOX)
    return folder


@pytest.mark.parametrize(("kind", "no_data"), [("u1", 0), ("f4", -9999), ("f4", np.nan)])
def test_tiles_stay_on_the_map_and_keep_their_holes(tmp_path, kind, no_data):
    values = np.random.default_rng(0).choice([1, 255], (40, 100)).astype(kind)
    values[10:20, 50:70] = no_data
    data, out = write_map(tmp_path / "data", values, no_data), tmp_path / "tiles"
    result("tile", data, "--tile-size", 64, "--overlap", 28, "--scales", "1,2", "--out", out)
    with rasterio.open(data / "a.tif") as scene:
        whole = scene.read(1, masked=True)
    for scale, left, top in (1, 36, 0), (2, 108, 16):
        with rasterio.open(out / "images" / f"a__{scale}__{left}___{top}.tif") as tile:
            assert tile.crs == "EPSG:32633"
            assert tile.transform.almost_equals(
                PLACE @ Affine.scale(1 / scale) @ Affine.translation(left, top)
            )
            np.testing.assert_equal(tile.nodata, no_data)
            part = tile.read(1, masked=True)
        if scale == 1:
            assert np.array_equal(part.data[:40], values[:, 36:], equal_nan=True)
            assert np.array_equal(part.mask[:40], whole.mask[:, 36:]) and part.mask[40:].all()
        else:
            # The hole ends at row 24 and column 32 here, and bicubic weights reach 3 further.
            expected = np.zeros((64, 64), bool)
            expected[1:27, :35] = True
            assert np.array_equal(part.mask, expected)


def first_losses(data, run):
    result("train", "detect", data, *QUICK, "--range", 255, "--out", run)
    with open(run / "history.csv") as file:
        row = next(csv.DictReader(file))
    return {name: float(value) for name, value in row.items() if name.endswith(("_hm", "_wh"))}


def test_cells_without_data_count_in_no_loss(tmp_path):
    values = np.random.default_rng(0).integers(1, 256, (64, 64)).astype("f4")
    values[:, 32:] = values.min()
    dark = first_losses(write_map(tmp_path / "dark", values, None), tmp_path / "first")
    values[:, 32:] = -9999
    holed = first_losses(write_map(tmp_path / "holed", values, -9999), tmp_path / "second")
    # The network sees the same in both.
    assert holed["train_loss_wh"] == dark["train_loss_wh"]
    assert holed["train_loss_hm"] < dark["train_loss_hm"]


def test_a_scene_of_several_strips_is_inverted_and_drawn_whole(tmp_path):
    shown = np.random.default_rng(0).integers(0, 1021, (1100, 1000)).astype("u2")
    shown[0, :2] = 0, 1020
    data, run = tmp_path / "data", tmp_path / "run"
    data.mkdir()
    stored = (1020 - shown)[None, ..., None]
    save(dicom(stored, PhotometricInterpretation="MONOCHROME1"), data / "a.dcm")
    (data / "a.txt").write_text("100 100 700 100 700 600 100 600 ship")
    result("tile", data, "--tile-size", 1100, "--out", tmp_path / "tiles")
    [tile] = (tmp_path / "tiles" / "images").iterdir()
    assert np.array_equal(np.array(Image.open(tile))[:, :1000], shown)

    result("train", "detect", data, *QUICK, "--image-size", 32, "--tile-size", 0, "--out", run)
    places = ("--out", tmp_path / "found", "--draw", tmp_path / "drawn")
    result("predict", run, data / "a.dcm", "--threshold", 1, *places)
    drawn = np.array(Image.open(tmp_path / "drawn" / "a.png"))
    assert drawn.shape == (1100, 1000, 3) and (drawn == shown[..., None] // 4).all()

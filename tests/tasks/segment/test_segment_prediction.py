"""The plan, and what trained models write."""

import tomllib

import nibabel
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from support.classify_data import read_rows
from support.program import refusal, result, run
from support.segment_data import blobs, objection, train, write_pairs, write_png
from support.volumes import read_elsewhere, write_nifti

AFFINE = np.diag([0.8, 0.8, 2, 1])


def write_volumes(folder, shape=(24, 20, 12), affine=AFFINE, count=6, change=np.asarray):
    for index in range(count):
        image, mask = blobs(shape, index)
        write_nifti(folder / f"images/{index}.nii.gz", change(image), affine)
        write_nifti(folder / f"masks/{index}.nii.gz", mask, affine)
    return folder


def plan_of(data, out, *flags):
    train(data, out, *flags)
    return tomllib.loads((out / "config.toml").read_text())


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("volumes")
    flags = ["--steps", 100, "--width", 8, "--lr", 0.01, "--patch", "8,16,16"]
    trained = train(write_volumes(folder / "data"), folder / "run", *flags)
    assert trained["metrics"]["dice"] > 0.8
    return folder / "run"


def test_a_scan_stored_with_other_axes_gets_the_same_mask_in_space(model, tmp_path):
    scan = nibabel.Nifti1Image(blobs((30, 21, 9), 20)[0], np.diag([0.7, 0.9, 2.5, 1]))
    turns = [[[0, 1], [1, 1], [2, 1]], [[0, -1], [1, -1], [2, 1]], [[2, 1], [0, -1], [1, -1]]]
    for index, turn in enumerate(turns):
        turned = scan.as_reoriented(np.array(turn))
        write_nifti(tmp_path / f"in/{index}.nii", np.asarray(turned.dataobj), turned.affine)
    run("predict", model, tmp_path / "in", "--views", 2, "--out", tmp_path / "out")
    masks = [nibabel.load(tmp_path / f"out/{index}.nii") for index in range(3)]
    assert set(np.unique(masks[0].dataobj)) == {0, 1, 2}
    for index, mask in enumerate(masks):
        np.testing.assert_allclose(mask.affine, nibabel.load(tmp_path / f"in/{index}.nii").affine)
        np.testing.assert_array_equal(nibabel.as_closest_canonical(mask).dataobj, masks[0].dataobj)


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".mha"])
def test_outputs_keep_format_and_grid_and_are_measured(model, suffix, tmp_path):
    image, truth = blobs((24, 20, 12), 30)
    finer = write_nifti(tmp_path / "a.nii", image.repeat(2, 0), AFFINE @ np.diag([0.5, 1, 1, 1]))
    scan, out = tmp_path / f"scan{suffix}", tmp_path / "out"
    run("inspect", finer, "--save", scan)
    run("predict", model, scan, "--probabilities", "--draw", tmp_path / "drawn", "--out", out)
    mask, affine = read_elsewhere(out / scan.name)
    np.testing.assert_allclose(affine, nibabel.load(finer).affine, atol=1e-6)
    assert (mask[..., 0] == truth.repeat(2, 0)).mean() > 0.85
    for value, row in enumerate(read_rows(out / "measurements.csv"), 1):
        assert (row["label"], row["unit"]) == (str(value), "mm3")
        assert float(row["size"]) == pytest.approx((mask == value).sum() * 0.4 * 0.8 * 2)
        centre = ndimage.center_of_mass(mask[..., 0] == value)
        assert [float(row[axis]) for axis in "xyz"] == pytest.approx(centre, abs=0.01)
    assert Image.open(tmp_path / "drawn/scan_outlines.png").mode == "RGB"
    if suffix == ".nii.gz":
        probabilities = nibabel.load(out / "scan_probabilities.nii.gz").get_fdata().squeeze()
        np.testing.assert_allclose(probabilities.sum(3), 1, atol=1e-5)
        np.testing.assert_array_equal(probabilities.argmax(3), mask[..., 0])


def test_score_on_the_written_masks_equals_eval(model, tmp_path):
    data = write_volumes(tmp_path / "data", (17, 30, 7), np.diag([1, -0.6, 3, 1]), 3)
    run("predict", model, data / "images", "--out", tmp_path / "out")
    scored, evaluated = (
        result("score", "segment", tmp_path / "out", data),
        result("eval", model, data),
    )
    for key in "metrics", "intervals", "classes":
        assert scored[key] == evaluated[key]


def test_scans_that_the_model_cannot_take_are_refused(model, tmp_path):
    image = blobs((24, 20, 12), 0)[0]
    scans = {
        "single image": write_png(tmp_path / "flat.png", image[0]),
        "2 channels": write_nifti(tmp_path / "two.nii", np.stack([image, image], 3)),
        "unit in its header": write_nifti(tmp_path / "m.nii", image, np.diag([900, 900, 900, 1])),
    }
    for cause, scan in scans.items():
        assert cause in refusal("predict", model, scan, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("shape", "spacing", "flags", "dimensions", "planned"),
    [
        ((24, 20, 12), [0.8, 0.8, 2], [], 3, [2, 0.8, 0.8]),
        ((10, 40, 40), [5, 0.5, 0.5], [], 3, [5, 0.5, 0.5]),
        ((32, 32, 4), [1, 1, 6], [], 2, [1, 1]),
        ((24, 20, 12), [1, 1, 1], ["--dimensions", 2, "--spacing", 0.75], 2, [0.75]),
    ],
)
def test_the_plan_follows_the_data(shape, spacing, flags, dimensions, planned, tmp_path):
    data = write_volumes(tmp_path / "data", shape, np.diag([*spacing, 1]))
    plan = plan_of(data, tmp_path / "run", *flags)
    assert plan["dimensions"] == dimensions and plan["spacing"] == pytest.approx(planned)


@pytest.mark.parametrize("kind", ["disc", "lines", "gaps"])
def test_only_large_scans_of_thick_regions_are_coarsened(kind, tmp_path):
    rows, columns = np.indices((400, 400))
    lines = rows % 40 < 4
    masks = {"disc": np.hypot(rows - 200, columns - 200) < 90, "lines": lines, "gaps": ~lines}
    for index in range(4):
        write_png(tmp_path / f"data/images/{index}.png", blobs((400, 400), index)[0])
        write_png(tmp_path / f"data/masks/{index}.png", masks[kind].astype("u1"))
    plan = plan_of(tmp_path / "data", tmp_path / "run")
    assert plan["spacing"][0] > 2 if kind == "disc" else plan["spacing"] == [1, 1]


def test_a_patch_that_cannot_be_is_refused(tmp_path):
    data = write_pairs(tmp_path)
    assert "--patch" in objection(data, "--patch", "8,8,8")
    assert "too small" in objection(data, "--patch", 4)
    assert "--dimensions 2" in objection(data, "--dimensions", 3)


def test_ct_keeps_its_units_and_other_scans_do_not(tmp_path):
    def hounsfield(image):
        values = image.astype("i2")
        values[0, 0] = -1000
        return values

    for name, change, is_ct in ("ct", hounsfield, True), ("mr", np.int16, False):
        data = tmp_path / name
        train(write_volumes(data / "scans", change=change), data / "run")
        scan = change(blobs((24, 20, 12), 0)[0])
        for offset in 0, 64:
            write_nifti(data / f"new/{offset}.nii", scan + offset, AFFINE)
        run("predict", data / "run", data / "new", "--probabilities", "--out", data / "out")
        one, other = (nibabel.load(x).get_fdata() for x in data.glob("out/*probabilities*"))
        assert np.allclose(one, other, atol=1e-4) != is_ct


def test_the_store_on_disk_trains_the_same_model(tmp_path):
    data = write_volumes(tmp_path / "data")
    for cache in 0, 100:
        train(data, tmp_path / f"{cache}", "--steps", 12, "--patch", 8, "--cache-mb", cache)
    first, second = (read_rows(tmp_path / f"{cache}/steps.csv") for cache in (0, 100))
    assert first == second


@pytest.mark.parametrize("dimensions", [2, 3])
def test_touching_cells_are_told_apart(dimensions, tmp_path):
    run("example", "segment", tmp_path, "--dimensions", dimensions, "--instances")
    flags = ["--instances", "--steps", 200, "--width", 8, "--lr", 0.01, "--augment", "none"]
    patch = "64" if dimensions == 2 else "8,24,24"
    trained = train(
        tmp_path / "scans", tmp_path / "run", *flags, "--patch", patch, "--batch-size", 2
    )
    # What the true foreground gives when it is only cut into its connected parts.
    for path in (tmp_path / "scans/masks").iterdir():
        if dimensions == 2:
            write_png(
                tmp_path / "parts" / path.name, ndimage.label(Image.open(path))[0].astype("u2")
            )
        else:
            mask = nibabel.load(path)
            parts = ndimage.label(mask.get_fdata())[0].astype("u2")
            write_nifti(tmp_path / "parts" / path.name, parts, mask.affine)
    joined = result("score", "segment", tmp_path / "parts", tmp_path / "scans", "--instances")
    assert trained["metrics"]["matched"] > joined["metrics"]["matched"] + 0.2


def test_the_published_schedule_is_a_recipe(tmp_path, pytestconfig):
    recipe = pytestconfig.rootpath / "recipes/nnunet.toml"
    train(write_pairs(tmp_path / "data"), tmp_path / "run", "--config", recipe, "--steps", 5)
    assert tomllib.loads((tmp_path / "run/config.toml").read_text())["momentum"] == 0.99
    rates = [float(row["lr"]) for row in read_rows(tmp_path / "run/steps.csv")]
    assert rates == pytest.approx([0.01 * (1 - step / 5) ** 0.9 for step in range(5)])

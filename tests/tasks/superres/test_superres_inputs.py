"""Pairs by their content, no-data values, and where results lie."""

from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile
from PIL import Image
from skimage.metrics import structural_similarity
from support.dicom import dicom, save
from support.images import noise
from support.program import real_data, result
from support.volumes import oblique_affine, read_elsewhere, write_nifti

TINY = ["--blocks", 1, "--width", 4, "--patch", 16, "--batch-size", 4, "--steps", 6, "--threads", 1]


def scene(seed, side=96):
    coarse = Image.fromarray(noise(12, 12, seed=seed).astype("f4"))
    return np.array(coarse.resize((side, side), Image.BICUBIC)) + 50


def halved(values):
    return values.reshape(len(values) // 2, 2, -1, 2).mean((1, 3))


def write_map(path, values, no_data=None):
    path.parent.mkdir(exist_ok=True)
    place = {"crs": "EPSG:32612", "transform": rasterio.Affine(30, 0, 5e5, 0, -30, 4e6)}
    height, width = values.shape
    with rasterio.open(
        path, "w", "GTiff", width, height, 1, dtype=values.dtype, nodata=no_data, **place
    ) as file:
        file.write(values, 1)


def pair_findings(folder, *options):
    findings = result("check", "superres", folder, *options)["findings"]
    return {Path(one["files"][0]).stem: one["message"] for one in findings}


def test_other_scenes_shifts_and_units_are_named_and_noise_is_not(tmp_path):
    spoilt = {
        0: (lambda low: halved(scene(99)), "another scene"),
        1: (lambda low: low[:, ::-1], "mirrored"),
        2: (lambda low: np.roll(low, (-1, 3), (0, 1)), "3 pixels to the right of and -1 below"),
        3: (lambda low: np.roll(low, 1, 0), "0 pixels to the right of and 1 below"),
        4: (lambda low: low / 255, "other units"),
        5: (lambda low: low * 0.45, "other units"),
        6: (lambda low: low + 400, "offset"),
        7: (lambda low: 400 - low, "negative"),
    }
    for folder in ("HR", "LR"):
        (tmp_path / folder).mkdir()
    for index in range(20):
        low = halved(scene(index)) + np.random.default_rng(index).normal(0, index, (48, 48))
        low = spoilt[index][0](low) if index in spoilt else low
        tifffile.imwrite(tmp_path / "HR" / f"{index}.tif", scene(index))
        tifffile.imwrite(tmp_path / "LR" / f"{index}.tif", low.astype("f4"))
    named = pair_findings(tmp_path)
    assert set(named) == set(map(str, spoilt))
    for index, (_, words) in spoilt.items():
        assert words in named[str(index)]


def test_real_noisy_pairs_with_their_own_gains_pass():
    w2s = real_data("denoise/w2s")
    checked = result("check", "superres", w2s / "clean", "--low-res", w2s / "noisy", "--scale", 1)
    assert not [one for one in checked["findings"] if one["kind"] == "bad_label"]


def test_no_data_count_in_no_score(tmp_path):
    truth = scene(0)
    made = truth + np.random.default_rng(0).normal(0, 5, truth.shape).astype("f4")
    truth[:, :40], made[:, :40] = -3.4e38, 7777
    write_map(tmp_path / "truth" / "a.tif", truth, -3.4e38)
    write_map(tmp_path / "made" / "a.tif", made)
    scored = result("score", "superres", tmp_path / "made", tmp_path / "truth", "--scale", 2)
    error = (made - truth.astype(float))[8:-8, 40:-8]
    inner = np.s_[2:-2, 40:-2]
    window = {"gaussian_weights": True, "use_sample_covariance": False}
    similarity = structural_similarity(truth[inner], made[inner], data_range=512, **window)
    assert scored["range"] == 512
    assert scored["metrics"]["psnr"] == pytest.approx(10 * np.log10(512**2 / (error**2).mean()))
    assert scored["metrics"]["ssim"] == pytest.approx(similarity, abs=1e-5)
    assert any(
        "no data" in one["message"] and "3840" in one["message"] for one in scored["findings"]
    )


def test_no_data_count_in_no_loss(tmp_path):
    """What the HR images hold under the LR images' no-data changes no step."""
    for run, hidden in (("a", np.s_[:]), ("b", np.s_[::-1])):
        (tmp_path / run).mkdir()
        for index in range(3):
            high = scene(index, 48).round()
            low = halved(high)
            low[:, :10] = np.nan
            high[:, :20] = high[hidden, :20].copy()
            write_map(tmp_path / run / "HR" / f"{index}.tif", high)
            write_map(tmp_path / run / "LR" / f"{index}.tif", low, np.nan)
        out = tmp_path / f"run-{run}"
        result("train", "superres", tmp_path / run, *TINY, "--val-fraction", 0, "--out", out)
    steps = [(tmp_path / f"run-{run}" / "steps.csv").read_text() for run in "ab"]
    assert steps[0] == steps[1]


def test_an_enlarged_map_stays_on_the_map_with_its_gaps(tmp_path):
    values = (scene(1, 24) - 150).clip(1, 255).astype("u1")
    values[5:9, 3:20] = 0
    write_map(tmp_path / "in" / "a.tif", values, 0)
    result("predict", "bicubic", tmp_path / "in", "--scale", 3, "--out", tmp_path / "out")
    with rasterio.open(tmp_path / "in/a.tif") as old, rasterio.open(tmp_path / "out/a.tif") as new:
        assert (new.bounds, new.crs, new.nodata, new.res) == (old.bounds, old.crs, 0, (10, 10))
        assert np.array_equal(new.read_masks(1), old.read_masks(1).repeat(3, 0).repeat(3, 1))


def test_an_enlarged_volume_keeps_its_format_and_place(tmp_path):
    affine = oblique_affine()
    write_nifti(tmp_path / "in" / "a.nii.gz", noise(12, 10, 3, dtype=np.int16), affine)
    result("predict", "bicubic", tmp_path / "in", "--scale", 2, "--out", tmp_path / "out")
    voxels, found = read_elsewhere(tmp_path / "out" / "a.nii.gz")
    assert voxels.shape == (24, 20, 3, 1)
    for old, new in (([-0.5, -0.5, 0], [-0.5, -0.5, 0]), ([11.5, 9.5, 2], [23.5, 19.5, 2])):
        np.testing.assert_allclose(found @ [*new, 1], affine @ [*old, 1], atol=1e-3)


def test_an_enlarged_dicom_slice_keeps_its_pixel_size(tmp_path):
    slice_file = save(dicom(noise(1, 9, 9, 1), PixelSpacing=[0.5, 0.2]), tmp_path / "a.dcm")
    result("predict", "bicubic", slice_file, "--scale", 2, "--out", tmp_path / "out")
    with Image.open(tmp_path / "out" / "a.png") as enlarged:
        assert [25.4 / dots for dots in enlarged.info["dpi"]] == pytest.approx([0.1, 0.25])

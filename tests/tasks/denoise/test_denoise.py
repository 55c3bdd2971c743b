"""`denoise`, against scikit-image and SciPy."""

import shutil

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from support.program import refusal, result, run

SMALL = ("--width", 16, "--patch", 32, "--threads", 1, "--resamples", 20)


def fitted(image, clean):
    return np.polyval(np.polyfit(image.ravel(), clean.ravel(), 1), image)


def messages(outcome):
    return "\n".join(finding["message"] for finding in outcome["findings"])


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    run("example", "denoise", folder / "data")
    flags = [*SMALL, "--steps", 500, "--lr", 0.004, "--spot-share", 0.08]
    return folder, result(
        "train", "denoise", folder / "data/noisy", *flags, "--out", folder / "run"
    )


def test_noisy_images_alone_teach_more_than_the_identity_and_give_no_psnr(example):
    folder, trained = example
    assert list(trained["metrics"]) == ["spot_error"] and trained["blind"]
    assert "PSNR" not in (folder / "run/log.txt").read_text()
    assert "correlated" not in messages(trained)
    run("predict", folder / "run", folder / "data/noisy", "--out", folder / "out")
    noisy, clean, denoised = (
        tifffile.imread(folder / name / "cells_01.tif")
        for name in ("data/noisy", "data/clean", "out")
    )
    assert denoised.dtype == np.uint16 and denoised.max() > 255
    error = denoised.astype(float) - clean
    assert error.std() < 0.6 * (noisy.astype(float) - clean).std()
    # A chequerboard would stand out at the highest frequency of either axis.
    spectrum = np.abs(np.fft.fft2(error))
    assert max(spectrum[48, 48], spectrum[0, 48], spectrum[48, 0]) < 3 * np.sqrt(
        np.mean(spectrum**2)
    )
    assert "--clean" in refusal("score", "denoise", folder / "out", folder / "data/noisy")


def test_scores_and_their_baseline_equal_scikit_images(tmp_path, example):
    data = example[0] / "data"
    (tmp_path / "out").mkdir()
    expected, blurs = [], []
    for path in sorted(data.glob("noisy/*")):
        noisy, clean = (
            tifffile.imread(x).astype(float) for x in (path, data / "clean" / path.name)
        )
        guess = (0.9 * ndimage.median_filter(noisy, 3) + 30).round()
        tifffile.imwrite(tmp_path / "out" / path.name, guess.astype("u2"))
        ssim = {"gaussian_weights": True, "use_sample_covariance": False}
        expected.append(
            [
                peak_signal_noise_ratio(clean, fitted(guess, clean), data_range=4095),
                peak_signal_noise_ratio(clean, guess, data_range=4095),
                structural_similarity(clean, guess, data_range=4095, **ssim),
            ]
        )
        tried = [
            ndimage.gaussian_filter(noisy, width, mode="nearest")
            for width in np.arange(0.5, 2, 0.1)
        ]
        blurs.append(
            max(peak_signal_noise_ratio(clean, fitted(x, clean), data_range=4095) for x in tried)
        )
    scored = result("score", "denoise", tmp_path / "out", data, "--range", 4095)
    np.testing.assert_allclose(list(scored["metrics"].values()), np.mean(expected, 0), rtol=1e-5)
    assert scored["baseline"]["metrics"]["fitted_psnr"] == pytest.approx(np.mean(blurs), abs=0.05)


def test_the_exposure_of_clean_images_does_not_matter(tmp_path, example):
    data = shutil.copytree(example[0] / "data", tmp_path / "data")
    flags = [*SMALL, "--steps", 30, "--precision", "fp32"]
    first = result("train", "denoise", data, *flags, "--out", tmp_path / "first")
    for number, path in enumerate(data.glob("clean/*")):
        tifffile.imwrite(path, (tifffile.imread(path) * (1.0 + number) - 500).astype("f4"))
    run(
        "train",
        "denoise",
        data,
        *flags,
        "--split",
        tmp_path / "first/split.csv",
        "--out",
        tmp_path / "other",
    )
    results = []
    for name in "first", "other":
        run(
            "predict",
            tmp_path / name,
            data / "noisy/cells_01.tif",
            "--out",
            tmp_path / f"{name}-out",
        )
        results.append(tifffile.imread(tmp_path / f"{name}-out/cells_01.tif").astype(float))
    assert not first["blind"] and np.abs(results[0] - results[1]).mean() < 1


def test_every_type_keeps_its_units_channels_and_place(tmp_path, example):
    folder = example[0]
    noisy = tifffile.imread(folder / "data/noisy/cells_01.tif")[:93, :71]
    (tmp_path / "in").mkdir()
    tifffile.imwrite(tmp_path / "in/deep.tif", noisy)
    tifffile.imwrite(tmp_path / "in/real.tif", (noisy * 1e-6 - 3e-3).astype("f4"))
    colour = np.random.default_rng(0).integers(0, 256, (9, 5, 4), np.uint8)
    Image.fromarray(colour).save(tmp_path / "in/colour.png")
    affine = np.diag([0.5, 0.5, 3, 1])
    nibabel.save(
        nibabel.Nifti1Image(np.stack([noisy.T] * 2, 2), affine), tmp_path / "in/stack.nii.gz"
    )
    run(
        "predict", folder / "run", tmp_path / "in", "--precision", "fp32", "--out", tmp_path / "out"
    )
    deep, real = (tifffile.imread(tmp_path / f"out/{name}.tif") for name in ("deep", "real"))
    np.testing.assert_allclose((real + 3e-3) * 1e6, deep, atol=0.6)
    np.testing.assert_array_equal(
        np.array(Image.open(tmp_path / "out/colour.png"))[..., 3], colour[..., 3]
    )
    stack = nibabel.load(tmp_path / "out/stack.nii.gz")
    np.testing.assert_allclose(stack.affine, affine)
    np.testing.assert_allclose(stack.get_fdata()[..., 1].T, deep, atol=1)


def test_a_large_image_has_no_seams(tmp_path, example):
    folder = example[0]
    noisy = tifffile.imread(folder / "data/noisy/cells_01.tif")
    tifffile.imwrite(tmp_path / "wide.tif", np.tile(noisy, (1, 10)))
    run("predict", folder / "run", tmp_path / "wide.tif", "--out", tmp_path / "out")
    copies = np.stack(
        np.split(tifffile.imread(tmp_path / "out/wide.tif").astype(float), 10, 1)[1:-1]
    )
    assert copies.std(0).max() < 0.2 * noisy.std()


def test_a_volume_is_denoised_along_its_slices(tmp_path):
    run("example", "denoise", tmp_path / "data", "--dimensions", 3)
    flags = ["--width", 8, "--patch", 16, "--steps", 150, "--lr", 0.005, "--threads", 1]
    trained = result("train", "denoise", tmp_path / "data", *flags, "--out", tmp_path / "run")
    assert "dimensions = 3" in (tmp_path / "run/config.toml").read_text()
    noisy, clean = (
        tifffile.imread(tmp_path / f"data/{x}/cells_01.tif") for x in ("noisy", "clean")
    )
    assert trained["metrics"]["psnr"] > peak_signal_noise_ratio(clean, noisy, data_range=2047) + 4
    tifffile.imwrite(tmp_path / "flat.tif", noisy[0])
    assert "--dimensions 2" in refusal(
        "predict", tmp_path / "run", tmp_path / "flat.tif", "--out", tmp_path / "out"
    )


@pytest.mark.parametrize("widths", [(0, 0.8), (0.8, 0), (0.7, 0.7)])
def test_correlated_noise_is_a_finding(tmp_path, example, widths):
    random = np.random.default_rng(0)
    for path in example[0].glob("data/clean/*"):
        noise = ndimage.gaussian_filter(random.normal(0, 300, (96, 96)), widths)
        tifffile.imwrite(tmp_path / path.name, (tifffile.imread(path) + noise).astype("f4"))
    assert "the noise is correlated" in messages(result("check", "denoise", tmp_path))


def test_pairs_that_do_not_fit_are_named(tmp_path, example):
    data = shutil.copytree(example[0] / "data", tmp_path / "data")
    (data / "clean/cells_02.tif").unlink()
    tifffile.imwrite(data / "clean/cells_03.tif", np.eye(40, dtype="u2"))
    found = messages(result("check", "denoise", data, status=2))
    assert "cells_02.tif: no clean image" in found and "its clean image 40 x 40" in found
    assert "holds the noisy ones too" in refusal(
        "check", "denoise", data / "noisy", "--clean", data / "noisy"
    )
    assert "change nothing" in messages(
        result("check", "denoise", data / "noisy", "--no-blind", status=2)
    )

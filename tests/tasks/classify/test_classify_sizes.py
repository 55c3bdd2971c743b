"""Many channels, large images and many classes."""

import numpy as np
import pytest
import tifffile
from PIL import Image
from support.classify_data import QUICK, read_probabilities, write_noise, write_table
from support.program import peak_mb, result, run


def write_bands(folder, channels, last=None, **tags):
    for index in range(12):
        pixels = np.random.default_rng(index).integers(0, 256, (16, 16, channels), np.uint8)
        if last is not None:
            pixels[..., -1] = last
        (folder / "ab"[index % 2]).mkdir(parents=True, exist_ok=True)
        path = folder / "ab"[index % 2] / f"{index}.tif"
        tifffile.imwrite(path, pixels, planarconfig="contig", **tags)
    return folder


def messages(outcome):
    return " ".join(finding["message"] for finding in outcome["findings"])


ALPHA = {"photometric": "rgb", "extrasamples": ["unassalpha"]}
SOFT_DISC = (255 * (7 - np.hypot(*np.mgrid[-7.5:8, -7.5:8])).clip(0, 1)).astype(np.uint8)


@pytest.mark.parametrize(("alpha", "told"), [(None, True), (255, False), (SOFT_DISC, False)])
def test_only_an_alpha_band_that_holds_data_is_a_finding(tmp_path, alpha, told):
    checked = result("check", "classify", write_bands(tmp_path, 4, alpha, **ALPHA))
    assert ("--channels 4" in messages(checked)) == told


@pytest.mark.parametrize(("channels", "tags"), [(2, {}), (4, {}), (5, {}), (4, ALPHA)])
def test_the_last_band_reaches_the_model(tmp_path, channels, tags):
    flags = ["--channels", 4] if tags else []
    tags = tags or {"photometric": "minisblack", "extrasamples": [0] * (channels - 1)}
    data = write_bands(tmp_path / "data", channels, **tags)
    trained = result("train", "classify", data, *QUICK, *flags, "--out", tmp_path / "run")
    assert "alpha" not in messages(trained)
    other = write_bands(tmp_path / "other", channels, 0, **tags)
    run("predict", tmp_path / "run", data, other, "--out", tmp_path / "p.csv")
    whole, without_last = read_probabilities(tmp_path / "p.csv").reshape(2, -1)
    assert (whole != without_last).all()


def test_a_picture_among_stains_is_not_filled_up(tmp_path):
    write_bands(tmp_path, 2, photometric="minisblack", extrasamples=[0])
    write_noise(tmp_path / "a/grey.png", 0)
    checked = result("check", "classify", tmp_path, status=2)
    assert "grey.png: has 1 channels, but the network reads 2" in messages(checked)


def test_heat_maps_of_large_images_take_little_memory(tmp_path):
    for index in range(8):
        write_noise(tmp_path / "train" / "ab"[index % 2] / f"{index}.png", index)
    peaks = []
    for side in (300, 2400):
        val, out = tmp_path / f"val{side}", tmp_path / f"run{side}"
        # One of the two is a mistake, and so is in the report.
        for label in "ab":
            (val / label).mkdir(parents=True)
            Image.linear_gradient("L").resize((side, side)).save(val / label / "1.png")
        train = ["train", "classify", tmp_path / "train", "--val", val, *QUICK, "--out", out]
        explain = ["predict", out, val / "a", "--out", out / "p.csv", "--explain", out / "heat"]
        peaks.append([peak_mb(*train), peak_mb(*explain)])
    assert np.diff(peaks, axis=0).max() < 120
    (picture,) = (out / "heat").glob("*.png")
    drawn, grey = np.array(Image.open(picture)), np.array(Image.open(val / "a/1.png"))
    # Heat takes up to half of the blue away.
    assert ((drawn[..., 2] <= grey) & (drawn[..., 2] >= grey // 2)).all()


def test_of_thousands_of_classes_only_the_confused_pairs_are_listed(tmp_path):
    classes = [f"k{index}" for index in range(5000)]
    pairs = [(1, 1), (2, 4999), (7, 3), (7, 3)]
    rows = [[f"i{row}", *np.eye(1, 5000, called)[0]] for row, (_, called) in enumerate(pairs)]
    truth = [[f"i{row}", classes[true]] for row, (true, _) in enumerate(pairs)]
    scored = result(
        "score",
        "classify",
        write_table(tmp_path / "p.csv", ["image", *classes], rows),
        write_table(tmp_path / "t.csv", ["image", "label"], truth),
        *["--resamples", 5],
    )
    assert scored["metrics"]["accuracy"] == 25 and "confusion" not in scored
    assert scored["confused"] == [
        {"true": "k7", "called": "k3", "count": 2},
        {"true": "k2", "called": "k4999", "count": 1},
    ]

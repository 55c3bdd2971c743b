import numpy as np
import pytest
import tifffile
from support.program import real_data, refusal, result
from tasks.superres import oracle
from tasks.superres.oracle import read, smooth_picture, write


def test_bicubic_reproduces_the_low_resolution_files_of_set5(tmp_path):
    set5 = real_data("sr/Set5")
    saving = ["--save", "results", "--save-to", tmp_path]
    result("eval", "bicubic", set5 / "HR", "--scale", "2,3,4", *saving)
    published = sorted(set5.glob("LR_bicubic/*/*.png"))
    assert len(published) == 15
    for file in published:
        ours = tmp_path / "results" / f"{file.stem[:-2]}_{file.stem[-2:]}_LR.png"
        assert np.array_equal(read(ours), read(file)), file


def test_bicubic_scores_on_set5_as_published():
    scored = result("eval", "bicubic", real_data("sr/Set5"), "--scale", "2,3,4")
    assert (scored["samples"], scored["convention"]) == (5, "benchmark")
    figures = [round(scored["metrics"][f"psnr_x{scale}"], 2) for scale in (2, 3, 4)]
    assert figures == [33.68, 30.40, 28.43]
    assert scored["metrics"]["psnr"] == scored["metrics"]["bicubic_psnr_x2"]


@pytest.mark.parametrize(
    ("convention", "channels", "peak", "dtype"),
    [("benchmark", 3, 255, np.uint8), ("rgb", 3, 255, np.uint8), ("rgb", 1, 4095, np.uint16)],
)
def test_scores_equal_scikit_images(tmp_path, convention, channels, peak, dtype):
    pairs = []
    for seed, (height, width) in enumerate([(100, 41), (33, 52)]):
        truth = smooth_picture(seed, height, width, channels, peak, dtype)
        write(tmp_path / "truth" / f"image {seed}.png", truth)
        truth = truth[: height // 3 * 3, : width // 3 * 3]
        noise = np.random.default_rng(seed).normal(0, (1 + seed) * peak / 40, truth.shape)
        prediction = (truth + noise).clip(0, peak).astype(dtype)
        write(tmp_path / "made" / f"image {seed}x3.tif", prediction)
        pairs.append((prediction, truth))

    scored = result(
        "score", "superres", tmp_path / "made", tmp_path / "truth", "--psnr", convention
    )
    assert (scored["convention"], scored["range"], scored["scales"]) == (convention, peak, [3])
    psnr = np.mean([oracle.psnr(*pair, 3, convention, peak) for pair in pairs])
    assert scored["metrics"]["psnr"] == pytest.approx(psnr, abs=1e-9)
    ssim = np.mean([oracle.ssim(*pair, 3, peak) for pair in pairs])
    assert scored["metrics"]["ssim"] == pytest.approx(ssim, abs=1e-9)
    assert scored["metrics"]["bicubic_psnr"] > 20


def test_identical_images_score_infinity(tmp_path):
    write(tmp_path / "a.png", smooth_picture(0, 24, 24))
    assert result("score", "superres", tmp_path, tmp_path)["metrics"]["psnr"] == "inf"


def test_score_names_every_prediction_that_does_not_fit(tmp_path):
    for name in ("absent", "narrow", "deep"):
        write(tmp_path / "truth" / f"{name}.png", smooth_picture(0, 24, 24, 1))
    write(tmp_path / "made/narrow.png", smooth_picture(0, 24, 20, 1))
    write(tmp_path / "made/deep.png", smooth_picture(0, 24, 24, 1, dtype=np.uint16))
    for folder in ("truth", "made"):
        write(tmp_path / folder / "tiny.png", smooth_picture(0, 16, 24, 1))
    message = refusal("score", "superres", tmp_path / "made", tmp_path / "truth")
    assert "absent.png: there is no prediction" in message
    assert "narrow.png: it is 20 x 24, but the truth is 24 x 24" in message
    assert "deep.png: its pixels are uint16, but the truth's are uint8" in message
    assert "tiny.png: 24 x 16 is too small to score at x2: that needs 18 pixels" in message


def test_measured_float_stacks_are_scored_page_by_page_without_rounding(tmp_path):
    pages = np.stack([np.full((40, 40), value, np.float32) for value in (-0.25, 0.75)])
    for folder, pixels in [("high", pages), ("low", pages[:, ::4, ::4] + [[[0.01]], [[0.001]]])]:
        (tmp_path / folder).mkdir()
        tifffile.imwrite(tmp_path / folder / "=stack.tif", pixels.astype(np.float32))
    pairs = [tmp_path / "high", "--low-res", tmp_path / "low"]
    scored = result("eval", "bicubic", *pairs, "--save-to", tmp_path / "out")
    assert (scored["samples"], scored["scales"], scored["range"]) == (2, [4], 1)
    table = oracle.rows(tmp_path / "out/scores.csv")
    assert [row["image"] for row in table] == ["'=stack.tif page 1", "'=stack.tif page 2"]
    assert [float(row["psnr"]) for row in table] == pytest.approx([40, 60], abs=1e-2)

import numpy as np
import pydicom
import pytest
import tifffile
from support.program import real_data, refusal, result, run
from tasks.superres import oracle
from tasks.superres.oracle import read, smooth_picture, write


def write_monochrome1(path, stored):
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    dataset.set_pixel_data(stored, "MONOCHROME1", 12)
    dataset.save_as(path, enforce_file_format=True)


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


def test_an_identical_image_counts_as_one_with_a_single_wrong_level(tmp_path):
    write(tmp_path / "a.png", smooth_picture(0, 24, 24))
    scored = result("score", "superres", tmp_path, tmp_path)
    assert scored["metrics"]["psnr"] == pytest.approx(10 * np.log10(255**2 * 24 * 24 * 3))
    assert any("equals the truth" in one["message"] for one in scored["findings"])


def test_a_blank_image_leaves_the_mean_psnr_as_it_is(tmp_path):
    for seed in range(3):
        write(tmp_path / f"{seed}.png", smooth_picture(seed, 24, 24))
    without = result("eval", "bicubic", tmp_path)
    low, high = without["intervals"]["psnr"]
    assert low < without["metrics"]["psnr"] == without["baseline"]["metrics"]["psnr"] < high
    assert without["metric_info"]["bicubic_psnr"]["baseline_of"] == "psnr"
    write(tmp_path / "blank.png", np.full((24, 24, 3), 9, np.uint8))
    scored = result("eval", "bicubic", tmp_path)
    assert (scored["samples"], scored["metrics"]["psnr"]) == (4, without["metrics"]["psnr"])
    assert any("blank.png: bicubic already" in one["message"] for one in scored["findings"])


def test_a_faint_channel_counts_as_much_as_a_bright_one(tmp_path):
    even = smooth_picture(0, 32, 32, 2, 1, np.float32)
    even /= even.max((0, 1))
    scores = []
    for name, gains in [("even", [1, 1]), ("faint", [1, 2**-12])]:
        for folder, kept in [("truth", 1), ("made", [1, 0.5])]:
            (tmp_path / name / folder).mkdir(parents=True)
            tifffile.imwrite(
                tmp_path / name / folder / "a.tif",
                (even * gains * kept).astype(np.float32),
                photometric="minisblack",
                planarconfig="contig",
            )
        scored = result("score", "superres", tmp_path / name / "made", tmp_path / name / "truth")
        scores.append(scored["metrics"])
    error = (even[8:-8, 8:-8, 1].astype(float) / 2) ** 2
    assert scores[0]["psnr"] == pytest.approx(-10 * np.log10(error.mean() / 2))
    assert scores[1] == pytest.approx(scores[0])


def test_the_mean_is_over_pages_and_a_stack_is_one_group(tmp_path):
    stack = np.stack([smooth_picture(seed, 24, 24, 1) // (1 + seed) for seed in range(5)])
    write(tmp_path / "data/single.png", smooth_picture(9, 24, 24, 1))
    tifffile.imwrite(tmp_path / "data/stack.tif", stack)
    scored = result("eval", "bicubic", tmp_path / "data", "--save-to", tmp_path / "out")
    each = [float(row["psnr"]) for row in oracle.rows(tmp_path / "out/scores.csv")]
    assert (scored["samples"], scored["groups"], len(each)) == (6, 2, 6)
    assert result("check", "superres", tmp_path / "data")["samples"] == 6
    assert scored["metrics"]["psnr"] == pytest.approx(np.mean(each))


def test_monochrome1_comes_out_as_a_viewer_shows_it(tmp_path):
    shown = smooth_picture(0, 24, 24, 1, 4095, np.uint16)
    write(tmp_path / "plain/a.png", shown)
    (tmp_path / "tagged").mkdir()
    write_monochrome1(tmp_path / "tagged/a.dcm", 4095 - shown)
    for name in ("plain", "tagged"):
        run("predict", "bicubic", tmp_path / name, "--out", tmp_path / f"{name}-large")
    plain, tagged = (read(tmp_path / f"{name}-large/a.png") for name in ("plain", "tagged"))
    assert np.abs(plain.clip(0, 4095).astype(int) - tagged).max() <= 1

    saving = ["--save", "results", "--save-to", tmp_path / "review"]
    evaluated = result("eval", "bicubic", tmp_path / "tagged", *saving)
    assert np.array_equal(read(tmp_path / "review/results/a_x2_HR.png"), shown)
    scored = result("score", "superres", tmp_path / "review/results", tmp_path / "tagged")
    assert scored["metrics"] == evaluated["metrics"]
    write(tmp_path / "low/a.png", read(tmp_path / "review/results/a_x2_LR.png"))
    mixed = result("eval", "bicubic", tmp_path / "tagged", "--low-res", tmp_path / "low")
    assert mixed["metrics"] == evaluated["metrics"]


def test_score_names_every_prediction_that_does_not_fit(tmp_path):
    for name in ("absent", "narrow", "deep"):
        write(tmp_path / "truth" / f"{name}.png", smooth_picture(0, 24, 24, 1))
    write(tmp_path / "made/narrow.png", smooth_picture(0, 24, 20, 1))
    write(tmp_path / "made/deep.png", smooth_picture(0, 24, 24, 1, dtype=np.uint16))
    scoring = ["score", "superres", tmp_path / "made", tmp_path / "truth"]
    assert "has no prediction for 1 of the 3 true samples: absent.png" in refusal(*scoring)
    message = refusal(*scoring, "--partial")
    assert "narrow.png: it is 20 x 24, but the truth is 24 x 24" in message
    assert "deep.png: its pixels are uint16, but the truth's are uint8" in message
    write(tmp_path / "truth/tiny.png", smooth_picture(0, 16, 24, 1))
    assert "tiny.png: 24 x 16 is too small to score at x2: that needs 18" in refusal(*scoring)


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

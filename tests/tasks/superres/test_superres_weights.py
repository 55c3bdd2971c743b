import numpy as np
import pytest
import tifffile
import torch
from edsr import Edsr
from support.program import refusal, result, run
from tasks.superres.oracle import Irl, Mdsr, read, rows, smooth_picture, to_batch, to_pixels, write

LOW = smooth_picture(0, 37, 50)


def imported(folder, network, *options):
    torch.save(network.state_dict(), folder / "weights.pt")
    model = folder / "model.safetensors"
    run("import", "superres", folder / "weights.pt", "--out", model, *options)
    return model


def assert_same_image(path, expected):
    difference = read(path) - to_pixels(expected).clip(0, 255)
    assert np.abs(difference).max() < 0.51


@pytest.fixture(scope="module")
def irl(tmp_path_factory):
    torch.manual_seed(1)
    network = Irl(4, 4, 8, branches=2)
    return network, imported(tmp_path_factory.mktemp("irl"), network)


@pytest.fixture(scope="module")
def grey(tmp_path_factory):
    torch.manual_seed(2)
    network = Edsr(2, 1, 8, channels=1)
    return network, imported(tmp_path_factory.mktemp("grey"), network, "--range", 4095)


def test_an_imported_edsr_gives_pytorchs_image_in_tiles(tmp_path):
    torch.manual_seed(0)
    network = Edsr(3, 2, 16, residual_scale=0.1)
    # The published files' mean shifts were not frozen, and so have drifted.
    network.sub_mean.weight += 0.05 * torch.randn(3, 3, 1, 1)
    network.add_mean.weight += 0.05 * torch.randn(3, 3, 1, 1)
    model = imported(tmp_path, network, "--model", "edsr", "--blocks", 2, "--width", 16)
    low = write(tmp_path / "low.png", LOW)
    run("predict", model, low, "--tile-size", 13, "--out", tmp_path / "out")
    assert_same_image(tmp_path / "out/low.png", network(to_batch(LOW)))
    message = refusal("predict", model, low, "--scale", 2, "--out", tmp_path / "none")
    assert "lacks the scale x2; it has x3" in message
    as_baseline = ["--model", "edsr-baseline", "--out", tmp_path / "none"]
    assert "2 blocks of width 16" in refusal(
        "import", "superres", tmp_path / "weights.pt", *as_baseline
    )


def test_an_imported_mdsr_gives_pytorchs_image_at_each_scale(tmp_path):
    torch.manual_seed(0)
    network = Mdsr(1, 8)
    write(tmp_path / "high/a.png", LOW)
    saving = ["--save", "results", "--save-to", tmp_path / "out"]
    run("eval", imported(tmp_path, network), tmp_path / "high", *saving)
    for scale in (2, 3, 4):
        low = read(tmp_path / f"out/results/a_x{scale}_LR.png")
        assert_same_image(
            tmp_path / f"out/results/a_x{scale}_SR.png", network(to_batch(low), scale)
        )


def test_branch_and_residual_images_are_assembled_over_tiles_and_views(tmp_path, irl):
    network, model = irl
    high = smooth_picture(1, 48, 200)
    write(tmp_path / "high/a.png", high)
    out = tmp_path / "out"
    saving = ["--save", "results,residuals,branches", "--save-to", out]
    run("eval", model, tmp_path / "high", "--self-ensemble", "--tile-size", 10, *saving)

    low = to_batch(read(out / "results/a_x4_LR.png"))
    views = []
    for turns in range(4):
        for axes in ([], [3]):
            outputs = torch.cat(network(low.rot90(turns, (2, 3)).flip(axes)))
            views.append(outputs.flip(axes).rot90(-turns, (2, 3)))
    branches = torch.stack(views).mean(0)[:, None]
    assert_same_image(out / "results/a_x4_SR.png", branches.sum(0))
    for number, branch in enumerate([branches[0], *branches[1:].abs()]):
        stretched = 255 * (branch - branch.min()) / (branch.max() - branch.min())
        assert_same_image(out / f"branches/a_x4_branch{number}.png", stretched)
    residual = to_batch(np.abs(high.astype(int) - read(out / "results/a_x4_SR.png")))
    (recorded,) = rows(out / "residuals/ranges.csv")
    lowest, highest = float(recorded["minimum"]), float(recorded["maximum"])
    assert (lowest, highest) == (residual.min(), residual.max())
    assert_same_image(out / "residuals/a_x4.png", 255 * (residual - lowest) / (highest - lowest))


def test_an_ensemble_is_the_mean_and_a_gain_is_fixed(tmp_path, irl):
    network, model = irl
    other = Edsr(4, 0, 4)
    options = ["--with", imported(tmp_path, other), "--save", "branches", "--gain", 6]
    out = tmp_path / "out"
    run("predict", model, write(tmp_path / "low.bmp", LOW), *options, "--out", out)
    outputs = network(to_batch(LOW))
    assert_same_image(out / "low.png", (sum(outputs) + other(to_batch(LOW))) / 2)
    assert_same_image(out / "branches/low_x4_branch1.png", 6 * outputs[1].abs() / 2)
    assert not (out / "residuals").exists()


def test_predictions_keep_stem_depth_channels_and_pages(tmp_path, grey):
    network, model = grey
    stack = np.stack([smooth_picture(seed, 12, 9, 1, 4095, np.uint16) for seed in range(2)])
    real = smooth_picture(2, 12, 9, 1, 1, np.float32)
    inputs, out = tmp_path / "in", tmp_path / "out"
    write(inputs / "day 1/cells (é).png", stack[0])
    write(inputs / "alpha.png", np.dstack([LOW, np.full(LOW.shape[:2], 77, np.uint8)]))
    write(inputs / "pixel.jpg", LOW[:1, :1, 0])
    tifffile.imwrite(inputs / "stack.v2.tiff", stack)
    tifffile.imwrite(inputs / "real.tif", real)
    assert result("predict", model, inputs, "--out", out)["samples"] == 5

    def expected(pixels, peak):
        return to_pixels(network(to_batch(pixels) * 255 / peak)) * peak / 255

    pages = tifffile.imread(out / "stack.v2.tiff")
    assert (pages.dtype, pages.shape) == (np.uint16, (2, 24, 18))
    assert np.abs(pages[1] - expected(stack[1], 4095)).max() < 0.55
    assert np.array_equal(read(out / "day 1/cells (é).png"), pages[0])
    assert np.abs(tifffile.imread(out / "real.tif") - expected(real, 1)).max() < 1e-5
    assert read(out / "alpha.png").shape == (74, 100, 4)
    assert (read(out / "alpha.png")[..., 3] == 77).all()
    assert read(out / "pixel.png").shape == (2, 2)


def test_predict_names_every_bad_input_before_it_writes(tmp_path, irl):
    write(tmp_path / "in/same.png", LOW)
    write(tmp_path / "in/same.bmp", LOW)
    (tmp_path / "in/broken.png").write_bytes((tmp_path / "in/same.png").read_bytes()[:200])
    five = np.zeros((8, 8, 5), np.uint8)
    tifffile.imwrite(
        tmp_path / "in/five.tif", five, photometric="minisblack", planarconfig="contig"
    )
    for name, cause in [
        ("broken.png", "broken.png: truncated PNG"),
        ("five.tif", "five.tif: the number of channels is 5, but the model takes 3"),
        ("same.bmp", "same.bmp would both become"),
    ]:
        assert cause in refusal("predict", irl[1], tmp_path / "in", "--out", tmp_path / "out")
        (tmp_path / "in" / name).unlink()
    assert not list(tmp_path.glob("out/*"))


@pytest.mark.parametrize("kind", ["x4", "dim", "colour"])
def test_predict_then_score_equals_eval(tmp_path, irl, grey, kind):
    """The scale and the model's range show in no image, and a grey model leaves colour alone."""
    model, scale = (irl[1], 4) if kind == "x4" else (grey[1], 2)
    depth = (1, 900, np.uint16) if kind == "dim" else ()
    for seed in range(2):
        write(tmp_path / f"high/{seed}.png", smooth_picture(seed, 41, 46, *depth))
    saving = ["--save", "results", "--save-to", tmp_path / "review"]
    evaluated = result("eval", model, tmp_path / "high", *saving)
    lows = sorted(tmp_path.glob(f"review/results/*_x{scale}_LR.png"))
    run("predict", model, *lows, "--out", tmp_path / "made")
    scored = result("score", "superres", tmp_path / "made", tmp_path / "high")
    # Files do not say what a model's master gave.
    for key in ("metrics", "intervals"):
        assert scored[key].items() <= evaluated[key].items() and "psnr" in scored[key]
    for key in ("baseline", "range", "scales"):
        assert scored[key] == evaluated[key]

import re
import shutil
import tomllib
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
import torch
from edsr import DIV2K_MEAN, Edsr
from safetensors.torch import load_file
from support.program import ROOT, refusal, result, run
from tasks.superres import oracle
from tasks.superres.oracle import (
    LOSSES,
    Irl,
    read,
    rows,
    smooth_picture,
    to_batch,
    to_pixels,
    write,
)

TINY = ["--blocks", 2, "--width", 4, "--batch-size", 2, "--steps-per-epoch", 2]


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for seed in range(5):
        write(folder / f"{seed}.png", smooth_picture(seed, 41, 50))
    return folder


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    run("example", "superres", folder / "data")
    options = ["--config", folder / "data/recipe.toml", "--steps", 100, "--threads", 1]
    return folder, result("train", "superres", *options, "--out", folder / "run")


def one_step(folder, network, *options):
    """One step of plain SGD on two whole images: the batch, the logged loss and the new weights."""
    highs = [smooth_picture(seed, 16, 16) // (seed + 1) for seed in range(2)]
    for seed, high in enumerate(highs):
        write(folder / f"data/HR/{seed}.png", high)
        write(folder / f"data/LR/{seed}.png", high[::2, ::2])
    torch.save(network.state_dict(), folder / "start.pt")
    run(
        *["train", "superres", folder / "data", "--init", folder / "start.pt", *options],
        *["--val-fraction", 0, "--patch", 16, "--augment", "none", "--batch-size", 2],
        *["--accumulate", 2, "--steps", 1, "--optimizer", "sgd", "--lr", 1e-3],
        *["--schedule", "constant", "--warmup", 0, "--out", folder / "run"],
    )
    high = torch.cat([to_batch(high) for high in highs])
    (logged,) = rows(folder / "run/steps.csv")
    return high[..., ::2, ::2], high, logged, load_file(folder / "run/best.safetensors")


def assert_took_the_step(network, loss, weights):
    loss.backward()
    for name, parameter in network.named_parameters():
        change = weights[name] - parameter.detach()
        expected = torch.zeros_like(change) if parameter.grad is None else -1e-3 * parameter.grad
        assert (change - expected).norm() <= 5e-3 * expected.norm(), name


@pytest.mark.parametrize("plain", [True, False])
def test_every_loss_term_and_its_gradient_equal_pytorchs(tmp_path, plain):
    torch.manual_seed(0)
    network = Edsr(2, 1, 8)
    factors = {"L1": 1, "MSE": 0.02, "Charbonnier": 0.5, "GradL2": 1e-7, "WeightedMSE": 30}
    factors = factors if plain else dict.fromkeys(factors, 1000)
    terms = "+".join(f"{factor}*{name}" for name, factor in factors.items())
    options = [] if plain else ["--normalize-loss", "--grey-loss"]
    low, high, logged, weights = one_step(tmp_path, network, "--loss", terms, *options)

    sides = network(low), high
    if not plain:
        grey = torch.tensor([0.299, 0.587, 0.114]).view(1, 3, 1, 1)
        sides = [(side * grey).sum(1, keepdim=True) / 255 for side in sides]
    expected = {name: factor * LOSSES[name](*sides) for name, factor in factors.items()}
    for name, value in expected.items():
        assert float(logged[f"loss_{name}"]) == pytest.approx(value.item(), rel=1e-4)
    assert_took_the_step(network, sum(expected.values()), weights)


@pytest.mark.parametrize("target", ["residual", "bilateral", "sum"])
def test_branch_targets_equal_pytorchs(tmp_path, target):
    torch.manual_seed(0)
    network = Irl(2, 2, 8, branches=1)
    # Some of the master's output is then negative, which the bilateral filter must take.
    network.master_branch.add_mean.bias -= 100
    joint = target == "sum"
    options = ["--branch-target", target, "--loss", "0.01*MSE+10*WeightedMSE"] + ["--joint"] * joint
    low, high, logged, weights = one_step(tmp_path, network, *options)

    if not joint:
        network.master_branch.requires_grad_(False)
    master, branch = network(low)
    assert master.min() < 0
    if target == "bilateral":
        high, master = (torch.cat([*map(oracle.bilateral, x.split(1))]) for x in (high, master))
    sides = (master + branch, high) if joint else (branch, high - master)
    loss = 0.01 * LOSSES["MSE"](*sides) + 10 * LOSSES["WeightedMSE"](*sides)
    assert float(logged["loss"]) == pytest.approx(loss.item(), rel=1e-4)
    assert_took_the_step(network, loss, weights)


def test_the_example_beats_bicubic_on_16_bit_images(example):
    folder, trained = example
    assert (trained["samples"], trained["convention"], trained["range"]) == (4, "rgb", 4095)
    assert trained["metrics"]["psnr"] > trained["metrics"]["bicubic_psnr"] + 1
    saved = sorted((folder / "run/results").glob("*_SR.png"))
    pairs = [(read(file), read(str(file).replace("_SR", "_HR"))) for file in saved]
    psnr = np.mean([oracle.psnr(*pair, 2, "rgb", 4095) for pair in pairs])
    assert trained["metrics"]["psnr"] == pytest.approx(psnr, abs=1e-6)
    again = result("eval", folder / "run", "--subset", "val")
    assert again["metrics"]["psnr"] == pytest.approx(psnr, abs=1e-6)


def test_the_mean_shift_comes_from_the_training_images(example):
    folder, _ = example
    names = [row["sample"] for row in rows(folder / "run/split.csv") if row["subset"] == "train"]
    mean = np.mean([tifffile.imread(folder / "data/images" / name) for name in names])
    weights = load_file(folder / "run/best.safetensors")
    assert weights["add_mean.bias"].item() == pytest.approx(mean * 255 / 4095)
    assert weights["sub_mean.weight"].item() == 1


def test_exported_weights_give_the_same_image_in_pytorch(example):
    folder, _ = example
    run("export", folder / "run", "--out", folder / "weights.pth")
    network = Edsr(2, 2, 32, channels=1)
    network.load_state_dict(torch.load(folder / "weights.pth", weights_only=True))
    file = next((folder / "run/results").glob("*_LR.png"))
    theirs = to_pixels(network(to_batch(read(file)) * 255 / 4095)) * 4095 / 255
    assert np.abs(read(str(file).replace("_LR", "_SR")) - theirs.clip(0)).max() < 0.55


def test_branches_are_added_one_at_a_time_by_the_recipe(tmp_path, photos):
    def train(*options):
        return ["train", "superres", photos, *TINY, "--patch", 16, "--epochs", 1, *options]

    master = result(*train("--scale", 4, "--out", tmp_path / "0"))
    recipe = ["--config", ROOT / "recipes/irl-branch.toml"]
    too_many = train(*recipe, "--init", tmp_path / "0", "--branches", 2, "--out", tmp_path / "x")
    assert "one at a time" in refusal(*too_many)
    unchanged = result(
        *train(*recipe, "--init", tmp_path / "0", "--lr", 0, "--out", tmp_path / "1")
    )
    assert unchanged["metrics"]["psnr"] == master["metrics"]["psnr"]
    last = run(*train(*recipe, "--init", tmp_path / "1", "--branches", 2, "--out", tmp_path / "2"))
    assert "recons_branch_1.* is new" in last.stderr

    before, after = (load_file(tmp_path / f"{stage}/best.safetensors") for stage in (1, 2))
    assert all(torch.equal(after[name], tensor) for name, tensor in before.items())
    assert after["master_branch.add_mean.bias"].tolist() == pytest.approx(
        255 * np.array(DIV2K_MEAN)
    )
    papers = ["--init", tmp_path / "0", "--branches", 1, "--out", tmp_path / "paper"]
    run(*train(*papers))
    Irl(4, 2, 4, branches=1).load_state_dict(load_file(tmp_path / "paper/best.safetensors"))


def test_several_scales_have_their_own_scores_and_curves(tmp_path, photos):
    data = shutil.copytree(photos, tmp_path / "data")
    write(data / "small.png", smooth_picture(9, 18, 60))
    trained = result(
        *["train", "superres", data, "--config", ROOT / "recipes/mdsr-baseline.toml", *TINY],
        *["--patch", 6, "--epochs", 3, "--decay-every", 2, "--out", tmp_path / "run"],
    )
    assert any("small.png: 60 x 18 is smaller" in one["message"] for one in trained["findings"])
    history = rows(tmp_path / "run/history.csv")
    assert [float(row["lr"]) for row in history] == [1e-4, 1e-4, 5e-5]
    assert trained["metrics"]["psnr"] == max(float(row["val_psnr_x2"]) for row in history)
    assert len({history[0][f"val_bicubic_psnr_x{scale}"] for scale in (2, 3, 4)}) == 3
    for name, scale in [("psnr", 2), ("psnr_x3", 3), ("psnr_x4", 4)]:
        chart = ElementTree.parse(tmp_path / f"run/plots/{name}.svg")
        assert f"Bicubic PSNR at x{scale}" in {text.text for text in chart.iterfind("{*}text")}


def test_a_step_with_a_huge_loss_is_skipped_and_stops_the_run_if_it_persists(tmp_path, photos):
    options = [*TINY, "--loss", "1e20*L1", "--max-skipped", 3, "--out", tmp_path / "run"]
    done = run("train", "superres", photos, *options, "--epochs", 5, status=1)
    assert "skipped" in done.stderr


@pytest.mark.parametrize("model", ["edsr-baseline", "edsr", "mdsr"])
def test_the_published_recipes_train(tmp_path, photos, model):
    options = ["--config", ROOT / f"recipes/{model}.toml", *TINY, "--patch", 8, "--steps", 1]
    assert result("train", "superres", photos, *options, "--out", tmp_path / "run")["samples"] == 1
    config = tomllib.loads((tmp_path / "run/config.toml").read_text())
    assert (config["model"], config["residual-scale"]) == (model, 0.1 if model == "edsr" else 1)


def test_check_and_train_name_bad_pairs_and_tiny_images(tmp_path, photos):
    write(tmp_path / "val/tiny.png", smooth_picture(0, 12, 12))
    for seed in range(4):
        write(tmp_path / f"low/{seed}.png", smooth_picture(seed, 20, 25 + (seed == 3)))
    data = ["superres", photos, "--low-res", tmp_path / "low", "--val", tmp_path / "val"]
    found = result("check", *data, status=2)["findings"]
    errors = {
        (one["kind"], one["files"][0].split("/")[-1]) for one in found if one["severity"] == "error"
    }
    assert errors == {
        ("missing", "4.png"),
        ("bad_label", "3.png"),
        ("bad_label", "tiny.png"),
        ("unsuited", "tiny.png"),  # It has no measured LR image either.
    }
    assert "tiny.png: 12 x 12 is too small to score" in refusal(
        "train", *data, "--out", tmp_path / "run"
    )
    assert not (tmp_path / "run").exists()


def test_measured_pairs_are_not_validated_on_bicubic_ones(tmp_path, photos):
    for seed in range(5):
        write(tmp_path / f"low/{seed}.png", read(photos / f"{seed}.png")[:40:2, ::2])
    write(tmp_path / "val/a.png", smooth_picture(9, 24, 24))
    write(tmp_path / "val-low/a.png", smooth_picture(9, 24, 24)[::2, ::2])
    data = ["superres", photos, "--low-res", tmp_path / "low", "--val", tmp_path / "val"]
    assert "--val-low-res" in refusal("train", *data, "--out", tmp_path / "run")
    run("check", *data, "--val-low-res", tmp_path / "val-low")


def test_held_out_images_and_the_baseline_get_the_same_noise(tmp_path, photos):
    folder = tmp_path / "run"
    options = [*TINY, "--scale", 1, "--noise", "G10", "--epochs", 2, "--test-fraction", 0.2]
    trained = result("train", "superres", photos, *options, "--out", folder)
    for scored in (trained, trained["test"]):
        assert scored["baseline"]["metrics"]["psnr"] == pytest.approx(28.13, abs=0.5)
    last = rows(folder / "history.csv")[-1]
    assert float(last["val_psnr"]) == pytest.approx(trained["metrics"]["psnr"], abs=1e-4)
    assert result("eval", folder, "--subset", "val")["metrics"] == trained["metrics"]

    (name,) = (row["sample"] for row in rows(folder / "split.csv") if row["subset"] == "val")
    write(tmp_path / "alone/renamed.png", read(photos / name))
    noisy = result("eval", folder, tmp_path / "alone", "--noise", "G10")
    assert noisy["metrics"] == trained["metrics"]
    clean = result("eval", folder, tmp_path / "alone")
    assert any("--noise G10" in one["message"] for one in clean["findings"])
    run("predict", folder, tmp_path / "alone", "--out", tmp_path / "made")
    scored = result("score", "superres", tmp_path / "made", tmp_path / "alone")
    assert scored["metrics"] == clean["metrics"]


def test_out_of_fold_images_score_as_the_run_did(tmp_path, photos):
    options = [*TINY, "--scale", 3, "--noise", "G5", "--epochs", 1, "--folds", 2]
    trained = result("train", "superres", photos, *options, "--out", tmp_path / "run")
    scored = result("score", "superres", trained["oof"], photos)
    # The images are summed in another order.
    assert scored["metrics"] == pytest.approx(trained["metrics"], rel=1e-12)


def test_the_help_gives_the_defaults_that_a_run_takes(tmp_path, photos):
    run("train", "superres", photos, "--width", 4, "--steps", 1, "--out", tmp_path / "run")
    config = tomllib.loads((tmp_path / "run/config.toml").read_text())
    text = " ".join(run("train", "superres", "--help-all").stdout.split())
    for name in ("optimizer", "batch-size", "lr", "skip-above", "decay-every"):
        shown = re.search(rf" --{name} [A-Z].*?default:? ([\w.+-]*\w)", text)[1]
        assert type(config[name])(shown if name == "optimizer" else float(shown)) == config[name]

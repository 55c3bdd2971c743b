"""The headline is not chosen on its own data, and has an interval and a baseline beside it."""

import math

import h5py
import numpy as np
import pytest
from PIL import Image
from rules.cases import cases, names_in, seeded
from rules.tasks import only
from safetensors.numpy import load_file
from support.classify_data import read_rows
from support.program import refusal, result


def column(run, metric):
    """The history of the weights that become the model."""
    rows = read_rows(run / "history.csv")
    name = f"val_ema_{metric}" if f"val_ema_{metric}" in rows[0] else f"val_{metric}"
    return [float(row[name]) for row in rows]


def assert_whole(scored):
    assert scored["metrics"] and scored["intervals"].keys() == scored["metrics"].keys()
    for name, value in scored["metrics"].items():
        if value is not None:
            low, high = scored["intervals"][name]
            assert low <= value <= high and low < high, name
    assert scored["baseline"]["name"]
    assert scored["baseline"]["metrics"].keys() & scored["metrics"].keys()


def test_the_model_is_the_last_epoch_and_not_optimistic(usual):
    # The headline, or else the first that is quick enough to be scored in each epoch.
    curves = read_rows(usual.run / "history.csv")[0]
    followed = [item for item in usual.result["metrics"].items() if f"val_{item[0]}" in curves]
    # Denoising follows only its loss.
    assert followed or list(curves)[-2:] == ["train_loss", "val_loss"]
    for headline, value in followed[:1]:
        assert value == pytest.approx(column(usual.run, headline)[-1], rel=1e-3)
    assert "optimistic" not in usual.result
    if not (usual.run / "ema.safetensors").exists():
        model, last = load_file(usual.model), load_file(usual.run / "last.safetensors")
        assert all(np.array_equal(model[name], last[name]) for name in last)


@only("classify", "series", "diffusion")
def test_a_better_earlier_epoch_is_not_the_headline(task, here):
    misleading = cases(4, "val", subset="val", contrary=True)
    data = task.write(here / "data", cases(12) + misleading, "column")
    trained = task.train(
        data, here / "run", "--epochs", 6, "--lr", 0.003 if task.name == "series" else 0.03
    )
    metric = "loss" if task.name == "diffusion" else "log_loss"
    history = column(here / "run", metric)
    assert min(history) < 0.99 * history[-1]
    assert trained["metrics"][metric] == pytest.approx(history[-1], rel=1e-3)


CHOOSING = {
    "classify": ["--choose", "best"],
    "series": ["--patience", 5],
    "segment": ["--choose", "best"],
    "superres": ["--average-best", 2],
    "denoise": ["--choose", "best"],
    "detect": ["--schedule", "constant"],
    "diffusion": ["--choose", "best"],
}


def test_a_figure_that_chose_the_model_is_called_optimistic_wherever_it_appears(task, here, usual):
    run = here / "run"
    flags = ["--epochs", 2, "--test-fraction", 0.2, *CHOOSING[task.name]]
    trained = task.train(usual.data, run, *flags)
    assert trained["optimistic"] and "optimistic" not in trained["test"]
    assert "optimistic" in (run / "report.html").read_text().lower()
    assert task.evaluate(run, "--subset", "val")["optimistic"]
    assert "optimistic" not in task.evaluate(run, "--subset", "test")


def test_training_scores_the_test_subset_as_eval_does(task, usual):
    test = usual.result["test"]
    assert test["samples"] == len(names_in(usual.run, "test")) == 2 * test["groups"]
    scored = result("eval", usual.run, "--subset", "test", *task.scoring)
    assert scored["metrics"] == pytest.approx(test["metrics"], rel=1e-4)


def test_training_gives_intervals_and_a_baseline(usual):
    assert_whole(usual.result)
    assert_whole(usual.result["test"])


def test_predict_then_score_equals_eval(task, here, usual):
    listed = cases(8, "new", columns=[{"patient": f"A{i // 2}"} for i in range(8)])
    data = inputs = task.write(here / "data", listed)
    if task.name == "superres":
        # Both commands are given the same small images.
        inputs = task.write(here / "small", cases(8, "new", change=lambda x: x[::2, ::2]))
        data.flags = ["--low-res", inputs.folder]
    evaluated = task.evaluate(usual.model, *data.line)
    task.predict(usual.model, inputs, here / task.output)
    scored = task.score(here / task.output, data, *data.flags)

    assert_whole(evaluated)
    assert (
        (scored["samples"], scored["groups"])
        == (8, 4)
        == (evaluated["samples"], evaluated["groups"])
    )
    shown = {name for name in evaluated["metrics"] if "loss" not in name or name == "log_loss"}
    assert shown <= scored["metrics"].keys() and scored["metrics"][task.mean_metric] > 0
    for name in shown:
        for key in "metrics", "intervals":
            assert scored[key][name] == pytest.approx(evaluated[key][name], rel=1e-3, abs=1e-4), (
                name
            )
    for name, value in scored["baseline"]["metrics"].items():
        assert evaluated["baseline"]["metrics"][name] == pytest.approx(value, rel=1e-4), name
    if task.name == "detect":
        boxes = (here / task.output / "Task1_ship.txt").read_text().splitlines()
        assert len(boxes) == evaluated["classes"]["ship"]["detections"]


def test_intervals_are_those_of_a_bootstrap_over_patients(task, here):
    """A patient's cases are alike, so drawing single cases would halve the interval. The
    predictions come in another order than the truth."""
    listed = cases(120, columns=[{"patient": f"A{i // 4}"} for i in range(120)])
    random = seeded("errors")
    errors = random.permutation(np.linspace(0, 1, 30)).repeat(4)
    order = random.permutation(120)
    figures = np.empty(120)
    figures[order] = task.write_predictions(
        here / task.output, [listed[i] for i in order], errors[order]
    )
    scored = task.score(here / task.output, task.write(here / "data", listed), "--resamples", 4000)

    patients = figures.reshape(30, 4).mean(1)
    low, high = np.quantile(random.choice(patients, (20000, 30)).mean(1), [0.025, 0.975])
    assert (scored["samples"], scored["groups"]) == (120, 30)
    assert scored["metrics"][task.mean_metric] == pytest.approx(figures.mean(), rel=1e-4)
    assert scored["intervals"][task.mean_metric] == pytest.approx(
        [low, high], abs=0.12 * (high - low)
    )
    assert_whole(scored)


def test_an_interval_never_collapses(task, here):
    listed = cases(10 if task.name in ("classify", "series") else 5)
    task.write_predictions(here / task.output, listed, np.zeros(len(listed)))
    scored = task.score(here / task.output, task.write(here / "data", listed))
    assert_whole(scored)
    # Clopper and Pearson's interval for 5 of 5.
    five_of_five = np.array([0.025 ** (1 / 5), 1])
    if task.name == "detect":
        assert scored["intervals"]["map"] == pytest.approx(100 * five_of_five, abs=0.5)
    elif task.name == "classify":
        assert scored["intervals"]["sensitivity"] == pytest.approx(five_of_five, abs=0.005)


@only("classify", "series", "segment", "superres", "denoise", "diffusion")
def test_predictions_with_other_names_do_not_pair_in_order(task, here):
    listed = cases(4)
    task.write_predictions(here / task.output, [*listed[:3], *cases(1, "stranger")], np.zeros(4))
    data = task.write(here / "data", listed)
    flags = ["--scale", 2] * (task.name == "superres")
    assert listed[3].name in refusal("score", task.name, here / task.output, data.truth, *flags)


def score_fields(here, truth, samples):
    with h5py.File(here / "truth.h5", "w") as file:
        file["x"], file["y"] = seeded("x").normal(size=(8, 8, 8)), truth
    with h5py.File(here / "samples.h5", "w") as file:
        file["samples"] = samples[:, None].astype("f4")
    return result("score", "diffusion", here / "samples.h5", here / "truth.h5")["metrics"]


def test_diffusion_samples_without_names_pair_in_order(here):
    truth = seeded("y").normal(size=(8, 8, 8))
    assert score_fields(here, truth, 1.25 * truth)["relative_l2"] == pytest.approx(0.25, rel=1e-4)


def test_a_small_diffusion_channel_weighs_as_much_as_a_large_one(here):
    truth = seeded("y").normal(size=(8, 2, 8, 8)) * np.array([1e5, 1])[:, None, None]
    samples = truth * np.array([1, 0])[:, None, None]
    # One of two channels is all wrong: a half as a mean, or its root within one norm.
    assert 0.45 < score_fields(here, truth, samples)["relative_l2"] < 0.75


@only("superres", "diffusion")
def test_one_blank_case_leaves_the_mean_finite(task, here):
    listed = cases(5) + cases(1, "blank", change=np.zeros_like)
    data = task.write(here / "data", listed)
    task.write_predictions(here / task.output, listed, np.full(6, 0.5))
    if task.name == "superres":
        Image.fromarray(listed[-1].pixels(32)).save(here / task.output / f"{listed[-1].name}.png")
    scored = task.score(here / task.output, data)
    for figures in scored, scored["baseline"]:
        value = figures["metrics"][task.mean_metric]
        assert isinstance(value, float) and math.isfinite(value)


@only("superres")
def test_the_bicubic_baseline_has_intervals_too(task, usual):
    assert_whole(result("eval", "bicubic", usual.data.truth, "--scale", 2))


@only("superres")
def test_a_denoiser_is_validated_on_noisy_images(task, here, usual):
    trained = task.train(usual.data, here / "run", "--scale", 1, "--noise", "G25")
    assert trained["baseline"]["metrics"]["psnr"] == pytest.approx(20 * math.log10(255 / 25), abs=1)

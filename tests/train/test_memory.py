"""Work that cannot fit in memory, under a limit on the address space."""

import resource

import pytest
from safetensors.numpy import load_file
from support.killing import assert_same_run
from support.program import refusal, result, run
from support.tiny_images import write_classes

QUICK = ["--steps", 1, "--threads", 1, "--resamples", 0]


def within(megabytes):
    limit = (megabytes << 20,) * 2
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, limit)}


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("memory") / "classes", per_class=40)


def test_a_batch_is_refused_for_what_its_pass_would_keep(classes, tmp_path):
    # The images take 200 MB at most, and ResNet-18 keeps 100 MB for each.
    line = ["classify", classes, "--image-size", 512, "--batch-size", 64, *QUICK]
    message = refusal("train", *line, "--out", tmp_path / "run", **within(3000)).splitlines()[-1]
    assert "a batch of 64" in message and "3.1 GB" in message and "--accumulate" in message
    assert not (tmp_path / "run").exists()

    findings = result("check", *line, status=2, **within(3000))["findings"]
    assert any("a batch of 64" in finding["message"] for finding in findings)
    run("check", *line, "--accumulate", 8, **within(3000))


def test_the_trial_before_large_inputs_are_measured_leaves_the_starting_weights(tmp_path):
    for subset in ("train", "val"):
        write_classes(tmp_path / "data" / subset, per_class=1, side=16 + len(subset))
    line = ["train", "classify", tmp_path / "data", "--augment", "none", "--train-only", "fc"]
    weights = []
    for size in (32, 1024):
        run(*line, "--twins", "exact", *QUICK, "--image-size", size, "--out", tmp_path / str(size))
        weights.append(load_file(tmp_path / str(size) / "last.safetensors")["conv1.weight"])
    assert (weights[0] == weights[1]).all()


TOO_LARGE = {
    "superres": (["--patch", 32], 20_000),
    "detect": (["--image-size", 768], 32),
    "diffusion": (["--width", 128], 500),
}


@pytest.mark.parametrize("task", TOO_LARGE)
def test_other_tasks_are_tried_by_the_same_rule(task, tmp_path):
    flags, samples = TOO_LARGE[task]
    run("example", task, tmp_path / "data")
    line = ["check", task, "--config", tmp_path / "data/recipe.toml", *flags, *QUICK]
    assert "--accumulate" in run(*line, "--batch-size", samples, status=2, **within(3000)).stdout
    run(*line, "--batch-size", samples, "--accumulate", samples, **within(3000))


def test_a_batch_is_refused_for_the_size_of_its_samples(tmp_path):
    run("example", "superres", tmp_path / "example")
    line = ["superres", tmp_path / "example/images", "--blocks", 1, "--width", 4, "--patch", 32]
    line += ["--batch-size", 400_000, "--steps-per-epoch", 1, "--accumulate", 1000, *QUICK]
    message = refusal("train", *line, "--out", tmp_path / "run", **within(3000)).splitlines()[-1]
    assert "--batch-size" in message and "--accumulate" not in message


def test_a_batch_size_beyond_the_data_is_no_reason_to_refuse(classes):
    checked = result("check", "classify", classes, "--batch-size", 10**7, *QUICK, **within(3000))
    assert checked["samples"] == len(list(classes.glob("*/*")))


def test_a_trial_pass_changes_no_result(classes, tmp_path):
    """Only under the limit is this batch large enough to be tried."""
    line = ["train", "classify", classes, "--image-size", 64, "--batch-size", 8, *QUICK]
    line += ["--dropout", 0.2, "--train-only", "fc", "--train-only", "layer4.1.*"]
    run(*line, "--out", tmp_path / "free")
    run(*line, "--out", tmp_path / "tried", **within(2500))
    assert_same_run(tmp_path / "free", tmp_path / "tried")


@pytest.fixture(scope="module")
def model(classes):
    folder = classes.parent / "run"
    run("train", "classify", classes, *QUICK, "--train-only", "fc", "--out", folder)
    return folder / "best.safetensors"


def model_for(size, model, folder):
    path = folder / "large.safetensors"
    run("import", "classify", model, "--model", "resnet18", "--image-size", size, "--out", path)
    return path


def test_a_batch_is_refused_in_prediction(classes, model, tmp_path):
    line = ["predict", model_for(2048, model, tmp_path), classes, "--batch-size", 16]
    message = refusal(*line, "--threads", 1, "--out", tmp_path / "p.csv", **within(4000))
    assert "a batch of 16" in message and not (tmp_path / "p.csv").exists()


def test_memory_that_runs_out_in_libtorch_gives_our_advice(classes, model, tmp_path):
    line = ["predict", model_for(3900, model, tmp_path), classes / "dark/0.png", "--threads", 1]
    errors = run(*line, "--out", tmp_path / "p.csv", status=1, **within(2000)).stderr
    assert errors.splitlines()[-1].startswith("error: out of memory; try a smaller --batch-size")
    assert "alloc" not in errors

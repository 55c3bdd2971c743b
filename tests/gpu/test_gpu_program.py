"""Every task through the real program on a GPU. With one present, `--device auto` also sends the
rest of the suite there."""

import csv
import random
import signal

import pytest
from support.killing import assert_same_run, train_with_kills
from support.program import replaced, result, run
from support.suite import all_cases

CASES = all_cases()
SETTINGS = ["--steps", 14, "--ema", 0.5, "--clip-norm", 5, "--threads", 2, "--seed", 3]


@pytest.fixture(scope="module")
def gpu():
    try:
        run("bench", "edsr", "--device", "cuda", "--steps", 1)
    except AssertionError as failure:
        if "sees 0 GPUs" not in str(failure):
            raise
        pytest.skip("LibTorch sees no GPU")


def losses(folder):
    with (folder / "steps.csv").open() as file:
        return [float(row["loss"]) for row in csv.DictReader(file)]


@pytest.mark.parametrize("name", CASES)
def test_a_gpu_trains_and_scores_as_a_cpu(gpu, name, tmp_path):
    (tmp_path / "data").mkdir()
    case = CASES[name](tmp_path / "data")
    gentle = ["--optimizer", "sgd", "--lr", 1e-5, "--precision", "fp32"]
    summaries = {
        device: result(
            "train", *case.train, *SETTINGS, *gentle, "--device", device, "--out", tmp_path / device
        )
        for device in ("cpu", "cuda")
    }
    assert losses(tmp_path / "cuda") == pytest.approx(losses(tmp_path / "cpu"), rel=2e-2)
    assert summaries["cuda"]["samples"] == summaries["cpu"]["samples"]

    on_cpu, on_gpu = (
        result("eval", tmp_path / "cuda", "--subset", "val", *case.evaluate, "--device", device)
        for device in ("cpu", "cuda")
    )
    assert on_gpu["metrics"] == pytest.approx(on_cpu["metrics"], rel=1e-2)


@pytest.mark.parametrize("name", CASES)
def test_a_killed_run_in_bf16_equals_an_unbroken_one(gpu, name, tmp_path):
    (tmp_path / "data").mkdir()
    case = CASES[name](tmp_path / "data")
    train = [*case.train, *SETTINGS, "--device", "cuda", "--precision", "bf16"]
    run("train", *train, "--out", tmp_path / "unbroken")
    plan = [(signal.SIGTERM, "step"), (signal.SIGKILL, "save")]
    for attempt in range(8):
        folder = tmp_path / str(attempt)
        summary, _ = train_with_kills(
            [*train, "--checkpoint-every", 3], folder, plan, random.Random(attempt), most_steps=3
        )
        assert_same_run(tmp_path / "unbroken", folder)
        if summary["resumed_from"] > 0:
            break
    assert summary["resumed_from"] > 0


@pytest.mark.parametrize(
    "group", [["--processes", 1, "--collectives", "nccl"], ["--processes", 2, "--device", "cuda:0"]]
)
def test_a_group_on_one_gpu_takes_the_steps_of_one_process(gpu, group, tmp_path):
    (tmp_path / "data").mkdir()
    train = ["train", *replaced(CASES["series"](tmp_path / "data").train, "--batch-size", 3)]
    train += SETTINGS
    train += ["--optimizer", "sgd", "--precision", "fp32", "--device", "cuda:0"]
    run(*train, "--out", tmp_path / "alone")
    log = run(*train, *group, "--out", tmp_path / "group").stderr
    assert ("over NCCL" if "nccl" in group else "over Gloo") in log
    assert losses(tmp_path / "group") == pytest.approx(losses(tmp_path / "alone"), rel=1e-3)

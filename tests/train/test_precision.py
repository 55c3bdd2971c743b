"""`--precision` on a CPU, through the program."""

import csv
import os
import random
import re
import signal
import tomllib
from pathlib import Path

import pytest
from support.killing import assert_same_run, train_with_kills
from support.program import result, run

AVX2 = os.environ | {"FOVEA_INSTRUCTION_SET": "AVX2"}


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    """A network that is wide enough for 16-bit products, on 16-bit images."""
    folder = tmp_path_factory.mktemp("data") / "example"
    run("example", "superres", folder)
    small = ["--blocks", 1, "--width", 40, "--patch", 16, "--batch-size", 4, "--val-fraction", 0.1]
    return ["superres", folder / "images", *small, "--steps-per-epoch", 4, "--device", "cpu"]


@pytest.fixture(scope="module")
def runs(train, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for precision in ["fp32", "mixed"]:
        run("train", *train, "--steps", 8, "--precision", precision, "--out", folder / precision)
    return folder


def stored_precision(folder):
    return tomllib.loads((folder / "config.toml").read_text())["precision"]


def column(path, name):
    with path.open() as file:
        return [float(row[name]) for row in csv.DictReader(file)]


def test_mixed_follows_float32_but_rounds(runs):
    exact, rounded = (column(runs / name / "steps.csv", "loss") for name in ["fp32", "mixed"])
    assert rounded != exact
    assert rounded == pytest.approx(exact, rel=2e-3)


def test_two_processes_follow_one(train, runs, tmp_path):
    run("train", *train, "--steps", 8, "--precision", "mixed", "--processes", 2, "--out", tmp_path)
    alone = column(runs / "mixed/steps.csv", "loss")
    assert column(tmp_path / "steps.csv", "loss") == pytest.approx(alone, rel=2e-3)


def test_a_mixed_run_is_scored_in_float32_unless_asked(runs):
    def psnr(*flags):
        return result("eval", runs / "mixed", "--subset", "val", *flags)["metrics"]["psnr"]

    exact = psnr("--precision", "fp32")
    assert exact == psnr() == result("resume", runs / "mixed")["metrics"]["psnr"]
    assert column(runs / "mixed/history.csv", "val_psnr")[-1] == pytest.approx(exact, abs=1e-7)
    assert 1e-6 < abs(psnr("--precision", "mixed") - exact) < 0.01


def test_the_default_is_mixed_only_where_that_is_faster(train, tmp_path):
    if "avx2" not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip("this processor has no AVX2")
    for number, (flags, variables, expected) in enumerate(
        [
            ([], AVX2, "mixed"),
            (["--kernels", "reference"], AVX2, "fp32"),
            ([], AVX2 | {"FOVEA_INSTRUCTION_SET": "SSE2"}, "fp32"),
        ]
    ):
        folder = tmp_path / str(number)
        done = run("train", *train, "--steps", 1, *flags, "--out", folder, env=variables)
        assert stored_precision(folder) == expected
        assert f", {expected}, threads" in done.stderr and "--precision" not in done.stderr


def test_a_stored_run_keeps_its_precision(train, tmp_path):
    run("train", *train, "--steps", 1, "--precision", "fp32", "--out", tmp_path)
    for line in [["resume", tmp_path, "--steps", 2], ["train", *train, "--steps", 3, "--resume"]]:
        out = ["--out", tmp_path] if line[0] == "train" else []
        assert ", fp32, threads" in run(*line, *out).stderr
        assert stored_precision(tmp_path) == "fp32"


@pytest.mark.parametrize(
    ("flags", "warning"),
    [
        (["--precision", "bf16"], "bf16 leaves Fovea's own kernels .* slower than fp32"),
        (["--precision", "fp16"], "fp16 leaves Fovea's own kernels .* slower than fp32"),
        (["--precision", "mixed", "--kernels", "reference"], "mixed gains nothing"),
    ],
)
def test_a_slow_precision_is_named(train, flags, warning):
    assert len(re.findall(warning, run("check", *train, *flags).stderr)) == 1


def test_a_mixed_run_resumes_exactly_on_three_threads(train, tmp_path):
    line = [*train, "--steps", 24, "--precision", "mixed", "--threads", 3]
    run("train", *line, "--out", tmp_path / "unbroken")
    plan = [(signal.SIGTERM, "step"), (signal.SIGKILL, "step")]
    _, kills = train_with_kills(line, tmp_path / "killed", plan, random.Random(0), most_steps=3)
    assert kills
    assert_same_run(tmp_path / "unbroken", tmp_path / "killed")


def test_a_mixed_run_that_diverges_is_stopped(train, tmp_path):
    wild = ["--optimizer", "sgd", "--lr", 1e30, "--max-skipped", 3, "--skip-above", 1e30]
    done = run(
        "train", *train, "--steps", 20, "--precision", "mixed", *wild, "--out", tmp_path, status=1
    )
    assert "not finite" in done.stderr

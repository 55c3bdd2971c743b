"""Forward, backward, save, load, kill and resume, for every task."""

import csv
import math
import random
import re
import signal
from types import SimpleNamespace

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file
from support.killing import assert_same_run, train_with_kills
from support.program import result, run
from support.reports import assert_events_match_tables, material_of
from support.suite import all_cases

CASES = all_cases()
STEPS = 14
SETTINGS = ["--steps", STEPS, "--ema", 0.5, "--average-best", 2, "--threads", 2, "--seed", 3]


@pytest.fixture(scope="module", params=CASES)
def trained(request, tmp_path_factory):
    case = CASES[request.param](tmp_path_factory.mktemp("data"))
    folder = tmp_path_factory.mktemp("runs") / "unbroken"
    train = [*case.train, *SETTINGS]
    summary = result("train", *train, "--out", folder, "--workers", 0)
    return SimpleNamespace(case=case, train=train, run=folder, summary=summary)


def test_every_task_has_a_case():
    listed = run("--help").stdout.split("Tasks:")[1].split("\n\n")[0]
    tasks = set(re.findall(r"^  (\w+)", listed, re.MULTILINE))
    assert tasks and tasks <= set(CASES)


def test_every_step_has_a_loss_and_moves_the_weights(trained):
    with (trained.run / "steps.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [int(row["step"]) for row in rows] == list(range(1, STEPS + 1))
    assert all(math.isfinite(float(row["loss"])) and row["skipped"] == "0" for row in rows)

    last = load_file(trained.run / "last.safetensors")
    earlier = load_file(trained.run / "ema.safetensors")
    assert all(np.isfinite(tensor).all() for tensor in last.values())
    assert sum(not np.array_equal(last[name], earlier[name]) for name in last) >= 4


def test_the_saved_model_scores_as_in_training(trained):
    flags = ["--subset", "val", "--threads", 2, *trained.case.evaluate]
    scored = result("eval", trained.run, *flags)
    assert scored["samples"] == trained.summary["samples"] > 0
    shared = scored["metrics"].keys() & trained.summary["metrics"].keys()
    assert shared
    for name in shared:
        assert scored["metrics"][name] == pytest.approx(trained.summary["metrics"][name], rel=1e-4)


def test_the_model_file_alone_predicts(trained, tmp_path):
    model = tmp_path / "model.safetensors"
    model.write_bytes((trained.run / "best.safetensors").read_bytes())
    with safe_open(model, "numpy") as file:
        assert file.metadata()["fovea.task"] == trained.case.train[0]
    out = tmp_path / trained.case.output
    run("predict", model, *trained.case.predict, "--out", out, cwd=tmp_path)
    assert list(out.iterdir()) if out.is_dir() else out.stat().st_size > 0


def test_the_report_is_whole(trained):
    assert "the report is incomplete" not in (trained.run / "log.txt").read_text()
    assert len(material_of(trained.run)["sections"]) > 0
    assert {"loss_per_step.svg", "loss.svg", "lr.svg"} <= {
        path.name for path in (trained.run / "plots").iterdir()
    }


def test_a_killed_run_equals_an_unbroken_one(trained, tmp_path):
    plan = [(signal.SIGKILL, "start"), (signal.SIGTERM, "step"), (signal.SIGKILL, "save")]
    train = [*trained.train, "--workers", 2, "--checkpoint-every", 3]
    # A tiny network may finish before a signal lands, so such a run does not count.
    for attempt in range(8):
        folder = tmp_path / str(attempt)
        summary, kills = train_with_kills(train, folder, plan, random.Random(attempt), most_steps=3)
        assert summary["metrics"] == trained.summary["metrics"]
        assert_same_run(trained.run, folder)
        assert_events_match_tables(folder)
        assert material_of(folder) == material_of(trained.run)
        if len(kills) >= 2:
            break
    assert len(kills) >= 2 and summary["resumed_from"] > 0

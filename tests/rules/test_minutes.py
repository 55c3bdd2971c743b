"""A time budget becomes a number of steps, which then stands."""

import tomllib

from rules.tasks import only
from support.classify_data import read_rows
from support.program import refusal, result, run


def test_the_steps_of_a_budget_are_stored_and_repeat(task, here, usual):
    line = task.training(usual.data, "--epochs", 1)[:-2]
    timed = result("train", *line, "--minutes", 0.02, "--out", here / "timed")
    steps = tomllib.loads((here / "timed/config.toml").read_text())["steps"]
    assert steps == timed["steps"] >= 1
    run("train", task.name, "--config", here / "timed/config.toml", "--out", here / "counted")
    assert read_rows(here / "timed/steps.csv") == read_rows(here / "counted/steps.csv")
    resumed = result("resume", here / "timed")
    assert (resumed["steps"], resumed["metrics"]) == (steps, timed["metrics"])
    assert "exclude each other" in refusal("train", *line, "--minutes", 1, "--steps", 1)


@only("segment")
def test_folds_and_processes_share_one_number_of_steps(task, here, usual):
    line = task.training(usual.data, "--epochs", 1)[:-2]
    run("train", *line, "--minutes", 0.05, "--folds", 2, "--processes", 2, "--out", here / "run")
    steps = tomllib.loads((here / "run/config.toml").read_text())["steps"]
    assert [len(read_rows(x)) for x in here.glob("run/fold-*/steps.csv")] == [steps, steps]

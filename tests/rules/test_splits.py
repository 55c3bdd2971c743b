"""Splits and folds mean the same in every task, and a run keeps its own."""

import re
import shutil
import tomllib

import pytest
from rules.cases import cases, names_in, subsets
from support.classify_data import read_rows, write_table
from support.program import result


def with_validation_data(task, here):
    listed = cases(12, subset=["train"] * 9 + ["val"] * 3)
    return task.write(here / "data", listed, "column" if task.name == "series" else "folders")


def test_val_beside_the_validation_part_of_data_is_an_error(task, here):
    data = with_validation_data(task, here)
    other = task.write(here / "other", cases(4, "new"))
    assert "--val" in task.objection(data, "--val", other.line[0])


def test_folds_beside_validation_data_are_an_error(task, here):
    data = with_validation_data(task, here)
    assert "--folds" in task.objection(data, "--folds", 2)


def test_a_split_file_that_moves_validation_data_is_an_error(task, here):
    data = with_validation_data(task, here)
    rows = [[file.relative_to(data.folder), "train"] for file in data.files.values()]
    split = write_table(here / "mine.csv", ["sample", "subset"], rows)
    assert re.search(r"mine.csv:1[123]: .* put in train", task.objection(data, "--split", split))


def test_folds_score_each_patient_once_and_make_a_model(task, here):
    listed = cases(12, columns=[{"patient": f"A{i // 2}"} for i in range(12)])
    data = task.write(here / "data", listed)
    trained = task.train(data, here / "run", "--folds", 2)
    assert (trained["samples"], trained["groups"], trained["scored"]) == (12, 6, "out-of-fold")
    assert sum(fold["samples"] for fold in trained["folds"]) == 12

    folds = [here / "run/fold-1", here / "run/fold-2"]
    held_out = [name for fold in folds for name in names_in(fold, "test")]
    assert sorted(held_out) == [case.name for case in listed]
    for split in map(subsets, folds):
        assert all(
            split[a.name] == split[b.name] for a, b in zip(listed[::2], listed[1::2], strict=True)
        )
    for name, value in task.score(trained["oof"], data)["metrics"].items():
        assert trained["metrics"][name] == pytest.approx(value, rel=1e-3, abs=1e-4), name

    new = task.write(here / "new", cases(4, "new"))
    ensemble = task.evaluate(folds[0], *new.line, "--with", folds[1])
    assert task.evaluate(here / "run", *new.line)["metrics"] == ensemble["metrics"]


def test_a_run_goes_on_with_its_split_and_settings_after_its_project_has_moved(task, here):
    data = task.write(here / "project/data", cases(12, subset=["train"] * 9 + ["val"] * 3), "file")
    first = task.train(data, here / "project/runs/one", "--epochs", 1)
    run = shutil.move(here / "project", here / "moved") / "runs/one"

    def decisions():
        config = tomllib.loads((run / "config.toml").read_text())
        return {key: x for key, x in config.items() if str(here) not in str(x)}, subsets(run)

    settings, split = decisions()
    resumed = result("resume", run, "--epochs", 2)
    assert (resumed["resumed_from"], resumed["steps"]) == (first["steps"], 2 * first["steps"])
    assert decisions() == (settings | {"epochs": 2}, split)
    assert len(read_rows(run / "history.csv")) == 2
    assert task.evaluate(run, "--subset", "val")["samples"] == 3
    assert not (here / "project").exists()

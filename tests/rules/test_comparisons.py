"""Every task scores subgroups, compares predictions and runs, and reports on outside data."""

import json

import numpy as np
import pytest
from rules.cases import cases
from support.program import refusal, result
from support.reports import absolute_paths


def test_files_are_compared_as_pairs_and_scored_by_subgroup(task, here):
    listed = cases(24, columns=[{"site": "ab"[i // 12]} for i in range(24)])
    data = task.write(here / "data", listed)
    errors = {"a": np.arange(24) % 3 == 0, "b": np.arange(24) % 3 < 2}
    files = {name: here / f"{name}-{task.output}" for name in errors}
    each = {
        name: task.write_predictions(files[name], listed, errors[name] * 1.0) for name in errors
    }
    scores = {name: task.score(file, data, "--by", "site") for name, file in files.items()}
    compared = result("compare", task.name, *files.values(), data.truth, *task.scoring)
    assert compared["metrics"].keys() == scores["a"]["metrics"].keys()
    metric = task.mean_metric
    paired = compared["metrics"][metric]
    assert paired["difference"] == pytest.approx(
        scores["a"]["metrics"][metric] - scores["b"]["metrics"][metric]
    )
    low, high = paired["interval"]
    assert low < paired["difference"] < high and low * high > 0 and paired["p_value"] < 0.05
    own = scores["a"]["by"]["site"]["b"]
    assert own["samples"] == 12
    assert own["metrics"][metric] == pytest.approx(np.mean(each["a"][12:]), rel=1e-2)


def test_a_run_does_not_differ_from_itself(usual):
    for subset, own in {"test": usual.result["test"], "val": usual.result}.items():
        compared = result("compare", usual.run, usual.run, "--subset", subset)
        assert compared["samples"] == own["samples"]
        paired = next(iter(compared["metrics"].values()))
        assert (paired["difference"], paired["interval"], paired["p_value"]) == (0, [0, 0], 1)


def test_runs_with_folds_are_compared_out_of_fold_and_only_on_the_same_cases(task, here):
    data = task.write(here / "data", cases(12))
    runs = [task.train(data, here / f"{seed}", "--folds", 2, "--seed", seed) for seed in (0, 1)]
    compared = result("compare", here / "0", here / "1")
    assert compared["scored"] == "out-of-fold"
    paired = compared["metrics"][task.mean_metric]
    assert [paired["a"], paired["b"]] == pytest.approx(
        [x["metrics"][task.mean_metric] for x in runs], rel=1e-3
    )
    task.train(data, here / "plain")
    assert "not compared as pairs" in refusal("compare", here / "0", here / "plain")


def test_eval_writes_predictions_and_a_report(task, here, usual):
    data = task.write(here / "data", cases(8, "new"))
    out = here / "outside"
    evaluated = task.evaluate(usual.model, *data.line, "--out", out)
    assert json.loads((out / "result.json").read_text())["metrics"] == evaluated["metrics"]
    page = (out / "report.html").read_text()
    assert "<img" in page or "<svg" in page
    assert not absolute_paths(page) and str(here) not in page and list(out.glob("tables/*.tex"))
    (predictions,) = [path for path in out.iterdir() if path.stem == "predictions"]
    metric = task.mean_metric
    assert task.score(predictions, data)["metrics"][metric] == pytest.approx(
        evaluated["metrics"][metric], rel=1e-3
    )
    assert "--overwrite" in refusal("eval", usual.model, *data.line, "--out", out)
    task.evaluate(usual.model, *data.line, "--out", out, "--overwrite")

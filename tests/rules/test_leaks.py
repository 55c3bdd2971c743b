"""Nothing is scored that a model, or one that it builds on, was trained on."""

import html
import shutil

import pytest
from rules.cases import cases, copy, findings, names_in, subsets
from rules.tasks import only


def with_a_copy_of_validation_data():
    val = cases(4, "val", subset="val")
    return [*cases(8), copy(val[0], "again"), *val]


@pytest.mark.parametrize("way", ["column", "file", "val"])
def test_each_way_to_give_a_split_loses_its_leak(task, here, way):
    checked = task.check(task.write(here / "data", with_a_copy_of_validation_data(), way))
    assert checked["split"] == {"train": 8, "val": 4, "test": 0}
    assert checked["left_out"] == {"leaks": 1}
    assert "again" in findings(checked, "split_leak")[0]["message"]


def test_training_gives_way_to_validation_and_that_to_the_test(task, here):
    train, val, test = cases(8), cases(4, "val", subset="val"), cases(4, "test", subset="test")
    train += [copy(val[0], "ofval"), copy(test[0], "oftest")]
    val += [copy(test[1], "valoftest", subset="val")]
    # One patient has a case in training and one in validation.
    train[0].name, val[1].name = "patient007_a", "patient007_b"
    way = "column" if task.name == "series" else "folders"
    trained = task.train(task.write(here / "data", train + val + test, way), here / "run")

    leaks = ["ofval", "oftest", "valoftest", "patient007_a"]
    given = {case.name: case.subset for case in train + val + test}
    assert subsets(here / "run") == given | dict.fromkeys(leaks, "leak")
    assert trained["left_out"] == {"leaks": 4}
    assert (trained["samples"], trained["test"]["samples"]) == (4, 4)
    assert "leaks_kept" not in trained
    page = html.unescape((here / "run/report.html").read_text())
    assert any(finding["message"] in page for finding in findings(trained, "split_leak"))


def test_keep_leaks_keeps_the_split_and_the_score_says_so(task, here):
    data = task.write(here / "data", with_a_copy_of_validation_data(), "column")
    trained = task.train(data, here / "run", "--keep-leaks")
    assert subsets(here / "run") == {case.name: case.subset for case in data.cases}
    assert (trained["samples"], trained["leaks_kept"]) == (4, 1)


def test_leaks_that_would_take_most_of_the_training_data_are_an_error(task, here):
    columns = [{"patient": i % 4} for i in range(12)]
    listed = cases(12, columns=columns, subset=["train"] * 9 + ["val"] * 3)
    message = task.objection(task.write(here / "data", listed, "column"))
    assert "--no-groups" in message and "--keep-leaks" in message


def renamed_with_new_cases(task, here, usual):
    """Four cases that the usual run trained on, under other names, and four that it never saw."""
    trained_on = names_in(usual.run, "train")
    old = [case for case in usual.data.cases if case.name in trained_on][:4]
    copies = [copy(case, f"renamed{i}x") for i, case in enumerate(old)]
    return task.write(here / "data", copies + cases(4, "new"))


def test_a_model_file_knows_its_training_data_by_their_content(task, here, usual):
    model = shutil.copy(usual.model, here / "model.safetensors")
    data = renamed_with_new_cases(task, here, usual)
    scored = task.evaluate(model, *data.line)
    assert (scored["samples"], scored["left_out"]) == (4, {"trained_on": 4})
    kept = task.evaluate(model, *data.line, "--keep-leaks")
    assert (kept["samples"], kept["leaks_kept"]) == (8, 4)


def test_subset_train_scores_the_training_data_on_purpose(task, usual):
    scored = task.evaluate(usual.run, "--subset", "train")
    assert (scored["samples"], scored["scored"]) == (len(names_in(usual.run, "train")), "train")


def test_init_and_with_keep_what_either_model_trained_on_out_of_the_score(task, here, usual):
    data = renamed_with_new_cases(task, here, usual)
    task.train(data, here / "run", "--init", usual.model, "--val-fraction", 0.25)
    val = names_in(here / "run", "val")
    assert len(val) == 2 and all(name.startswith("new") for name in val)
    scored = task.evaluate(usual.model, *data.line, "--with", here / "run")
    assert (scored["samples"], scored["left_out"]) == (2, {"trained_on": 6})


def test_init_on_nothing_but_its_own_training_data_is_an_error(task, here, usual):
    trained_on = names_in(usual.run, "train")
    data = task.write(here / "data", [x for x in usual.data.cases if x.name in trained_on])
    message = task.objection(data, "--init", usual.model)
    assert "too few" in message.lower() and "--keep-leaks" in message


@only("series")
def test_a_series_model_knows_what_its_slice_model_trained_on(task, here, usual):
    data = task.write(here / "data", task.slice_data.cases[:4] + cases(4, "new"))
    scored = task.evaluate(usual.model, data.truth)
    assert (scored["samples"], scored["left_out"]) == (4, {"trained_on": 4})

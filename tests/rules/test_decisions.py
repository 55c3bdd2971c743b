"""Which class is the positive one, and the one decision behind scores and predictions."""

import numpy as np
import pytest
from rules.cases import cases, stem
from rules.tasks import HEAD_LABELS
from support.classify_data import read_rows, write_table
from support.program import result, run


def score(here, classes, truth, rows, command=result):
    names = [f"{i}.png" for i in range(len(truth))]
    write_table(here / "truth.csv", ["image", "label"], zip(names, truth, strict=True))
    rows = [[name, *row] for name, row in zip(names, rows, strict=True)]
    write_table(here / "predictions.csv", ["image", *classes], rows)
    return command("score", "classify", here / "predictions.csv", here / "truth.csv")


def one_of_four_found(here, ill, well, command=result):
    rows = [[0.9, 0.1]] + [[0.1, 0.9]] * 7
    return score(here, [ill, well], [ill] * 4 + [well] * 4, rows, command)


@pytest.mark.parametrize(
    ("ill", "well"),
    [("cancer", "normal"), ("malignant", "benign"), ("AD", "Control"), ("covid", "negative")],
)
def test_the_positive_class_of_classify_is_not_the_usual_negative(here, ill, well):
    scored = one_of_four_found(here, ill, well)
    assert scored["positive"] == ill
    assert (scored["metrics"]["sensitivity"], scored["metrics"]["specificity"]) == (0.25, 1)


def test_where_names_do_not_decide_classify_takes_the_second_and_names_it(here):
    assert one_of_four_found(here, "adenoma", "sarcoma")["metrics"]["sensitivity"] == 1
    lines = one_of_four_found(here, "adenoma", "sarcoma", run).stdout.lower().splitlines()
    assert any("sensitivity" in line and "sarcoma" in line for line in lines)


def test_classify_decides_among_three_classes_by_the_largest_probability(here):
    rows = (0.3 + 0.1 * np.eye(3))[[0, 1, 2, 0, 1, 2, 2, 0]]
    metrics = score(here, "abc", "abcabcca", rows)["metrics"]
    assert (metrics["accuracy"], metrics["sensitivity"], metrics["specificity"]) == (100, 1, 1)
    # One of the three cases of `a` is missed.
    metrics = score(here, "abc", "abcabcca", [*rows[:-1], rows[1]])["metrics"]
    assert metrics["sensitivity"] == pytest.approx((2 / 3 + 1 + 1) / 3)


@pytest.mark.parametrize(
    ("task", "threshold"), [("classify", 0.99), ("series", 0.01)], indirect=["task"]
)
def test_the_threshold_of_training_decides_in_predictions_and_scores(task, threshold, here):
    task.train(
        task.write(here / "data", cases(12)), here / "run", "--threshold", threshold, "--lr", 1e-5
    )
    new = task.write(here / "new", cases(8, "new"))
    task.predict(here / "run", new, here / "out.csv")
    positives = HEAD_LABELS if task.name == "series" else ["omega"]
    answers = {case.name: case.answer for case in new.cases}

    right, probabilities = [], []
    for row in read_rows(here / "out.csv"):
        for name in positives:
            called = name in row["prediction"].split("|")
            assert called == (float(row[name]) >= threshold)
            right.append(called == answers[stem(row["image"])])
            probabilities.append(float(row[name]))
    assert any((p >= threshold) != (p >= 0.5) for p in probabilities)
    metrics = task.evaluate(here / "run", *new.line)["metrics"]
    assert metrics["accuracy"] == pytest.approx(100 * np.mean(right))
    assert (metrics["sensitivity"], metrics["specificity"]) == (threshold < 0.5, threshold > 0.5)

"""What a result looks like in the terminal. `resume` prints whatever a finished run stored."""

import json

import pytest
from support.made_results import made_result, scores
from support.program import run
from support.tiny_images import quick_training, write_classes


@pytest.fixture(scope="module")
def printed(tmp_path_factory):
    top = tmp_path_factory.mktemp("top")
    run("train", *quick_training(write_classes(top / "data")), "--steps", 1, "--out", top / "run")

    def text_of(result):
        (top / "run/result.json").write_text(json.dumps(result))
        return run("resume", top / "run").stdout.replace(str(top), "TOP")

    return text_of


def test_scores_are_a_table_with_what_must_be_said_of_them(printed):
    finding = {"kind": "duplicate", "severity": "warning", "message": "a is b", "files": []}
    result = made_result(
        optimistic=True,
        leaks_kept=7,
        chosen="epoch 3",
        test=scores(79.5, 400, 100),
        per_organ={"肝臓": {"samples": 700, "overlap": 90.5}, "spleen\x1b": {"overlap": None}},
        left_out={"trained_on": 2, "unreadable": 1},
        findings=[finding] * 2,
    )
    assert printed(result) == (
        """\
Validation data (optimistic, leaks kept): 1,200 samples in 300 groups
                           Value         95 % interval  Baseline: the atlas
  Overlap (liver), %       81.25        79.25 to 84.25                41.50
  Surface distance, mm  1.25e-05  1.11e-05 to 1.39e-05                9.750
  These figures are optimistic, as the same data chose the model.
  Leaks were kept: the training data hold a duplicate or the group of 7 scored samples.

Test data: 400 samples in 100 groups
                           Value         95 % interval  Baseline: the atlas
  Overlap (liver), %       79.50        77.50 to 82.50                41.50
  Surface distance, mm  1.25e-05  1.11e-05 to 1.39e-05                9.750

Per organ: validation data (optimistic, leaks kept)
           Samples  Overlap, %
  肝臓         700       90.50
  spleen�            undefined

Model chosen       epoch 3
Steps              6
Left out           2 trained on, 1 unreadable
Resumed from step  6
Findings           2 warnings
Run                TOP/run
Model              TOP/run/best.safetensors
"""
    )


def test_folds_take_a_line_each(printed):
    folds = [{"samples": 5, "metrics": {"overlap": x, "loss": 1}, "model": "m"} for x in (7, 8.5)]
    text = printed(made_result(scored="out-of-fold", folds=folds))
    assert text.startswith("Out of fold: 1,200 samples") and "optimistic" not in text
    table = text.split("\n\n")[1].splitlines()
    assert [line.split() for line in table[2:]] == [["1", "5", "7"], ["2", "5", "8.500"]]


def test_long_tables_are_cut(printed):
    names = [f"class {number}" for number in range(300)]
    text = printed(
        made_result(
            per_class={name: {"samples": 1, "curve": [0.5] * 99} for name in names},
            confusion=[[number] * 300 for number in range(300)],
        )
    )
    assert len(text.splitlines()) < 45 and max(map(len, text.splitlines())) <= 100
    assert text.count("--json has 288 more rows") == 2 and "more columns" in text


def test_a_result_of_format_1_gets_titles_and_its_baseline(printed):
    psnr = {"psnr": 30.5, "bicubic_psnr": 28.5}
    scales = {"psnr_x2": 30.5, "bicubic_psnr_x2": 28.5, "psnr_x3": 27.5, "bicubic_psnr_x3": 26.5}
    text = printed({"samples": 4, "metrics": {"loss": 3.5, **psnr, **scales}, "steps": 6})
    assert text.startswith(
        """\
Validation data (optimistic): 4 samples
               Value  Baseline: bicubic
  PSNR ×2, dB  30.50              28.50
  PSNR ×3, dB  27.50              26.50
  These figures are optimistic"""
    )


def test_a_run_without_validation_says_so(printed):
    test = made_result(**scores(79.5, 400, 100))
    text = printed({"samples": 0, "metrics": {}, "steps": 6, "test": test})
    assert text.startswith("There are no validation scores") and "Test data: 400" in text
    assert "Surface distance" in text and "Loss" not in text


def test_check_gives_many_equal_errors_one_line(tmp_path):
    data = write_classes(tmp_path / "data")
    for number in range(30):
        (data / f"dark/bad-{number}.png").write_bytes(b"no picture")
    lines = run("check", "classify", data, status=2).stdout.splitlines()
    (error,) = [line for line in lines if line.startswith("error")]
    assert "30 like this" in error and "Most likely" in error
    assert lines[-1].split() == ["Findings", "30", "errors"]

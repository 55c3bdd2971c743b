"""Input that would give a wrong result is refused: the error names the file, the cause and the way
out, the exit status is 2, and earlier results stay. `check` fails wherever `train` does."""

import json
import re

import numpy as np
import pytest
from rules.cases import cases, copy, findings
from rules.earlier import assert_output_refused, assert_tells, copy_run, ruined, untouched
from rules.tasks import HEAD_LABELS, IMAGES, only
from support.program import refusal, result, run


@pytest.fixture
def assert_refused(task, here, usual):
    def check_and_train(data, *flags, **told):
        line = task.training(data, *flags)
        assert_tells(task.objection(data, *flags), **told)
        earlier = copy_run(usual.run, here / "earlier")
        with untouched(earlier):
            assert_tells(refusal("train", *line, "--out", earlier, "--overwrite"), **told)

    return check_and_train


def test_an_exclusion_that_matches_nothing(usual, assert_refused):
    told = {"cause": "ward=lokced.* matches no", "way_out": "locked"}
    assert_refused(usual.data, "--exclude", "ward=lokced", file=usual.data.folder, **told)


def test_a_row_of_the_split_whose_file_is_gone(task, here, assert_refused):
    data = task.write(here / "data", cases(12, subset=["train"] * 9 + ["val"] * 3), "file")
    split = data.flags[1]
    gone = data.files["case11x"].relative_to(data.folder).with_stem("gone")
    split.write_text(f"{split.read_text()}{gone},val\n")
    assert_refused(data, file=f"{split}:14", cause="gone", way_out="--skip-unreadable")
    checked = task.check(data, "--skip-unreadable")
    assert checked["left_out"] == {"unreadable": 1} and findings(checked, "missing")


def test_a_flag_whose_earlier_value_would_be_lost(task, usual, assert_refused):
    flag, first, second = ("--target", "y", "x") if task.name == "diffusion" else ("--seed", 1, 2)
    told = {"file": flag, "cause": "twice|more than once", "way_out": "once|one"}
    assert_refused(usual.data, flag, first, flag, second, **told)


@only("classify", "series", "segment", "detect")
def test_no_label_left_to_learn_from(task, here, assert_refused):
    unknown = dict.fromkeys(HEAD_LABELS, -1) if task.name == "series" else {}
    data = task.write(here / "data", cases(12, columns=unknown))
    for labels in data.folder.glob("*.txt"):
        labels.write_text("")
    for mask in data.folder.glob("*_mask.png"):
        task.write_mask(mask, 0)
    flags = ["--exclude", "class=omega"] * (task.name == "classify")
    told = {"cause": "no label|only the class|no object", "way_out": r"; \w+"}
    assert_refused(data, *flags, file=data.folder, **told)


@only("detect")
def test_labels_that_were_made_for_another_image_size(task, here, assert_refused):
    data = task.write(here / "data", cases(8))
    for labels in data.folder.glob("*.txt"):
        corners = [str(4 * int(word)) for word in labels.read_text().split()[:8]]
        labels.write_text(" ".join([*corners, "ship"]))
    assert_refused(data, file="case0", cause="size", way_out="[Rr]escale|[Rr]esize|scale")


@only("superres")
def test_measured_pairs_that_would_be_validated_on_bicubic_ones(task, here, assert_refused):
    data = task.write(here / "data", cases(8) + cases(2, "val", subset="val"), "val")
    small = task.write(here / "small", cases(8, change=lambda pixels: pixels[::2, ::2]))
    told = {"file": here / "data/val", "cause": "bicubic", "way_out": "--val-low-res"}
    assert_refused(data, "--low-res", small.folder, **told)


@pytest.mark.parametrize(
    "flags", [["--freeze", "no.such.layer"], ["--val-fraction", 0, "--patience", 2]], ids=str
)
def test_check_refuses_the_settings_that_train_would(task, usual, flags):
    assert flags[-2] in task.objection(usual.data, *flags)


@only("classify")
def test_a_fusion_model_without_its_columns(task, here):
    data = task.write(here / "data", cases(8, columns=[{"age": 40 + i % 3} for i in range(8)]))
    task.train(data, here / "run", "--feature-column", "age")
    line = ["predict", here / "run", data.folder / "kappa"]
    assert_output_refused(line, here / "out.csv", file="kappa", cause="age", way_out="table")

    pool = here / "pool.csv"
    pool.write_text("label,age\n" + "kappa,40\nomega,50\nkappa,45\nomega,44\n")
    task.train(data, here / "pooled", "--feature-column", "age", "--pool", pool)
    run("predict", here / "pooled", data.folder / "kappa", "--out", here / "pooled.csv")


OTHER_PREPROCESSING = {
    "classify": ["--normalize", "image"],
    "segment": ["--spacing", 0.8],
    "superres": ["--range", 1023],
    "detect": ["--image-size", 64],
    "diffusion": ["--transform", "none"],
}


@only(*OTHER_PREPROCESSING)
def test_averaging_models_with_other_preprocessing(task, here, usual):
    task.train(usual.data, here / "other", *OTHER_PREPROCESSING[task.name])
    line = ["average", usual.run, here / "other"]
    told = {"file": here / "other", "cause": "preprocess|prepare", "way_out": "--with|same"}
    assert_output_refused(line, here / "mean.safetensors", **told)


@only("diffusion")
def test_generated_samples_that_are_not_finite(task, here, usual):
    out = here / "samples.h5"
    task.predict(usual.model, usual.data, out)
    model = ruined(usual.model, here / "ruined.safetensors")
    with untouched(out):
        message = refusal("predict", model, *usual.data.inputs, "--out", out, "--overwrite")
    assert_tells(message, file="zebra00x", cause="not finite", way_out="train it")


@only("superres")
def test_export_does_not_write_one_format_under_the_suffix_of_another(here, usual):
    told = {"file": "model.h5", "cause": "PyTorch|ONNX", "way_out": r"\.pth"}
    assert_output_refused(["export", usual.run], here / "model.h5", **told)


UNLIKE = {
    "depth": {"change": lambda pixels: pixels.astype("u2")},
    "range": {"change": lambda pixels: pixels // 100},
    "size": {"change": lambda pixels: np.tile(pixels, (5, 5))},
}


@only(*IMAGES, "diffusion")
def test_input_unlike_the_training_data_is_a_finding_in_predict(task, here, usual):
    aspects = {"classify": UNLIKE, "diffusion": ["range"]}.get(task.name, ["depth", "range"])
    listed = cases(2, "alike") + [cases(1, aspect, **UNLIKE[aspect])[0] for aspect in aspects]
    predicted = task.predict(usual.model, task.write(here / "data", listed), here / task.output)
    unlike = findings(predicted, "unlike_training")
    for aspect in aspects:
        assert any(f"in {aspect}" in x["message"] and aspect in str(x["files"]) for x in unlike)
    assert not any("alike" in str(finding["files"]) for finding in unlike)


@only("series")
def test_slices_of_another_modality_are_a_finding_in_predict(task, here, usual):
    data = task.write(here / "data", cases(2, header=[{"Modality": "MR"}, {"Modality": "US"}]))
    predicted = result("predict", usual.model, data.folder, "--out", here / "out.csv")
    (finding,) = findings(predicted, "unlike_training")
    assert "modality" in finding["message"] and len(finding["files"]) == 1


@only(*IMAGES, "diffusion")
def test_every_warning_about_data_is_a_finding(task, here):
    listed = cases(10)
    data = task.write(here / "data", [*listed, copy(listed[0], "again")])
    data.files["case09x"].write_bytes(data.files["case09x"].read_bytes()[:60])
    line = task.training(data, "--skip-unreadable", "--out", here / "run", "--json")
    done = run("train", *line)
    found = json.loads(done.stdout)["findings"]
    assert {"duplicate", "unreadable"} <= {finding["kind"] for finding in found}
    for warning in re.findall(r"^warning.*", done.stderr, re.MULTILINE):
        assert any(finding["message"] in warning for finding in found), warning
    page = (here / "run/report.html").read_text()
    assert "again" in page and "case09x" in page

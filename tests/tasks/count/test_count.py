"""A task that is written only here gets the whole workflow."""

import csv
import random
import shutil
import signal

import numpy as np
import pytest
from PIL import Image
from support import program
from support.killing import assert_same_run, train_with_kills
from support.program import refusal, result
from support.ranks import COMPARABLE, distance
from support.reports import material_of


@pytest.fixture(scope="module", autouse=True)
def with_the_new_task():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(program, "FOVEA", program.FOVEA.resolve().parent / "count_probe")
        yield


@pytest.fixture(scope="module")
def images(with_the_new_task, tmp_path_factory):
    folder = tmp_path_factory.mktemp("spots")
    result("example", "count", folder)
    return folder / "images"


@pytest.fixture(scope="module")
def trained(images, tmp_path_factory):
    run = tmp_path_factory.mktemp("runs") / "run"
    return run, result("train", "count", images, "--test-fraction", 0.2, "--out", run)


def rows_of(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def test_it_learns_and_is_scored_with_intervals(trained):
    _, summary = trained
    for scores in (summary, summary["test"]):
        assert (scores["samples"], scores["groups"]) == (8, 4)
        low, high = scores["intervals"]["error"]
        assert low < scores["metrics"]["error"] < high < scores["baseline"]["metrics"]["error"] / 4


def test_patients_stay_on_one_side(trained):
    rows = rows_of(trained[0] / "split.csv")
    assert len({(row["sample"][:9], row["subset"]) for row in rows}) == 20
    assert "path" in trained[1]["grouped_by"]


def test_the_audit_finds_faults_and_turned_copies(images, tmp_path):
    data = tmp_path / "data"
    shutil.copytree(images, data / "train")
    (data / "val").mkdir()
    turned = np.rot90(Image.open(images / "patient03_0.png"))
    Image.fromarray(turned).save(data / "val/new.png")
    shutil.copy(images / "patient03_0.txt", data / "val/new.txt")
    (data / "train/patient05_0.txt").write_text("many")
    (data / "train/patient06_0.png").write_bytes(b"damaged")
    checked = result("check", "count", data, status=2)
    kinds = sorted(finding["kind"] for finding in checked["findings"])
    assert kinds == ["bad_label", "near_duplicate", "split_leak", "unreadable"]
    assert checked["left_out"]["leaks"] == 2


def test_predict_then_score_is_eval_and_training_images_do_not_count(images, trained, tmp_path):
    run, summary = trained
    evaluated = result("eval", run, images)
    assert (evaluated["samples"], evaluated["left_out"]) == (16, {"trained_on": 24})
    assert result("eval", run, "--subset", "test")["intervals"] == summary["test"]["intervals"]

    result("predict", run, images, "--out", tmp_path / "counts.csv")
    scored = result("score", "count", tmp_path / "counts.csv", images)
    everything = result("eval", run, images, "--keep-leaks")
    assert everything["leaks_kept"] == 24
    for key in ("metrics", "intervals", "baseline"):
        assert scored[key] == everything[key]


def test_folds_score_every_image_and_make_a_model(images, tmp_path):
    run = tmp_path / "run"
    summary = result("train", "count", images, "--folds", 3, "--epochs", 4, "--out", run)
    errors = [
        abs(float(row["count"]) - int((images / row["image"]).with_suffix(".txt").read_text()))
        for row in rows_of(run / "oof.csv")
    ]
    assert len(errors) == summary["samples"] == 40
    assert summary["metrics"]["error"] == pytest.approx(np.mean(errors))

    def count(model, name):
        result("predict", model, images / "patient00_0.png", "--out", tmp_path / name)
        return float(rows_of(tmp_path / name)[0]["count"])

    each = [count(run / f"fold-{fold}", f"{fold}.csv") for fold in (1, 2, 3)]
    assert count(run, "all.csv") == pytest.approx(np.mean(each), rel=1e-5)
    assert "trained on all 40" in refusal("eval", run, images)


def test_a_killed_run_equals_an_unbroken_one(images, tmp_path):
    train = ["count", images, "--steps", 200, "--checkpoint-every", 3]
    result("train", *train, "--out", tmp_path / "unbroken")
    plan = [(signal.SIGKILL, "start"), (signal.SIGTERM, "step"), (signal.SIGKILL, "step")]
    summary, kills = train_with_kills(train, tmp_path / "killed", plan, random.Random(0), 9)
    assert kills and summary["resumed_from"] > 0
    assert_same_run(tmp_path / "unbroken", tmp_path / "killed")


def test_several_processes_take_the_steps_of_one(images, tmp_path):
    train = ["train", "count", images, *COMPARABLE, "--steps", 6, "--lr", 1e-4]
    alone = result(*train, "--out", tmp_path / "1")
    together = result(*train, "--out", tmp_path / "2", "--processes", 2)
    assert distance(tmp_path / "1", tmp_path / "2") < 1e-4
    assert together["metrics"] == pytest.approx(alone["metrics"], rel=1e-4)


def test_the_report_shows_its_own_metrics_and_pictures(trained):
    page = (trained[0] / "report.html").read_text()
    assert "Mean miscount" in page and "no spots" in page
    assert [section["title"] for section in material_of(trained[0])["sections"]] == [
        "Spots",
        "Methods",
    ]

"""The report of runs in every state, and `fovea report`."""

import json
import shutil
import signal
import subprocess
import time

import pytest
from support.killing import assert_same_run
from support.program import command, refusal, result, run
from support.reports import assert_events_match_tables, chromium, opened, plot_texts
from support.tiny_images import quick_training, write_classes


@pytest.fixture(scope="module")
def browser():
    with chromium() as one:
        yield one


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("data"))


def training(data, out, *options):
    return ["train", *quick_training(data), "--schedule", "constant", "--out", out, *options]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A run whose data are gone."""
    folder = tmp_path_factory.mktemp("finished")
    run(*training(write_classes(folder / "data"), folder / "run", "--epochs", 3))
    shutil.rmtree(folder / "data")
    return folder / "run"


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


def report_files(folder):
    return {path: path.read_bytes() for path in [folder / "report.html", *folder.glob("plots/*")]}


def state_of(folder):
    return result("report", folder)["runs"][0]["state"]


def test_the_folder_alone_gives_the_same_report_again(finished):
    written = report_files(finished)
    (finished / "report.html").unlink()
    shutil.rmtree(finished / "plots")
    shutil.rmtree(finished / "tensorboard")
    assert result("report", finished)["report"] == str(finished / "report.html")
    assert report_files(finished) == written
    assert_events_match_tables(finished)


def test_a_run_without_material_keeps_its_scores_and_curves(browser, copy):
    for name in ("report", "plots", "tensorboard"):
        shutil.rmtree(copy / name)
    run("report", copy)
    assert "validation" in plot_texts(copy / "plots/auc.svg")
    auc = json.loads((copy / "result.json").read_text())["metrics"]["auc"]
    with opened(browser, copy / "report.html") as page:
        assert page.inner_text(".score h3").startswith("AUC")
        assert float(page.inner_text(".score b")) == pytest.approx(auc, abs=1e-4)
        confusion = page.locator("#in-detail .table", has_text="Confusion")
        assert confusion.locator("tbody th").all_inner_texts() == ["dark", "light"]


def test_damaged_and_newer_files_are_named_and_left_out(copy):
    (copy / "report/material.json").write_text('{"format": 2}')
    (copy / "report/start.json").write_text("[" * 100_000)
    events = next((copy / "tensorboard").iterdir())
    events.write_bytes(events.read_bytes()[:-3])
    warnings = run("report", copy).stderr
    assert "material.json: the file has format version 2" in warnings and "start.json" in warnings
    assert "format version 2" in (copy / "report.html").read_text()
    assert_events_match_tables(copy)

    (copy / "result.json").write_text('{"samples": 4, "metrics": {"auc": []}, "steps": 6}')
    assert "result.json" in run("report", copy).stderr
    assert "no run here" in refusal("report", copy / "plots")


def test_events_follow_tables_that_grow_or_go_back(copy):
    steps = (copy / "steps.csv").read_text()
    (copy / "steps.csv").write_text("".join(steps.splitlines(keepends=True)[:4]))
    run("report", copy)
    assert_events_match_tables(copy)
    (events,) = (copy / "tensorboard").iterdir()
    before = events.read_bytes()

    (copy / "steps.csv").write_text(steps)
    run("report", copy)
    assert events.read_bytes().startswith(before)
    assert_events_match_tables(copy)


def test_a_run_that_fails_in_its_first_epoch_has_a_report(browser, data, tmp_path):
    reckless = ["--lr", 1e30, "--warmup", 0, "--weight-decay", 10, "--max-skipped", 2]
    line = ["train", "classify", data, "--batch-size", 2, "--threads", 1, *reckless]
    run(*line, "--out", tmp_path / "run", status=1)
    assert not (tmp_path / "run/history.csv").exists()
    with opened(browser, tmp_path / "run/report.html") as page:
        assert page.inner_text(".stage") == "failed"
        assert "No epoch has finished" in page.inner_text("#score")
        assert "Try a lower --lr" in page.inner_text(".failure")
    assert state_of(tmp_path / "run") == "failed"

    for path in (tmp_path / "run").iterdir():
        if path.is_file() and path.name not in ("config.toml", "split.csv"):
            path.unlink()
    assert state_of(tmp_path / "run") == "interrupted"


def test_the_page_follows_a_run_and_keeps_its_place(browser, data, tmp_path):
    folder = tmp_path / "run"
    line = command(*training(data, folder, "--epochs", 100_000, "--log-every", 100_000))
    with subprocess.Popen(line, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None and not (folder / "history.csv").exists():
                time.sleep(0.05)
            assert state_of(folder) == "running"
            with opened(browser, folder / "report.html") as page:
                page.set_default_timeout(90_000)
                assert page.inner_text(".stage") == "running"
                page.evaluate("scrollTo(0, 600)")
                first = page.inner_text(".facts")
                page.wait_for_function(
                    "first => document.querySelector('.facts').innerText != first", arg=first
                )
                page.wait_for_load_state()
                assert page.evaluate("scrollY") == 600

                process.send_signal(signal.SIGTERM)
                assert process.wait() == 128 + signal.SIGTERM
                page.wait_for_selector(".stage.stopped")
                assert "fovea resume run" in page.inner_text("#score")
        finally:
            process.kill()
    assert_events_match_tables(folder)
    assert state_of(folder) == "stopped"


def test_a_report_that_cannot_be_written_changes_nothing(data, tmp_path):
    run(*training(data, tmp_path / "whole", "--warmup", 0, "--epochs", 2))
    folder = tmp_path / "blocked"
    run(*training(data, folder, "--warmup", 0, "--epochs", 1))
    (folder / "report.html").unlink()
    (folder / "report.html").mkdir()
    warnings = run("resume", folder, "--epochs", 2).stderr
    assert warnings.count("the report is incomplete") == 1
    assert_same_run(tmp_path / "whole", folder)


def test_folds_are_reported_and_runs_compared(browser, data, finished, tmp_path):
    folds = tmp_path / "folds" / "run"
    run(*training(data, folds, "--epochs", 2, "--folds", 2, "--lr", 0.02))
    assert {"fold-1", "fold-2"} <= set(plot_texts(folds / "plots/auc.svg"))
    assert (folds / "plots/roc.svg").exists()
    assert_events_match_tables(folds, "fold-2")

    compared = result("report", finished, folds, cwd=tmp_path)
    assert compared["report"] == str(tmp_path / "comparison.html")
    names = [f"{finished.parent.name}/run", "folds/run"]
    assert set(names) <= set(plot_texts(tmp_path / "comparison-plots/loss_per_step.svg"))
    with opened(browser, tmp_path / "comparison.html") as page:
        assert "scored on different samples" in page.inner_text("#scores")
        for row, folder in zip(
            page.locator("#scores tbody tr").all(), [finished, folds], strict=True
        ):
            auc = json.loads((folder / "result.json").read_text())["metrics"]["auc"]
            assert float(row.locator("td > *").first.inner_text()) == pytest.approx(auc, abs=1e-4)
        differing = page.locator("#settings-that-differ tbody th").all_inner_texts()
        assert {"lr", "folds"} <= set(differing) and "batch-size" not in differing


def test_a_page_elsewhere_replaces_only_a_report(finished, tmp_path):
    out = tmp_path / "page.html"
    out.write_text("my notes")
    assert "--overwrite" in refusal("report", finished, "--out", out)
    run("report", finished, "--out", out, "--overwrite")
    assert out.read_bytes() == (finished / "report.html").read_bytes()
    run("report", finished, "--out", out, "--without-pictures")
    assert "data:image" not in out.read_text()

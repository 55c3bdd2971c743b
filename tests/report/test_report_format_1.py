"""The runs that release 0.1.0 stored, which declare nothing about their metrics."""

import json
import re
import shutil

import pytest
from released.catalog import FINISHED, RUNS, V1
from support.program import run
from support.reports import page_text, plot_texts

TITLES = {"auc": "AUC", "log_loss": "Log loss", "psnr": "PSNR", "map": "mAP", "loss": "Loss"}


@pytest.mark.parametrize("name", RUNS)
def test_the_headline_has_its_title_and_its_interval(name, tmp_path):
    weights = shutil.ignore_patterns("*.xz")
    folder = shutil.copytree(V1 / "runs" / name, tmp_path / name, ignore=weights)
    assert run("report", folder).stderr == ""
    text = page_text(folder / "report.html", folder / "plots")
    goal = json.loads((folder / "report/start.json").read_text())["goal"]
    title, card = re.search(r'class="score"><h3>(.*?)</h3>(.*?)</div>', text, re.S).groups()
    assert title.startswith(TITLES[goal])
    assert ("optimistic" in card) == (name in FINISHED)
    if goal == "psnr":
        assert "Bicubic PSNR" in " ".join(plot_texts(folder / "plots/psnr.svg"))
    if name not in FINISHED:
        return

    stored = json.loads((folder / "result.json").read_text())
    scores = json.loads((folder / "report/material.json").read_text())["scores"]
    intervals = stored.get("intervals", {}) | {one["name"]: one["interval"] for one in scores}
    expected = [stored["metrics"][goal], *(intervals.get(goal) or [])]
    expected += [stored["metrics"]["bicubic_psnr"]] if goal == "psnr" else []
    figures = re.findall(r"(?<=[> ])\d[\d.e-]*(?=[< ])", card)
    assert list(map(float, figures)) == pytest.approx(expected, rel=1e-3)

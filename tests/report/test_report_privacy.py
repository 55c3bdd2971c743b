"""Paths and names in every place where a run folder can hold them."""

import json

import pytest
from support.made_results import made_result, made_run
from support.program import run
from support.reports import absolute_paths, page_text

FAR = "/mnt/ward 7/Secret study"


def section(title, **parts):
    empty = {name: [] for name in ("charts", "count_charts", "tables", "legend", "cards")}
    return {"title": title, "note": "", **empty, **parts}


@pytest.fixture(params=["finished", "failed"])
def folder(request, tmp_path):
    """Every text that must not be passed on has "secret" in it."""
    message = f"{FAR}/scans/secret-1.png is in {tmp_path}/labels/secret.csv and '/opt/a b/secret'"
    findings = [{"kind": "duplicate", "severity": "warning", "message": message, "files": []}] * 3
    stored = made_result(
        findings=findings,
        grouped_by="the column 'secret-id'",
        per_site={"/srv/sites/secret-site": {"overlap": 3.5}},
        folds=[{"samples": 3, "metrics": {"overlap": 2.5}, "model": f"{FAR}/secret.safetensors"}],
        features=f"{tmp_path}/runs/secret.h5",
    )
    settings = (
        f'data = "{FAR}/scans"\nval = "{tmp_path}/secret-val"\nexclude = ["patient=secret-77"]\n'
        'coordinator = "secret-host:29500"\noptimizer = "sgd"\nlr = 0.125\n'
    )
    is_finished = request.param == "finished"
    folder = made_run(tmp_path / "runs/secret-run", is_finished and stored, settings, findings)
    (folder / "log.txt").write_text(
        f"command: fovea train organs '{FAR}/scans' --init=/home/secret/w.pt --out {folder}\n"
        "error: rank 1 (secret-host): /var/lib/secret.png: cannot read\n"
    )
    table = {"title": "Worst", "columns": ["file"], "rows": [[f"{FAR}/scans/secret-2.png"]]}
    card = {"title": f"{FAR}/scans/secret-3.png", "note": "", "panels": []}
    sections = [section("Tables", tables=[table]), section("Pictures", cards=[card])]
    material = {"format": 1, "sections": sections}
    (folder / "report/material.json").write_text(json.dumps(material))
    return folder


def test_paths_are_relative_or_only_their_ends(folder):
    run("report", folder)
    text = page_text(folder / "report.html", folder / "plots")
    assert absolute_paths(text) == [] and "ward 7" not in text
    assert "…/scans/secret-1.png is in ../labels/secret.csv and '…/secret'" in text
    assert "fovea train organs '…/scans' --init=…/w.pt --out secret-run" in text
    if (folder / "result.json").exists():
        assert all(name in text for name in ("…/scans/secret-2.png", "…/scans/secret-3.png"))
    else:
        assert "rank 1 (secret-host): …/secret.png: cannot read" in text


@pytest.mark.parametrize("compares", [False, True])
def test_an_anonymous_page_names_nothing(folder, tmp_path, compares):
    before = sorted(folder.rglob("*"))
    other = made_run(tmp_path / "secret-too", made_result(), 'data = "secret-data"\n')
    run("report", folder, *[other] * compares, "--anonymous", "--out", tmp_path / "page.html")
    text = page_text(tmp_path / "page.html", tmp_path / "page-plots")
    assert "secret" not in text.lower() and absolute_paths(text) == []
    assert "3 findings" in text and "Overlap (liver)" in text
    assert ">sgd<" in text and ">0.125<" in text
    assert sorted(folder.rglob("*")) == before

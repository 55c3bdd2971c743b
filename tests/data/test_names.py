"""A name comes back as it went in, and two names never become one."""

import json
import os
import shutil
from types import SimpleNamespace

import h5py
import pytest
from support.classify_data import QUICK, read_rows, write_noise, write_table
from support.program import refusal, result, run

GBK = [os.fsdecode(word.encode("gbk")) for word in ["良性", "恶性"]]
CLASSES = [*GBK, "A", "a", "\x1b[31mre\u0301d\x9b"]
FILES = ["\u00e9.png", "e\u0301.png", "X.png", "x.png", "x.bmp", "01.png", "1.png", "a\rb\x1b$.png"]
FILES += [os.fsdecode(name) for name in [b"M\xfcller.png", b"M\xf6ller.png"]]
FILES += ["船" * 80 + ".png"]


def escaped(name):
    text = os.fsencode(name).decode("utf-8", "backslashreplace")
    return text.replace("\x1b", r"\x1b").replace("\r", r"\x0d").replace("\x9b", r"\xc2\x9b")


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    home = tmp_path_factory.mktemp("names")
    data, names = home / "d\uf7a0ta", [f"{label}/{file}" for label in CLASSES for file in FILES]
    for seed, name in enumerate(names):
        write_noise(data / name, seed, side=8)
    trained = run("train", "classify", data, *QUICK, "--out", home / "run")
    explain = ["--explain", home / "heat"]
    predicted = run("predict", home / "run", data, "--out", home / "p.csv", *explain)
    shown = trained.stdout + trained.stderr + predicted.stdout + predicted.stderr
    return SimpleNamespace(home=home, data=data, names=names, run=home / "run", shown=shown)


def test_every_name_is_written_once_and_as_it_is(odd):
    names = sorted(map(escaped, odd.names))
    assert sorted(row["sample"] for row in read_rows(odd.run / "split.csv")) == names
    predicted = sorted(row["image"] for row in read_rows(odd.home / "p.csv"))
    assert predicted == [f"{odd.data}/{name}" for name in names]
    assert len(json.loads((odd.run / "data.json").read_text())["sources"]) == len(names)
    assert len(list((odd.home / "heat").glob("*.png"))) == len(names)


def test_each_folder_is_a_class(odd):
    trained = json.loads((odd.run / "result.json").read_text())
    assert sorted(map(escaped, trained["classes"])) == sorted(map(escaped, CLASSES))
    assert any("'A' and 'a' are two classes" in one["message"] for one in trained["findings"])


def test_escape_codes_do_not_reach_the_terminal(odd):
    shown = odd.shown + refusal("check", "classify", "\x1b]0;title\x07")
    assert r"\x1b[31m" in shown and r"\x1b]0;title\x07" in shown
    assert not set(shown + (odd.run / "log.txt").read_text()) & set("\x1b\x07\x9b")


def test_score_pairs_our_own_predictions(odd):
    scored = result("score", "classify", odd.home / "p.csv", odd.data, "--resamples", 5)
    evaluated = result("eval", odd.run, odd.data, "--keep-leaks", "--resamples", 5)
    assert scored["samples"] == len(odd.names)
    assert scored["metrics"]["log_loss"] == pytest.approx(evaluated["metrics"]["log_loss"])


def test_a_run_finds_its_samples_again(odd):
    held_out = sum(row["subset"] == "val" for row in read_rows(odd.run / "split.csv"))
    assert result("eval", odd.run, "--subset", "val", "--resamples", 5)["samples"] == held_out
    copy = shutil.copytree(odd.run, odd.home / "longer")
    assert result("resume", copy, "--epochs", 2)["samples"] == held_out


def test_a_cell_keeps_its_unicode_form_and_finds_its_own_file(odd):
    cells = ["A/e\u0301.png", "A/\u00e9.png", r"A/M\xfcller.png", r"A/M\xf6ller.png"]
    table = write_table(odd.home / "t.csv", ["image"], [[cell] for cell in cells])
    run("predict", odd.run, table, "--root", odd.data, "--out", odd.home / "q.csv")
    expected = {row["image"]: row["A"] for row in read_rows(odd.home / "p.csv")}
    rows = read_rows(odd.home / "q.csv")
    assert [row["image"] for row in rows] == cells
    for row in rows:
        assert float(row["A"]) == pytest.approx(float(expected[f"{odd.data}/{row['image']}"]), 1e-5)


def test_a_feature_file_keeps_the_bytes_of_names(odd):
    run("predict", odd.run, "A", "--features", "--out", odd.home / "f.h5", cwd=odd.data)
    with h5py.File(odd.home / "f.h5") as file:
        assert sorted(file["image"]) == sorted(os.fsencode(f"A/{name}") for name in FILES)


def test_json_tells_apart_names_that_are_not_utf8(tmp_path):
    for seed, name in enumerate(["a/1.png", "a/2.png", "b/1.png", "b/2.png"]):
        write_noise(tmp_path / name, seed)
    for name in GBK:
        (tmp_path / f"a/{name}.png").write_bytes(b"")
    findings = result("check", "classify", tmp_path, status=2)["findings"]
    files = {one["files"][0] for one in findings if one["kind"] == "unreadable"}
    assert files == {escaped(tmp_path / f"a/{name}.png") for name in GBK}


def test_names_pair_across_unicode_forms_and_case(tmp_path):
    truth = [["Mu\u0308ller.png", "x"], ["ЁЖ.png", "y"]]
    scored = result(
        "score",
        "classify",
        write_table(tmp_path / "p.csv", ["image", "x", "y"], [["ёж", 0, 1], ["M\u00fcller", 1, 0]]),
        write_table(tmp_path / "t.csv", ["image", "label"], truth),
    )
    assert scored["confusion"] == [[1, 0], [0, 1]]

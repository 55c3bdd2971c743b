"""Training from users' files, and the agreement of train, eval, predict and score."""

import shutil
from collections import defaultdict

import numpy as np
import pytest
from PIL import Image
from pytest import approx
from safetensors.numpy import load_file
from sklearn.metrics import roc_auc_score
from support.classify_data import QUICK, read_probabilities, read_rows, write_noise, write_table
from support.program import refusal, result, run

CLASSES = ["=dark", "light (é)"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A run on two folders of mixed sizes, channels and depths, with three copies of one image."""
    top = tmp_path_factory.mktemp("folders")
    for i in range(40):
        path = top / "data" / CLASSES[i % 2] / f"{i // 2}.png"
        image = Image.open(write_noise(path, i, level=100 + 50 * (i % 2), side=12 + i % 9))
        if i % 5 == 0:
            image.convert("RGBA").save(path)
        elif i % 5 == 1:
            Image.fromarray(np.array(image).astype(np.uint16) * 257).save(path)
    for copy in range(3):
        shutil.copy(top / "data/=dark/1.png", top / f"data/=dark/copy {copy}.png")
    options = [*QUICK, "--test-fraction", 0.2, "--out", top / "run"]
    return top, result("train", "classify", top / "data", *options)


def test_a_folder_run_agrees_with_eval_predict_and_score(trained, tmp_path):
    top, training = trained
    subsets = {row["sample"].lstrip("'"): row["subset"] for row in read_rows(top / "run/split.csv")}
    assert len({subsets[f"=dark/{name}.png"] for name in ("1", "copy 0", "copy 1", "copy 2")}) == 1
    for subset in ("val", "test"):
        assert {name.split("/")[0] for name in subsets if subsets[name] == subset} == set(CLASSES)
    assert "image-size = 15" in (top / "run/config.toml").read_text()

    again = result("eval", top / "run", "--subset", "val", "--batch-size", 3)
    assert again["samples"] == training["samples"]
    assert again["metrics"] == approx(training["metrics"], rel=1e-4)
    assert again["intervals"]["auc"] == approx(training["intervals"]["auc"])

    val = [top / "data" / name for name in subsets if subsets[name] == "val"]
    run("predict", top / "run", *val, "--out", tmp_path / "p.csv")
    assert list(read_rows(tmp_path / "p.csv")[0]) == ["image", "prediction", "'=dark", "light (é)"]
    scored = result("score", "classify", tmp_path / "p.csv", top / "data", "--partial")
    assert scored["metrics"] == approx(training["metrics"], rel=1e-4)


def test_prediction_lists_every_bad_file_or_skips_them(trained, tmp_path):
    write_noise(tmp_path / "in/good.png", 0)
    for name in ("one.png", "two.jpg"):
        (tmp_path / "in" / name).write_text("not an image")
    arguments = ["predict", trained[0] / "run", tmp_path / "in", "--out", tmp_path / "p.csv"]
    message = refusal(*arguments)
    assert "one.png" in message
    assert "two.jpg" in message
    assert result(*arguments, "--skip-unreadable")["samples"] == 1


def test_a_second_stage_with_a_pool_never_reads_validation_labels(trained, tmp_path):
    top, _ = trained
    random = np.random.default_rng(0)
    names = [row["sample"].lstrip("'") for row in read_rows(top / "run/split.csv")]
    rows = [
        [name, name.split("/")[0], random.normal(), "fm"[i % 2]] for i, name in enumerate(names)
    ]
    header = ["image", "label", "TSH", "sex"]
    table = write_table(tmp_path / "paired.csv", header, rows)
    pool = [[i % 2, random.normal(i % 2), "fm"[i % 3 == 0]] for i in range(30)]
    root = ["--root", top / "data"]
    training = result(
        "train", "classify", table, *root, *QUICK, "--out", tmp_path / "run",
        "--feature-column", "TSH", "--feature-column", "sex",
        "--pool", write_table(tmp_path / "pool.csv", header[1:], pool),
        "--init", top / "run", "--init-partial", "--split", top / "run/split.csv",
        "--train-only", "fc.*", "--train-only", "antibody_net.*",
    )  # fmt: skip
    assert training["inputs"] == "image and table"
    assert "split_leak" not in {finding["kind"] for finding in training["findings"]}

    before, after = (load_file(folder / "run/best.safetensors") for folder in (top, tmp_path))
    changed = {name for name in after if not np.array_equal(before.get(name), after[name])}
    assert len(changed) == 8
    assert all(name.startswith(("fc.", "antibody_net.")) for name in changed)
    assert after["antibody_net.Ab_fc0.weight"].shape == (1024, 3)

    # Predictions from a table without labels give the validation score, so no label went in.
    split = read_rows(tmp_path / "run/split.csv")
    val = [row for row, place in zip(rows, split, strict=True) if place["subset"] == "val"]
    blind = write_table(
        tmp_path / "blind.csv", ["sex", "image", "TSH"], [[r[3], r[0], r[2]] for r in val]
    )
    run("predict", tmp_path / "run", blind, *root, "--out", tmp_path / "p.csv")
    own = read_probabilities(tmp_path / "p.csv")[
        range(len(val)), [CLASSES.index(r[1]) for r in val]
    ]
    assert -np.log(own).mean() == approx(training["metrics"]["loss"], rel=1e-4)
    assert result("eval", tmp_path / "run", top / "data", "--keep-leaks")["inputs"] == "image-only"

    absent = ["--init", tmp_path / "absent.pth", "--init-partial", "--out", tmp_path / "other"]
    assert "absent.pth" in refusal("train", "classify", table, *root, *absent)


def test_folds_score_each_patient_with_a_model_that_never_saw_them(tmp_path):
    rows = [
        [write_noise(tmp_path / f"{i}.png", i).name, i // 2 % 2, f"p{i // 2}", 1 + i % 3]
        for i in range(32)
    ]
    table = write_table(tmp_path / "t.csv", ["image_name", "label", "case", "trust"], rows)
    options = ["--group-column", "case", "--weight-column", "trust", "--folds", 2, *QUICK]
    training = result("train", "classify", table, *options, "--out", tmp_path / "run")

    held_out = []
    for fold in ("fold-1", "fold-2"):
        split = read_rows(tmp_path / "run" / fold / "split.csv")
        sides = defaultdict(set)
        for place, row in zip(split, rows, strict=True):
            sides[row[2]].add(place["subset"])
        assert {tuple(side) for side in sides.values()} == {("train",), ("val",), ("test",)}
        held_out.append([place["sample"] for place in split if place["subset"] == "test"])
    assert sorted(held_out[0] + held_out[1]) == sorted(row[0] for row in rows)

    oof = read_probabilities(tmp_path / "run/oof.csv")
    labels, weights = (np.array([row[column] for row in rows]) for column in (1, 3))
    assert training["metrics"]["auc"] == approx(roc_auc_score(labels, oof[:, 1]))
    assert training["metrics"]["loss"] == approx((-weights * np.log(oof[range(32), labels])).mean())
    assert training["patients"]["samples"] == 16

    def predict(name, *models):
        run("predict", tmp_path / "run/fold-1", table, *models, "--out", tmp_path / name)
        return read_probabilities(tmp_path / name)

    first = predict("first.csv")
    second = 2 * predict("both.csv", "--with", tmp_path / "run/fold-2") - first
    in_first = np.array([[row[0] in held_out[0]] for row in rows])
    assert np.where(in_first, first, second) == approx(oof, abs=1e-5)
    features = ["--features", "--out", tmp_path / "f.h5"]
    assert str(tmp_path / "run/fold-1") in refusal("predict", tmp_path / "run", table, *features)


def test_the_thyroid_example_passes_its_check(tmp_path):
    run("example", "classify", tmp_path / "x", "--kind", "thyroid")
    recipe = ["--config", tmp_path / "x/recipe-fusion.toml", "--no-init-partial"]
    audit = result("check", "classify", *recipe)
    assert (audit["samples"], audit["groups"], audit["findings"]) == (300, 150, [])

"""What `fovea check classify` finds, and what stops a training."""

import shutil

import numpy as np
import pytest
from PIL import Image
from support.classify_data import write_noise, write_table
from support.program import real_data, refusal, result


def messages(audit, kind):
    return [finding["message"] for finding in audit["findings"] if finding["kind"] == kind]


def test_every_error_is_listed_before_training(tmp_path):
    rows = [[write_noise(tmp_path / f"{i}.png", i).name, "ab"[i % 2]] for i in range(12)]
    (tmp_path / "3.png").write_bytes((tmp_path / "3.png").read_bytes()[:100])
    rows[5][1], rows[6][1] = "c", ""
    table = write_table(tmp_path / "t.csv", ["image_name", "tags"], [*rows, ["gone.png", "a"]])

    audit = result("check", "classify", table, "--classes", "a,b", status=2)
    errors = [finding for finding in audit["findings"] if finding["severity"] == "error"]
    assert sorted(e["kind"] for e in errors) == ["bad_label", "bad_label", "missing", "unreadable"]
    message = refusal("train", "classify", table, "--classes", "a,b", "--out", tmp_path / "run")
    for line in (5, 7, 8, 14):
        assert f"t.csv:{line}:" in message
    assert not (tmp_path / "run").exists()


def test_every_warning(tmp_path):
    random = np.random.default_rng(0)
    header = ["image", "label", "patient", "outcome", "size", "age", "id", "site"]
    rows = []
    for i in range(64):
        label = "rare" if i == 63 else "ab"[i >= 32]
        size = random.uniform(1, 2) + (label == "b")
        name = write_noise(tmp_path / f"{i}.png", i, side=48).name
        rows.append(
            [
                name,
                label,
                i,
                f"{label}{i % 3}",
                size,
                random.integers(20, 80),
                f"x{i * 37 % 64}",
                i % 2,
            ]
        )
    shutil.copy(tmp_path / "1.png", tmp_path / "40.png")
    Image.open(tmp_path / "2.png").point(lambda value: value // 2 + 9).save(tmp_path / "3.png")
    rows[7][2] = rows[8][2]
    held_out = [rows.pop(index) for index in (41, 8, 3)]
    features = [word for name in header[3:] for word in ("--feature-column", name)]

    audit = result(
        "check", "classify", write_table(tmp_path / "train.csv", header, rows),
        "--val", write_table(tmp_path / "val.csv", header, held_out), *features,
    )  # fmt: skip
    found = sorted((finding["kind"], sorted(finding["files"])) for finding in audit["findings"])
    assert audit["samples"] == 64
    assert found == [
        ("duplicate", ["1.png", "40.png"]),
        ("feature_leak", []),
        ("feature_leak", []),
        ("label_conflict", ["1.png", "40.png"]),
        ("left_out", []),
        ("left_out", []),
        ("near_duplicate", ["2.png", "val:3.png"]),
        ("rare_class", ["63.png"]),
        ("split_leak", ["2.png", "val:3.png"]),
        ("split_leak", ["7.png", "val:8.png"]),
    ]
    assert [text.split("'")[1] for text in messages(audit, "feature_leak")] == ["outcome", "size"]


def test_a_class_that_training_lacks_is_unknown(tmp_path):
    for seed, folder in enumerate(["train/cat", "train/dog", "val/dog", "val/cta"]):
        write_noise(tmp_path / folder / "1.png", seed)
    [message] = messages(result("check", "classify", tmp_path, status=2), "bad_label")
    assert "1.png: label 'cta' is not one of cat, dog" in message


def test_busi_has_duplicates_with_conflicting_labels():
    audit = result("check", "classify", real_data("medical/busi"))
    conflicts = [set(f["files"]) for f in audit["findings"] if f["kind"] == "label_conflict"]
    assert audit["samples"] == 780
    assert {"benign/benign (433).png", "malignant/malignant (145).png"} in conflicts


def test_the_diagnosis_of_breast_usg_leaks_and_the_fair_columns_do_not():
    columns = ["Age", "Signs", "Symptoms", "Tissue_composition", "Diagnosis"]
    audit = result(
        "check", "classify", next(real_data("medical/breast_usg").glob("*.xlsx")),
        "--label-column", "Classification",
        *[word for name in columns for word in ("--feature-column", name)],
    )  # fmt: skip
    [leak] = messages(audit, "feature_leak")
    [rare] = messages(audit, "rare_class")
    assert audit["samples"] == 256
    assert "'Diagnosis'" in leak
    assert "'normal' occurs 4 times" in rare


@pytest.mark.parametrize(
    ("labels", "status", "advice"),
    [
        (["Mass", "Effusion|Mass"], 2, "--separator '|'"),
        (["Mass", "Cyst", "Cyst, Mass"], 0, "--separator ','"),
        (["3+3", "3+4", "no finding"], 0, None),
    ],
)
def test_several_labels_in_a_cell_are_not_one_class_in_silence(tmp_path, labels, status, advice):
    rows = [[write_noise(tmp_path / f"{i}.png", i), labels[i % len(labels)]] for i in range(18)]
    table = write_table(tmp_path / "t.csv", ["image", "label"], rows)
    findings = result("check", "classify", table, status=status)["findings"]
    told = [one["message"] for one in findings if "--separator" in one["message"]]
    assert [advice in message for message in told] == ([True] if advice else [])

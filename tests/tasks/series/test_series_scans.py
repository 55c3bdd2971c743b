"""Whole scans, one label, weights, slices that are not DICOM, and both stages in one command."""

import nibabel
import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file
from sklearn.metrics import roc_auc_score
from support.classify_data import read_rows, write_table
from support.program import refusal, result, run

SCANS, SLICES = 12, 4
BRIEF = ("--label-column", "lesion", "--steps", 3, "--threads", 1, "--resamples", 10)


def has_lesion(scan, position):
    return scan % 2 == 0 and position == 1


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("study"), np.random.default_rng(0)
    rows = []
    for scan in range(SCANS):
        volume = random.integers(0, 200, (SLICES, 32, 32), np.uint8)
        nibabel.save(nibabel.Nifti1Image(volume.T, np.eye(4)), folder / f"scan{scan}.nii.gz")
        for position in random.permutation(SLICES):
            name = f"{random.integers(1 << 40)}.png"
            Image.fromarray(volume[position]).save(folder / name)
            rows.append(
                [name, f"scan{scan}", position, int(has_lesion(scan, position)), position % 2]
            )
    write_table(folder / "slices.csv", ["image", "series", "position", "lesion", "trust"], rows)
    write_table(folder / "new.csv", ["image", "series", "position"], [row[:3] for row in rows])
    (folder / "slices.toml").write_text("steps = 2\nimage-size = 32\nbatch-size = 4\n")
    flags = ["--slice-config", folder / "slices.toml", "--folds", 2, *BRIEF]
    return folder, result("train", "series", folder / "slices.csv", *flags, "--out", folder / "run")


def test_one_command_trains_both_stages_on_the_same_folds(study):
    folder, trained = study
    assert (
        trained["samples"] == SCANS * SLICES
        and trained["classes"] == ["lesion"]
        and "leaks_kept" not in trained
    )
    for fold in "fold-1", "fold-2":
        assert read_rows(folder / "run" / fold / "split.csv") == read_rows(
            folder / "run-slices" / fold / "split.csv"
        )
        series, slices = (
            load_file(folder / name / fold / "best.safetensors") for name in ("run", "run-slices")
        )
        np.testing.assert_equal({name: series[f"slice_model.{name}"] for name in slices}, slices)
    assert (
        result("check", "series", folder / "slices.csv", "--label-column", "lesion")["samples"]
        == SCANS * SLICES
    )
    again = ["--slice-run", folder / "run-slices", "--folds", 3, "--out", folder / "other"]
    assert "has 2 folds" in refusal("train", "series", folder / "slices.csv", *again)


def test_each_scan_has_a_result_and_a_score(study):
    folder, trained = study
    series = {row["image"]: row["series"] for row in read_rows(folder / "slices.csv")}
    slices, scans = read_rows(folder / "run/oof.csv"), read_rows(folder / "run/oof_scans.csv")
    highest = {
        x["scan"]: max(float(row["lesion"]) for row in slices if series[row["image"]] == x["scan"])
        for x in scans
    }
    assert {row["scan"]: float(row["lesion"]) for row in scans} == highest and len(scans) == SCANS
    truth = [has_lesion(int(name[4:]), 1) for name in highest]
    assert trained["scans"]["metrics"]["auc"] == pytest.approx(
        roc_auc_score(truth, list(highest.values()))
    )


def test_a_table_without_labels_and_volumes_give_the_same_scans(tmp_path, study):
    folder = study[0]
    model, plain = folder / "run/fold-1", ["--views", 1]
    run("predict", model, folder / "new.csv", *plain, "--out", tmp_path / "table.csv")
    run("predict", model, *folder.glob("*.nii.gz"), *plain, "--out", tmp_path / "volumes.csv")
    table, volumes = (
        {
            row["scan"].split("/")[-1].split(".")[0]: float(row["lesion"])
            for row in read_rows(tmp_path / f"{name}_scans.csv")
        }
        for name in ("table", "volumes")
    )
    assert len(table) == SCANS and volumes == pytest.approx(table, abs=1e-4)
    assert read_rows(tmp_path / "volumes.csv")[1]["image"].endswith(".nii.gz[1]")


def test_a_slice_without_weight_teaches_nothing(tmp_path, study):
    folder = study[0]
    run(
        "predict",
        folder / "run-slices/fold-1",
        folder / "new.csv",
        "--features",
        "--out",
        tmp_path / "features.h5",
    )
    rows = read_rows(folder / "slices.csv")
    weights = []
    for name, changed in ("plain", None), ("unweighted", "0"), ("weighted", "1"):
        cells = [(row | {"lesion": 1} if row["trust"] == changed else row).values() for row in rows]
        labels = write_table(tmp_path / f"{name}.csv", rows[0], cells)
        flags = ["--labels", labels, "--weight-column", "trust", *BRIEF]
        run(
            "train",
            "series",
            tmp_path / "features.h5",
            *flags,
            "--val-fraction",
            0,
            "--out",
            tmp_path / name,
        )
        weights.append(load_file(tmp_path / name / "best.safetensors")["conv1d3.weight"])
    assert np.array_equal(weights[0], weights[1]) and not np.array_equal(weights[0], weights[2])

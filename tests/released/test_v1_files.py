"""The feature files, tile folders and diffusion samples of format version 1 still serve."""

import json
import shutil
import struct
from pathlib import Path

import h5py
import numpy as np
import pytest
import xxhash
from released import catalog
from released.catalog import V1
from released.stored import restore
from safetensors import safe_open
from support.program import result, run


def read_samples(path):
    with h5py.File(path) as file:
        return file["samples"][:]


def test_a_feature_file_predicts_as_its_images_do(project, expected):
    name = "series-finished"
    restore(V1, project, "features/val.h5", f"runs/{name}/best.safetensors")
    assert "features" in run("inspect", "features/val.h5").stdout
    run("predict", f"runs/{name}/best.safetensors", "features/val.h5", "--out", "out.csv")
    found = catalog.read_prediction(name, project)
    assert found == pytest.approx(expected[name]["prediction"], abs=1e-3)


def test_a_new_series_run_keeps_the_split_in_a_feature_file(project):
    restore(V1, project, "features/train.h5", "runs/slices-finished/split.csv")
    labels = ["--labels", "data/ct/slices.csv"]
    run("train", "series", "features/train.h5", *labels, "--steps", 1, "--out", "new")
    old, new = (
        {Path(row["sample"]).stem: row["subset"] for row in catalog.read_rows(Path(split))}
        for split in ("runs/slices-finished/split.csv", "new/split.csv")
    )
    assert new == old


def test_a_tile_folder_passes_its_tiling_to_a_new_model(project):
    restore(V1, project, "tiles")
    quick = ["--val-fraction", 0, "--steps", 1, "--train-only", "*.2"]
    run("train", "detect", "tiles", *quick, "--out", "new")
    assert len(catalog.read_rows(Path("new/split.csv"))) == 3
    with safe_open("new/best.safetensors", "numpy") as model:
        tiling = json.loads(model.metadata()["fovea.preprocessing"])["tiling"]
    assert (tiling["size"], tiling["overlap"]) == (32, 12)


def test_samples_score_as_released_and_count_as_finished(project, expected):
    restore(V1, project, "samples.h5", "runs/diffusion-finished")
    scored = result("score", "diffusion", "samples.h5", "data/fields/val.h5")
    assert scored["samples"] == expected["samples"]["samples"]
    for name, value in expected["samples"]["metrics"].items():
        assert scored["metrics"][name] == pytest.approx(value, rel=1e-4)

    shutil.copy("samples.h5", "before.h5")
    run("predict", "runs/diffusion-finished", *catalog.SAMPLE.split(), "--out", "samples.h5")
    assert Path("samples.h5").read_bytes() == Path("before.h5").read_bytes()


def test_sampling_carries_on_from_a_journal(project):
    restore(V1, project, "samples.h5", "stopped.h5.unfinished", "runs/diffusion-finished")
    samples = read_samples("samples.h5")
    # A first record that no model would draw shows that the journal was read.
    samples[0, 0] = 77
    values = samples[0, 0].tobytes()
    record = values + struct.pack("<Q", xxhash.xxh3_64_intdigest(values))
    journal = Path("stopped.h5.unfinished")
    job, _, records = journal.read_bytes().partition(b"\n")
    journal.write_bytes(job + b"\n" + record + records[len(record) :])

    run("predict", "runs/diffusion-finished", *catalog.SAMPLE.split(), "--out", "stopped.h5")
    np.testing.assert_allclose(read_samples("stopped.h5"), samples, atol=0.01)
    assert not journal.exists()

"""`fovea.load(...).predict(array)` against the files that `fovea predict` writes."""

import pickle

import h5py
import nibabel
import numpy as np
import pytest
import tifffile
import torch
from PIL import Image
from support.classify_data import read_probabilities, read_rows
from support.program import run
from support.suite import train_briefly

import fovea


def trained(name, folder):
    return train_briefly(name, folder), fovea.load(folder / "run")


def test_classify_and_bad_input(tmp_path):
    case, model = trained("classify", tmp_path)
    run("predict", tmp_path / "run", *case.predict, "--out", tmp_path / "p.csv")
    image = np.array(Image.open(tmp_path / "data/images/3.png"))
    for same in (model, pickle.loads(pickle.dumps(model))):
        answer = same.predict(torch.from_numpy(image), columns={"age": 3})
        np.testing.assert_allclose(answer, read_probabilities(tmp_path / "p.csv")[3], atol=1e-5)
        assert answer.prediction == [read_rows(tmp_path / "p.csv")[3]["prediction"]]
    assert (model.task, model.classes) == ("classify", ["0", "1"])

    for array, keywords, kind, words in [
        ("3.png", {}, TypeError, "array: found str"),
        (np.ones(5), {}, fovea.InputError, r"the shape \(5,\)"),
        (np.ones((0, 4)), {}, fovea.InputError, "the shape"),
        (np.ones((2, 4, 4, 3)), {}, fovea.InputError, "the shape"),
        (np.full((4, 4), np.nan), {}, fovea.InputError, "NaN"),
        (image, {"view": 2}, TypeError, "unknown keyword 'view'"),
        (image, {"views": "2"}, TypeError, "views"),
        (image, {"views": 2.5}, TypeError, "views"),
        (image, {"views": 0}, fovea.InputError, "views"),
        (image, {"spacing": (1, 1)}, TypeError, "spacing"),
        (image, {"columns": {"aeg": 3}}, fovea.InputError, "aeg"),
        (image, {"columns": [3]}, TypeError, "columns"),
    ]:
        with pytest.raises(kind, match=words):
            model.predict(array, **{"columns": {"age": 3}} | keywords)
    for path in (tmp_path / "absent", tmp_path / "p.csv"):
        with pytest.raises(fovea.InputError, match=path.name):
            fovea.load(path)


def test_segment_in_space(tmp_path):
    case, model = trained("segment", tmp_path)
    run("predict", tmp_path / "run", case.predict[0], "--probabilities", "--out", tmp_path / "out")
    scan = nibabel.load(case.predict[0])
    mask, maps = (nibabel.load(it).get_fdata() for it in sorted(tmp_path.glob("out/*.nii.gz")))
    array = scan.get_fdata().T
    np.testing.assert_array_equal(model.predict(array, affine=scan.affine), mask.T)
    found = model.predict(array, affine=scan.affine, probabilities=True)
    np.testing.assert_allclose(found, maps.swapaxes(0, 2), atol=1e-5)
    assert model.predict(array).shape == array.shape


@pytest.mark.parametrize("task", ["superres", "denoise"])
def test_restored_images_keep_their_type(task, tmp_path):
    case, model = trained(task, tmp_path)
    run("predict", tmp_path / "run", *case.predict, "--out", tmp_path / "out")
    expected = tifffile.imread(tmp_path / "out/cells_01.tif")
    found = model.predict(tifffile.imread(case.predict[0]))
    assert found.dtype == expected.dtype
    np.testing.assert_allclose(found, expected, atol=1)


def test_detect(tmp_path):
    case, model = trained("detect", tmp_path)
    run(
        "predict", tmp_path / "run", *case.predict, "--threshold", 0.02, "--out", tmp_path / "b.csv"
    )
    boxes = model.predict(Image.open(case.predict[0]), threshold=0.02)
    rows = read_rows(tmp_path / "b.csv")
    assert rows and [box.label for box in boxes] == [row["class"] for row in rows]
    corners = [[float(row[axis + str(n)]) for n in range(1, 5) for axis in "xy"] for row in rows]
    np.testing.assert_allclose([box.corners.ravel() for box in boxes], corners, atol=0.1)


def test_diffusion(tmp_path):
    _, model = trained("diffusion-fields", tmp_path)
    x = np.load(tmp_path / "data/flow.npz")["x"]
    options = ["--sample-steps", 2, "--samples", 3, "--out", tmp_path / "s.h5"]
    run("predict", tmp_path / "run", tmp_path / "data/flow.npz", *options)
    found = model.predict(x[0], sample_steps=2, samples=3)
    with h5py.File(tmp_path / "s.h5") as written:
        np.testing.assert_allclose(found, np.moveaxis(written["samples"][0], 1, -1), 1e-4, 1e-7)

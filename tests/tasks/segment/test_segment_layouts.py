"""The layouts that users have, and what `check` says of faulty ones."""

import json
import shutil

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image
from support.classify_data import read_rows, write_table
from support.dicom import ct_slice, data_set, save, save_all
from support.dicom_masks import ORIGIN, STEPS, segmentation, structures
from support.program import refusal, result, run
from support.segment_data import blobs, check, objection, train, write_pairs, write_png
from support.volumes import write_nifti


def write_predictions(folder, name="{}.png", **options):
    return write_pairs(folder, f"../unused/{name}", name, **options)


def messages(found):
    return " ".join(finding["message"] for finding in found["findings"])


@pytest.mark.parametrize(
    ("image", "mask", "flags"),
    [
        ("images/{}.png", "masks/{}.png", []),
        ("Image/{}.jpg", "Label/{}.tif", []),
        ("train/images/{}.png", "train/labels/{}.png", ["--subset", "all"]),
        ("images/img_{}.png", "masks/{}_gt.png", []),
        ("{}.png", "{}_mask.png", []),
        ("{}.png", "../outlines/{}.png", ["--masks", "outlines"]),
        ("images/volume-{}.nii", "labels/segmentation-{}.nii.gz", []),
    ],
)
def test_each_image_gets_its_own_mask(image, mask, flags, tmp_path):
    data = write_pairs(tmp_path / "data", image, mask)
    name = image.split("/")[-1].replace(".jpg", ".png")
    found = write_predictions(tmp_path / "found", name)
    scored = result("score", "segment", found, data, *flags, cwd=tmp_path)
    assert (scored["samples"], scored["metrics"]["dice"]) == (6, 1)


def test_two_observers_need_a_choice(tmp_path):
    data = write_pairs(tmp_path / "data", "{}.png", "{}_1stHO.png")
    write_pairs(data, "{}.png", "{}_2ndHO.png", values=(2, 1))
    message = objection(data)
    assert all(word in message for word in ("_1stHO", "_2ndHO", "--mask-suffix"))
    found = write_predictions(tmp_path / "found")
    for suffix, dice in ("_1stHO", 1), ("_2ndHO", 0):
        scored = result("score", "segment", found, data, "--mask-suffix", suffix)
        assert (scored["samples"], scored["metrics"]["dice"]) == (6, dice)


def test_a_table_names_channels_masks_and_patients(tmp_path):
    write_pairs(tmp_path, "a/{}.png", "b/{}.png")
    write_pairs(tmp_path, "c/{}.png", "unused/{}.png", values=(1,))
    rows = [[f"a/{i}.png", f"c/{i}.png", f"b/{i}.png", i // 2] for i in range(6)]
    table = write_table(tmp_path / "t.csv", ["t1", "t2", "mask", "patient"], rows)
    columns = ["--image-column", "t1", "--image-column", "t2"]
    trained = train(table, tmp_path / "run", *columns)
    assert (trained["samples"], trained["groups"]) == (2, 1)
    run("predict", tmp_path / "run", table, *columns, "--out", tmp_path / "out")
    assert len(list(tmp_path.glob("out/a/*.png"))) == 6
    alone = ["predict", tmp_path / "run", tmp_path / "a", "--out", tmp_path / "none"]
    assert "1 channel; expected 2" in refusal(*alone)


def write_decathlon(folder, has_channel_files):
    for index in range(6):
        image, mask = blobs((20, 18, 12), index)
        write_nifti(folder / f"labelsTr/c_{index}.nii.gz", mask)
        if has_channel_files:
            write_nifti(folder / f"imagesTr/c_{index}_0000.nii.gz", image)
            write_nifti(folder / f"imagesTr/c_{index}_0001.nii.gz", image[::-1])
        else:
            write_nifti(folder / f"imagesTr/c_{index}.nii.gz", np.stack([image, image[::-1]], 3))
    channels = {"0": "T1", "1": "T2"}
    old = {"modality": channels, "labels": {"0": "background", "1": "head", "2": "tail"}}
    new = {"channel_names": channels, "labels": {"background": 0, "head": 1, "tail": 2}}
    (folder / "dataset.json").write_text(json.dumps(new if has_channel_files else old))
    return folder


def test_channels_as_files_or_as_an_axis_train_alike(tmp_path):
    folds = [{"train": ["c_0"], "val": ["c_1"]}, {"train": ["c_1", "c_2"], "val": ["c_0", "c_5"]}]
    split = tmp_path / "splits_final.json"
    split.write_text(json.dumps(folds))
    scores = []
    for name in "axis", "files":
        data = write_decathlon(tmp_path / name, name == "files")
        trained = train(data, tmp_path / f"run-{name}", "--split", split, "--split-fold", 1)
        assert trained["split"] == {"train": 2, "val": 2, "test": 0}
        assert list(trained["classes"]) == ["head", "tail"]
        scores.append(trained["metrics"])
        out = tmp_path / f"out-{name}"
        run("predict", tmp_path / f"run-{name}", data / "imagesTr", "--out", out)
        assert {x.name for x in out.glob("*.gz")} == {f"c_{i}.nii.gz" for i in range(6)}
    assert scores[0] == scores[1]
    assert "no --split-fold 2" in objection(data, "--split", split, "--split-fold", 2)


def test_faults_of_a_decathlon_set_are_each_named(tmp_path):
    data = write_decathlon(tmp_path, True)
    (data / "labelsTr/c_0.nii.gz").unlink()
    (data / "imagesTr/c_1_0001.nii.gz").unlink()
    write_nifti(data / "labelsTr/c_2.nii.gz", blobs((20, 18, 12), 0, (1, 7))[1])
    write_nifti(data / "imagesTr/c_3_0001.nii.gz", blobs((20, 18, 11), 0)[0])
    lines = objection(data).splitlines()
    causes = ["has no mask", "1 channel; expected 2", "label 7", "another grid"]
    for index, cause in enumerate(causes):
        assert any(f"c_{index}" in line and cause in line for line in lines), cause


@pytest.mark.parametrize("text", ["", "[]", '{"labels": 3}', '{"labels": {"a": "b"}}'])
def test_a_damaged_dataset_json_is_named(text, tmp_path):
    (write_decathlon(tmp_path, False) / "dataset.json").write_text(text)
    assert "dataset.json" in objection(tmp_path)


def test_a_mask_on_another_grid_is_resampled_only_with_geometry(tmp_path):
    data = write_pairs(tmp_path / "data", "images/{}.nii", "masks/{}.nii")
    finer = blobs((20, 18, 12), 0)[1].repeat(3, 0)[::-1]
    affine = np.diag([-1 / 3, 1, 1, 1])
    affine[0, 3] = 19 + 1 / 3
    write_nifti(data / "masks/0.nii", finer, affine)
    found = write_predictions(tmp_path / "found", "{}.nii")
    assert result("score", "segment", found, data)["metrics"]["dice"] == 1

    flat = write_pairs(tmp_path / "flat")
    write_png(flat / "masks/3.png", blobs((16, 18), 0)[1])
    assert "3.png" in objection(flat)


def test_one_mask_for_two_images_is_an_error(tmp_path):
    data = write_pairs(tmp_path)
    write_png(data / "images/2.jpg", blobs((32, 36), 9)[0])
    message = objection(data)
    assert "2.jpg" in message and "2.png" in message


def test_blurred_masks_and_numbered_objects_are_recognised(tmp_path):
    data = write_pairs(tmp_path / "jpeg", mask="masks/{}.jpg", values=(255,))
    assert "JPEG" in messages(check(data))
    found = write_predictions(tmp_path / "found", values=(255,))
    assert result("score", "segment", found, data)["metrics"]["dice"] > 0.99

    run("example", "segment", tmp_path / "cells", "--dimensions", 2, "--instances")
    assert "--instances" in objection(tmp_path / "cells/scans")


def test_label_values_come_back_and_odd_cases_work(tmp_path):
    data = write_pairs(tmp_path / "data", values=(7, 200))
    write_png(data / "masks/0.png", np.zeros((32, 36), "u1"))
    for folder, array in zip(("images", "masks"), blobs((9, 7), 1, (7,)), strict=True):
        write_png(data / folder / "1.png", array)
    rows = [[f"{i}.png", "val" if i < 2 else "train"] for i in range(6)]
    split = write_table(tmp_path / "split.csv", ["sample", "subset"], rows)
    trained = train(data, tmp_path / "run", "--split", split, "--steps", 60, "--width", 8)
    assert [entry["value"] for entry in trained["classes"].values()] == [7, 200]
    run("predict", tmp_path / "run", data / "images", "--out", tmp_path / "out")
    assert np.array(Image.open(tmp_path / "out/1.png")).shape == (9, 7)
    assert set(np.unique(Image.open(tmp_path / "out/4.png"))) == {0, 7, 200}


def test_colour_images_with_colour_masks(tmp_path):
    palette = np.array([[0, 0, 0], [255, 0, 0], [0, 128, 255]], "u1")
    for index in range(6):
        image, mask = blobs((32, 36), index)
        write_png(tmp_path / f"data/images/{index}.jpg", np.dstack([image, ~image, image // 2]))
        write_png(tmp_path / f"data/masks/{index}.png", palette[mask])
    trained = train(tmp_path / "data", tmp_path / "run", "--steps", 60, "--width", 8)
    assert set(trained["classes"]) == {"#ff0000", "#0080ff"}
    run("predict", tmp_path / "run", tmp_path / "data/images", "--out", tmp_path / "out")
    found = np.array(Image.open(tmp_path / "out/5.png").convert("RGB"))
    assert (found == palette[mask]).all(2).mean() > 0.8
    scored = result("score", "segment", tmp_path / "out", tmp_path / "data")
    evaluated = result("eval", tmp_path / "run", tmp_path / "data", "--keep-leaks")
    assert scored["metrics"] == evaluated["metrics"]


def test_tiff_stacks_keep_their_voxel_size_and_large_labels(tmp_path):
    described = {"axes": "ZYX", "spacing": 2, "unit": "um"}
    for index in range(6):
        image, mask = blobs((10, 20, 24), index, (1,))
        for name, values in (
            ("images", image.astype("u2") * 200),
            ("masks", mask.astype("u2") * 300),
        ):
            (tmp_path / "data" / name).mkdir(parents=True, exist_ok=True)
            path = tmp_path / f"data/{name}/{index}.tif"
            tifffile.imwrite(path, values, imagej=True, resolution=(2, 2), metadata=described)
    train(tmp_path / "data", tmp_path / "run", "--steps", 40, "--lr", 0.01)
    scan = tmp_path / "data/images/0.tif"
    run("predict", tmp_path / "run", scan, "--probabilities", "--out", tmp_path / "out")
    found = tifffile.imread(tmp_path / "out/0.tif")
    assert found.shape == image.shape and set(np.unique(found)) == {0, 300}
    assert result("inspect", tmp_path / "out/0.tif")["spacing"] == pytest.approx([5e-4, 5e-4, 2e-3])
    (row,) = read_rows(tmp_path / "out/measurements.csv")
    assert float(row["size"]) == pytest.approx((found > 0).sum() * 0.5e-9, rel=1e-5)


def test_unlabelled_pixels_teach_nothing_and_are_not_scored(tmp_path):
    data = write_pairs(tmp_path / "data", values=(1,))
    whole = shutil.copytree(data, tmp_path / "whole")
    for index in range(6):
        mask = blobs((32, 36), index, (1,))[1]
        # As background, these would teach that most of the foreground is none.
        mask[np.arange(32) % 4 > 0] = 255
        write_png(data / f"masks/{index}.png", mask)
    found = write_predictions(tmp_path / "found", values=(1,))
    assert result("score", "segment", found, data, "--ignore-label", 255)["metrics"]["dice"] == 1
    train(data, tmp_path / "run", "--ignore-label", 255, "--steps", 80, "--lr", 0.01)
    assert result("eval", tmp_path / "run", whole, "--keep-leaks")["metrics"]["dice"] > 0.9


@pytest.mark.parametrize("kind", ["SEG", "RTSTRUCT"])
def test_dicom_series_with_their_contours(kind, tmp_path):
    box = np.zeros((16, 20), "u1")
    box[3:9, 2:12] = 1
    for index in range(4):
        header = {"SeriesInstanceUID": f"2.25.{index}", "PatientID": f"P{index}"}
        planes = blobs((8, 16, 20), index)[0].astype("i2")
        slices = [ct_slice(planes[z], ORIGIN + STEPS * [0, 0, z], **header) for z in range(8)]
        folder = save_all(slices, tmp_path / f"data/p{index}/ct").parent
        if kind == "SEG":
            series = [data_set(SeriesInstanceUID=f"2.25.{index}")]
            mask = segmentation([(1, [0, 0, 2], box)], ReferencedSeriesSequence=series)
        else:
            corners = [[1.5, 2.5], [11.5, 2.5], [11.5, 8.5], [1.5, 8.5]]
            mask = structures({(index + 1, "Leber"): [(2, corners)]})
        save(mask, folder / "outline.dcm")
    trained = train(tmp_path / "data", tmp_path / "run")
    assert list(trained["classes"]) == ["Leber"] and trained["split"]["train"] == 3

    out = tmp_path / "out"
    run("predict", tmp_path / "run", tmp_path / "data", "--out", out)
    assert [row["image"] for row in read_rows(out / "measurements.csv")] == [
        f"p{index}/ct.nii.gz" for index in range(4)
    ]
    for file in out.glob("*/*.nii.gz"):
        written = nibabel.load(file)
        assert written.shape == (20, 16, 8) and written.header.get_zooms() == tuple(STEPS)
        truth = np.zeros(written.shape, "u1")
        truth[..., 2] = box.T
        write_nifti(file, truth, written.affine)
    assert result("score", "segment", out, tmp_path / "data")["metrics"]["dice"] == 1


def test_a_folder_without_masks_lists_the_layouts(tmp_path):
    write_pairs(tmp_path / "data", "{}.png", "../elsewhere/{}.png")
    assert "dataset.json" in objection(tmp_path / "data")

"""What a listing takes, what it counts as passed over, and how it follows links."""

import os
import random

import h5py
import numpy as np
import pytest
import tifffile
from pydicom import uid
from support.classify_data import QUICK, read_rows, write_noise, write_table
from support.dicom import dicom, save
from support.program import refusal, result, run


def write_classes(folder, per_class=6, seed=0):
    for index in range(2 * per_class):
        write_noise(folder / "ab"[index % 2] / f"{index}.png", seed + index)
    return folder


def of_kind(checked, kind):
    return [finding for finding in checked["findings"] if finding["kind"] == kind]


def write_strangers(folder):
    names = ["0.jp2", "1.JP2", "2.pgm", "scan.mgh.gz"]
    for name in [*names, "README", "notes.md", "labels.csv", "0.png.aux.xml", "0.tfw"]:
        (folder / name).write_bytes(b"")
    return sorted(str(folder / name) for name in names)


def assert_counted(checked, strangers):
    (finding,) = of_kind(checked, "left_out")
    assert "(2 .jp2, 1 .mgh.gz, 1 .pgm)" in finding["message"]
    assert finding["files"] == strangers


def test_classify_counts_other_files_by_suffix_also_in_predict(tmp_path):
    data = write_classes(tmp_path / "data")
    strangers = write_strangers(data / "a")
    tifffile.imwrite(data / "a/0.png.ovr", np.zeros((8, 8), np.uint8))
    trained = result("train", "classify", data, *QUICK, "--out", tmp_path / "run")
    assert_counted(trained, strangers)
    predicted = result("predict", tmp_path / "run", data, "--out", tmp_path / "p.csv")
    assert_counted(predicted, strangers)
    assert len(read_rows(tmp_path / "p.csv")) == 12


@pytest.mark.parametrize("task", ["superres", "detect", "diffusion"])
def test_the_other_tasks_count_them_too(tmp_path, task):
    for index in range(6):
        if task == "diffusion":
            with h5py.File(tmp_path / f"event_{index}.h5", "w") as file:
                file["x"], file["y"] = np.random.default_rng(index).random((2, 1, 16, 16), "f4")
        else:
            write_noise(tmp_path / f"{index}.png", index, side=64)
            (tmp_path / f"{index}.txt").write_text("8 8 40 8 40 30 8 30 ship 0\n")
    strangers = write_strangers(tmp_path)
    fields = ["--condition", "x", "--target", "y"] if task == "diffusion" else []
    assert_counted(result("check", task, tmp_path, *fields), strangers)


def test_data_of_an_unread_format_are_named_as_the_cause(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/1.jp2").write_bytes(b"")
    assert "(1 .jp2)" in refusal("check", "classify", tmp_path)


def test_a_folder_beside_the_subsets_is_named_unless_it_is_read(tmp_path):
    write_classes(tmp_path / "train")
    holdout = write_classes(tmp_path / "holdout", seed=50)
    (tmp_path / "scripts").mkdir()
    (finding,) = of_kind(result("check", "classify", tmp_path), "left_out")
    assert finding["files"] == [str(holdout)]
    assert not of_kind(result("check", "classify", tmp_path, "--val", holdout), "left_out")


def test_parts_of_images_are_no_samples_and_other_objects_are_counted(tmp_path):
    data = write_classes(tmp_path)
    np.random.default_rng(0).integers(0, 255, (2, 16, 16), np.uint8).tofile(data / "a/scan.raw")
    (data / "a/scan.mhd").write_text(
        "ObjectType = Image\nNDims = 3\nDimSize = 16 16 2\nElementType = MET_UCHAR\n"
        "ElementDataFile = scan.raw\n"
    )
    report = dicom(np.zeros((1, 1, 2, 1), np.uint8), SOPClassUID=uid.BasicTextSRStorage)
    del report.PixelData, report.Rows, report.Columns
    save(report, data / "a/report.dcm")
    checked = result("check", "classify", data)
    assert checked["samples"] == 13
    assert [one["files"] for one in of_kind(checked, "left_out")] == [[str(data / "a/report.dcm")]]


def test_a_cell_may_name_the_folder_of_a_series(tmp_path):
    for scan in range(6):
        (folder := tmp_path / f"scans/{scan:03}").mkdir(parents=True)
        for z in range(2):
            values = np.random.default_rng([scan, z]).integers(0, 255, (1, 16, 16, 1), np.uint8)
            place = {"ImagePositionPatient": [0, 0, z], "PixelSpacing": [1, 1]}
            place["ImageOrientationPatient"] = [1, 0, 0, 0, 1, 0]
            names = {"SeriesInstanceUID": f"2.25.{scan}", "SOPInstanceUID": f"2.25.{scan}.{z}"}
            save(dicom(values, **place, **names), folder / f"{z}x.dcm")
    cells = ["scans/000", "scans/001/", "scans\\002", "003", "4", "5.0"]
    table = write_table(tmp_path / "t.csv", ["image", "label"], zip(cells, "ababab", strict=True))
    assert result("check", "classify", table)["samples"] == 6


def test_double_suffixes_pair_by_stem(tmp_path):
    truth = [["a.nii.gz", "x"], ["b.ome.tif", "y"], ["c.OME.TIFF", "x"], ["d.mha", "y"]]
    predictions = [["d", 0, 1], ["c.ome", 1, 0], ["b", 0, 1], ["a.nii", 1, 0]]
    scored = result(
        "score",
        "classify",
        write_table(tmp_path / "p.csv", ["image", "x", "y"], predictions),
        write_table(tmp_path / "t.csv", ["image", "label"], truth),
    )
    assert scored["confusion"] == [[2, 0], [0, 2]]


@pytest.mark.parametrize("link", ["val", "train/c", "train/a/site.2"])
def test_a_broken_link_is_an_error_that_can_be_skipped(tmp_path, link):
    write_classes(tmp_path / "train")
    (tmp_path / link).symlink_to("/unmounted/disk")
    (tmp_path / "weights").symlink_to("/unmounted/weights")
    (finding,) = of_kind(result("check", "classify", tmp_path, status=2), "missing")
    assert finding["files"] == [str(tmp_path / link)] and "/unmounted/disk" in finding["message"]
    skipped = result("check", "classify", tmp_path, "--skip-unreadable")
    assert skipped["samples"] == 12 and len(of_kind(skipped, "missing")) == 1


def test_a_broken_link_to_lr_images_does_not_mean_bicubic_ones(tmp_path):
    for index in range(4):
        write_noise(tmp_path / f"HR/{index}.png", index, side=64)
    (tmp_path / "LR").symlink_to("/unmounted/LR")
    (finding,) = of_kind(result("check", "superres", tmp_path, status=2), "missing")
    assert finding["files"] == [str(tmp_path / "LR")]


def test_however_folders_link_to_each_other_each_is_read_once_under_its_own_name(tmp_path):
    data, draw = tmp_path / "data", random.Random(0)
    folders = [data / "ab"[index % 2] / f"site{index}" for index in range(12)]
    images = [write_noise(folder / "1.png", seed) for seed, folder in enumerate(folders)]
    for folder in folders:
        for number, target in enumerate(draw.sample([*folders, data, data / "a", tmp_path], 10)):
            (folder / f"link{number}").symlink_to(target)
    (data / "Alias").symlink_to("b")
    write_noise(tmp_path / "elsewhere/1.png", 99)
    for name in ["a/far", "b/far"]:
        (data / name).symlink_to(tmp_path / "elsewhere")
    trained = result("train", "classify", data, *QUICK, "--out", tmp_path / "run")
    names = [str(image.relative_to(data)) for image in images]
    listed = [row["sample"] for row in read_rows(tmp_path / "run/split.csv")]
    assert sorted(listed) == sorted([*names, "a/far/1.png"])
    assert [len(finding["files"]) for finding in of_kind(trained, "left_out")] == [122]


def test_an_unreadable_subfolder_is_an_error_that_can_be_skipped(tmp_path):
    data = write_classes(tmp_path)
    (data / "lost+found").mkdir(mode=0)
    # Permissions do not stop root, but a path that is too long stops everyone.
    above = os.open(data / "a", os.O_RDONLY)
    for _ in range(17):
        os.mkdir("x" * 250, dir_fd=above)
        below = os.open("x" * 250, os.O_RDONLY, dir_fd=above)
        os.close(above)
        above = below
    os.close(above)
    (finding,) = of_kind(result("check", "classify", data, status=2), "unreadable")
    assert "cannot read the folder" in finding["message"]
    skipped = run("check", "classify", data, "--skip-unreadable").stdout
    assert "(skipped)" in skipped and "lost+found" not in skipped


@pytest.mark.parametrize("rows", [2, 300])
def test_a_wrong_root_is_named_as_the_cause(tmp_path, rows):
    cells = [[f"{index}.png", index % 2] for index in range(rows)]
    table = write_table(tmp_path / "t.csv", ["image", "label"], cells)
    lines = refusal("train", "classify", table, "--out", tmp_path / "run").splitlines()
    assert len(lines) < 5 and "--root" in lines[-1]

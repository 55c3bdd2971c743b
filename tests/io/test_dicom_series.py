"""Folders and enhanced files as volumes, and the DICOM objects that are no images."""

import numpy as np
import pydicom
import pytest
from pydicom import uid
from support.dicom import (
    CORONAL,
    ct_slice,
    data_set,
    dicom,
    enhanced,
    save,
    save_all,
    without_image,
)
from support.images import assert_decoded, decode, noise, pydicom_values
from support.program import real_data, refusal, result

SLICES = noise(6, 5, 7, high=3000, dtype=np.int16)


def stack(positions, **fields):
    return [ct_slice(SLICES[i % 6], at, **fields) for i, at in enumerate(positions)]


def inspected(path, tmp_path):
    facts = result("inspect", path, "--save", tmp_path / "saved.npy", "--overwrite")
    return facts, np.load(tmp_path / "saved.npy")[:, 0]


def volume_by_pydicom(folder):
    """Values, and the affine to RAS by PS3.3 C.7.6.2.1.1."""
    headers = {path: pydicom.dcmread(path) for path in folder.iterdir()}
    any_one = next(iter(headers.values()))
    row, column = np.reshape(np.array(any_one.ImageOrientationPatient, float), (2, 3))
    corners = {path: np.array(h.ImagePositionPatient, float) for path, h in headers.items()}
    paths = sorted(headers, key=lambda path: corners[path] @ np.cross(row, column))
    down, across = map(float, any_one.PixelSpacing)
    step = (corners[paths[-1]] - corners[paths[0]]) / (len(paths) - 1)
    affine = np.eye(4)
    affine[:3] = np.column_stack([row * across, column * down, step, corners[paths[0]]])
    values = np.concatenate([pydicom_values(path) for path in paths])[..., 0]
    return values.astype(np.float32), np.diag([-1, -1, 1, 1]) @ affine


def assert_equals_pydicom(folder, tmp_path):
    facts, values = inspected(folder, tmp_path)
    expected, affine = volume_by_pydicom(folder)
    np.testing.assert_array_equal(values, expected)
    np.testing.assert_allclose(facts["affine"], affine, atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_a_shuffled_oblique_series_equals_pydicom(tmp_path, seed):
    random = np.random.default_rng(seed)
    row, column, _ = np.linalg.qr(random.normal(size=(3, 3)))[0]
    origin, step = random.normal(0, 90, 3), np.cross(row, column) * random.uniform(0.3, 4)
    slices = [
        ct_slice(SLICES[i], origin + i * step, [*row, *column], RescaleSlope=1 + i / 2)
        for i in random.permutation(6)
    ]
    for number, data in enumerate(slices):
        data.InstanceNumber, data.RescaleIntercept = number, -number
    assert_equals_pydicom(save_all(slices, tmp_path / "series"), tmp_path)


@pytest.mark.parametrize("name", ["liver_ct_seg/ct-3slice", "lung_ct_rtstruct/dicom/image"])
def test_real_series_equal_pydicom(tmp_path, name):
    assert_equals_pydicom(real_data(f"volumes/dicom_series/{name}"), tmp_path)


def test_the_tilted_head_is_refused_with_its_figures():
    message = refusal("inspect", real_data("volumes/dicom_series/head_ct"))
    assert "tilt of 18.5 degrees" in message and "uneven steps of 1.08 to 7.00 mm" in message


def test_what_lies_beside_one_volume_is_counted(tmp_path):
    others = [
        ct_slice(noise(9, 9), 2, CORONAL, ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"]),
        ct_slice(noise(9, 9), 3, CORONAL),
        dicom(noise(1, 4, 4, 3), "RGB"),
        without_image(uid.BasicTextSRStorage),
        without_image(uid.RTStructureSetStorage),
    ]
    folders = {"export": stack(range(6)) + others, "rounded": stack([0, 0.6, 1.3, 1.9, 2.5, 3.1])}
    # Acquisitions that follow or interleave each other are one volume.
    for name, numbers in {"stepped": [1, 1, 2, 2, 3, 3], "interleaved": 3 * [1, 2]}.items():
        folders[name] = [ct_slice(SLICES[z], z, AcquisitionNumber=numbers[z]) for z in range(6)]
    paths = [save_all(files, tmp_path / name) for name, files in folders.items()]
    (tmp_path / "export/notes.txt").write_text("")
    images = assert_decoded(dict.fromkeys(paths, SLICES[..., None]))
    assert images["export"].passed_over == [
        "2 DICOM objects without an image",
        "1 file in another format",
        "1 image without a position and an orientation",
        "1 localizer",
        "1 single image of another series, orientation or phase",
    ]


def test_folders_that_are_not_one_regular_volume_are_refused(tmp_path):
    def phases(name, values):
        return [data for value in values for data in stack(range(3), **{name: value})]

    cine = [ct_slice(SLICES[z], z, TriggerTime=40 * t + z) for t in range(3) for z in range(2)]
    kinds = {
        "2 volumes: CT series 1 (3 slices, from 00.dcm), CT series 2.25.8": [
            *stack(range(3), SeriesNumber=1),
            *stack(range(3), SeriesInstanceUID="2.25.8"),
        ],
        "coronal (2 slices": stack(range(3)) + stack([[0, 1, 0], [0, 2, 0]], axes=CORONAL),
        "echo 2 (3 slices, from 03.dcm)": phases("EchoNumbers", [1, 2]),
        "time point 10 (3": phases("TemporalPositionIdentifier", [10, 9]),
        "b-value 800 (3": phases("DiffusionBValue", [0.0, 800.0]),
        "acquisition 2 (3": phases("AcquisitionNumber", [1, 2]),
        "acquisition 4 (3": [
            *stack([0, 5, 10], AcquisitionNumber=3),
            *stack([1, 6, 11], AcquisitionNumber=4),
        ],
        "phase 3 (2 slices, from 04.dcm)": cine,
        "01.dcm and 03.dcm both lie at 1.00 mm": stack([0, 1, 2, 1]),
        "uneven steps of 2.00 to 4.00 mm (are slices missing after 4.00": stack([0, 2, 4, 8]),
        "tilt of 45.0 degrees": stack([[0, z, z] for z in range(3)]),
        "found 5 x 7 pixels, but 00.dcm": [*stack([0, 1]), ct_slice(SLICES[0].T, 2)],
        "pixels of 0.75 x 0.5 mm and of 1 x 1": stack([0, 1]) + stack([2], PixelSpacing=[1, 1]),
        "02.dcm: truncated": [*stack([0, 1]), ct_slice(SLICES[0], 2, PixelData=b"cut.")],
        "the limit is": stack(range(3), Rows=30000, Columns=30000),
        "found 1 DICOM object without an image": [without_image(uid.BasicTextSRStorage)],
        "02.dcm: found an empty file": stack(range(3)),
    }
    paths = [save_all(files, tmp_path / str(index)) for index, files in enumerate(kinds.values())]
    (paths[-1] / "02.dcm").write_bytes(b"")
    for cause, path, image in zip(kinds, paths, decode(paths), strict=True):
        assert image.error.startswith(str(path)) and cause in image.error


def test_enhanced_frames_are_sorted_by_phase_and_position(tmp_path):
    order = [4, 0, 5, 2, 1, 3]
    times = [{"FrameContentSequence": [data_set(TemporalPositionIndex=9 + i // 3)]} for i in order]
    one = save_all([enhanced(SLICES[order], [2.0 * i for i in order])], tmp_path / "one")
    two = save(
        enhanced(SLICES[order], [2.0 * (i % 3) for i in order], groups=times), tmp_path / "2"
    )
    for path, time_points in ((one, None), (one / "00.dcm", None), (two, 2)):
        facts, values = inspected(path, tmp_path)
        np.testing.assert_array_equal(values, SLICES)
        assert (facts["spacing"], facts.get("time_points")) == ([0.75, 0.5, 2], time_points)

    uneven = save(enhanced(SLICES[:3], [9, 1, 0]), tmp_path / "uneven")
    facts, values = inspected(uneven, tmp_path)
    np.testing.assert_array_equal(values, SLICES[2::-1])
    assert "affine" not in facts and "uneven steps" in facts["passed_over"][0]


def test_single_images_have_the_geometry_that_they_state(tmp_path):
    placed = result("inspect", save(ct_slice(SLICES[0], [1, 2, 3]), tmp_path / "a"))
    assert placed["affine"][:3] == [[-0.75, 0, 0, -1], [0, -0.5, 0, -2], [0, 0, 9, 3]]
    flat = dicom(SLICES[:1, ..., None], PixelSpacing=[2, 3])
    sized = result("inspect", save(flat, tmp_path / "b"))
    assert (sized["spacing"], sized["anatomical"], placed["anatomical"]) == ([3, 2, 1], False, True)


def test_padding_is_no_data_under_any_rescale(tmp_path):
    values = SLICES.copy()
    values[:, 0, :2] = [-2000, -1990]

    def padded(index, slope):
        data = ct_slice(values[index], index, RescaleSlope=slope, RescaleIntercept=-1024)
        data.add_new("PixelPaddingValue", "SS", -1990)
        data.add_new("PixelPaddingRangeLimit", "SS", -2000)
        return data

    for slopes in ([-0.3, -0.3], [1, 0.1]):
        folder = save_all([padded(*pair) for pair in enumerate(slopes)], tmp_path / str(slopes))
        facts = result("inspect", folder)
        data = values[:2].reshape(2, -1)[:, 2:] * np.c_[slopes] - 1024
        assert facts["no_data_values"] == 4
        assert [facts["minimum"], facts["maximum"]] == pytest.approx([data.min(), data.max()])


def test_objects_without_an_image_are_passed_over_but_a_cut_image_is_not(tmp_path):
    for label in (0, 1):
        files = [dicom(noise(1, 8, 8, 1, seed=10 * label + seed)) for seed in range(6)]
        save_all(files, tmp_path / f"c{label}")
    others = [
        without_image(uid.BasicTextSRStorage),
        without_image(uid.GrayscaleSoftcopyPresentationStateStorage),
        without_image(uid.RTStructureSetStorage),
        without_image(uid.MRSpectroscopyStorage, Rows=1, Columns=1),
        without_image("1.3.46.670589.11.0.0.12.2"),
        dicom(noise(1, 8, 8, 1, seed=99), SOPClassUID=uid.SegmentationStorage),
    ]
    save_all(others, tmp_path / "c0/export")
    save(without_image(uid.MediaStorageDirectoryStorage, FileSetID="A"), tmp_path / "c0/DIRFILE")
    assert result("check", "classify", tmp_path)["samples"] == 12

    whole = (tmp_path / "c0/00.dcm").read_bytes()
    for name, tag in (("before_size", b"\x28\0\2\0US"), ("before_pixels", b"\xe0\x7f\x10\0")):
        (tmp_path / "c1" / name).write_bytes(whole[: whole.index(tag)])
    findings = result("check", "classify", tmp_path, "--skip-unreadable")["findings"]
    assert sum("it is truncated" in finding["message"] for finding in findings) == 2

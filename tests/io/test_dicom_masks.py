"""DICOM SEG and RTSTRUCT on their scan's grid."""

import nibabel
import nrrd
import numpy as np
import pytest
import shapely
from support.dicom import (
    ct_slice,
    save,
    save_all,
)
from support.dicom_masks import ORIGIN, STEPS, segmentation, structures
from support.images import noise
from support.program import real_data, refusal, result

SHAPE = (4, 9, 11)


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    slices = [ct_slice(noise(*SHAPE[1:]), ORIGIN + STEPS * [0, 0, z]) for z in (2, 0, 3, 1)]
    return save_all(slices, tmp_path_factory.mktemp("scan"))


def read(mask, scan, tmp_path):
    options = ["--scan", scan] if scan else ["--mask"]
    facts = result("inspect", mask, *options, "--save", tmp_path / "mask.npy", "--overwrite")
    return facts, np.load(tmp_path / "mask.npy")[:, 0]


def names(facts):
    return {entry["label"]: entry["name"] for entry in facts["labels"] if entry["label"]}


def inside(corners):
    rows, columns = np.indices(SHAPE[1:])
    return shapely.contains_xy(shapely.Polygon(corners), columns, rows)


def test_sparse_cropped_frames_that_end_within_a_byte(scan, tmp_path):
    parts = noise(4, 3, 7, high=2)
    frames = [(1, [2, 4, 3], parts[0]), (300, [2, 4, 0], parts[1]), (1, [2, 4, 1], parts[2])]
    frames.append((2, [2, 4, 1], parts[3]))
    expected = np.zeros(SHAPE)
    for segment, (column, row, level), values in frames:
        expected[level, row : row + 3, column : column + 7][values > 0] = segment
    path = save(segmentation(frames), tmp_path / "seg.dcm")
    facts, labels = read(path, scan, tmp_path)
    np.testing.assert_array_equal(labels, expected)
    assert names(facts) == {1: "Leber", 2: "Läsion", 300: "肝"}
    assert f" {(parts[2] & parts[3]).sum()} voxels" in facts["passed_over"][0]

    facts, labels = read(path, None, tmp_path)
    np.testing.assert_array_equal(labels, expected[:, 4:7, 2:9])
    assert facts["spacing"] == list(STEPS)


def test_fractions_label_maps_and_flipped_frames(scan, tmp_path):
    values = noise(*SHAPE[1:], high=101)
    kinds = [
        (segmentation([(2, [0, 0, 1], values)], "FRACTIONAL", MaximumFractionalValue=100)),
        (segmentation([(1, [0, 0, 1], 2 * (values >= 50))], "LABELMAP")),
        (segmentation([(2, [0, 8, 1], values[::-1] >= 50)], axes=[1, 0, 0, 0, -1, 0])),
    ]
    expected = np.zeros(SHAPE)
    expected[1] = 2 * (values >= 50)
    for data in kinds:
        _, labels = read(save(data, tmp_path / "seg.dcm"), scan, tmp_path)
        np.testing.assert_array_equal(labels, expected)


def test_contours_equal_shapely_with_holes_and_overlaps(scan, tmp_path):
    random = np.random.default_rng(0)

    def star(radius):
        angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
        reach = radius * random.uniform(0.7, 1, (12, 1))
        return [5, 4] + reach * np.c_[np.cos(angles), np.sin(angles)]

    ring, hole, small, wide = star(4.4), star(2), star(3), star(9)
    regions = {
        (3, "Опухоль"): [(1, small), (1.5, small), (2, [[1, 1]])],
        (8, "body"): [(0, ring), (0, hole), (1, ring), (1, ring), (3, wide)],
    }
    expected = np.zeros(SHAPE)
    expected[0], expected[3] = 8 * (inside(ring) & ~inside(hole)), 8 * inside(wide)
    expected[1] = np.where(inside(small), 3, 8 * inside(ring))
    facts, labels = read(save(structures(regions), tmp_path / "rs.dcm"), scan, tmp_path)
    np.testing.assert_array_equal(labels, expected)
    assert names(facts) == {3: "Опухоль", 8: "body"}
    assert facts["passed_over"][1:] == [
        "1 open or point contour",
        "1 contour on none of the scan's slices",
        "1 part of contours beyond the scan's edge",
    ]


def test_masks_that_do_not_lie_on_the_scan_are_refused(scan, tmp_path):
    full = np.ones(SHAPE[1:])
    far = structures({(1, "a"): [(40, [[1, 1], [5, 1], [5, 5]])]})
    kinds = {
        "it labels slice 8, and the scan has 4": segmentation([(1, [0, 0, 7], full)]),
        "starts between voxels": segmentation([(1, [0, 0, 1.5], full)]),
        "pixels of 1 x 1 mm": segmentation([(1, [0, 0, 1], full)], spacing=(1, 1)),
        "belongs to none of its segments": segmentation([(5, [0, 0, 1], full)]),
        "1 of its 1 contours are outside": far,
    }
    for cause, data in kinds.items():
        assert cause in refusal("inspect", save(data, tmp_path / "mask.dcm"), "--scan", scan)
    assert "give its scan" in refusal("inspect", tmp_path / "mask.dcm", "--mask")


def test_the_real_segmentation_equals_its_nrrd(tmp_path):
    folder = real_data("volumes/dicom_series/liver_ct_seg")
    facts, labels = read(folder / "liver.dcm", folder / "ct-3slice", tmp_path)
    expected, header = nrrd.read(str(folder / "liver_seg.nrrd"), index_order="C")
    np.testing.assert_array_equal(labels, expected)
    origin = np.array(facts["affine"])[:3, 3] * [-1, -1, 1]
    np.testing.assert_allclose(origin, header["space origin"], atol=1e-3)
    assert names(facts) == {1: "Liver"}


def test_the_real_contours_match_their_nifti(tmp_path):
    folder = real_data("volumes/dicom_series/lung_ct_rtstruct")
    facts, labels = read(folder / "dicom/mask/DCM_RS_00060.dcm", folder / "dicom", tmp_path)
    reference = nibabel.load(folder / "nifti/mask/mask.nii.gz")
    np.testing.assert_allclose(facts["affine"], reference.affine, atol=1e-3)
    expected = reference.get_fdata().T > 0
    assert 2 * (expected & (labels > 0)).sum() / (expected.sum() + (labels > 0).sum()) >= 0.98
    assert list(names(facts).values()) == ["GTV-1"]

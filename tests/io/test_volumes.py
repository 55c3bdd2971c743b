"""NIfTI, NRRD and MetaImage against nibabel, pynrrd and NumPy."""

import gzip
import zlib

import nibabel
import nrrd
import numpy as np
import pytest
from support.images import assert_decoded, noise
from support.program import real_data, refusal, result
from support.volumes import (
    FROM_LPS,
    assert_read_as,
    four_axes,
    nrrd_fields,
    oblique_affine,
    read_elsewhere,
    read_here,
    write_nifti,
)

VOXELS = noise(5, 4, 3, high=3000, dtype=np.int16) - 1000
TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"]


def as_image(voxels):
    return four_axes(voxels).transpose(2, 1, 0, 3)


@pytest.mark.parametrize("folder", ["nifti", "nrrd", "metaimage"])
def test_real_volumes_equal_the_oracle(tmp_path, folder):
    files = [file for file in real_data(f"volumes/{folder}").iterdir() if file.suffix != ".raw"]
    assert len(files) >= 5
    for file in files:
        if "bz2" in file.name:
            assert "unsupported: its voxels are encoded as 'bzip2'" in refusal("inspect", file)
        else:
            assert_read_as(file, tmp_path, *read_elsewhere(file))


def test_every_type_and_byte_order_in_any_shape(tmp_path):
    random, expected = np.random.default_rng(1), {}
    for code in [order + name for name in TYPES for order in "<>"]:
        shape = random.integers(1, 6, random.integers(2, 5))
        voxels = random.integers(0 if "u" in code else -100, 120, shape).astype(code)
        stem = f"{code[1:]}{'big' if code[0] == '>' else ''}"
        for version, suffix in ((nibabel.Nifti1Image, ".nii.gz"), (nibabel.Nifti2Image, ".nii")):
            header = version.header_class(endianness=code[0])
            version(voxels, np.eye(4), header, dtype=voxels.dtype).to_filename(
                tmp_path / (stem + suffix)
            )
            expected[tmp_path / (stem + suffix)] = as_image(voxels)
        for encoding, suffix in (("raw", ".nhdr"), ("gzip", ".nrrd"), ("ascii", "-text.nrrd")):
            nrrd.write(str(tmp_path / (stem + suffix)), voxels, {"encoding": encoding})
            expected[tmp_path / (stem + suffix)] = as_image(voxels)
    assert_decoded(expected)


def test_a_volume_larger_than_one_piece_with_its_channels_on_any_axis(tmp_path):
    voxels, expected = noise(130, 90, 50, 2, high=9999, dtype=np.int16), {}
    for axis in range(4):
        kinds = ["domain"] * 3
        kinds.insert(axis, "list")
        fields = {"kinds": kinds, "encoding": "raw"}
        nrrd.write(str(tmp_path / f"{axis}.nrrd"), np.moveaxis(voxels, 3, axis), fields)
        expected[tmp_path / f"{axis}.nrrd"] = as_image(voxels)
    whole = write_nifti(tmp_path / "whole.nii", voxels).read_bytes()
    members = [gzip.compress(whole[at : at + 300_000], 1) for at in range(0, len(whole), 300_000)]
    (tmp_path / "members.nii.gz").write_bytes(b"".join(members) + bytes(7))
    assert_decoded({**expected, tmp_path / "members.nii.gz": as_image(voxels)})


@pytest.mark.parametrize("forms", ["sform", "qform", "both", "neither", "sheared", "pair"])
def test_the_affine_is_nibabels(tmp_path, forms):
    image = (nibabel.Nifti1Pair if forms == "pair" else nibabel.Nifti1Image)(VOXELS, None)
    shear = np.eye(4) + np.diag([0, 0.3, 0], 1) * (forms == "sheared")
    image.set_qform(oblique_affine(1), code=int(forms in ("qform", "both", "pair")))
    image.set_sform(oblique_affine(2) @ shear, code=2 * (forms in ("sform", "both", "sheared")))
    image.header.set_slope_inter(0.5, -7)
    file = tmp_path / ("a.hdr" if forms == "pair" else "a.nii")
    image.to_filename(file)
    voxels, affine = read_elsewhere(file)
    assert np.array_equal(voxels[..., 0], VOXELS * 0.5 - 7)
    assert assert_read_as(file, tmp_path, voxels, affine)["anatomical"] == (forms != "neither")


def test_other_units_become_millimetres_and_time_is_named(tmp_path):
    image = nibabel.Nifti1Image(noise(3, 3, 3, 4), np.diag([2, 2, 5, 1]))
    image.header.set_xyzt_units("micron", "sec")
    image.to_filename(tmp_path / "a.nii")
    facts = result("inspect", tmp_path / "a.nii")
    assert (facts["spacing"], facts["time_points"]) == (pytest.approx([0.002, 0.002, 0.005]), 4)
    fields = {"space": "LAS", "space directions": np.eye(3), "space units": ["cm"] * 3}
    nrrd.write(str(tmp_path / "a.nrrd"), VOXELS, fields)
    assert_read_as(tmp_path / "a.nrrd", tmp_path, VOXELS, np.diag([-10.0, 10, 10, 1]))


@pytest.mark.parametrize(
    "source", ["LOCAL", "s%02d.raw 0 2 1", "LIST 2D\ns00.raw\ns01.raw\ns02.raw"]
)
def test_metaimage_as_its_writers_leave_it(tmp_path, source):
    affine = oblique_affine(3)
    spacing = np.linalg.norm(affine[:3, :3], axis=0)
    lps = FROM_LPS @ affine
    lines = [
        "ObjectType = Image",
        "NDims = 3",
        f"CompressedData = {source == 'LOCAL'}",
        "ElementByteOrderMSB = True",
        "Orientation = " + " ".join(map(str, (lps[:3, :3] / spacing).T.ravel())),
        "Position = " + " ".join(map(str, lps[:3, 3])),
        "ElementSize = " + " ".join(map(str, spacing)),
        "A note of any length = " + "x" * 9000,
        "DimSize = 5 4 3",
        "ElementType = MET_SHORT",
        f"ElementDataFile = {source}\n",
    ]
    stored = VOXELS.astype(">i2")
    for index in range(3):
        (tmp_path / f"s{index:02}.raw").write_bytes(stored[..., index].tobytes("F"))
    local = zlib.compress(stored.tobytes("F")) if source == "LOCAL" else b""
    (tmp_path / "a.mhd").write_bytes("\n".join(lines).replace("\n", "\r\n").encode() + local)
    assert_read_as(tmp_path / "a.mhd", tmp_path, VOXELS, affine)


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd"])
def test_written_volumes_read_back_equal(tmp_path, suffix):
    for seed, voxels in enumerate([VOXELS, noise(4, 3, 2, 2, high=60000, dtype=np.uint16)]):
        affine, out = oblique_affine(seed), tmp_path / f"out{seed}{suffix}"
        result("inspect", write_nifti(tmp_path / "in.nii", voxels, affine), "--save", out)
        found, found_affine = read_elsewhere(out)
        assert np.array_equal(found, four_axes(voxels))
        np.testing.assert_allclose(found_affine, affine, atol=1e-4)
        if suffix == ".nii":
            np.testing.assert_allclose(nibabel.load(out).get_qform(), affine, atol=1e-3)
    assert_read_as(out, tmp_path, voxels, affine)


def test_a_detached_header_never_replaces_anothers_raw_file(tmp_path):
    source = write_nifti(tmp_path / "in.nii", VOXELS)
    (tmp_path / "a.raw").write_text("a camera's")
    assert "would replace" in refusal(
        "inspect", source, "--save", tmp_path / "a.mhd", "--overwrite"
    )
    assert (tmp_path / "a.raw").read_text() == "a camera's"
    for _ in range(2):
        result("inspect", source, "--save", tmp_path / "b.mhd", "--overwrite")


def test_labels_of_32_bits_stay_exact(tmp_path):
    labels = np.array([0, 2**24 + 1, 2**31 - 1, 7], "u4").reshape(2, 2, 1)
    source, out = write_nifti(tmp_path / "a.nii", labels), tmp_path / "b.nrrd"
    result("inspect", source, "--mask", "--save", out)
    assert np.array_equal(nrrd.read(str(out))[0], labels)
    assert "range of int32" in refusal("inspect", write_nifti(source, labels + 1), "--mask")


def test_nan_in_a_volume_is_no_data(tmp_path):
    voxels = VOXELS.astype("f4")
    voxels[0] = np.nan
    facts = result("inspect", write_nifti(tmp_path / "a.nii", voxels))
    assert (facts["no_data_values"], facts["minimum"]) == (12, np.nanmin(voxels))
    assert facts["mean"] == [pytest.approx(np.nanmean(voxels))]


def test_duplicates_are_found_across_formats_axes_and_flips(tmp_path):
    random = np.random.default_rng(0)
    volumes = np.kron(random.integers(0, 999, (8, 6, 6, 6)), np.ones((4, 4, 4))).astype("i2")
    volumes[..., 0] = volumes[0, ..., 0]  # As the air and the table above every patient.
    for index, voxels in enumerate(volumes):
        write_nifti(tmp_path / f"class{index % 2}" / f"v{index}.nii.gz", voxels)
    nrrd.write(str(tmp_path / "class0" / "copy.nhdr"), volumes[0], nrrd_fields(np.eye(4)))
    turned = nibabel.Nifti1Image(volumes[1], np.eye(4)).as_reoriented([[2, -1], [0, 1], [1, -1]])
    turned.to_filename(tmp_path / "class1" / "turned.nii")
    checked = result("check", "classify", tmp_path)
    assert (checked["samples"], checked["groups"]) == (10, 8)
    assert not [finding for finding in checked["findings"] if finding["kind"] == "left_out"]


def test_a_real_mask_on_a_finer_grid_comes_onto_its_scan(tmp_path):
    scan, mask = (
        real_data(f"volumes/metaimage/3DCT_lung_baseline_{n}.mha") for n in ("small", "mask")
    )
    (labels, fine), (voxels, coarse) = read_elsewhere(mask), read_elsewhere(scan)
    places = nibabel.affines.apply_affine(
        np.linalg.inv(fine) @ coarse, np.moveaxis(np.indices(voxels.shape[:3]), 0, -1)
    )
    nearest = np.floor(places + 0.501).astype(int)
    found, facts = read_here(mask, tmp_path, "--scan", scan)
    assert np.array_equal(found, labels[tuple(np.moveaxis(nearest, -1, 0))]) and found.any()
    np.testing.assert_allclose(facts["affine"], coarse, atol=1e-4)

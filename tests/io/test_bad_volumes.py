"""A truncated, oversized or contradictory volume gets one message, and no library speaks."""

import gzip
import struct

import nibabel
import numpy as np
from support.images import decode, noise
from support.volumes import write_nifti

NRRD = "NRRD0004\ntype: short\ndimension: 3\nsizes: 2 2 2\nendian: little\nencoding: raw\n"
META = "NDims = 3\nDimSize = 2 2 2\nElementType = MET_SHORT\nElementDataFile = LOCAL\n"


def patched(data, offset, layout, *values):
    field = struct.pack("<" + layout, *values)
    return data[:offset] + field + data[offset + len(field) :]


def bad_niftis(folder):
    sound = write_nifti(folder / "sound.nii", noise(20, 20, 20, dtype=np.int16)).read_bytes()
    packed = gzip.compress(sound)
    return [
        (sound[:-1], "truncated: the header declares 16000 bytes of voxels, and there are 15999"),
        (packed[: len(packed) // 2], "truncated"),
        (packed[:-3], "before their checksum"),
        (sound[:200], "truncated: the file ends inside its NIfTI header"),
        (patched(sound, 344, "4s", b""), "Analyze 7.5, which is unsupported"),
        (packed[:40], "no whole NIfTI header"),
        (patched(packed, len(packed) - 8, "I", 1), "do not unpack (incorrect data check)"),
        (patched(sound, 42, "3h", 30000, 30000, 30000), "the limit is 2147483648 pixels"),
        (gzip.compress(patched(sound, 42, "3h", 1000, 1000, 1000)), "cannot hold"),
        (patched(sound, 42, "h", -5), "empty image"),
        (patched(sound, 40, "h", 9), "9 axes"),
        (patched(sound, 40, "6h", 5, 20, 20, 5, 2, 2), "unsupported: it has two axes"),
        (patched(sound, 70, "h", 2), "at least twice as many"),
        (patched(sound, 70, "h", 32), "unsupported: its voxels are COMPLEX64"),
        (patched(sound, 70, "h", 77), "damaged: the header's data type, 77"),
        (patched(sound, 108, "f", np.nan), "start at byte"),
        (patched(sound, 108, "f", 1e9), "truncated"),
        (patched(sound, 112, "2f", 2, np.inf), "intercept"),
        (patched(sound, 280, "4f", 0, 0, 0, 0), "contradicts itself"),
        (patched(sound, 344, "4s", b"ni1"), ".img, and there is no such file"),
    ]


def bad_nrrds():
    def changed(old, new):
        return NRRD.replace(old, new) + "\n" + "x" * 16

    return [
        (NRRD + "\n" + "x" * 15, "truncated"),
        (NRRD[:30], "incomplete"),
        (changed("2 2 2", "2 2"), "contradicts itself"),
        (changed("2 2 2", "4000000 1 1"), "the limit is"),
        (changed("3\nsizes: 2 2 2", "4\nsizes: 1 1 1 70000"), "70000 channels; the limit"),
        (changed("endian: little\n", ""), "endian"),
        (changed("short", "short" * 900), "no field of NRRD"),
        (changed("raw", "gzip"), "do not unpack"),
        (changed("raw", "ascii"), "expected a number"),
        (changed("raw", "hex"), "unsupported"),
        (NRRD + "space: RAS\nspace directions: (1,0,0) (2,0,0) (0,0,1)\n\n", "parallel"),
        (NRRD + "data file: gone.raw\n", "gone.raw, and there is no such file"),
        (NRRD + "data file: %s%n 1 2 1\n", "no such file"),
        (NRRD + "data file: s%d.raw 1 999999999 1\n", "expected 1 to 1000000"),
    ]


def bad_metaimages():
    def changed(old, new):
        return META.replace(old, new) + "x" * 16

    return [
        (META + "x" * 15, "truncated"),
        (META[:30], "ends before its ElementDataFile"),
        (changed("= 3", "= 300"), "unsupported: its NDims"),
        (changed("2 2 2", "2 2"), "DimSize is '2 2'; expected 3 numbers"),
        (changed("2 2 2", "2000000000 2000000000 9"), "the limit is"),
        (changed("DimSize = 2 2 2\n", ""), "has no DimSize"),
        (changed("MET_SHORT", "MET_STRING"), "unsupported: its ElementType"),
        (changed("DimSize", "ElementSpacing = 0 1 1\nDimSize"), "contradicts itself"),
        (changed("DimSize", "CompressedData = True\nDimSize"), "do not unpack"),
    ]


def test_each_bad_volume_is_refused_with_its_cause(tmp_path):
    cases = bad_niftis(tmp_path) + bad_nrrds() + bad_metaimages()
    files = [tmp_path / f"{index}.volume" for index in range(len(cases))]
    for file, (content, _) in zip(files, cases, strict=True):
        file.write_bytes(content.encode() if isinstance(content, str) else content)
    for file, image, (_, cause) in zip(files, decode(files), cases, strict=True):
        assert image.error and image.error.startswith(f"{file}: "), (file, cause)
        assert cause in image.error and "\n" not in image.error
        assert not ("unsupported" in image.error and "damaged" in image.error)


def test_what_is_passed_over_is_told(tmp_path):
    image = nibabel.Nifti1Image(noise(4, 4, 4), np.eye(4))
    image.set_qform(np.diag([-1, 1, 1, 1]), code=1, update_affine=False)
    (tmp_path / "a.nii").write_bytes(image.to_bytes() + bytes(5))
    assert decode([tmp_path / "a.nii"])[0].passed_over == [
        "a qform that mirrors its sform, so check left and right",
        "5 bytes after the voxels",
    ]

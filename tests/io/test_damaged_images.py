"""A damaged file is refused by name, or gives the right pixels. Nothing prints or crashes."""

import io
import random
import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate
from support.dicom import dicom, save
from support.images import decode, noise
from support.program import real_data


def made_files(folder):
    picture = Image.fromarray(noise(24, 40, 3))
    for name in ("a.png", "a.jpg", "a.bmp", "a.tif", "a.gif"):
        picture.save(folder / name)
    picture.save(folder / "progressive.jpg", progressive=True)
    picture.convert("P").save(folder / "palette.bmp")
    picture.convert("P").save(folder / "palette.tif", compression="tiff_lzw")
    picture.save(folder / "jpeg.tif", compression="jpeg")
    picture.save(folder / "pages.tif", save_all=True, append_images=[picture.rotate(9)] * 2)
    tifffile.imwrite(folder / "tiles.tif", noise(20, 20), tile=(16, 16), compression="zlib")
    save(dicom(noise(2, 9, 9, 1)), folder / "a.dcm")
    return sorted(folder.iterdir())


def real_files(_folder):
    names = "CT_small ExplVR_BigEnd JPGExtended SC_rgb_jpeg_dcmtk MR_small_RLE MR_small_implicit"
    names += " MR_small_jp2klossless MR_small_jpeg_ls_lossless"
    return [real_data(f"formats/dicom/{name}.dcm") for name in names.split()]


def write_variants(folder, sources, change, count):
    """The (source, variant) pairs."""
    chance = random.Random(1)
    pairs = [(path, folder / f"{n}-{path.name}") for path in sources for n in range(count)]
    for source, variant in pairs:
        variant.write_bytes(change(bytearray(source.read_bytes()), chance))
    return pairs


@pytest.mark.parametrize("files", [made_files, real_files])
def test_a_truncated_file_never_gives_other_pixels(tmp_path, files):
    def cut(content, chance):
        return content[: chance.randrange(len(content))]

    sources = files(tmp_path)
    whole = dict(zip(sources, decode(sources), strict=True))
    pairs = write_variants(tmp_path, sources, cut, 30)
    images = decode([variant for _, variant in pairs])
    for (source, variant), image in zip(pairs, images, strict=True):
        if image.error:
            assert image.error.startswith(f"{variant}: ")
        else:
            assert np.array_equal(image.pixels, whole[source].pixels), variant
    assert sum(image.error is None for image in images) < len(images) / 20


@pytest.mark.parametrize("files", [made_files, real_files])
def test_changed_bytes_never_crash_or_print(tmp_path, files):
    def scramble(content, chance):
        for _ in range(3):
            place = chance.randrange(min(len(content), chance.choice([200, 2000, 20000])))
            content[place] = chance.choice([0, 1, 255, chance.randrange(256)])
        return content

    pairs = write_variants(tmp_path, files(tmp_path), scramble, 30)
    errors = [image.error for image in decode([variant for _, variant in pairs])]
    assert any(errors)
    for (_, variant), error in zip(pairs, errors, strict=True):
        assert error is None or error.startswith(f"{variant}: ")


def declaring(side, kind, folder):
    """A small file whose header claims `side` by `side` pixels."""
    path = folder / f"{side}.{kind}"
    content = io.BytesIO()
    name = {"dcm": "JPEG2000", "jpg": "JPEG", "tif": "TIFF"}.get(kind, kind)
    Image.fromarray(noise(8, 8, 3)).save(content, name, no_jp2=True)
    data = bytearray(content.getvalue())
    if kind == "png":
        struct.pack_into(">II", data, 16, side, side)
        struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    elif kind == "jpg":
        struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, side, side)
    elif kind == "bmp":
        struct.pack_into("<ii", data, 18, side, side)
    elif kind == "tif":
        for tag in (256, 257, 278):
            struct.pack_into("<I", data, data.index(struct.pack("<HHI", tag, 4, 1)) + 8, side)
    else:
        struct.pack_into(">II", data, 8, side, side)
        header = {"Rows": side, "Columns": side, "PixelData": encapsulate([bytes(data)])}
        return save(dicom(noise(1, 8, 8, 3), "RGB", syntax=uid.JPEG2000, **header), path)
    path.write_bytes(data)
    return path


def test_a_small_file_that_declares_a_huge_image_is_refused_by_its_header(tmp_path):
    kinds = ["png", "jpg", "bmp", "tif", "dcm"]
    images = decode([declaring(side, kind, tmp_path) for side in (60000, 40000) for kind in kinds])
    for image in images[:5]:
        assert "60000 x 60000 pixels; the limit is" in image.error
    for image in images[5:]:
        assert "cannot hold" in image.error or "the file lacks strip" in image.error

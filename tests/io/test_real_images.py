"""Every file of the public format collections equals what an independent reader gives."""

import struct
import zlib

import numpy as np
import tifffile
from PIL import Image, ImageSequence
from support.images import assert_decoded, decode, pillow_values, pydicom_values
from support.program import real_data


def files_in(name, count):
    paths = sorted(path for path in real_data(f"formats/{name}").iterdir() if path.suffix != ".txt")
    assert len(paths) == count
    return paths


def png_chunks(path):
    data, chunks = path.read_bytes()[8:], {}
    while data:
        length, name = struct.unpack(">I4s", data[:8])
        chunks[name] = chunks.get(name, b"") + data[8 : 8 + length]
        data = data[12 + length :]
    return chunks


def deep_png_values(path):
    """Pillow cuts 16-bit colour to 8 bits, so this undoes the filters of a plain PNG itself."""
    chunks = png_chunks(path)
    width, height = struct.unpack(">II", chunks[b"IHDR"][:8])
    rows = np.frombuffer(zlib.decompress(chunks[b"IDAT"]), np.uint8).reshape(height, -1)
    step = (rows.shape[1] - 1) // width
    plain = np.zeros((height + 1, (width + 1) * step), int)
    for y, x in np.ndindex(height, width * step):
        near = left, above, corner = plain[y + 1, x], plain[y, x + step], plain[y, x]
        paeth = min(near, key=lambda value: abs(left + above - corner - value))  # noqa: B023
        guess = (0, left, above, (left + above) // 2, paeth)[rows[y, 0]]
        plain[y + 1, x + step] = (guess + int(rows[y, x + 1])) % 256
    values = plain[1:, step:].astype(np.uint8).view(">u2").reshape(height, width, -1)
    if b"tRNS" in chunks:
        clear = (values == np.frombuffer(chunks[b"tRNS"], ">u2")).all(axis=-1)
        values = np.dstack([values, np.where(clear, 0, 65535)])
    return values


def png_values(path):
    chunks = png_chunks(path)
    bits, colour_type = chunks[b"IHDR"][8:10]
    if bits == 16:
        # Each interlaced file of the suite has a plain twin with the same pixels.
        return deep_png_values(path.with_name(path.name.replace("basi", "basn")))
    if b"tRNS" not in chunks:
        return pillow_values(path)
    if colour_type != 0:
        return pillow_values(path, "RGBA")
    grey = pillow_values(path)
    clear = int.from_bytes(chunks[b"tRNS"]) * 255 // (2**bits - 1)
    return np.dstack([grey, np.where(grey == clear, 0, 255)])


def test_png_suite():
    images = assert_decoded({path: png_values(path) for path in files_in("png", 44)})
    assert (images["basn0g01.png"].full_scale, images["basn6a16.png"].full_scale) == (255, 65535)
    assert images["tbbn3p08.png"].alpha and not images["tp0n3p08.png"].alpha


def test_jpeg_colour_spaces_and_orientations():
    paths = files_in("jpeg", 3) + files_in("jpeg_exif", 8)
    images = assert_decoded({path: pillow_values(path) for path in paths})
    assert images["Portrait_6.jpg"].shape == [1, 1800, 1200, 3]


def tiff_values(path):
    if path.name == "multipage.tiff":
        with Image.open(path) as image:
            pages = [np.asarray(page.convert("RGB")) for page in ImageSequence.Iterator(image)]
        return np.stack(pages[:2])
    if "16bit_RGB" in path.name:
        # The tiled file is the same picture, in a compression that tifffile alone does not read.
        return tifffile.imread(path.with_name("tiff_16bit_RGB.tiff"))
    return pillow_values(path)


def test_tiff():
    images = assert_decoded({path: tiff_values(path) for path in files_in("tiff", 10)})
    assert images["12bit.cropped.tif"].full_scale == 4095
    assert images["multipage.tiff"].passed_over == ["1 pages of another size or type"]


def test_dicom():
    paths = files_in("dicom", 23)
    # Lossy JPEG leaves the rounding to the decoder, and pydicom has none for 12 bits.
    colour, deep = (paths[0].with_stem(name) for name in ("SC_rgb_jpeg_dcmtk", "JPGExtended"))
    assert_decoded({path: pydicom_values(path) for path in paths if path not in (colour, deep)})
    assert_decoded({colour: pydicom_values(colour)}, tolerance=1)
    assert decode([deep])[0].shape == [1, 1024, 256, 1]


def test_twelve_bit_jpeg_equals_gdcm():
    import gdcm

    path = real_data("formats/dicom/JPGExtended.dcm")
    reader = gdcm.ImageReader()
    reader.SetFileName(str(path))
    assert reader.Read()
    raw = reader.GetImage().GetBuffer().encode("utf-8", "surrogateescape")
    assert_decoded({path: np.frombuffer(raw, np.uint16).reshape(1024, 256)}, tolerance=1)

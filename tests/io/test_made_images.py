"""Kinds of PNG, JPEG, TIFF and BMP that the public collections lack."""

import struct

import numpy as np
import tifffile
from PIL import Image
from support.images import assert_decoded, noise, pillow_values


def test_orientations_in_every_format_that_has_them(tmp_path):
    expected = {}
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        for suffix in ("png", "jpg"):
            path = tmp_path / f"{orientation}.{suffix}"
            Image.fromarray(noise(5, 7, 3)).save(path, exif=exif)
            expected[path] = pillow_values(path)
        for layout in ({"tile": (16, 16)}, {"planarconfig": "separate"}):
            path = tmp_path / f"{orientation}{next(iter(layout))}.tif"
            values = noise(5, 7, 3) if "tile" in layout else noise(5, 7, 3).transpose(2, 0, 1)
            tags = [(0x0112, "H", 1, orientation)]
            tifffile.imwrite(path, values, photometric="rgb", extratags=tags, **layout)
            expected[path] = expected[tmp_path / f"{orientation}.png"]
    assert_decoded(expected)


def test_jpeg_kinds_under_any_name_and_with_trailing_bytes(tmp_path):
    expected = {}
    kinds = [{}, {"progressive": True}, {"subsampling": 0}, {"restart_marker_rows": 1}]
    for index, options in enumerate(kinds):
        for mode in ("L", "RGB", "CMYK"):
            path = tmp_path / f"é [{index}] {mode}.png"
            Image.fromarray(noise(37, 21, 3)).convert(mode).save(path, "JPEG", **options)
            expected[path] = pillow_values(path)
            path.write_bytes(path.read_bytes() + b"\xff\xd8 a phone's trailer" * 9)
    assert_decoded(expected)


def test_tiff_types_and_layouts(tmp_path):
    layouts = [
        {"rowsperstrip": 5},
        {"byteorder": ">", "compression": "zlib"},
        {"tile": (16, 32), "bigtiff": True},
        {"planarconfig": "separate", "rowsperstrip": 4, "compression": "zlib"},
        {"planarconfig": "separate", "tile": (16, 16), "byteorder": ">"},
    ]
    expected = {}
    for dtype in ("u1", "i1", "u2", "i2", "u4", "i4", "i8", "f2", "f4", "f8"):
        values = (noise(2, 19, 35, 5, high=2000, dtype=int) - (0 if "u" in dtype else 900)) * 3
        values = (values / 7 if "f" in dtype else values).astype(dtype)
        for index, layout in enumerate(layouts):
            path = tmp_path / f"{dtype}-{index}.tif"
            stored = np.moveaxis(values, -1, 1) if "planarconfig" in layout else values
            tifffile.imwrite(
                path, stored, photometric="minisblack", **{"planarconfig": "contig", **layout}
            )
            expected[path] = values
    images = assert_decoded(expected)
    assert [images[f"{dtype}-0.tif"].full_scale for dtype in ("u1", "u2", "i2")] == [255, 65535, 0]


def test_tiff_colour_spaces_and_compressions(tmp_path):
    picture = Image.fromarray(noise(21, 37, 4))
    kinds = [("1", "group4"), ("1", "raw"), ("P", "tiff_lzw"), ("LA", "packbits"), ("L", "jpeg")]
    kinds += [("RGBA", "tiff_lzw"), ("CMYK", "raw"), ("RGB", "jpeg"), ("YCbCr", "jpeg")]
    kinds += [("YCbCr", "tiff_lzw")]
    expected = {}
    for mode, compression in kinds:
        path = tmp_path / f"{mode}-{compression}.tif"
        source = picture if "A" in mode else picture.convert("RGB")
        source.convert(mode).save(path, compression=compression)
        expected[path] = pillow_values(path)
    inks = tmp_path / "inks.tif"
    Image.frombytes("CMYK", picture.size, picture.tobytes()).save(inks)
    expected[inks] = pillow_values(inks)

    tifffile.imwrite(tmp_path / "negative.tif", noise(6, 9), photometric="miniswhite")
    expected[tmp_path / "negative.tif"] = 255 - noise(6, 9)
    palette = noise(3, 256, high=65536, dtype=np.uint16)
    tifffile.imwrite(tmp_path / "deep.tif", noise(6, 9), photometric="palette", colormap=palette)
    expected[tmp_path / "deep.tif"] = palette.T[noise(6, 9)]
    with tifffile.TiffWriter(tmp_path / "pyramid.tif") as pyramid:
        pyramid.write(noise(32, 32))
        pyramid.write(noise(16, 16), subfiletype=1)
    expected[tmp_path / "pyramid.tif"] = noise(32, 32)

    images = assert_decoded(expected)
    assert {name for name, image in images.items() if image.alpha} == {
        "LA-packbits.tif",
        "RGBA-tiff_lzw.tif",
    }


def bmp(width, height, bits, data, *, coding=0, palette=b"", masks=(), size=40):
    if size == 12:
        header = struct.pack("<IHHHH", size, width, height, 1, bits)
    else:
        fields = size, width, height, 1, bits, coding, len(data), 0, 0, len(palette) // 4, 0
        header = struct.pack(f"<IiiHHIIiiII{len(masks)}I", *fields, *masks).ljust(size, b"\0")
    offset = 14 + len(header) + len(palette)
    return b"BM" + struct.pack("<III", offset + len(data), 0, offset) + header + palette + data


def test_bmp_kinds(tmp_path):
    def rows(bits):
        return noise(3, (7 * bits + 31) // 32 * 4).tobytes()

    runs_8 = bytes([4, 9, 0, 3, 1, 2, 3, 0, 0, 0, 7, 200, 0, 0, 2, 5, 5, 6, 0, 1])
    runs_4 = bytes([3, 0x9A, 0, 4, 0x12, 0x34, 0, 0, 7, 0xF1, 0, 0, 7, 0x55, 0, 1])
    files = {
        "4": bmp(7, 3, 4, rows(4), palette=noise(64).tobytes()),
        "os2": bmp(7, 3, 8, rows(8), palette=noise(768).tobytes(), size=12),
        "555": bmp(7, 3, 16, rows(16)),
        "565": bmp(7, 3, 16, rows(16), coding=3, masks=(0xF800, 0x7E0, 0x1F)),
        "top-down": bmp(7, -3, 24, rows(24)),
        "32": bmp(7, 3, 32, rows(32)),
        "alpha": bmp(
            7, 3, 32, rows(32), coding=3, masks=(255 << 16, 255 << 8, 255, 255 << 24), size=124
        ),
        "rle8": bmp(7, 3, 8, runs_8, coding=1, palette=noise(1024).tobytes()),
        "rle4": bmp(7, 3, 4, runs_4, coding=2, palette=noise(64).tobytes()),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    for mode in ("1", "L", "P", "RGB"):
        Image.fromarray(noise(5, 11, 3)).convert(mode).save(tmp_path / mode, "BMP")
    expected = {path: pillow_values(path) for path in tmp_path.iterdir()}

    greys = bytes(value for level in range(10) for value in (level, level, level, 0))
    jump = bytes([1, 7, 0, 2, 1, 1, 1, 9, 0, 1])
    (tmp_path / "jump").write_bytes(bmp(3, 3, 8, jump, coding=1, palette=greys))
    expected[tmp_path / "jump"] = np.array([[0, 0, 0], [0, 0, 9], [7, 0, 0]])
    assert assert_decoded(expected)["alpha"].alpha

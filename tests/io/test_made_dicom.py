"""Kinds of DICOM that the public collection lacks."""

import io

import numpy as np
import pytest
from imagecodecs import jpeg8_encode, jpegls_encode
from PIL import Image
from pydicom import dcmwrite, uid
from pydicom.encaps import encapsulate
from support.dicom import data_set, dicom, save
from support.images import assert_decoded, decode, noise, pydicom_values

WORDS = noise(2, 6, 8, 1, high=65536, dtype=np.uint16)
COLOURS = noise(2, 6, 8, 3)


def compressed(data, syntax, frames, fragments=1):
    data.file_meta.TransferSyntaxUID = syntax
    data.PixelData = encapsulate(frames, fragments_per_frame=fragments, has_bot=False)
    return data


def encoded(frame, *arguments, **options):
    content = io.BytesIO()
    Image.fromarray(frame.squeeze()).save(content, *arguments, **options)
    return content.getvalue()


def run_length(data):
    data.compress(uid.RLELossless, encoding_plugin="pydicom")
    return data


def table(descriptor, entries):
    item = data_set()
    item.add_new("LUTDescriptor", "US", descriptor)
    item.add_new("LUTData", "US", entries)
    return item


def test_stored_values_equal_pydicom(tmp_path):
    palette = {}
    for seed, colour in enumerate(("Red", "Green", "Blue")):
        palette[f"{colour}PaletteColorLookupTableDescriptor"] = [200, 20, 8]
        palette[f"{colour}PaletteColorLookupTableData"] = noise(200, seed=seed).tobytes()
    floats = dicom(WORDS.astype(np.float32) / 7)
    floats.FloatPixelData = floats.PixelData
    del floats.PixelData
    kinds = {
        "overlay bits": dicom(WORDS, bits=12),
        "signed 12": dicom(WORDS.view(np.int16), bits=12),
        "signed 8": dicom(COLOURS[..., :1].astype(np.int8)),
        "32": dicom(WORDS.astype(np.uint32) * 200),
        "float": floats,
        "fractions": dicom(WORDS, RescaleSlope="0.25", RescaleIntercept="+1.5e1"),
        "not inverted": dicom(WORDS, "MONOCHROME1"),
        "big-endian": dicom(WORDS.astype(">i2"), syntax=uid.ExplicitVRBigEndian),
        "deflated": dicom(WORDS, syntax=uid.DeflatedExplicitVRLittleEndian),
        "table": dicom(WORDS % 9, ModalityLUTSequence=[table([4, 2, 16], [5, 900, 7, 40000])]),
        "palette": dicom(COLOURS[..., :1], "PALETTE COLOR", **palette),
        "planar": dicom(COLOURS, "RGB", PlanarConfiguration=1),
        "ybr": dicom(COLOURS, "YBR_FULL"),
        "ybr 422": dicom(COLOURS, "YBR_FULL_422", PixelData=COLOURS[..., :2].tobytes()),
        "rle rgb 16": run_length(dicom(COLOURS.astype(np.uint16) * 201, "RGB")),
        "fragments": compressed(
            dicom(WORDS), uid.JPEG2000Lossless, [encoded(w, "JPEG2000") for w in WORDS], 3
        ),
    }
    paths = [save(data, tmp_path / name) for name, data in kinds.items()]
    images = assert_decoded({path: pydicom_values(path) for path in paths})
    assert (images["overlay bits"].full_scale, images["fractions"].full_scale) == (4095, 0)


def test_values_that_pydicom_leaves_to_its_caller(tmp_path):
    def rescale(slope):
        setting = data_set(RescaleSlope=slope, RescaleIntercept=-5)
        return data_set(PixelValueTransformationSequence=[setting])

    mask = WORDS % 2
    packed = np.packbits(mask, bitorder="little").tobytes()
    narrow = noise(4, 3, 3, 1, high=2)
    padded = np.packbits(narrow.reshape(4, -1), axis=1, bitorder="little").tobytes()
    frames = [encoded(frame, "JPEG", keep_rgb=True) for frame in COLOURS]
    kinds = {
        "shared": (dicom(WORDS, SharedFunctionalGroupsSequence=[rescale(2)]), WORDS * 2.0 - 5),
        "per frame": (
            dicom(WORDS, PerFrameFunctionalGroupsSequence=[rescale(2), rescale(3)]),
            WORDS * np.reshape([2, 3], (2, 1, 1, 1)) - 5,
        ),
        "high bits": (dicom(WORDS, bits=12, HighBit=15), WORDS >> 4),
        "one bit": (dicom(mask, bits=1, BitsAllocated=1, PixelData=packed), mask * 255),
        "one bit, frames on whole bytes": (
            dicom(narrow, bits=1, BitsAllocated=1, PixelData=padded),
            narrow * 255,
        ),
        "rgb jpeg": (
            compressed(dicom(COLOURS, "RGB"), uid.JPEGBaseline8Bit, frames, 2),
            np.stack([Image.open(io.BytesIO(frame)) for frame in frames]),
        ),
    }
    assert_decoded({save(data, tmp_path / name): values for name, (data, values) in kinds.items()})


def test_files_without_preamble_and_with_open_ended_sequences(tmp_path):
    expected = {}
    for implicit in (True, False):
        icon = dicom(COLOURS, "RGB")
        icon.is_undefined_length_sequence_item = True
        data = dicom(WORDS, IconImageSequence=[icon])
        data["IconImageSequence"].is_undefined_length = True
        del data.file_meta
        path = tmp_path / f"IM{implicit:04}"
        data.save_as(path, implicit_vr=implicit, little_endian=True)
        path.write_bytes(path.read_bytes() + b"\0\0\0")
        expected[path] = WORDS
    assert_decoded(expected)


@pytest.mark.filterwarnings("ignore")
def test_headers_that_contradict_their_pixels_are_refused(tmp_path):
    frames = [encoded(frame, "JPEG") for frame in COLOURS]
    report = dicom(WORDS)
    del report.PixelData
    kinds = {
        "has no pixels": report,
        "declares 96 bytes of pixels; found 192": dicom(WORDS, NumberOfFrames=1),
        "declares 288 bytes": dicom(WORDS, NumberOfFrames=3),
        "RescaleSlope is 0": dicom(WORDS, RescaleSlope=0),
        "photometric interpretation": dicom(WORDS, "RGB"),
        "17 bits stored": dicom(WORDS, bits=17),
        "lookup table": dicom(WORDS, "PALETTE COLOR"),
        "4.102": compressed(dicom(COLOURS, "RGB"), uid.MPEG4HP41, frames),
        "2 frames; found 1": compressed(dicom(COLOURS, "RGB"), uid.JPEGBaseline8Bit, frames[:1]),
        "declares 8 x 9": compressed(dicom(COLOURS, "RGB", Rows=9), uid.JPEGBaseline8Bit, frames),
        "truncated JPEG": compressed(
            dicom(COLOURS, "RGB"), uid.JPEGBaseline8Bit, [frame[:-20] for frame in frames]
        ),
    }
    paths = [save(data, tmp_path / str(index)) for index, data in enumerate(kinds.values())]
    for cause, path, image in zip(kinds, paths, decode(paths), strict=True):
        assert image.error.startswith(f"{path}: ") and cause in image.error


def test_overlay_bits_are_dropped_from_lossless_streams(tmp_path):
    frames = WORDS[..., 0]
    streams = {
        uid.JPEGLosslessSV1: [jpeg8_encode(f, lossless=True, bitspersample=16) for f in frames],
        uid.JPEGLSLossless: [jpegls_encode(frame) for frame in frames],
        uid.JPEG2000Lossless: [encoded(frame, "JPEG2000") for frame in frames],
    }
    kinds = {name: compressed(dicom(WORDS, bits=12), name, data) for name, data in streams.items()}
    kinds[uid.JPEG2000Lossless].add_new(0x60000100, "US", 16)
    assert_decoded({save(data, tmp_path / name): WORDS % 4096 for name, data in kinds.items()})


def test_big_endian_without_a_preamble(tmp_path):
    data = dicom(WORDS.astype(">u2"))
    del data.file_meta
    dcmwrite(tmp_path / "IM1", data, implicit_vr=False, little_endian=False, force_encoding=True)
    assert_decoded({tmp_path / "IM1": WORDS})

"""A network sees in a DICOM file what pydicom shows."""

import h5py
import numpy as np
import pytest
from pydicom.pixels import apply_modality_lut, apply_voi_lut
from support.dicom import data_set, dicom, save_all
from support.images import noise
from support.program import run

STORED = noise(1, 16, 16, 1, high=1000, dtype=np.uint16)
WINDOW = {"WindowCenter": 500, "WindowWidth": 400}


def trained(folder, *options):
    for label in (0, 1):
        images = [dicom(noise(1, 16, 16, 1, seed=9 * label + seed)) for seed in range(4)]
        save_all(images, folder / f"data/{label}")
    brief = ["--steps", 1, "--threads", 1, "--val-fraction", 0, *options]
    run("train", "classify", folder / "data", *brief, "--out", folder / "run")
    return folder / "run"


def assert_seen_alike(model, pairs, folder):
    save_all([data for pair in pairs.values() for data in pair], folder / "pairs")
    run("predict", model, folder / "pairs", "--features", "--threads", 1, "--out", folder / "f.h5")
    with h5py.File(folder / "f.h5") as file:
        features = file["features"][:].reshape(len(pairs), 2, -1)
    for name, (found, expected) in zip(pairs, features, strict=True):
        assert np.abs(found - expected).max() < 1e-3 * expected.max(), name


def shown(brightness):
    return dicom(np.round(65535 * brightness).astype(np.uint16))


def by_pydicom(data, black, white, inverted=False):
    values = apply_modality_lut(data.pixel_array, data)
    values = apply_voi_lut(values.astype(int) if "VOILUTSequence" in data else values, data)
    brightness = ((values - black) / (white - black))[None, ..., None]
    return data, shown(1 - brightness if inverted else brightness)


def voi_table(first, value_type):
    item = data_set()
    item.add_new("LUTDescriptor", value_type, [600, first, 12])
    item.add_new("LUTData", "US", [int(4000 * (i / 599) ** 3) for i in range(600)])
    return [item]


@pytest.mark.filterwarnings("ignore")
def test_header_rules(tmp_path):
    exact = {"WindowCenter": 0.5, "WindowWidth": 0.8, "VOILUTFunction": "LINEAR_EXACT"}
    sigmoid = WINDOW | {"VOILUTFunction": "SIGMOID"}
    inverse = WINDOW | {"PresentationLUTShape": "INVERSE"}
    signed = STORED.astype(np.int16) - 500
    colours = noise(1, 16, 16, 3)
    palette = {}
    for colour in ("Red", "Green", "Blue"):
        palette[f"{colour}PaletteColorLookupTableDescriptor"] = [256, 0, 16]
        palette[f"{colour}PaletteColorLookupTableData"] = np.arange(0, 65536, 257, "<u2").tobytes()
    padded, filled = signed.copy(), signed.copy()
    padded[0, 0, :2], filled[0, 0, :2] = -32768, signed.ravel()[2:].min()
    padded = dicom(padded)
    padded.add_new("PixelPaddingValue", "SS", -32768)
    few_bits = dicom((STORED % 16).astype(np.uint8), bits=4, WindowCenter=7, WindowWidth=9)
    pairs = {
        "sigmoid": by_pydicom(dicom(STORED, **sigmoid), 0, 65535),
        "inverted sigmoid": by_pydicom(dicom(STORED, "MONOCHROME1", **sigmoid), 0, 65535, True),
        "exact": by_pydicom(
            dicom(STORED, RescaleSlope=1e-3, RescaleIntercept=0, **exact), 0, 65.535
        ),
        "inverse": by_pydicom(dicom(STORED, **inverse), 0, 65535, True),
        "inverse once": by_pydicom(dicom(STORED, "MONOCHROME1", **inverse), 0, 65535, True),
        "table": by_pydicom(dicom(STORED, VOILUTSequence=voi_table(200, "US"), **WINDOW), 0, 4095),
        "inverted signed table": by_pydicom(
            dicom(signed, "MONOCHROME1", VOILUTSequence=voi_table(-300, "SS")), 0, 4095, True
        ),
        "few bits": by_pydicom(few_bits, 0, 15),
        "rgb": (dicom(colours, "RGB", **WINDOW), dicom(colours, "RGB")),
        "palette": (
            dicom(colours[..., :1], "PALETTE COLOR", **palette, **WINDOW),
            shown(colours[..., :1] / 255),
        ),
        "padding": (padded, dicom(filled)),
    }
    assert_seen_alike(trained(tmp_path), pairs, tmp_path)


def test_fixed_windows_leave_colour_images_alone(tmp_path):
    model = trained(tmp_path, "--window", "fixed", "--window-levels", "1000/511")
    grey = noise(1, 16, 16, 1)
    in_window = dicom(grey, RescaleSlope=2, RescaleIntercept=744.5)
    assert_seen_alike(model, {"rgb": (dicom(grey.repeat(3, -1), "RGB"), in_window)}, tmp_path)

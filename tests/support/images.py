"""Decodes many images with one start of the library, and gives what other readers see."""

import json
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pydicom
from PIL import Image, ImageOps
from pydicom.pixels import apply_color_lut, apply_modality_lut
from safetensors.numpy import load_file
from support.program import FOVEA


def decode(paths):
    """For each path: `pixels` [frames, height, width, channels] and more, or `error`."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "values.safetensors"
        program = FOVEA.resolve().parent / "images_probe"
        done = subprocess.run([program, out, *paths], capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, ""), "no codec may print or crash"
        values = load_file(out)
    images = []
    for index, fields in enumerate(json.loads(done.stdout)):
        image = SimpleNamespace(**{"error": None, "pixels": values.get(str(index)), **fields})
        assert image.error or list(image.pixels.shape) == image.shape, paths[index]
        images.append(image)
    return images


def assert_decoded(expected, tolerance=0):
    """`expected` maps paths to arrays, whose frame and channel axes may be left out."""
    assert expected
    images = dict(zip(expected, decode(list(expected)), strict=True))
    for path, wanted in expected.items():
        assert images[path].error is None
        wanted = wanted[..., None] if wanted.ndim == 2 else wanted
        wanted = wanted[None] if wanted.ndim == 3 else wanted
        assert images[path].pixels.shape == wanted.shape, path
        difference = images[path].pixels.astype(float) - wanted.astype(np.float32)
        assert np.abs(difference).max() <= tolerance, path
    return {path.name: image for path, image in images.items()}


def pillow_values(path, mode=None):
    with Image.open(path) as image:
        upright = ImageOps.exif_transpose(image)
        usual = {"1": "L", "P": "RGB", "CMYK": "RGB", "YCbCr": "RGB"}.get(upright.mode)
        return np.asarray(upright.convert(mode or usual) if mode or usual else upright)


def pydicom_values(path):
    data = pydicom.dcmread(path)
    if data.PhotometricInterpretation == "PALETTE COLOR":
        values = apply_color_lut(data.pixel_array, data)
    else:
        values = apply_modality_lut(data.pixel_array, data)
    return values.reshape(int(data.get("NumberOfFrames", 1)), data.Rows, data.Columns, -1)


def noise(*shape, high=256, dtype=np.uint8, seed=0):
    return np.random.default_rng(seed).integers(0, high, shape).astype(dtype)

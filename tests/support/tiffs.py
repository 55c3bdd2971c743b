"""Asks the library about many TIFFs and masks in one start."""

import json
import subprocess
from types import SimpleNamespace

import numpy as np
from support.program import FOVEA


def ask(jobs):
    """The answers of tests/io/tiff_probe.cpp, with `labels` as an array, or `error`."""
    program = FOVEA.resolve().parent / "tiff_probe"
    done = subprocess.run([program, json.dumps(jobs, default=str)], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), "no codec may print or crash"
    answers = [SimpleNamespace(**{"error": None, **fields}) for fields in json.loads(done.stdout)]
    for answer in answers:
        if hasattr(answer, "labels"):
            answer.labels = np.reshape(answer.labels, answer.shape)
    return answers


def described(paths):
    """By file name, what each file says of itself."""
    answers = ask([{"image": path} for path in paths])
    assert [answer.error for answer in answers] == [None] * len(answers)
    return {path.name: answer for path, answer in zip(paths, answers, strict=True)}


def as_frames(values, axes):
    """[frames, height, width, channels] of an array with tifffile's axis letters."""
    order = [axes.index(name) for name in "QITZYXCS" if name in axes]
    channels = int(np.prod([values.shape[axes.index(name)] for name in "CS" if name in axes]))
    height, width = (values.shape[axes.index(name)] for name in "YX")
    return values.transpose(order).reshape(-1, height, width, channels)


def write_raster(path, bands, mask=None, tags=None, **options):
    """A GeoTIFF of [bands, height, width], by GDAL."""
    import rasterio

    count, height, width = bands.shape
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 5e5, 0, -20, 4e6)}
    size = {"count": count, "height": height, "width": width, "dtype": bands.dtype}
    with rasterio.open(path, "w", driver="GTiff", **size, **{**place, **options}) as raster:
        raster.update_tags(**(tags or {}))
        raster.write(bands)
        if mask is not None:
            raster.write_mask(mask)
    return path

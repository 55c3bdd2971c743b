"""Small synthetic scans with their masks, for the tests of segmentation."""

import numpy as np
from PIL import Image
from scipy import ndimage
from support.program import result, run
from support.volumes import write_nifti

TINY = ["--width", 4, "--steps", 2, "--threads", 1, "--resamples", 20]


def blobs(shape, seed, values=(1, 2)):
    """Smooth regions of every value, and a noisy image in which each has its own level."""
    random = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(random.normal(size=shape), 2.5)
    level = np.digitize(field, np.quantile(field, np.linspace(0.6, 1, len(values) + 1)[:-1]))
    image = 40 + 160 * level / len(values) + random.normal(0, 8, shape)
    return image.clip(1, 255).astype("u1"), np.array([0, *values], "u1")[level]


def write_png(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


def write_pairs(folder, image="images/{}.png", mask="masks/{}.png", count=6, **options):
    """`image` and `mask` are names in which a case's number is filled in."""
    is_volume = ".nii" in image
    for index in range(count):
        arrays = blobs((20, 18, 12) if is_volume else (32, 36), index, **options)
        for name, array in zip((image, mask), arrays, strict=True):
            (write_nifti if is_volume else write_png)(folder / name.format(index), array)
    return folder


def check(data, *flags):
    return result("check", "segment", data, *flags)


def objection(data, *flags):
    done = run("check", "segment", data, *flags, status=2)
    return done.stderr + done.stdout


def train(data, out, *flags):
    """The smallest job, where `flags` do not say otherwise."""
    usual = [x for i, x in enumerate(TINY) if TINY[i - i % 2] not in flags]
    return result("train", "segment", data, *usual, *flags, "--out", out)

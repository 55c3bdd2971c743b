"""A folder per class of small synthetic images, and a quick training line for it."""

import numpy as np
from PIL import Image


def write_classes(folder, per_class=10, side=16):
    rng = np.random.default_rng(0)
    for name, level in (("dark", 70), ("light", 170)):
        (folder / name).mkdir(parents=True)
        for index in range(per_class):
            pixels = rng.normal(level, 30, (side, side)).clip(0, 255).astype(np.uint8)
            Image.fromarray(pixels).save(folder / name / f"{index}.png")
    return folder


def quick_training(data):
    """Two steps an epoch. Only two small layers learn, so steps and checkpoints are quick."""
    learning = ["--train-only", "fc", "--train-only", "bn1"]
    return ["classify", data, "--batch-size", 8, "--resamples", 0, "--threads", 1, *learning]


def write_noise(folder, count=5, side=32, seed=0):
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)
    for index in range(count):
        Image.fromarray(rng.integers(0, 256, (side, side), "u1")).save(folder / f"{index}.png")
    return folder


def quick_enlarger(data):
    """A training line whose network has a few hundred weights."""
    network = ["--blocks", 1, "--width", 4, "--patch", 8, "--scale", 2]
    return ["superres", data, *network, "--batch-size", 2, "--resamples", 0, "--threads", 1]

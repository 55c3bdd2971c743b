"""Tiny data sets for the tests of classification."""

import csv

import numpy as np
from PIL import Image

# Quick, and long enough for BatchNorm's statistics to move.
QUICK = ["--epochs", 1, "--batch-size", 8, "--threads", 1, "--resamples", 50]


def write_noise(path, seed, level=128, side=16):
    pixels = np.random.default_rng(seed).normal(level, 25, (side, side))
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(path)
    return path


def write_table(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def read_rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def read_probabilities(path):
    others = ("image", "prediction", "fold", "truth")
    return np.array(
        [[float(x) for key, x in row.items() if key not in others] for row in read_rows(path)]
    )

"""A synthetic study in which the image and the table each tell a part of the label."""

import numpy as np
import torch
import torchvision
from safetensors.torch import save_file
from support.classify_data import write_noise, write_table

HEADER = ["image", "label", "patient", "marker", "site", "age"]
SMALL = ["--threads", 1, "--resamples", 100]


def write_study(folder, count=120, seed=0, in_image=1.5, in_table=1.5):
    rng = np.random.default_rng(seed)
    rows = []
    for case in range(count):
        sick = case % 2
        seen, marker = rng.normal([in_image * sick, in_table * sick])
        image = write_noise(folder / f"{case}.png", [seed, case], level=110 + 20 * seen)
        label = ["benign", "malignant"][sick]
        age = round(50 + 8 * seen + 8 * marker + rng.normal(), 1)
        marker = "" if case % 20 in (3, 14) else round(marker, 3)
        rows.append([image.name, label, f"P{case}", marker, "ab"[case // 2 % 2], age])
    return write_table(folder / "study.csv", HEADER, rows)


def write_backbone(path):
    """Random weights, whose features still tell a dark image from a bright one."""
    torch.manual_seed(0)
    save_file(torchvision.models.resnet18().state_dict(), path)
    return path

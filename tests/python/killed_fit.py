"""A user's script, for test_fit_kills.py: killed_fit.py OUT WORKERS."""

import random
import sys

import numpy as np
import torch
from torch import nn

import fovea


class Blobs:
    def __init__(self, count):
        self.count = count

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        noise = torch.randn(1, 12, 12) + torch.from_numpy(np.random.rand(1, 12, 12)).float()
        return noise * random.uniform(0.5, 1.5) + index % 2, index % 2


def accuracy(logits, labels):
    return (logits.argmax(1) == labels).float().mean()


torch.manual_seed(0)
model = nn.Sequential(
    nn.Conv2d(1, 8, 3),
    nn.BatchNorm2d(8),
    nn.ReLU(),
    nn.Dropout(0.3),
    nn.Flatten(),
    nn.Linear(800, 2),
)
run = fovea.fit(
    model,
    Blobs(48),
    nn.functional.cross_entropy,
    val=Blobs(10),
    metrics=[accuracy],
    out=sys.argv[1],
    workers=int(sys.argv[2]),
    epochs=30,
    batch_size=8,
    ema=0.9,
    checkpoint_every=2,
    log_every=1,
)
weights = sum(float(it.sum()) for it in model.state_dict().values())
# One write, as the processes share an unbuffered pipe, where print() would mix their words.
sys.stdout.write(f"{run.metrics['accuracy']} {weights}\n")

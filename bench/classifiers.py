"""Published classifiers with 10 classes and no stochastic depth, on colour images of 224 x 224."""

import importlib

import torch
from workload import Workload


def make_workload(library: str, model: str, batch: int) -> Workload:
    # Only the library in use is loaded, as it counts toward the peer's memory.
    module = importlib.import_module(library)
    make = module.create_model if library == "timm" else module.models.get_model
    labels = torch.randint(10, (batch,))
    return Workload(
        network=make(model, num_classes=10),
        inputs=(torch.randn(batch, 3, 224, 224),),
        loss=lambda logits: torch.nn.functional.cross_entropy(logits, labels),
    )

"""ResNet-18 with 10 classes, on 32 colour images of 224 x 224."""

import torch
import torchvision
from workload import Workload


def make_workload() -> Workload:
    labels = torch.randint(10, (32,))
    return Workload(
        network=torchvision.models.resnet18(num_classes=10),
        inputs=(torch.randn(32, 3, 224, 224),),
        loss=lambda logits: torch.nn.functional.cross_entropy(logits, labels),
    )

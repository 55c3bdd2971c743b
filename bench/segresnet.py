"""MONAI's SegResNet with its defaults but for a width of 16, on two volumes of 48 x 48 x 48."""

import torch
from monai.networks.nets.segresnet import SegResNet
from workload import Workload


def make_workload() -> Workload:
    labels = torch.randint(2, (2, 48, 48, 48))
    return Workload(
        network=SegResNet(init_filters=16),
        inputs=(torch.randn(2, 1, 48, 48, 48),),
        loss=lambda logits: torch.nn.functional.cross_entropy(logits.float(), labels),
    )

"""The workloads of `fovea bench`, each with the module and the arguments that make its peer."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from workload import Workload

WORKLOADS: dict[str, tuple[str, tuple[object, ...]]] = {
    "resnet18": ("classifiers", ("torchvision", "resnet18", 32)),
    "edsr": ("edsr", ()),
    "detector": ("detector", ()),
    "unet": ("unet", ()),
    "resnet50": ("classifiers", ("torchvision", "resnet50", 16)),
    "segment3d": ("segment", (2, (40, 56, 40), (32, 64, 128, 256))),
    "segment2d": ("segment", (4, (256, 256), (32, 64, 128, 256, 512, 512, 512))),
    "efficientnet": ("classifiers", ("timm", "efficientnet_b0", 16)),
    "convnext": ("classifiers", ("timm", "convnext_tiny", 8)),
}


# The program has no such networks, so they are timed only under `accelerate`.
FOREIGN_WORKLOADS: dict[str, tuple[str, tuple[object, ...]]] = {
    "regnet": ("classifiers", ("timm", "regnety_016", 16)),
    "segresnet": ("segresnet", ()),
}


def make_workload(name: str) -> "Workload":
    module, arguments = (WORKLOADS | FOREIGN_WORKLOADS)[name]
    workload: Workload = importlib.import_module(module).make_workload(*arguments)
    return workload

"""The oriented detector on ResNet-18 with one class, on 8 images of 320 x 320 with 8 objects each.

The tests also use this network and loss as their oracle.
"""

import torch
import torchvision
from torch import Tensor, nn
from torch.nn import functional
from workload import Workload


def conv_norm_relu(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class MergeBlock(nn.Module):
    def __init__(self, deep: int, skip: int) -> None:
        super().__init__()
        self.up = conv_norm_relu(deep, skip, 3)
        self.cat_conv = conv_norm_relu(2 * skip, skip, 1)

    def forward(self, deep: Tensor, skip: Tensor) -> Tensor:
        raised = self.up(functional.interpolate(deep, skip.shape[2:], mode="bilinear"))
        merged: Tensor = self.cat_conv(torch.cat([skip, raised], 1))
        return merged


def head(width: int, outputs: int, kernel: int, norm: bool) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(width, width, 3, padding=1),
        *([nn.BatchNorm2d(width)] if norm else []),
        nn.ReLU(inplace=True),
        nn.Conv2d(width, outputs, kernel, padding=kernel // 2),
    )


class Detector(nn.Module):
    """Gives the maps `hm`, `wh`, `reg` and `cls_theta`, the first and last as logits."""

    def __init__(
        self, backbone: str = "resnet18", classes: int = 1, head_norm: bool = False
    ) -> None:
        super().__init__()
        self.base_network = torchvision.models.get_model(backbone)
        width = self.base_network.fc.in_features // 8
        del self.base_network.fc
        self.dec_c2 = MergeBlock(2 * width, width)
        self.dec_c3 = MergeBlock(4 * width, 2 * width)
        self.dec_c4 = MergeBlock(8 * width, 4 * width)
        self.hm = head(width, classes, 1, head_norm)
        self.wh = head(width, 10, 3, head_norm)
        self.reg = head(width, 2, 1, head_norm)
        self.cls_theta = head(width, 1, 1, head_norm)
        nn.init.constant_(self.hm[-1].get_parameter("bias"), -2.19)

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        backbone = self.base_network
        c2 = backbone.layer1(backbone.maxpool(backbone.relu(backbone.bn1(backbone.conv1(images)))))
        c3 = backbone.layer2(c2)
        c4 = backbone.layer3(c3)
        features = self.dec_c2(self.dec_c3(self.dec_c4(backbone.layer4(c4), c4), c3), c2)
        return {
            "hm": self.hm(features),
            "wh": self.wh(features),
            "reg": self.reg(features),
            "cls_theta": self.cls_theta(features),
        }


def loss_terms(
    outputs: dict[str, Tensor], heat: Tensor, cells: Tensor, targets: dict[str, Tensor]
) -> dict[str, Tensor]:
    """`cells` is [n, 3]: each object's image, row and column. `targets` have a row per object."""
    logits = outputs["hm"]
    score = logits.sigmoid()
    at_peak = (1 - score) ** 2 * functional.logsigmoid(logits)
    elsewhere = (1 - heat) ** 4 * score**2 * functional.logsigmoid(-logits)
    image, row, column = cells.unbind(1)
    found = {name: outputs[name][image, :, row, column] for name in targets}
    return {
        "hm": -torch.where(heat == 1, at_peak, elsewhere).sum() / (heat == 1).sum().clamp(min=1),
        "wh": functional.smooth_l1_loss(found["wh"], targets["wh"]),
        "reg": functional.smooth_l1_loss(found["reg"], targets["reg"]),
        "cls_theta": functional.binary_cross_entropy_with_logits(
            found["cls_theta"], targets["cls_theta"]
        ),
    }


def make_workload() -> Workload:
    images, side, objects = 8, 320, 64
    cells = torch.randint(side // 4, (objects, 3))
    cells[:, 0] = torch.arange(objects) % images
    heat = torch.zeros(images, 1, side // 4, side // 4)
    heat[cells[:, 0], 0, cells[:, 1], cells[:, 2]] = 1
    targets = {
        "wh": 5 * torch.randn(objects, 10),
        "reg": torch.rand(objects, 2),
        "cls_theta": torch.rand(objects, 1).round(),
    }
    return Workload(
        network=Detector(),
        inputs=(torch.rand(images, 3, side, side) - 0.5,),
        loss=lambda maps: torch.stack([*loss_terms(maps, heat, cells, targets).values()]).sum(),
    )

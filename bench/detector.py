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


def patches_around(features: Tensor, cells: Tensor) -> tuple[Tensor, Tensor]:
    """The 5 x 5 cells around each of `cells`, with zeros beyond the edge, and which lie within."""
    steps = torch.arange(-2, 3, device=cells.device)
    rows, columns = cells[:, 1, None, None] + steps[:, None], cells[:, 2, None, None] + steps
    height, width = features.shape[2:]
    near_rows, near_columns = rows.clamp(0, height - 1), columns.clamp(0, width - 1)
    inside = ((rows == near_rows) & (columns == near_columns))[:, None].to(features.dtype)
    # With channels last, so that the gradient comes in the layout of the tuned variant's maps.
    patches = features.permute(0, 2, 3, 1)[cells[:, 0, None, None], near_rows, near_columns]
    return patches.permute(0, 3, 1, 2) * inside, inside


def head_at_centres(layers: nn.Sequential, patches: Tensor, inside: Tensor) -> Tensor:
    """A head without a norm, at the middle of each of `patches` [n, channels, 5, 5]. `inside` is
    [n, 1, 5, 5], and 0 beyond the map's edge."""
    first, last = layers[0], layers[-1]
    assert isinstance(first, nn.Conv2d) and isinstance(last, nn.Conv2d)
    reach = last.kernel_size[0] // 2
    read, hidden = slice(1 - reach, 4 + reach), slice(2 - reach, 3 + reach)
    x = functional.conv2d(patches[:, :, read, read], first.weight, first.bias).relu()
    return functional.conv2d(x * inside[:, :, hidden, hidden], last.weight, last.bias).flatten(1)


class Detector(nn.Module):
    """Gives the maps `hm`, `wh`, `reg` and `cls_theta`, the first and last as logits.

    With `cells` [n, 3], each object's image, row and column, the last three are a row per object.
    As in Fovea, the rest of their maps is then not computed, unless a norm needs it.
    """

    def __init__(
        self, backbone: str = "resnet18", classes: int = 1, head_norm: bool = False
    ) -> None:
        super().__init__()
        self.head_norm = head_norm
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

    def forward(self, images: Tensor, cells: Tensor | None = None) -> dict[str, Tensor]:
        backbone = self.base_network
        c2 = backbone.layer1(backbone.maxpool(backbone.relu(backbone.bn1(backbone.conv1(images)))))
        c3 = backbone.layer2(c2)
        c4 = backbone.layer3(c3)
        features = self.dec_c2(self.dec_c3(self.dec_c4(backbone.layer4(c4), c4), c3), c2)
        heads = {"wh": self.wh, "reg": self.reg, "cls_theta": self.cls_theta}
        if cells is None:
            boxes = {name: layers(features) for name, layers in heads.items()}
        elif self.head_norm:
            image, row, column = cells.unbind(1)
            boxes = {
                name: layers(features)[image, :, row, column] for name, layers in heads.items()
            }
        else:
            patches, inside = patches_around(features, cells)
            boxes = {name: head_at_centres(each, patches, inside) for name, each in heads.items()}
        return {"hm": self.hm(features), **boxes}


def loss_terms(
    outputs: dict[str, Tensor], heat: Tensor, targets: dict[str, Tensor]
) -> dict[str, Tensor]:
    """`targets`, and the outputs of their names, have a row per object."""
    logits = outputs["hm"].float()
    score = logits.sigmoid()
    at_peak = (1 - score) ** 2 * functional.logsigmoid(logits)
    elsewhere = (1 - heat) ** 4 * score**2 * functional.logsigmoid(-logits)
    return {
        "hm": -torch.where(heat == 1, at_peak, elsewhere).sum() / (heat == 1).sum().clamp(min=1),
        "wh": functional.smooth_l1_loss(outputs["wh"], targets["wh"]),
        "reg": functional.smooth_l1_loss(outputs["reg"], targets["reg"]),
        "cls_theta": functional.binary_cross_entropy_with_logits(
            outputs["cls_theta"], targets["cls_theta"]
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
        inputs=(torch.rand(images, 3, side, side) - 0.5, cells),
        loss=lambda maps: torch.stack([*loss_terms(maps, heat, targets).values()]).sum(),
    )

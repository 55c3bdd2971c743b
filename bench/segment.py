"""nnU-Net's plain U-Net under its tensor names, and its loss.

The tests also use them as their oracle.
"""

from collections import OrderedDict
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from workload import Workload

SLOPE = 0.01
DICE_SMOOTHING = 1e-5
LAYERS: dict[int, tuple[type[nn.Module], ...]] = {
    2: (nn.Conv2d, nn.ConvTranspose2d, nn.InstanceNorm2d),
    3: (nn.Conv3d, nn.ConvTranspose3d, nn.InstanceNorm3d),
}


@dataclass
class Stage:
    width: int
    kernel: tuple[int, ...]
    stride: tuple[int, ...]


def conv_stack(inputs: int, stage: Stage, count: int, is_strided: bool) -> nn.Sequential:
    convolution, _, norm = LAYERS[len(stage.kernel)]
    blocks = []
    for index in range(count):
        conv = convolution(
            stage.width if index else inputs,
            stage.width,
            stage.kernel,
            stage.stride if is_strided and index == 0 else 1,
            padding=tuple(side // 2 for side in stage.kernel),
        )
        activation = nn.LeakyReLU(SLOPE, inplace=True)
        layers = OrderedDict(conv=conv, norm=norm(stage.width, affine=True), nonlin=activation)
        blocks.append(nn.Sequential(layers))
    return nn.Sequential(OrderedDict(convs=nn.Sequential(*blocks)))


class UNet(nn.Module):
    """Gives a list of logits, from the full size down."""

    def __init__(
        self,
        stages: list[Stage],
        channels: int = 1,
        classes: int = 3,
        convolutions: int = 2,
        deep_supervision: bool = False,
    ) -> None:
        super().__init__()
        convolution, transposed, _ = LAYERS[len(stages[0].kernel)]
        descent, stacks, ups = nn.ModuleList(), nn.ModuleList(), nn.ModuleList()
        heads = nn.ModuleDict()
        for stage in stages:
            descent.append(nn.Sequential(conv_stack(channels, stage, convolutions, True)))
            channels = stage.width
        for number, (below, stage) in enumerate(zip(stages[:0:-1], stages[-2::-1], strict=True)):
            ups.append(transposed(below.width, stage.width, below.stride, below.stride))
            stacks.append(conv_stack(2 * stage.width, stage, convolutions, False))
            if deep_supervision or stage is stages[0]:
                heads[str(number)] = convolution(stage.width, classes, 1)
        self.encoder = nn.ModuleDict({"stages": descent})
        self.decoder = nn.ModuleDict({"stages": stacks, "transpconvs": ups, "seg_layers": heads})
        for layer in self.modules():
            if isinstance(layer, (convolution, transposed)):
                nn.init.kaiming_normal_(layer.get_parameter("weight"), a=SLOPE)
                nn.init.zeros_(layer.get_parameter("bias"))

    def forward(self, x: Tensor) -> list[Tensor]:
        skips = []
        for stack in self.encoder["stages"].children():
            x = stack(x)
            skips.append(x)
        skips.pop()
        stacks, ups, heads = (dict(part.named_children()) for part in self.decoder.children())
        logits: list[Tensor] = []
        for number, stack in stacks.items():
            x = stack(torch.cat([ups[number](x), skips.pop()], 1))
            if number in heads:
                logits.insert(0, heads[number](x))
        return logits


def loss_terms(logits: Tensor, labels: Tensor) -> dict[str, Tensor]:
    """Means over the samples. Dice is taken for each sample and class but the background."""
    log_scores = logits.contiguous().flatten(2).log_softmax(1)
    classes = torch.arange(1, logits.shape[1], device=logits.device)
    truth = (labels.flatten(1)[:, None] == classes[:, None]).to(logits.dtype)
    scores = log_scores[:, 1:].exp()
    overlap, total = (scores * truth).sum(2), scores.sum(2) + truth.sum(2)
    return {
        "cross_entropy": nn.functional.nll_loss(log_scores, labels.flatten(1)),
        "dice": 1 - ((2 * overlap + DICE_SMOOTHING) / (total + DICE_SMOOTHING)).mean(),
    }


def make_workload(batch: int, patch: tuple[int, ...], widths: tuple[int, ...]) -> Workload:
    axes = len(patch)
    stages = [Stage(width, (3,) * axes, (2,) * axes) for width in widths]
    stages[0].stride = (1,) * axes
    labels = torch.randint(3, (batch, *patch))
    return Workload(
        network=UNet(stages),
        inputs=(torch.randn(batch, 1, *patch),),
        loss=lambda logits: torch.stack([*loss_terms(logits[0].float(), labels).values()]).sum(),
    )

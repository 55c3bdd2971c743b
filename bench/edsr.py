"""The EDSR baseline at x2, on 16 colour patches of 48 x 48, under its authors' tensor names."""

import torch
from torch import nn
from workload import Workload

DIV2K_MEAN = (0.4488, 0.4371, 0.4040)


def convolution(inputs: int, outputs: int, kernel: int = 3) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2)


def mean_shift(channels: int, factor: float) -> nn.Conv2d:
    layer = convolution(channels, channels, 1).requires_grad_(False)
    assert layer.bias is not None
    layer.weight.copy_(torch.eye(channels).view_as(layer.weight))
    layer.bias.copy_(factor * torch.tensor(DIV2K_MEAN if channels == 3 else (0.5,) * channels))
    return layer


def upsampler(width: int, scale: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for factor in [3] if scale == 3 else [2] * (scale.bit_length() - 1):
        layers += [convolution(width, factor * factor * width), nn.PixelShuffle(factor)]
    return nn.Sequential(*layers)


class ResidualBlock(nn.Module):
    def __init__(self, width: int, kernel: int = 3, residual_scale: float = 1) -> None:
        super().__init__()
        self.body = nn.Sequential(
            convolution(width, width, kernel),
            nn.ReLU(inplace=True),
            convolution(width, width, kernel),
        )
        self.residual_scale = residual_scale

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        correction: torch.Tensor = self.body(x)
        return torch.add(x, correction, alpha=self.residual_scale)


class Edsr(nn.Module):
    def __init__(
        self,
        scale: int = 2,
        blocks: int = 16,
        width: int = 64,
        channels: int = 3,
        residual_scale: float = 1,
    ) -> None:
        super().__init__()
        self.sub_mean = mean_shift(channels, -255)
        self.add_mean = mean_shift(channels, 255)
        self.head = nn.Sequential(convolution(channels, width))
        self.body = nn.Sequential(
            *(ResidualBlock(width, 3, residual_scale) for _ in range(blocks)),
            convolution(width, width),
        )
        self.tail = nn.Sequential(upsampler(width, scale), convolution(width, channels))

    def forward(self, low: torch.Tensor) -> torch.Tensor:
        head = self.head(self.sub_mean(low))
        result: torch.Tensor = self.add_mean(self.tail(head + self.body(head)))
        return result


def make_workload() -> Workload:
    high = 255 * torch.rand(16, 3, 96, 96)
    return Workload(
        network=Edsr(),
        inputs=(255 * torch.rand(16, 3, 48, 48),),
        loss=lambda result: nn.functional.l1_loss(result, high),
    )

"""The full diffusion U-Net with 3 labels, on 8 pairs of 64 x 64 fields.

The tests use the same network as the oracle for Fovea's outputs and gradients.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional
from workload import Workload


@dataclass
class Layout:
    condition_channels: int = 1
    target_channels: int = 1
    labels: int = 3
    width: int = 128
    multipliers: tuple[int, ...] = (1, 1, 2, 2, 4, 4)
    blocks: int = 2
    attention_levels: tuple[int, ...] = (2,)
    norm_groups: int = 32

    def norm(self, channels: int) -> nn.GroupNorm:
        return nn.GroupNorm(self.norm_groups, channels, eps=1e-6)


class ResidualBlock(nn.Module):
    def __init__(self, layout: Layout, inputs: int, outputs: int) -> None:
        super().__init__()
        self.norm1 = layout.norm(inputs)
        self.conv1 = nn.Conv2d(inputs, outputs, 3, padding=1)
        self.temb_proj = nn.Linear(4 * layout.width, outputs)
        self.norm2 = layout.norm(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, padding=1)
        self.nin_shortcut = nn.Conv2d(inputs, outputs, 1) if inputs != outputs else nn.Identity()

    def forward(self, x: Tensor, embedding: Tensor) -> Tensor:
        inner = self.conv1(functional.silu(self.norm1(x)))
        inner = inner + self.temb_proj(embedding)[:, :, None, None]
        result: Tensor = self.nin_shortcut(x) + self.conv2(functional.silu(self.norm2(inner)))
        return result


class Attention(nn.Module):
    def __init__(self, layout: Layout, width: int) -> None:
        super().__init__()
        self.norm = layout.norm(width)
        self.q, self.k, self.v, self.proj_out = (nn.Conv2d(width, width, 1) for _ in range(4))

    def forward(self, x: Tensor) -> Tensor:
        normalised = self.norm(x)
        query, key, value = (
            conv(normalised).flatten(2).transpose(1, 2).unsqueeze(1).contiguous()
            for conv in (self.q, self.k, self.v)
        )
        mixed = functional.scaled_dot_product_attention(query, key, value)
        mixed = mixed.reshape(x.shape[0], x.shape[2], x.shape[3], -1).permute(0, 3, 1, 2)
        result: Tensor = x + self.proj_out(mixed)
        return result


class Resampling(nn.Module):
    def __init__(self, width: int, down: bool) -> None:
        super().__init__()
        self.down = down
        self.conv = nn.Conv2d(width, width, 3, stride=2 if down else 1, padding=0 if down else 1)

    def forward(self, x: Tensor) -> Tensor:
        result: Tensor = self.conv(
            functional.pad(x, (0, 1, 0, 1))
            if self.down
            else functional.interpolate(x, scale_factor=2.0)
        )
        return result


class Level(nn.Module):
    def __init__(self, layout: Layout, level: int, input_widths: list[int], down: bool) -> None:
        super().__init__()
        width = layout.width * layout.multipliers[level]
        attends = level in layout.attention_levels
        self.block = nn.ModuleList(ResidualBlock(layout, each, width) for each in input_widths)
        self.attn = nn.ModuleList(
            Attention(layout, width) if attends else nn.Identity() for _ in input_widths
        )
        deepest = len(layout.multipliers) - 1
        self.downsample = Resampling(width, down) if down and level < deepest else None
        self.upsample = Resampling(width, down) if not down and level > 0 else None

    def forward(self, x: Tensor, skips: list[Tensor], embedding: Tensor, down: bool) -> Tensor:
        for block, attention in zip(self.block, self.attn, strict=True):
            x = attention(block(x if down else torch.cat([x, skips.pop()], 1), embedding))
            if down:
                skips.append(x)
        if self.downsample is not None:
            x = self.downsample(x)
            skips.append(x)
        if self.upsample is not None:
            x = self.upsample(x)
        return x


class UNet(nn.Module):
    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.layout = layout
        wide = 4 * layout.width
        dense = nn.ModuleList([nn.Linear(layout.width, wide), nn.Linear(wide, wide)])
        self.temb = nn.ModuleDict({"dense": dense})
        self.label_emb = nn.Embedding(layout.labels, wide) if layout.labels else None
        channels = layout.condition_channels + layout.target_channels
        self.conv_in = nn.Conv2d(channels, layout.width, 3, padding=1)

        widths = [layout.width * multiplier for multiplier in layout.multipliers]
        skips = [layout.width]
        self.down = nn.ModuleList()
        for level, width in enumerate(widths):
            self.down.append(
                Level(layout, level, [skips[-1]] + [width] * (layout.blocks - 1), True)
            )
            skips += [width] * (layout.blocks + (level + 1 < len(widths)))
        current = widths[-1]
        self.mid = nn.ModuleDict(
            {
                "block_1": ResidualBlock(layout, current, current),
                "attn_1": Attention(layout, current),
                "block_2": ResidualBlock(layout, current, current),
            }
        )
        ascent = []
        for level in reversed(range(len(widths))):
            carried = [current] + [widths[level]] * layout.blocks
            ascent.append(Level(layout, level, [each + skips.pop() for each in carried], False))
            current = widths[level]
        self.up = nn.ModuleList(reversed(ascent))
        self.norm_out = layout.norm(current)
        self.conv_out = nn.Conv2d(current, layout.target_channels, 3, padding=1)

    def embed(self, times: Tensor, labels: Tensor) -> Tensor:
        half = self.layout.width // 2
        frequencies = torch.exp(
            torch.arange(half, device=times.device).double() * -math.log(10000) / (half - 1)
        )
        angles = times[:, None] * frequencies
        code = torch.cat([angles.sin(), angles.cos()], 1).to(self.conv_in.weight.dtype)
        first, second = self.temb["dense"].children()
        embedding: Tensor = second(functional.silu(first(code)))
        if self.label_emb is not None:
            embedding = embedding + self.label_emb(labels)
        return embedding

    def forward(self, fields: Tensor, times: Tensor, labels: Tensor) -> Tensor:
        """`fields` has the condition's channels, then the noisy target's."""
        embedding = functional.silu(self.embed(times, labels))
        height, width = fields.shape[2:]
        multiple = 2 ** (len(self.down) - 1)
        x = self.conv_in(functional.pad(fields, (0, -width % multiple, 0, -height % multiple)))
        skips = [x]
        for level in self.down:
            x = level(x, skips, embedding, True)
        x = self.mid["block_2"](self.mid["attn_1"](self.mid["block_1"](x, embedding)), embedding)
        for level in reversed(self.up):
            x = level(x, skips, embedding, False)
        result: Tensor = self.conv_out(functional.silu(self.norm_out(x)))
        return result[:, :, :height, :width]


def make_workload() -> Workload:
    wanted = torch.randn(8, 1, 64, 64)
    return Workload(
        network=UNet(Layout()),
        inputs=(torch.randn(8, 2, 64, 64), torch.randint(1, 1000, (8,)), torch.randint(3, (8,))),
        loss=lambda prediction: functional.mse_loss(prediction, wanted),
    )

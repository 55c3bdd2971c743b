"""Networks as users write them, and comparisons between two copies of one."""

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils._pytree import tree_leaves

import fovea


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.first, self.second = (nn.Conv2d(width, width, 3, padding=1) for _ in range(2))
        self.norm = nn.BatchNorm2d(width)

    def forward(self, x):
        y = self.norm(self.second(F.relu(self.first(x))))
        y += x
        return F.relu(y, inplace=True)


def layer(kind, axes, *arguments, **keywords):
    return getattr(nn, f"{kind}{axes}d")(*arguments, **keywords)


class UNet(nn.Module):
    def __init__(self, axes):
        super().__init__()

        def stage(inputs, outputs, norm):
            conv = layer("Conv", axes, inputs, outputs, 3, padding=1)
            return nn.Sequential(conv, layer(norm, axes, outputs, affine=True), nn.LeakyReLU())

        self.top, self.bottom = stage(1, 8, "InstanceNorm"), stage(8, 16, "BatchNorm")
        self.pool, self.up = layer("MaxPool", axes, 2), layer("ConvTranspose", axes, 16, 8, 2, 2)
        self.joined, self.head = stage(16, 8, "BatchNorm"), layer("Conv", axes, 8, 3, 1)

    def forward(self, x):
        skip = self.top(x)
        return self.head(
            self.joined(torch.cat([self.up(self.bottom(self.pool(skip))), skip], dim=1))
        )


class Tangle(nn.Module):
    """Random layers on random earlier results, some of them used twice and some let go."""

    WIDTH = 16

    def __init__(self, rng, axes):
        super().__init__()
        width = self.WIDTH
        makers = {
            "point": lambda: layer("Conv", axes, width, width, 1, bias=rng.random() < 0.5),
            "conv": lambda: layer("Conv", axes, width, width, 3, padding=1),
            "depthwise": lambda: layer("Conv", axes, width, width, 3, padding=1, groups=width),
            "cat": lambda: layer(
                "Conv", axes, 2 * width, width, rng.choice([1, 3]), padding="same"
            ),
            "norm": lambda: layer("BatchNorm", axes, width),
            "group": lambda: nn.GroupNorm(4, width),
            "pool": lambda: layer("MaxPool", axes, 3, 1, 1),
            "relu": nn.ReLU,
            "silu": nn.SiLU,
            "tanh": nn.Tanh,
        }
        phrases = ["point norm relu", "point norm add relu", "point norm", "conv norm relu pool"]
        phrases += ["conv scale add", "conv relu", "cat norm silu", "depthwise norm silu", "tanh"]
        phrases += [
            "conv group silu",
            "add",
            "norm relu point",
            "conv add_ relu_",
            "norm add_ relu_",
        ]
        self.layers, self.plan = nn.ModuleDict(), []
        for phrase in rng.choices(phrases, k=8):
            for place, kind in enumerate(phrase.split()):
                name = f"{kind}-{rng.randrange(4) if kind == 'norm' else len(self.plan)}"
                if kind in makers:
                    self.layers[name] = makers[kind]()
                keeps_input = rng.random() < (0.1 if place else 0.7) and not kind.endswith("_")
                self.plan.append((kind, name, rng.randrange(100), keeps_input))

    def forward(self, x):
        kept = [x]
        for kind, name, choice, keeps_input in self.plan:
            kept += [x] if keeps_input else []
            other = kept[-1 - choice % min(len(kept), 3)]
            if kind == "cat":
                x = self.layers[name](torch.cat([x, other], 1))
            elif name in self.layers:
                x = self.layers[name](x)
            elif kind == "scale":
                x = x * 0.5 if choice % 2 else torch.add(other, x, alpha=-0.5)
            else:
                x = x.relu_() if kind == "relu_" else getattr(x, kind)(other)
        ends = x, kept[len(kept) // 2]
        del kept, other
        return ends


def twins(make, precision="fp32"):
    """With norms that are not at their start, where a wrong use of them would not show."""
    pair = []
    for _ in range(2):
        torch.manual_seed(0)
        pair.append(make())
        for name, tensor in pair[-1].state_dict().items():
            if tensor.dim() == 1 and tensor.is_floating_point() and "parametrizations" not in name:
                tensor.add_(0.2 * torch.rand_like(tensor))
    return pair[0], fovea.accelerate(pair[1], precision)


def assert_close(found, expected, floor=0.0):
    for ours, theirs in zip(tree_leaves(found), tree_leaves(expected), strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        assert (ours - theirs).double().norm() <= 2e-3 * (theirs.double().norm() + floor)


def assert_same_step(plain, fast, x):
    found = []
    for model in (plain, fast):
        model.zero_grad()
        torch.manual_seed(2)
        given = x.clone().requires_grad_()
        outputs = tree_leaves(model(given))
        assert all(type(y) is torch.Tensor for y in outputs)
        sum((y * torch.randn(y.shape)).sum() for y in outputs).backward()
        gradients = [given.grad, *(p.grad for p in model.parameters())]
        found.append((outputs, list(model.buffers()), gradients))
    assert_close(found[1][:2], found[0][:2])
    assert [it is None for it in found[1][2]] == [it is None for it in found[0][2]]
    ours, theirs = ([it for it in side[2] if it is not None] for side in found[::-1])
    # A bias before a norm has a gradient of rounding errors alone.
    assert_close(ours, theirs, floor=1e-2 * max(float(it.norm()) for it in theirs))

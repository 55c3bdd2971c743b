"""Every backbone against torchvision, timm, or a PyTorch model of the published layout."""

import re
import statistics
from collections import OrderedDict

import pytest
import timm
import torch
import torchvision
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from support.program import probe
from torch import nn
from torchvision.models.resnet import Bottleneck


def named(**layers):
    return nn.Sequential(OrderedDict(layers))


class GatedBottleneck(Bottleneck):
    def forward(self, x):
        y = self.bn1(self.conv1(x)).relu()
        y = self.bn2(self.conv2(y)).relu()
        y = self.bn3(self.conv3(y))
        return (y * self.se_module(y) + (self.downsample(x) if self.downsample else x)).relu()


def se_backbone(grouped):
    widths = {"groups": 32, "width_per_group": 4} if grouped else {}
    net = torchvision.models.ResNet(GatedBottleneck, [3, 4, 23, 3], **widths)
    for block in [m for m in net.modules() if isinstance(m, GatedBottleneck)]:
        width = block.conv3.out_channels
        block.se_module = named(
            pool=nn.AdaptiveAvgPool2d(1),
            fc1=nn.Conv2d(width, width // 16, 1),
            relu=nn.ReLU(),
            fc2=nn.Conv2d(width // 16, width, 1),
            sigmoid=nn.Sigmoid(),
        )
        if not grouped:
            block.conv1.stride, block.conv2.stride = block.conv2.stride, (1, 1)
    pool = nn.MaxPool2d(3, 2, ceil_mode=True)
    stem = named(conv1=net.conv1, bn1=net.bn1, relu=net.relu, pool=pool)
    return named(layer0=stem, **{k: m for k, m in net.named_children() if k.startswith("layer")})


def oracle_backbone(name):
    """The layers in order, and the names of those that end a stage. A `head` follows pooling."""
    if name.startswith("convnext"):
        net = timm.create_model(name)
        head = named(norm=net.head.norm)
        return named(stem=net.stem, stages=net.stages, head=head), [f"stages.{i}" for i in range(4)]
    if name.startswith("efficientnet"):
        layers = dict(list(timm.create_model(name).named_children())[:-2])
        return named(**layers), ["blocks.1", "blocks.2", "blocks.4", "bn2"]
    stages = ["layer1", "layer2", "layer3", "layer4"]
    if name.startswith("se"):
        return se_backbone(grouped="next" in name), stages
    net = torchvision.models.get_model(name)
    if name.startswith("resnet"):
        return named(**dict(list(net.named_children())[:-2])), stages
    net.features.add_module("relu5", nn.ReLU())
    return net.features, ["denseblock1", "denseblock2", "denseblock3", "relu5"]


def fill_from_noise(net, noise):
    floats = [(k, t) for k, t in sorted(net.state_dict().items()) if t.is_floating_point()]
    state = {k: torch.tensor(0) for k in net.state_dict()}
    for start, (key, tensor) in enumerate(floats):
        values = noise[start : start + tensor.numel()].view(tensor.shape)
        if tensor.dim() > 1:
            state[key] = values / tensor.shape[1:].numel() ** 0.5
        else:
            state[key] = values * 0.05 + (0.1 if key.endswith("bias") else 0.4)
    net.load_state_dict(state, assign=True)


def training_pass(net, stages, images, noise):
    """What backbone_probe gives: values from the forward passes, and gradients."""
    body, head = (net[:-1], net.head) if hasattr(net, "head") else (net, nn.Identity())
    maps = []
    for key in stages:
        net.get_submodule(key).register_forward_hook(lambda _layer, _inputs, y: maps.append(y))
    last = body(images)
    pooled = head(last.mean((2, 3), keepdim=True)).flatten(1)
    sum((x * noise[: x.numel()].view(x.shape)).sum() for x in [last, pooled]).backward()
    values = {f"stage{i}": x.detach() for i, x in enumerate(maps)} | {"pooled": pooled.detach()}
    values |= dict(net.named_buffers())
    with torch.no_grad():
        values["prediction"] = body.eval()(images)
    return values, {k: p.grad[::29] if p.dim() > 1 else p.grad for k, p in net.named_parameters()}


def relative_error(ours, theirs):
    assert ours.shape == theirs.shape
    return ((ours - theirs).double().norm() / theirs.double().norm()).item()


CANCELLED_BIAS = re.compile(r"blocks\.(0\.0\.bn2|.\..\.bn3)\.bias")
# Published counts, less the 1000-class head.
PARAMETERS = {
    "resnet18": 11_689_512 - 513_000,
    "resnet34": 21_797_672 - 513_000,
    "resnet50": 25_557_032 - 2_049_000,
    "resnet101": 44_549_160 - 2_049_000,
    "resnet152": 60_192_808 - 2_049_000,
    "densenet121": 7_978_856 - 1_025_000,
    "densenet161": 28_681_000 - 2_209_000,
    "densenet169": 14_149_480 - 1_665_000,
    "efficientnet_b0": 5_288_548 - 1_281_000,
    "convnext_tiny": 28_589_128 - 769_000,
    "seresnet101": 49_326_872 - 2_049_000,
    "seresnext101_32x4d": 48_955_416 - 2_049_000,
}


@pytest.mark.parametrize("name", PARAMETERS)
def test_backbone_equals_pytorch(name, tmp_path):
    torch.manual_seed(0)
    inputs = {"images": torch.randn(3, 3, 37, 62), "noise": torch.randn(2_400_000)}
    save_file(inputs, tmp_path / "in")
    probe("backbone", "compare", name, tmp_path / "in", tmp_path / "out")
    ours = load_file(tmp_path / "out")

    with torch.device("meta"):
        net, stages = oracle_backbone(name)
    assert sum(p.numel() for p in net.parameters()) == PARAMETERS[name]
    with safe_open(tmp_path / "out", "pt") as file:
        assert file.metadata() == {k: str(list(t.shape)) for k, t in net.state_dict().items()}

    fill_from_noise(net, inputs["noise"])
    values, gradients = training_pass(net, stages, **inputs)
    maps = [values[f"stage{i}"] for i in range(len(stages))]
    assert ours["stages"][:, 0].tolist() == [stage.shape[1] for stage in maps]
    for stride, stage in zip(ours["stages"][:, 1].tolist(), maps, strict=True):
        assert abs(62 / stride - stage.shape[3]) < 1
    for kernels in ["fast", "reference"]:
        errors = {k: relative_error(ours[f"{kernels}/{k}"], t) for k, t in values.items()}
        assert max(errors.values()) < 3e-4, (kernels, max(errors, key=errors.get))
        # Rounding moves a few values across a ReLU's kink, and on maps this small each of them
        # shows. A wrong layer gives an error near 1.
        errors = {k: relative_error(ours[f"{kernels}/{k}"], t) for k, t in gradients.items()}
        # The next norm takes such a bias away, so its gradient is nothing but rounding.
        for key in filter(CANCELLED_BIAS.fullmatch, gradients):
            errors[key] *= gradients[key].norm() / gradients[key.replace("bias", "weight")].norm()
        assert statistics.median(errors.values()) < 0.04, kernels
        limit = 0.3 if any(isinstance(m, nn.ReLU) for m in net.modules()) else 3e-4
        assert max(errors.values()) < limit, (kernels, max(errors, key=errors.get))


def adapted(tmp_path, name, published, channels, stem):
    save_file(published, tmp_path / "in")
    probe("backbone", "adapt", name, tmp_path / "in", tmp_path / "out", channels, stem)
    return load_file(tmp_path / "out")


@pytest.mark.parametrize(
    ("channels", "stem", "kernel", "side"), [(1, "usual", 7, 1), (5, "small", 3, 4)]
)
def test_adapted_stem_responds_alike_to_flat_grey(tmp_path, channels, stem, kernel, side):
    published = torchvision.models.resnet18().state_dict()
    ours = adapted(tmp_path, "resnet18", published, channels, stem)
    assert ours["conv1.weight"].shape == (64, channels, kernel, kernel)
    assert ours["map"].shape == (2, 512, side, side)
    torch.testing.assert_close(
        ours["conv1.weight"].sum((1, 2, 3)), published["conv1.weight"].sum((1, 2, 3))
    )


def test_convnext_takes_timms_weights_under_a_small_stem(tmp_path):
    with torch.device("meta"):
        shapes = timm.create_model("convnext_tiny").state_dict()
    published = {k: torch.zeros(t.shape) for k, t in shapes.items()}
    published["stem.0.weight"].normal_()
    ours = adapted(tmp_path, "convnext_tiny", published, 2, "small")
    assert ours["stem.0.weight"].shape == (96, 2, 3, 3)
    assert ours["map"].shape == (2, 768, 4, 4)
    torch.testing.assert_close(
        ours["stem.0.weight"].sum((1, 2, 3)), published["stem.0.weight"].sum((1, 2, 3))
    )

"""RCAN, RDN and the structural losses, against plain PyTorch and MONAI."""

import pytest
import torch
from monai.metrics.regression import compute_ms_ssim, compute_ssim_and_cs
from safetensors.torch import load_file
from support.program import refusal, result, run
from tasks.superres.oracle import Irl, rows, smooth_picture, to_batch, write
from tasks.superres.test_superres_weights import LOW, assert_same_image, imported
from torch import nn


def conv(before, after, side=3):
    return nn.Conv2d(before, after, side, padding=side // 2)


def upsampler(before, width, scale):
    layers = []
    for factor in [3] if scale == 3 else [2] * (scale // 2):
        layers += [conv(width if layers else before, width * factor**2), nn.PixelShuffle(factor)]
    return layers


class Parts(nn.Module):
    """Named layers, and a function of them."""

    def __init__(self, function, **layers):
        super().__init__()
        self.function = function
        for name, layer in layers.items():
            self.add_module(name, layer)

    def forward(self, x):
        return self.function(self, x)


def residual(*layers):
    return Parts(lambda own, x: x + own.body(x), body=nn.Sequential(*layers))


def rcan(scale, width=8):
    def block():
        gate = nn.Sequential(conv(width, 2, 1), nn.ReLU(), conv(2, width, 1), nn.Sigmoid())
        attention = Parts(
            lambda own, x: x * own.conv_du(x.mean((2, 3), keepdim=True)), conv_du=gate
        )
        return residual(conv(width, width), nn.ReLU(), conv(width, width), attention)

    def forward(own, x):
        x = own.head(own.sub_mean(x))
        return own.add_mean(own.tail(x + own.body(x)))

    groups = [residual(*(block() for _ in range(3)), conv(width, width)) for _ in range(2)]
    return Parts(
        forward,
        sub_mean=conv(3, 3, 1).requires_grad_(False),
        head=nn.Sequential(conv(3, width)),
        body=nn.Sequential(*groups, conv(width, width)),
        tail=nn.Sequential(nn.Sequential(*upsampler(width, width, scale)), conv(width, 3)),
        add_mean=conv(3, 3, 1).requires_grad_(False),
    )


def rdn(scale, width=8, growth=4):
    def layer(before):
        return Parts(
            lambda own, x: torch.cat([x, own.conv(x).relu()], 1),
            conv=nn.Sequential(conv(before, growth)),
        )

    def block():
        layers = nn.Sequential(*(layer(width + growth * number) for number in range(3)))
        return Parts(
            lambda own, x: x + own.LFF(own.convs(x)),
            convs=layers,
            LFF=conv(width + 3 * growth, width, 1),
        )

    def forward(own, x):
        shallow = own.SFENet1(x)
        first = own.RDBs[0](own.SFENet2(shallow))
        return own.UPNet(shallow + own.GFF(torch.cat([first, own.RDBs[1](first)], 1)))

    return Parts(
        forward,
        SFENet1=conv(3, width),
        SFENet2=conv(width, width),
        RDBs=nn.ModuleList([block(), block()]),
        GFF=nn.Sequential(conv(2 * width, width, 1), conv(width, width)),
        UPNet=nn.Sequential(*upsampler(width, growth, scale), conv(growth, 3)),
    )


def take_one_step(folder, network, side, *options):
    high = smooth_picture(0, side, side)
    write(folder / "data/HR/0.png", high)
    write(folder / "data/LR/0.png", high[::2, ::2])
    torch.save(network.state_dict(), folder / "start.pt")
    run(
        *["train", "superres", folder / "data", "--init", folder / "start.pt", *options],
        *["--val-fraction", 0, "--patch", side, "--augment", "none", "--batch-size", 1],
        *["--steps", 1, "--optimizer", "sgd", "--lr", 1, "--precision", "fp32"],
        *["--schedule", "constant", "--warmup", 0, "--out", folder / "run"],
    )
    return network(to_batch(high[::2, ::2])), to_batch(high)


def assert_same_step(folder, network, loss):
    assert float(rows(folder / "run/steps.csv")[0]["loss"]) == pytest.approx(loss.item(), rel=2e-4)
    loss.backward()
    weights = load_file(folder / "run/best.safetensors")
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            error = parameter.detach() - parameter.grad - weights[name]
            assert error.norm() <= 1e-2 * parameter.grad.norm() + 1e-6, name


@pytest.mark.parametrize("scale", [2, 3, 4])
@pytest.mark.parametrize("make", [rcan, rdn])
def test_imported_networks_give_pytorchs_image(tmp_path, make, scale):
    torch.manual_seed(scale)
    network = make(scale)
    # So that the result lies within the range of an image.
    [*network.parameters()][-1].data += 128
    run(
        "predict",
        imported(tmp_path, network),
        write(tmp_path / "low.png", LOW),
        "--out",
        tmp_path / "out",
    )
    assert_same_image(tmp_path / "out/low.png", network(to_batch(LOW)))


@pytest.mark.parametrize("make", [rcan, rdn])
def test_their_gradients_equal_pytorchs(tmp_path, make):
    torch.manual_seed(0)
    network = make(2)
    output, high = take_one_step(tmp_path, network, 24)
    assert_same_step(tmp_path, network, (output - high).abs().mean())


def test_structural_losses_equal_monais(tmp_path):
    torch.manual_seed(0)
    network = rdn(2)
    # Something of the picture must come through, or its structure would count as none.
    with torch.no_grad():
        for layer in network.SFENet1, network.UPNet[0], network.UPNet[2]:
            layer.weight.copy_(layer.weight.abs() / layer.weight[0].abs().sum())
    output, high = take_one_step(tmp_path, network, 176, "--loss", "1*SSIM+2*MS-SSIM")
    window = {
        "spatial_dims": 2,
        "data_range": 255,
        "kernel_size": (11, 11),
        "kernel_sigma": (1.5, 1.5),
    }
    ssim = compute_ssim_and_cs(output, high, **window)[0].mean()
    multiscale = torch.stack(
        [compute_ms_ssim(output[:, [c]], high[:, [c]], **window) for c in range(3)]
    )
    assert_same_step(tmp_path, network, 1 - ssim + 2 * (1 - multiscale.mean()))


def test_other_networks_are_not_taken_for_edsr(tmp_path):
    head = nn.Sequential(conv(3, 8))
    block = residual(conv(8, 8), nn.BatchNorm2d(8), nn.PReLU(), conv(8, 8))
    for name, body, tail in [
        ("vdsr", [conv(8, 8), nn.ReLU(), conv(8, 8), nn.ReLU()], conv(8, 3)),
        ("listed", [conv(8, 8), conv(8, 8)], nn.Sequential(nn.Identity(), conv(8, 3))),
        ("srresnet", [block, conv(8, 8)], nn.Sequential(nn.Identity(), conv(8, 3))),
    ]:
        torch.save(
            Parts(None, head=head, body=nn.Sequential(*body), tail=tail).state_dict(),
            tmp_path / name,
        )
        assert "another network" in refusal(
            "import", "superres", tmp_path / name, "--out", tmp_path / "model"
        )


def test_branches_are_scored_beside_their_master(tmp_path):
    torch.manual_seed(0)
    network = Irl(2, 2, 8, branches=1)
    network.recons_branch.tail[1].bias.data += 200
    for seed in range(3):
        write(tmp_path / f"high/{seed}.png", smooth_picture(seed, 40, 40))
    both = result("eval", imported(tmp_path, network), tmp_path / "high")
    (tmp_path / "model.safetensors").unlink()
    alone = result("eval", imported(tmp_path, network.master_branch), tmp_path / "high")["metrics"]
    assert (
        both["metrics"]["master_psnr"] == pytest.approx(alone["psnr"])
        and "branch_gain" not in alone
    )
    assert both["metrics"]["branch_gain"] == pytest.approx(both["metrics"]["psnr"] - alone["psnr"])
    assert both["intervals"]["branch_gain"][1] < 0 and both["findings"][-1]["kind"] == "no_gain"

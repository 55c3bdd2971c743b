"""The U-Net, the sampler and the importer against PyTorch."""

import copy

import h5py
import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from support.program import probe, refusal, run
from support.runtime import Exported
from unet import Layout, UNet, make_workload

TINY = Layout(width=8, multipliers=(1, 2), blocks=1, attention_levels=(1,), norm_groups=8)
CASES = {
    "square": (Layout(width=32, multipliers=(1, 2), blocks=1, attention_levels=(1,)), (16, 16)),
    "odd": (Layout(2, 3, 0, 12, (2, 1, 3), 2, (0, 2), 4), (13, 6)),
    "one_level": (Layout(1, 1, 1, 4, (1,), 1, (), 2), (1, 5)),
}


def random_network(layout):
    """With norms that are not the identity."""
    network = UNet(layout)
    with torch.no_grad():
        for parameter in network.parameters():
            if parameter.dim() == 1:
                parameter += 0.2 * torch.randn_like(parameter)
    return network


def test_outputs_and_gradients_equal_pytorchs(tmp_path):
    torch.manual_seed(0)
    expected, orders = {}, {}
    for name, (layout, size) in CASES.items():
        network = random_network(layout)
        given = {f"weights.{key}": value for key, value in network.state_dict().items()} | {
            "condition": torch.randn(3, layout.condition_channels, *size),
            "noisy": torch.randn(3, layout.target_channels, *size),
            "slope": torch.randn(3, layout.target_channels, *size),
            "time": torch.tensor([0, 517, 3999]),
            "label": torch.tensor([2, 0, 2]) % max(layout.labels, 1),
            "groups": torch.tensor(layout.norm_groups),
        }
        save_file(given, tmp_path / name)
        network.double()
        noisy = given["noisy"].double().requires_grad_()
        output = network(torch.cat([given["condition"], noisy], 1), given["time"], given["label"])
        (output * given["slope"]).sum().backward()
        gradients = {key: parameter.grad for key, parameter in network.named_parameters()}
        expected[name] = gradients | {"output": output.detach(), "noisy": noisy.grad}
        orders[name] = list(gradients)

    probe("unet", *(tmp_path / name for name in CASES))
    for name, tensors in expected.items():
        found = load_file(tmp_path / name)
        assert found.keys() == tensors.keys()
        assert safe_open(tmp_path / name, "pt").metadata()["order"].split() == orders[name]
        for key, tensor in tensors.items():
            # A norm or a softmax cancels some biases, whose gradients are then only rounding.
            allowed = 1e-4 * max(tensor.norm(), 1)
            assert (found[key] - tensor).norm() < allowed, (name, key)


def test_the_benchmarks_peer_is_the_full_network():
    with torch.device("meta"):
        workload = make_workload()
    sizes = [parameter.numel() for parameter in workload.network.parameters()]
    assert (sum(sizes), len(sizes)) == (109_729_921 + 3 * 512, 450 + 1)


def test_imported_weights_sample_as_in_pytorch(tmp_path):
    torch.manual_seed(1)
    network = random_network(TINY)
    silent = copy.deepcopy(network)
    torch.nn.init.zeros_(silent.conv_out.weight)
    torch.nn.init.zeros_(silent.conv_out.bias)
    conditions, labels = torch.randn(3, 10, 12), torch.tensor([2, 0, 1])
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file.update(c=conditions.numpy(), kind=labels.numpy())

    def samples_of(name, model):
        weights = {f"module.{key}": value for key, value in model.state_dict().items()}
        path = tmp_path / name
        torch.save(weights, f"{path}.pth")
        run(
            *("import", "diffusion", f"{path}.pth", "--model", "unet", "--out", path),
            *("--noise-schedule", "standard", "--objective", "velocity", "--condition", "c"),
            *("--label-dataset", "kind", "--transform", "standardize"),
            *("--target-mean", 50, "--target-deviation", 20),
        )
        assert load_file(path).keys() == model.state_dict().keys()
        sampling = ("--samples", 1, "--sampler", "ddim", "--sample-steps", 4)
        run("predict", path, tmp_path / "in.h5", "--out", f"{path}.h5", *sampling)
        with h5py.File(f"{path}.h5") as file:
            assert file["label"][:].tolist() == labels.tolist()
            return (torch.from_numpy(file["samples"][:]).double() - 50) / 20

    shares = np.cumprod(1 - np.linspace(1e-4, 0.02, 1000))

    @torch.no_grad()
    def ddim(model, x):
        for time in (999, 749, 499, 249):
            now, after = shares[time], shares[time - 250] if time > 250 else 1
            fields = torch.cat([conditions[:, None], x], 1).float()
            velocity = model(fields, torch.full((3,), time), labels)
            noise = now**0.5 * velocity + (1 - now) ** 0.5 * x
            clean = (x - (1 - now) ** 0.5 * noise) / now**0.5
            x = after**0.5 * clean + (1 - after) ** 0.5 * noise
        return x

    # A network that answers zero only scales the starting noise, and so shows what that was.
    start = samples_of("silent", silent) / ddim(silent, torch.ones(3, 1, 10, 12).double())
    assert start.std() == pytest.approx(1, abs=0.15)
    torch.testing.assert_close(samples_of("real", network), ddim(network, start), atol=1e-4, rtol=0)


def test_an_import_needs_a_schedule_and_a_place_for_every_tensor(tmp_path):
    weights = UNet(TINY).state_dict()
    command = ("import", "diffusion", tmp_path / "w", "--model", "unet", "--out", tmp_path / "m")
    save_file(weights, tmp_path / "w")
    assert "--noise-schedule" in refusal(*command)
    save_file(weights | {"label_proj.weight": torch.zeros(32, 7)}, tmp_path / "w")
    assert "'label_proj.weight' [32, 7]" in refusal(*command, "--noise-schedule", "standard")
    assert not (tmp_path / "m").exists()


def test_the_denoiser_in_onnx_runtime(tmp_path):
    torch.manual_seed(2)
    network = random_network(TINY)
    torch.save(network.state_dict(), tmp_path / "w.pth")
    options = ("--model", "unet", "--noise-schedule", "standard", "--transform", "none")
    run("import", "diffusion", tmp_path / "w.pth", *options, "--out", tmp_path / "m")
    exported = Exported(tmp_path / "m", tmp_path / "m.onnx")
    for batch, *size in [(3, 10, 12), (1, 7, 21)]:
        fields = torch.randn(batch, 2, *size)
        time, label = torch.randint(1000, (batch,)), torch.randint(3, (batch,))
        given = {"noisy": fields[:, 1:].numpy(), "time": time.numpy(), "label": label.numpy()}
        found = exported(fields[:, :1].numpy(), **given)["prediction"]
        np.testing.assert_allclose(found, network(fields, time, label).detach(), atol=1e-3)

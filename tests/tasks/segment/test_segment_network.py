"""The plan, the U-Net and its loss against PyTorch."""

from dataclasses import dataclass

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from segment import Stage, UNet, loss_terms
from support.program import probe


@dataclass
class Case:
    patch: tuple
    spacing: tuple
    stages: list
    """What the rule gives for that patch and spacing."""
    channels: int = 1
    classes: int = 3
    convolutions: int = 2
    deep: bool = False


CUBE, FLAT = (3, 3, 3), (1, 3, 3)
CASES = {
    # At 4 x 10, one short axis is left, which is not halved alone.
    "image": Case(
        (16, 40),
        (1, 1),
        [Stage(10, (3, 3), (1, 1)), Stage(20, (3, 3), (2, 2)), Stage(40, (3, 3), (2, 2))],
        channels=3,
        deep=True,
    ),
    "strip": Case(
        (5, 12), (1, 1), [Stage(7, (3, 3), (1, 1)), Stage(14, (3, 3), (1, 2))], 2, 2, convolutions=3
    ),
    "volume": Case(
        (8, 10, 12), (1.9, 1, 1), [Stage(16, CUBE, (1, 1, 1)), Stage(32, CUBE, (2, 2, 2))]
    ),
    "thick slices": Case(
        (8, 32, 32),
        (5, 1, 1),
        [
            Stage(4, FLAT, (1, 1, 1)),
            Stage(8, FLAT, (1, 2, 2)),
            Stage(16, CUBE, (1, 2, 2)),
            Stage(32, CUBE, (2, 2, 2)),
        ],
        classes=5,
        deep=True,
    ),
    "widest": Case(
        (2, 8, 8), (9, 1, 1), [Stage(170, FLAT, (1, 1, 1)), Stage(320, CUBE, (1, 2, 2))], 1, 2, 1
    ),
}


def given_for(case, network):
    numbers = {"width": case.stages[0].width, "classes": case.classes, "deep": int(case.deep)}
    numbers["convolutions"] = case.convolutions
    labels = torch.randint(case.classes, (2, *case.patch))
    labels[0][labels[0] == 1] = 0
    return {
        "images": torch.randn(2, case.channels, *case.patch),
        "labels": labels,
        "spacing": torch.tensor(case.spacing).double(),
        **{name: torch.tensor(number) for name, number in numbers.items()},
        **{f"weights.{name}": value for name, value in network.state_dict().items()},
    }


def expected_of(network, given):
    network.double()
    images = given["images"].double().requires_grad_()
    logits = network(images)
    terms = {name: 2 * mean for name, mean in loss_terms(logits[0], given["labels"]).items()}
    (sum(terms.values()) + sum(head.square().mean() for head in logits[1:])).backward()
    return {
        **terms,
        **{f"logits.{number}": head for number, head in enumerate(logits)},
        **{name: parameter.grad for name, parameter in network.named_parameters()},
        "images": images.grad,
        "prediction": logits[0][None],
    }


def test_plans_outputs_losses_and_gradients_equal_pytorchs(tmp_path):
    torch.manual_seed(0)
    expected, starts = {}, {}
    for name, case in CASES.items():
        network = UNet(case.stages, case.channels, case.classes, case.convolutions, case.deep)
        starts[name] = {key: value.clone() for key, value in network.state_dict().items()}
        for value in network.state_dict().values():
            if value.dim() == 1:
                value += 0.2 * torch.randn_like(value)
        given = given_for(case, network)
        save_file(given, tmp_path / name)
        expected[name] = expected_of(network, given)

    probe("segment", *(tmp_path / name for name in CASES))
    for name, tensors in expected.items():
        found = load_file(tmp_path / name)
        assert safe_open(tmp_path / name, "pt").metadata()["order"].split() == list(starts[name])
        for key, start in starts[name].items():
            ours = found.pop(f"initial.{key}")
            if start.dim() == 1:
                assert ours.equal(start), (name, key)
            else:
                ratio = (ours.norm() / start.norm()).log().abs()
                assert ratio < 4 / start.numel() ** 0.5, (name, key)
        assert found.keys() == tensors.keys()
        for key, tensor in tensors.items():
            assert found[key].shape == tensor.shape, (name, key)
            # Rounding can flip a leaky ReLU. A bias before a norm has no gradient.
            is_gradient = key.startswith(("encoder", "decoder", "images"))
            allowed = (5e-3 if is_gradient else 1e-4) * tensor.norm() + 1e-5
            assert (found[key] - tensor).norm() < allowed, (name, key)


@pytest.mark.parametrize(
    ("patch", "spacing", "message"),
    [
        ((7, 11), (1, 1), "a patch of 7 x 11 is too small"),
        ((8, 8), (1, 0), "expected 2 or 3 positive numbers"),
        ((8, 9), (1, 1), "multiples of 2 x 2, and not 8 x 9"),
    ],
)
def test_a_patch_that_does_not_fit_is_named(tmp_path, patch, spacing, message):
    case = Case(patch, spacing, [Stage(2, (3, 3), (1, 1)), Stage(4, (3, 3), (2, 2))])
    save_file(given_for(case, UNet(case.stages)), tmp_path / "given")
    with pytest.raises(AssertionError, match=message):
        probe("segment", tmp_path / "given")

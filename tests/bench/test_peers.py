"""What makes a peer fast changes none of its results. Nothing here is timed."""

import subprocess
import sys

import pytest
import torch
from catalog import make_workload
from detector import Detector
from peer import fold_batch_norms, use_group_norms
from segment import Stage, UNet
from support.program import ROOT


def test_the_detectors_heads_at_centres_equal_its_maps_there():
    torch.manual_seed(0)
    network = Detector().double()
    images = torch.rand(2, 3, 36, 44).double()
    # In corners, beside the edge, and twice in one cell.
    cells = torch.tensor([[0, 0, 0], [0, 8, 10], [1, 1, 9], [1, 4, 5], [1, 4, 5], [1, 7, 0]])
    image, row, column = cells.unbind(1)
    maps = network(images)
    whole = {name: x if name == "hm" else x[image, :, row, column] for name, x in maps.items()}
    centres = network(images, cells)
    torch.testing.assert_close(centres, whole)

    def gradients(outputs):
        loss = sum(x.square().sum() for x in outputs.values())
        return torch.autograd.grad(loss, [*network.parameters()])

    torch.testing.assert_close(gradients(centres), gradients(whole))


@pytest.mark.parametrize("name", ["resnet18", "efficientnet", "detector"])
@torch.no_grad()
def test_folding_takes_every_batch_norm_and_changes_no_prediction(name):
    network = make_workload(name).network
    images = torch.randn(4, 3, 64, 64)
    for norm in network.modules():
        norm.momentum = 1
    network(images)
    expected = network.eval()(images)
    fold_batch_norms(network)
    assert not any(isinstance(layer, torch.nn.BatchNorm2d) for layer in network.modules())
    torch.testing.assert_close(network(images), expected, rtol=1e-3, atol=1e-3)


def test_group_norms_equal_the_instance_norms():
    network = UNet([Stage(4, (3, 3, 3), (1, 1, 1)), Stage(8, (3, 3, 3), (2, 2, 2))])
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter)
    images = torch.randn(2, 1, 4, 6, 8)
    expected = network(images)
    use_group_norms(network)
    assert sum(isinstance(layer, torch.nn.GroupNorm) for layer in network.modules()) == 6
    torch.testing.assert_close(network(images), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("step", "output"),
    [
        ("threading.Event().wait()", '{"cut_short": true}'),
        ("(watch.suspend_limit(), time.sleep(0.4))", "finished"),
    ],
)
def test_a_step_that_never_ends_is_cut_short_but_compiling_is_not(step, output):
    script = (
        "import stopwatch, threading, time; stopwatch.SET_UP_SECONDS = 0;"
        f"watch = stopwatch.Stopwatch(200); watch.median_ms(lambda: {step}, 1); print('finished')"
    )
    found = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT / "bench", timeout=60)
    assert found.decode().strip() == output

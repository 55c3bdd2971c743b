"""How far the gradients under `fovea.accelerate` lie from PyTorch's, beside PyTorch's own errors.

A value that rounding moves across a ReLU's kink changes a gradient by far more than rounding does.
The last column shows the arithmetic alone, as PyTorch there takes the same side of each kink.
"""

import copy
import sys
from collections.abc import Callable
from typing import Any

import torch
from catalog import make_workload
from results import markdown
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from workload import Workload

import fovea


class SameKinks(TorchFunctionMode):
    """Gives each ReLU and max pooling the input values that `values` has for it."""

    def __init__(self, values: list[Tensor]) -> None:
        super().__init__()
        self.values = iter(values)

    def __torch_function__(self, function: Any, _: Any, given: Any = (), named: Any = None) -> Any:
        if function in (functional.relu, functional.leaky_relu, functional.max_pool2d):
            given = (next(self.values) + (given[0] - given[0].detach()), *given[1:])
        return function(*given, **(named or {}))


def gradient(workload: Workload, prepare: Callable[[nn.Module], nn.Module]) -> Tensor:
    network = prepare(copy.deepcopy(workload.network))
    inputs = [x.to(next(network.parameters()).dtype) for x in workload.inputs]
    torch.autograd.backward(workload.loss(network(*inputs)))
    return torch.cat([p.grad.flatten() for p in network.parameters() if p.grad is not None])


def distances(workload: Workload) -> list[float]:
    seen: list[Tensor] = []

    def watched(network: nn.Module) -> nn.Module:
        for layer in network.modules():
            if isinstance(layer, nn.ReLU | nn.LeakyReLU | nn.MaxPool2d):
                layer.register_forward_pre_hook(lambda _, x: seen.append(x[0].detach().clone()))
        return fovea.accelerate(network)

    ours, theirs = gradient(workload, fovea.accelerate), gradient(workload, lambda same: same)
    exact = gradient(workload, nn.Module.double)
    ours_watched = gradient(workload, watched)
    with SameKinks(seen):
        theirs_guided = gradient(workload, lambda same: same)
    pairs = (ours, theirs), (ours, exact), (theirs, exact), (ours_watched, theirs_guided)
    return [float((a.double() - b).norm() / b.double().norm()) for a, b in pairs]


def main() -> None:
    rows = [["Workload", "From PyTorch", "From float64", "PyTorch from float64", "Same kinks"]]
    for name in sys.argv[1:]:
        torch.manual_seed(0)
        rows.append([name, *(f"{it:.1e}" for it in distances(make_workload(name)))])
    print(markdown(rows))


if __name__ == "__main__":
    main()

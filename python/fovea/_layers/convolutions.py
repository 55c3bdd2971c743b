"""Convolutions in 2-D and 3-D, ordinary and transposed."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from fovea._layers.arguments import PerAxis, are_per_channel, is_map, is_plain, per_axis
from fovea._layers.handlers import handles
from fovea._native import ops
from fovea._steps import Conv

if TYPE_CHECKING:
    from fovea._interception import Kernels

_LARGE_MAP_PIXELS = 1 << 15
_DEEP = "PyTorch is as fast on a kernel this deep"


def conv_padding(padding: PerAxis | str, kernel: Sequence[int]) -> tuple[int, ...] | None:
    """None where the sides differ."""
    if padding == "same":
        return tuple(side // 2 for side in kernel) if all(side % 2 for side in kernel) else None
    return per_axis(0 if padding == "valid" else padding, len(kernel))  # type: ignore[arg-type]


@functools.lru_cache(maxsize=4096)
def conv_obstacle(
    shape: Sequence[int],
    stride: tuple[int, ...],
    padding: tuple[int, ...] | None,
    dilation: tuple[int, ...],
    groups: int,
    transposed: bool,
) -> str:
    """Why a weight of this shape stays with PyTorch; empty if it does not."""
    axes = len(shape) - 2
    if axes < 2:
        return "it has one axis"
    if dilation != (1,) * axes:
        return "it is dilated"
    if padding is None or not len(stride) == len(padding) == axes or groups < 1:
        return "its padding is uneven"
    if axes == 3 and shape[2] > 4 and not transposed:
        return _DEEP
    if ops.takes_conv(shape, stride, padding, transposed, groups):
        return ""
    if groups > 1:
        return "there is no kernel for these groups"
    return "its kernel, stride or padding differs between the last two axes, or is too deep"


def is_narrow(shape: Sequence[int], groups: int, transposed: bool) -> bool:
    """PyTorch's kernels for so few channels are faster, which counts on a large map."""
    return (
        shape[1] <= 4
        and shape[0] * shape[1] <= 48
        and shape[-1] > 1
        and groups == 1
        and not transposed
    )


def _conv(
    mode: "Kernels",
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: PerAxis,
    padding: PerAxis | str,
    dilation: PerAxis,
    groups: int,
    axes: int,
    extra: PerAxis | None = None,
) -> Tensor | None:
    if not is_map(x, [axes + 2]) or not is_plain(weight) or weight.dim() != axes + 2:
        return None
    transposed = extra is not None
    kernel, stride, pads = (
        weight.shape[2:],
        per_axis(stride, axes),
        conv_padding(padding, weight.shape[2:]),
    )
    obstacle = conv_obstacle(
        weight.shape, stride, pads, per_axis(dilation, axes), groups, transposed
    )
    if obstacle == _DEEP and weight.is_contiguous():
        # For a map that is channels last, PyTorch would reorder all the weights.
        dense = mode.run_now(Tensor.contiguous, x)
        return torch.conv3d(dense, weight, bias, stride, padding, dilation, groups)
    if is_narrow(weight.shape, groups, transposed) and x.numel() >= _LARGE_MAP_PIXELS * x.shape[1]:
        return None
    if obstacle or pads is None or (isinstance(padding, str) and max(stride) > 1):
        return None
    extras = per_axis(extra or 0, axes)
    if transposed:
        inputs, outputs = weight.shape[:2]
        each = zip(x.shape[2:], kernel, stride, pads, extras, strict=False)
        sides = [(n - 1) * s + k - 2 * p + e if 0 <= e < s else 0 for n, k, s, p, e in each]
    else:
        inputs, outputs = weight.shape[1] * groups, weight.shape[0]
        sides = [
            (n + 2 * p - k) // s + 1
            for n, k, s, p in zip(x.shape[2:], kernel, stride, pads, strict=True)
        ]
    if (
        x.shape[1] != inputs
        or len(sides) != axes
        or min(sides) < 1
        or not are_per_channel(outputs, bias)
    ):
        return None
    layer = Conv(weight, bias, stride, pads, groups, transposed, extras if transposed else ())
    return mode.put_off("conv", [x], layer, [len(x), outputs, *sides], [weight, bias])


@handles(torch.conv2d, axes=2)
@handles(torch.conv3d, axes=3)
def _ordinary_conv(
    mode: "Kernels",
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: PerAxis = 1,
    padding: PerAxis | str = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
    *,
    axes: int,
) -> Tensor | None:
    return _conv(mode, input, weight, bias, stride, padding, dilation, groups, axes)


@handles(torch.conv_transpose2d, axes=2)
@handles(torch.conv_transpose3d, axes=3)
def _transposed_conv(
    mode: "Kernels",
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: PerAxis = 1,
    padding: PerAxis = 0,
    output_padding: PerAxis = 0,
    groups: int = 1,
    dilation: PerAxis = 1,
    *,
    axes: int,
) -> Tensor | None:
    return _conv(mode, input, weight, bias, stride, padding, dilation, groups, axes, output_padding)

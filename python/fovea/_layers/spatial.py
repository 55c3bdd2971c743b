"""Pooling and resizing."""

from typing import TYPE_CHECKING, Any

import torch
import torch.nn.functional as F
from torch import Tensor

from fovea._layers.arguments import PerAxis, is_map, per_axis, uniform
from fovea._layers.handlers import handles
from fovea._native import ops

if TYPE_CHECKING:
    from fovea._interception import Kernels


def max_pool_window(
    axes: int,
    size: PerAxis,
    stride: PerAxis | None,
    padding: PerAxis,
    dilation: PerAxis,
    ceil: bool,
) -> list[int] | None:
    """None unless it is a square or a cube that the kernels take."""
    largest = 16
    side, step, pad = (uniform(it, axes) for it in (size, stride or size, padding))
    if side is None or step is None or pad is None or uniform(dilation, axes) != 1:
        return None
    fits = 0 < side <= largest and step > 0 and 0 <= pad <= side // 2
    return [side, step, pad, int(ceil)] if fits else None


@handles(F.max_pool2d, axes=2)
@handles(F.max_pool3d, axes=3)
def _max_pool(
    mode: "Kernels",
    input: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: PerAxis = 0,
    dilation: PerAxis = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    axes: int,
) -> Tensor | None:
    window = max_pool_window(axes, kernel_size, stride, padding, dilation, ceil_mode)
    if window is None or return_indices or not is_map(input, [axes + 2]):
        return None
    size, step, pad, _ = window
    if min(input.shape[2:]) + 2 * pad < size:
        return None
    if ceil_mode:
        return mode.run_now(ops.max_pool, input, window)
    sides = [(side + 2 * pad - size) // step + 1 for side in input.shape[2:]]
    return mode.put_off("max_pool", [input], window, [*input.shape[:2], *sides])


def average_pool_side(
    axes: int,
    size: PerAxis,
    stride: PerAxis | None,
    padding: PerAxis,
    ceil: bool,
    divisor: int | None,
) -> int | None:
    """None unless the windows are squares or cubes that lie side by side."""
    side = uniform(size, axes)
    is_usual = uniform(padding, axes) == 0 and not ceil and divisor is None
    return side if is_usual and side == uniform(stride or size, axes) else None


@handles(F.avg_pool2d, axes=2)
@handles(F.avg_pool3d, axes=3)
def _average_pool(
    mode: "Kernels",
    input: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: PerAxis = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
    *,
    axes: int,
) -> Tensor | None:
    side = average_pool_side(axes, kernel_size, stride, padding, ceil_mode, divisor_override)
    return (
        mode.run_now(ops.average_pool, input, side) if side and is_map(input, [axes + 2]) else None
    )


@handles(F.adaptive_avg_pool2d, axes=2)
@handles(F.adaptive_avg_pool3d, axes=3)
def _global_pool(
    mode: "Kernels", input: Tensor, output_size: PerAxis, *, axes: int
) -> Tensor | None:
    if uniform(output_size, axes) != 1 or not is_map(input, [axes + 2]):
        return None
    return mode.run_now(ops.global_average_pool, input).reshape(*input.shape[:2], *[1] * axes)


@handles(F.interpolate)
def _interpolate(
    kernels: "Kernels",
    input: Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    **rest: Any,
) -> Tensor | None:
    if mode not in ("nearest", "bilinear") or any(rest.values()) or not is_map(input, [4]):
        return None
    if size is None and scale_factor is not None:
        factors = per_axis(scale_factor, 2)
        # PyTorch places its samples by the factor, which is the sizes' ratio only if it is whole.
        is_whole = len(factors) == 2 and all(factor == int(factor) for factor in factors)
        size = (
            [side * int(it) for side, it in zip(input.shape[2:], factors, strict=True)]
            if is_whole
            else []
        )
    elif scale_factor is not None:
        return None
    sides = per_axis(size, 2)
    if len(sides) != 2 or not all(isinstance(side, int) for side in sides):
        return None
    return kernels.run_now(getattr(ops, f"resize_{mode}"), input, *sides)


@handles(torch.pixel_shuffle)
def _pixel_shuffle(mode: "Kernels", input: Tensor, upscale_factor: int) -> Tensor | None:
    return mode.run_now(ops.pixel_shuffle, input, upscale_factor) if is_map(input, [4]) else None

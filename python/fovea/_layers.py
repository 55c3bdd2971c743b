"""Which of PyTorch's functions the kernels take, and with which arguments.

Each handler has the signature of its function. It gives None for a call that stays with PyTorch,
which also has the messages for arguments that do not fit.
"""

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import torch
import torch.nn.functional as F  # noqa: N812
from torch import Tensor

from fovea._native import ops
from fovea._steps import BatchNorm, Conv, GroupNorm, StandIn

if TYPE_CHECKING:
    from fovea._interception import Kernels

Handler = Callable[..., Tensor | None]
HANDLERS: dict[Any, Handler] = {}
PerAxis = int | Sequence[int]
_LEAKY_SLOPE = 0.01
_LARGE_MAP_PIXELS = 1 << 15
_DEEP = "PyTorch is as fast on a kernel this deep"


def _handles(*functions: Any, **fixed: Any) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        HANDLERS.update(dict.fromkeys(functions, functools.partial(handler, **fixed)))
        return handler

    return register


def is_plain(tensor: object) -> bool:
    return (
        isinstance(tensor, Tensor)
        and type(tensor) in (Tensor, torch.nn.Parameter)
        and tensor.dtype == torch.float32
        and tensor.is_cpu
        and tensor.layout == torch.strided
        and not tensor.is_nested
        and tensor.numel() > 0
    )


def is_channels_last(value: object) -> bool:
    if not isinstance(value, Tensor) or value.layout != torch.strided or value.is_nested:
        return False
    return value.dim() in (4, 5) and value.stride(1) == 1 and not value.is_contiguous()


def _is_map(x: Any, dimensions: Sequence[int] = (4, 5)) -> bool:
    return (isinstance(x, StandIn) or is_plain(x)) and x.dim() in dimensions


def _are_per_channel(channels: int, *tensors: Tensor | None) -> bool:
    return all(it is None or (is_plain(it) and it.shape == (channels,)) for it in tensors)


def per_axis(value: PerAxis, axes: int) -> tuple[int, ...]:
    values = tuple(value) if isinstance(value, Sequence) else (value,)
    return values * axes if len(values) == 1 else values


def _uniform(value: PerAxis, axes: int) -> int | None:
    values = per_axis(value, axes)
    return values[0] if values == values[:1] * axes and isinstance(values[0], int) else None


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
    if not _is_map(x, [axes + 2]) or not is_plain(weight) or weight.dim() != axes + 2:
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
        or not _are_per_channel(outputs, bias)
    ):
        return None
    layer = Conv(weight, bias, stride, pads, groups, transposed, extras if transposed else ())
    return mode.put_off("conv", [x], layer, [len(x), outputs, *sides], [weight, bias])


@_handles(torch.conv2d, axes=2)
@_handles(torch.conv3d, axes=3)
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


@_handles(torch.conv_transpose2d, axes=2)
@_handles(torch.conv_transpose3d, axes=3)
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


def _affine(channels: int, weight: Tensor | None, bias: Tensor | None) -> tuple[Tensor, Tensor]:
    return (
        torch.ones(channels, dtype=torch.float32, device="cpu") if weight is None else weight,
        torch.zeros(channels, dtype=torch.float32, device="cpu") if bias is None else bias,
    )


@_handles(F.batch_norm)
def _batch_norm(
    mode: "Kernels",
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor | None:
    # The trainer shares the statistics of every BatchNorm among its processes.
    if not _is_map(input, range(2, 6) if mode.in_trainer else (4, 5)) or eps <= 0:
        return None
    channels = input.shape[1]
    if not _are_per_channel(channels, running_mean, running_var, weight, bias):
        return None
    if training and input.numel() == channels and not mode.in_trainer:
        return None
    if running_mean is None or running_var is None:
        if not training:
            return None
        running_var, running_mean = _affine(channels, None, None)
    if any(it.requires_grad or not it.is_contiguous() for it in (running_mean, running_var)):
        return None
    mode.order_updates_of(running_mean)
    tensors = [*_affine(channels, weight, bias), running_mean, running_var]
    layer = BatchNorm(tensors, training, eps, momentum)
    return mode.put_off("batch_norm", [input], layer, input.shape, [weight, bias])


@_handles(F.group_norm)
def _group_norm(
    mode: "Kernels",
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor | None:
    if not _is_map(input) or not _are_per_channel(input.shape[1], weight, bias):
        return None
    if num_groups < 1 or input.shape[1] % num_groups or input.numel() == len(input) * num_groups:
        return None
    layer = GroupNorm(num_groups, *_affine(input.shape[1], weight, bias), eps)
    return mode.put_off("group_norm", [input], layer, input.shape, [weight, bias])


@_handles(F.instance_norm)
def _instance_norm(
    mode: "Kernels",
    input: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor | None:
    if running_mean is not None or not use_input_stats or not _is_map(input):
        return None
    return _group_norm(mode, input, input.shape[1], weight, bias, eps)


@_handles(F.relu, torch.relu, Tensor.relu, kind="relu")
@_handles(torch.relu_, Tensor.relu_, kind="relu", inplace=True)
@_handles(F.silu, kind="silu")
def _activation(
    mode: "Kernels", input: Tensor, inplace: bool = False, *, kind: str
) -> Tensor | None:
    if not mode.is_pending(input):
        return None
    return mode.put_off(kind, [input], None, input.shape, in_place=inplace)


@_handles(F.leaky_relu)
def _leaky_relu(
    mode: "Kernels", input: Tensor, negative_slope: float = _LEAKY_SLOPE, inplace: bool = False
) -> Tensor | None:
    return (
        _activation(mode, input, inplace, kind="leaky_relu")
        if negative_slope == _LEAKY_SLOPE
        else None
    )


@_handles(torch.add, Tensor.add)
@_handles(Tensor.add_, in_place=True)
def _add(
    mode: "Kernels",
    input: Tensor,
    other: Any,
    *,
    alpha: Any = 1,
    in_place: bool = False,
    **rest: Any,
) -> Tensor | None:
    waits = mode.is_pending(input) or (mode.is_pending(other) and not in_place)
    if rest or not waits or not _is_map(input) or not _is_map(other) or input.shape != other.shape:
        return None
    if alpha != 1:
        other = _scale(mode, other, alpha)
    if other is None or type(alpha) not in (int, float):
        return None
    return mode.put_off("add", [input, other], None, input.shape, in_place=in_place)


@_handles(torch.mul, Tensor.mul)
@_handles(Tensor.mul_, in_place=True)
def _scale(
    mode: "Kernels", input: Tensor, other: Any, *, in_place: bool = False, **rest: Any
) -> Tensor | None:
    if rest or not mode.is_pending(input) or type(other) not in (int, float):
        return None
    return mode.put_off("scale", [input], float(other), input.shape, in_place=in_place)


@_handles(torch.cat, torch.concat)
def _cat(mode: "Kernels", tensors: Sequence[Tensor], dim: int = 0, **rest: Any) -> Tensor | None:
    if rest or dim != 1 or len(tensors) != 2 or not all(map(_is_map, tensors)):
        return None
    first, second = (tensor.shape for tensor in tensors)
    if not any(map(mode.is_pending, tensors)) or (first[0], first[2:]) != (second[0], second[2:]):
        return None
    return mode.put_off("cat", tensors, None, [first[0], first[1] + second[1], *first[2:]])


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
    side, step, pad = (_uniform(it, axes) for it in (size, stride or size, padding))
    if side is None or step is None or pad is None or _uniform(dilation, axes) != 1:
        return None
    fits = 0 < side <= largest and step > 0 and 0 <= pad <= side // 2
    return [side, step, pad, int(ceil)] if fits else None


@_handles(F.max_pool2d, axes=2)
@_handles(F.max_pool3d, axes=3)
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
    if window is None or return_indices or not _is_map(input, [axes + 2]):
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
    side = _uniform(size, axes)
    is_usual = _uniform(padding, axes) == 0 and not ceil and divisor is None
    return side if is_usual and side == _uniform(stride or size, axes) else None


@_handles(F.avg_pool2d, axes=2)
@_handles(F.avg_pool3d, axes=3)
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
        mode.run_now(ops.average_pool, input, side) if side and _is_map(input, [axes + 2]) else None
    )


@_handles(F.adaptive_avg_pool2d, axes=2)
@_handles(F.adaptive_avg_pool3d, axes=3)
def _global_pool(
    mode: "Kernels", input: Tensor, output_size: PerAxis, *, axes: int
) -> Tensor | None:
    if _uniform(output_size, axes) != 1 or not _is_map(input, [axes + 2]):
        return None
    return mode.run_now(ops.global_average_pool, input).reshape(*input.shape[:2], *[1] * axes)


@_handles(F.interpolate)
def _interpolate(
    kernels: "Kernels",
    input: Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    **rest: Any,
) -> Tensor | None:
    if mode not in ("nearest", "bilinear") or any(rest.values()) or not _is_map(input, [4]):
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


@_handles(torch.pixel_shuffle)
def _pixel_shuffle(mode: "Kernels", input: Tensor, upscale_factor: int) -> Tensor | None:
    return mode.run_now(ops.pixel_shuffle, input, upscale_factor) if _is_map(input, [4]) else None


@_handles(F.linear)
def _linear(
    mode: "Kernels", input: Tensor, weight: Tensor, bias: Tensor | None = None
) -> Tensor | None:
    takes = _is_map(input, range(2, 6)) and is_plain(weight) and (bias is None or is_plain(bias))
    return mode.run_now(ops.linear, input, weight, bias, mode.mixed) if takes else None


@_handles(F.layer_norm)
def _layer_norm(
    mode: "Kernels",
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor | None:
    if not _is_map(input, range(2, 6)) or per_axis(normalized_shape, 1) != input.shape[-1:]:
        return None
    if not _are_per_channel(input.shape[-1], weight, bias):
        return None
    return mode.run_now(ops.layer_norm, input, *_affine(input.shape[-1], weight, bias), eps)


@_handles(torch.prelu)
def _prelu(mode: "Kernels", input: Tensor, weight: Tensor) -> Tensor | None:
    return mode.run_now(ops.prelu, input, weight) if _is_map(input) and is_plain(weight) else None


@_handles(F.gelu)
def _gelu(mode: "Kernels", input: Tensor, approximate: str = "none") -> Tensor | None:
    return (
        mode.run_now(ops.gelu, input)
        if approximate == "none" and _is_map(input, range(2, 6))
        else None
    )


@_handles(F.scaled_dot_product_attention)
def _attention(
    mode: "Kernels", query: Tensor, key: Tensor, value: Tensor, *more: Any, **rest: Any
) -> Tensor | None:
    is_usual = all(
        it is None or (not isinstance(it, Tensor) and not it) for it in (*more, *rest.values())
    )
    takes = (
        is_usual
        and rest.get("scale") is None
        and all(_is_map(it, [4]) for it in (query, key, value))
    )
    return mode.run_now(ops.attention, query, key, value) if takes else None


@_handles(F.dropout)
def _dropout(
    mode: "Kernels", input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor | None:
    if mode.is_pending(input) and (p == 0 or (not training and 0 < p <= 1)):
        return input
    if not (training and p > 0 and mode.changes_layout and is_channels_last(input)):
        return None
    # Draws go in the order of memory, and a seed must drop what it does in PyTorch.
    drawn = F.dropout(torch.ones(input.shape, dtype=input.dtype), p, inplace=True)
    factors = drawn.new_empty_strided(input.shape, input.stride()).copy_(drawn)
    return mode.run_now(Tensor.mul_ if inplace else Tensor.mul, input, factors)


@_handles(torch.randn_like, draw=torch.randn_like)
@_handles(torch.rand_like, draw=torch.rand_like)
def _noise_like(mode: "Kernels", input: Tensor, *, draw: Handler, **rest: Any) -> Tensor | None:
    if not mode.changes_layout or not is_channels_last(input):
        return None
    mode.compute()
    return draw(input, **{"memory_format": torch.contiguous_format} | rest)

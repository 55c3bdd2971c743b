"""Activations, sums and joins, most of which fuse with a neighbour; and random draws."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import torch
import torch.nn.functional as F
from torch import Tensor

from fovea._layers.arguments import is_channels_last, is_map, is_plain
from fovea._layers.handlers import Handler, handles
from fovea._native import ops

if TYPE_CHECKING:
    from fovea._interception import Kernels

_LEAKY_SLOPE = 0.01


@handles(F.relu, torch.relu, Tensor.relu, kind="relu")
@handles(torch.relu_, Tensor.relu_, kind="relu", inplace=True)
@handles(F.silu, kind="silu")
def _activation(
    mode: "Kernels", input: Tensor, inplace: bool = False, *, kind: str
) -> Tensor | None:
    if not mode.is_pending(input):
        return None
    return mode.put_off(kind, [input], None, input.shape, in_place=inplace)


@handles(F.leaky_relu)
def _leaky_relu(
    mode: "Kernels", input: Tensor, negative_slope: float = _LEAKY_SLOPE, inplace: bool = False
) -> Tensor | None:
    return (
        _activation(mode, input, inplace, kind="leaky_relu")
        if negative_slope == _LEAKY_SLOPE
        else None
    )


@handles(torch.prelu)
def _prelu(mode: "Kernels", input: Tensor, weight: Tensor) -> Tensor | None:
    return mode.run_now(ops.prelu, input, weight) if is_map(input) and is_plain(weight) else None


@handles(F.gelu)
def _gelu(mode: "Kernels", input: Tensor, approximate: str = "none") -> Tensor | None:
    return (
        mode.run_now(ops.gelu, input)
        if approximate == "none" and is_map(input, range(2, 6))
        else None
    )


@handles(torch.add, Tensor.add)
@handles(Tensor.add_, in_place=True)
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
    if rest or not waits or not is_map(input) or not is_map(other) or input.shape != other.shape:
        return None
    if alpha != 1:
        other = _scale(mode, other, alpha)
    if other is None or type(alpha) not in (int, float):
        return None
    return mode.put_off("add", [input, other], None, input.shape, in_place=in_place)


@handles(torch.mul, Tensor.mul)
@handles(Tensor.mul_, in_place=True)
def _scale(
    mode: "Kernels", input: Tensor, other: Any, *, in_place: bool = False, **rest: Any
) -> Tensor | None:
    if rest or not mode.is_pending(input) or type(other) not in (int, float):
        return None
    return mode.put_off("scale", [input], float(other), input.shape, in_place=in_place)


@handles(torch.cat, torch.concat)
def _cat(mode: "Kernels", tensors: Sequence[Tensor], dim: int = 0, **rest: Any) -> Tensor | None:
    if rest or dim != 1 or len(tensors) != 2 or not all(map(is_map, tensors)):
        return None
    first, second = (tensor.shape for tensor in tensors)
    if not any(map(mode.is_pending, tensors)) or (first[0], first[2:]) != (second[0], second[2:]):
        return None
    return mode.put_off("cat", tensors, None, [first[0], first[1] + second[1], *first[2:]])


@handles(F.dropout)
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


@handles(torch.randn_like, draw=torch.randn_like)
@handles(torch.rand_like, draw=torch.rand_like)
def _noise_like(mode: "Kernels", input: Tensor, *, draw: Handler, **rest: Any) -> Tensor | None:
    if not mode.changes_layout or not is_channels_last(input):
        return None
    mode.compute()
    return draw(input, **{"memory_format": torch.contiguous_format} | rest)

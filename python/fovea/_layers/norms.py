"""Batch, group, instance and layer norms."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor

from fovea._layers.arguments import are_per_channel, is_map, per_axis
from fovea._layers.handlers import handles
from fovea._native import ops
from fovea._steps import BatchNorm, GroupNorm

if TYPE_CHECKING:
    from fovea._interception import Kernels


def _affine(channels: int, weight: Tensor | None, bias: Tensor | None) -> tuple[Tensor, Tensor]:
    return (
        torch.ones(channels, dtype=torch.float32, device="cpu") if weight is None else weight,
        torch.zeros(channels, dtype=torch.float32, device="cpu") if bias is None else bias,
    )


@handles(F.batch_norm)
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
    if not is_map(input, range(2, 6) if mode.in_trainer else (4, 5)) or eps <= 0:
        return None
    channels = input.shape[1]
    if not are_per_channel(channels, running_mean, running_var, weight, bias):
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


@handles(F.group_norm)
def _group_norm(
    mode: "Kernels",
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor | None:
    if not is_map(input) or not are_per_channel(input.shape[1], weight, bias):
        return None
    if num_groups < 1 or input.shape[1] % num_groups or input.numel() == len(input) * num_groups:
        return None
    layer = GroupNorm(num_groups, *_affine(input.shape[1], weight, bias), eps)
    return mode.put_off("group_norm", [input], layer, input.shape, [weight, bias])


@handles(F.instance_norm)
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
    if running_mean is not None or not use_input_stats or not is_map(input):
        return None
    return _group_norm(mode, input, input.shape[1], weight, bias, eps)


@handles(F.layer_norm)
def _layer_norm(
    mode: "Kernels",
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor | None:
    if not is_map(input, range(2, 6)) or per_axis(normalized_shape, 1) != input.shape[-1:]:
        return None
    if not are_per_channel(input.shape[-1], weight, bias):
        return None
    return mode.run_now(ops.layer_norm, input, *_affine(input.shape[-1], weight, bias), eps)

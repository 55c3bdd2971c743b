"""What the handlers ask of tensors and sizes."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from fovea._steps import StandIn

PerAxis = int | Sequence[int]


def is_meta_tensor(value: object) -> bool:
    """What MONAI's transforms give."""
    return type(value).__module__ == "monai.data.meta_tensor"


def is_plain(tensor: object) -> bool:
    return (
        isinstance(tensor, Tensor)
        and (
            type(tensor) in (Tensor, torch.nn.Parameter)
            or (is_meta_tensor(tensor) and not torch._C._is_torch_function_enabled())
        )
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


def is_map(x: Any, dimensions: Sequence[int] = (4, 5)) -> bool:
    return (isinstance(x, StandIn) or is_plain(x)) and x.dim() in dimensions


def are_per_channel(channels: int, *tensors: Tensor | None) -> bool:
    return all(it is None or (is_plain(it) and it.shape == (channels,)) for it in tensors)


def per_axis(value: PerAxis, axes: int) -> tuple[int, ...]:
    values = tuple(value) if isinstance(value, Sequence) else (value,)
    return values * axes if len(values) == 1 else values


def uniform(value: PerAxis, axes: int) -> int | None:
    values = per_axis(value, axes)
    return values[0] if values == values[:1] * axes and isinstance(values[0], int) else None

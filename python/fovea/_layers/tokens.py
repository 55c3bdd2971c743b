"""A transformer's products."""

from typing import TYPE_CHECKING, Any

import torch.nn.functional as F
from torch import Tensor

from fovea._layers.arguments import is_map, is_plain
from fovea._layers.handlers import handles
from fovea._native import ops

if TYPE_CHECKING:
    from fovea._interception import Kernels


@handles(F.linear)
def _linear(
    mode: "Kernels", input: Tensor, weight: Tensor, bias: Tensor | None = None
) -> Tensor | None:
    takes = is_map(input, range(2, 6)) and is_plain(weight) and (bias is None or is_plain(bias))
    return mode.run_now(ops.linear, input, weight, bias, mode.mixed) if takes else None


@handles(F.scaled_dot_product_attention)
def _attention(
    mode: "Kernels", query: Tensor, key: Tensor, value: Tensor, *more: Any, **rest: Any
) -> Tensor | None:
    is_usual = all(
        it is None or (not isinstance(it, Tensor) and not it) for it in (*more, *rest.values())
    )
    takes = (
        is_usual
        and rest.get("scale") is None
        and all(is_map(it, [4]) for it in (query, key, value))
    )
    return mode.run_now(ops.attention, query, key, value) if takes else None

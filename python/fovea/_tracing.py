"""The convolutions as torch.compile and torch.export see them. The compiler fuses the rest."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from fovea._native import ops

_FORWARDS = [it.forward for it in (nn.Conv2d, nn.Conv3d, nn.ConvTranspose2d, nn.ConvTranspose3d)]


def _channels_last(like: Tensor, shape: Sequence[int]) -> Tensor:
    layout = torch.channels_last if len(shape) == 4 else torch.channels_last_3d
    return torch.empty(shape, dtype=like.dtype, device=like.device, memory_format=layout)


def _shape_of_result(x: Tensor, weight: Tensor, bias: Tensor | None, *geometry: Any) -> Tensor:
    stride, padding, transposed, extra, _ = geometry
    ones = [1] * len(stride)
    plain = torch.convolution(x, weight, bias, stride, padding, ones, transposed, extra, 1)
    return _channels_last(x, plain.shape)


def _shapes_of_gradients(y_grad: Tensor, x: Tensor, weight: Tensor, *rest: Any) -> Any:
    gradients = (
        _channels_last(x, x.shape),
        _channels_last(x, weight.shape),
        x.new_empty(y_grad.shape[1]),
    )
    pairs = zip(gradients, rest[-1], strict=True)
    return tuple(gradient if is_wanted else x.new_empty(0) for gradient, is_wanted in pairs)


def _remember(ctx: Any, inputs: Any, output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:2])
    ctx.geometry, ctx.has_bias = inputs[3:], inputs[2] is not None


def _backward(ctx: Any, y_grad: Tensor) -> Any:
    wanted = [*ctx.needs_input_grad[:2], ctx.has_bias and ctx.needs_input_grad[2]]
    if torch.is_grad_enabled():
        stride, padding, transposed, extra, _ = ctx.geometry
        geometry = stride, padding, [1] * len(stride), transposed, extra, 1
        found = torch.ops.aten.convolution_backward(
            y_grad, *ctx.saved_tensors, [y_grad.shape[1]], *geometry, wanted
        )
    else:
        found = ops.convolution_backward(y_grad, *ctx.saved_tensors, *ctx.geometry, wanted)
    gradients = [it if is_wanted else None for it, is_wanted in zip(found, wanted, strict=True)]
    return *gradients, *[None] * len(ctx.geometry)


torch.library.register_fake("fovea::convolution", _shape_of_result)
torch.library.register_fake("fovea::convolution_backward", _shapes_of_gradients)
torch.library.register_autograd("fovea::convolution", _backward, setup_context=_remember)


def traced_convolution(module: Any, x: object, mixed: bool) -> Tensor | None:
    """None unless the module is one of PyTorch's own convolutions, and suits the operator."""
    if type(module).forward not in _FORWARDS or not isinstance(x, Tensor):
        return None
    weight = module.weight
    is_usual = module.groups == 1 and module.padding_mode == "zeros" and max(module.dilation) == 1
    is_float = x.dtype == weight.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    if not (is_usual and is_float and x.device.type == "cpu" and x.dim() == weight.dim()):
        return None
    if isinstance(module.padding, str):
        return None
    geometry = module.stride, module.padding, module.transposed, module.output_padding
    y: Tensor = torch.ops.fovea.convolution(x, weight, module.bias, *geometry, mixed)
    # The module's code may go on to view() it.
    return y.contiguous() if x.is_contiguous() else y

"""`explain`: which layers of a module run on the kernels."""

from typing import Any

from torch import jit, nn
from torch.nn.modules.batchnorm import _NormBase
from torch.nn.modules.conv import _ConvNd

from fovea._accelerate import AcceleratedForward
from fovea._errors import require_type
from fovea._layers.arguments import is_plain, per_axis
from fovea._layers.convolutions import conv_obstacle, conv_padding, is_narrow
from fovea._layers.spatial import average_pool_side, max_pool_window

_FUSED = (nn.ReLU, nn.SiLU)
_TAKEN = (nn.GroupNorm, nn.Linear, nn.PixelShuffle, nn.PReLU)
_NO_WORK = (nn.Identity, nn.Flatten, nn.Sequential, nn.ModuleList, nn.ModuleDict)


def _conv_obstacle(conv: Any) -> str:
    padding = conv.padding if conv.padding_mode == "zeros" else 0
    shape = conv.weight.shape
    pads = conv_padding(padding, shape[2:])
    return conv_obstacle(shape, conv.stride, pads, conv.dilation, conv.groups, conv.transposed)


def _pool_obstacle(pool: Any) -> str:
    axes = 3 if isinstance(pool, nn.MaxPool3d | nn.AvgPool3d | nn.AdaptiveAvgPool3d) else 2
    if isinstance(pool, nn.AdaptiveAvgPool2d | nn.AdaptiveAvgPool3d):
        size: Any = pool.output_size
        return "" if per_axis(size, axes) == (1,) * axes else "it is not global"
    window = axes, pool.kernel_size, pool.stride, pool.padding
    if isinstance(pool, nn.AvgPool2d | nn.AvgPool3d):
        side = average_pool_side(*window, pool.ceil_mode, pool.divisor_override)
        return "" if side else "its windows are not squares or cubes that lie side by side"
    if pool.return_indices:
        return "it gives indices"
    fits = max_pool_window(*window, pool.dilation, pool.ceil_mode)
    return "" if fits else "its window is dilated, over 16 wide, or no square or cube"


def _obstacle(layer: Any) -> str:
    """Empty for a layer that the kernels take."""
    if isinstance(layer, jit.ScriptModule):
        return "it is TorchScript"
    if not all(map(is_plain, layer.parameters())):
        return "its weights are not float32 on the CPU"
    if isinstance(layer, _ConvNd):
        return _conv_obstacle(layer)
    if isinstance(layer, nn.BatchNorm1d | nn.InstanceNorm1d):
        return "it has one axis"
    if isinstance(layer, _NormBase):
        is_instance_norm = isinstance(layer, nn.InstanceNorm2d | nn.InstanceNorm3d)
        return (
            "it keeps running statistics" if is_instance_norm and layer.track_running_stats else ""
        )
    pools = nn.MaxPool2d, nn.MaxPool3d, nn.AvgPool2d, nn.AvgPool3d
    if isinstance(layer, (*pools, nn.AdaptiveAvgPool2d, nn.AdaptiveAvgPool3d)):
        return _pool_obstacle(layer)
    is_taken = (
        isinstance(layer, _FUSED + _TAKEN)
        or (
            isinstance(layer, nn.LeakyReLU)
            and layer.negative_slope == nn.LeakyReLU().negative_slope
        )
        or (isinstance(layer, nn.GELU) and layer.approximate == "none")
        or (isinstance(layer, nn.LayerNorm) and len(layer.normalized_shape) == 1)
        or (
            isinstance(layer, nn.Upsample)
            and layer.mode in ("nearest", "bilinear")
            and not layer.align_corners
        )
    )
    return "" if is_taken else "there is no kernel for it"


def _verdict(layer: Any) -> str:
    if why := _obstacle(layer):
        return f"PyTorch: {why}"
    if isinstance(layer, _ConvNd) and is_narrow(layer.weight.shape, layer.groups, layer.transposed):
        return "Fovea, but PyTorch on large maps: it has very few channels"
    return "Fovea"


class _Text(str):
    """Shows its lines at a prompt and in a notebook too."""

    def __repr__(self) -> str:
        return str(self)


def explain(model: nn.Module) -> str:
    """A line for each layer of `model`: whether `accelerate` takes it, and if not, why."""
    require_type("model", model, nn.Module, "a torch.nn.Module")
    rows = []
    for name, layer in model.named_modules():
        is_layer = isinstance(layer, _ConvNd | _NormBase | nn.Linear) or not any(layer.children())
        if is_layer and not isinstance(layer, _NO_WORK) and ".parametrizations" not in f".{name}":
            rows.append((name or "(the model)", type(layer).__name__, _verdict(layer)))
    widths = [max((len(row[column]) for row in rows), default=0) for column in (0, 1)]
    lines = [f"{name:{widths[0]}}  {kind:{widths[1]}}  {verdict}" for name, kind, verdict in rows]
    forward = vars(model).get("forward")
    taken = f"{sum(verdict.startswith('Fovea') for *_, verdict in rows)} of {len(rows)} layers"
    if isinstance(forward, AcceleratedForward):
        lines.append(f"Fovea's kernels take {taken}, in {'mixed' if forward.mixed else 'fp32'}.")
    else:
        lines.append(f"After accelerate(), Fovea's kernels would take {taken}.")
    return _Text("\n".join(lines))

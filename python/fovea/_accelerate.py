"""`accelerate`: the kernels under any module."""

import types
from collections.abc import Callable
from typing import Any, Literal, TypeVar

import torch
from torch import Tensor, nn
from torch._compile import _disable_dynamo
from torch.overrides import handle_torch_function
from torch.utils._pytree import tree_leaves, tree_map_only

from fovea._errors import InputError, require_type
from fovea._interception import THREAD, Kernels
from fovea._layers.arguments import is_channels_last, is_meta_tensor
from fovea._tracing import traced_convolution

AnyModule = TypeVar("AnyModule", bound=nn.Module)


class AcceleratedForward:
    """A module's `forward`. It is copied and pickled along with the module."""

    def __init__(self, module: nn.Module, own: Callable[..., Any] | None, mixed: bool) -> None:
        self.module, self.own, self.mixed = module, own, mixed

    @property
    def __wrapped__(self) -> Callable[..., Any]:
        return self.own or types.MethodType(type(self.module).forward, self.module)

    def __getattr__(self, name: str) -> Any:
        """torch.export and loggers name things after the function."""
        if name not in ("__name__", "__qualname__", "__code__"):
            raise AttributeError(name)
        return getattr(self.__wrapped__, name)

    def replicate(self) -> nn.Module:
        """DataParallel's shallow copy for a GPU, which must not call the original's layers."""
        replica: nn.Module = type(self.module)._replicate_for_data_parallel(self.module)
        del replica.forward
        return replica

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if torch.compiler.is_compiling():
            is_plain_call = self.own is None and len(arguments) == 1 and not keywords
            traced = (
                traced_convolution(self.module, arguments[0], self.mixed) if is_plain_call else None
            )
            return self._run(arguments, keywords) if traced is None else traced
        if THREAD.kernels is not None:
            return self._run(arguments, keywords)
        if any(map(is_meta_tensor, arguments)):
            # As one function, so that MONAI gives the outputs their metadata.
            def whole(*given: Any, **named: Any) -> Any:
                return self._run_on_kernels(given, named)

            return handle_torch_function(whole, arguments, *arguments, **keywords)
        return self._run_on_kernels(arguments, keywords)

    def _run(self, arguments: Any, keywords: Any) -> Any:
        """Not through __wrapped__, which the compiler cannot follow."""
        if self.own is not None:
            return self.own(*arguments, **keywords)
        return type(self.module).forward(self.module, *arguments, **keywords)

    # Parts of a compiled module run outside the compiler, which would look into these frames.
    @_disable_dynamo
    def _run_on_kernels(self, arguments: Any, keywords: Any) -> Any:
        inputs = [it for it in tree_leaves((arguments, keywords)) if isinstance(it, Tensor)]
        if not all(tensor.is_cpu for tensor in inputs):
            return self._run(arguments, keywords)
        changes_layout = not any(map(is_channels_last, inputs))
        with Kernels(self.mixed, changes_layout=changes_layout):
            outputs = self._run(arguments, keywords)
        # As PyTorch would give them.
        if not changes_layout or not any(map(is_channels_last, tree_leaves(outputs))):
            return outputs
        return tree_map_only(
            Tensor, lambda it: it.contiguous() if is_channels_last(it) else it, outputs
        )


def accelerate(model: AnyModule, precision: Literal["fp32", "mixed"] = "fp32") -> AnyModule:
    """Runs the convolutions, norms and pooling of `model` on Fovea's CPU kernels, and returns it.

    Its parameters and its `state_dict` stay as they are. `mixed` multiplies in 16 bits. `explain`
    says which layers stay with PyTorch.
    """
    require_type("model", model, nn.Module, "a torch.nn.Module")
    if precision not in ("fp32", "mixed"):
        raise InputError(f"precision: {precision!r} is not one of fp32, mixed")
    # Each part, so that `model.encoder(x)` gains too.
    for module in model.modules():
        own = vars(module).get("forward")
        if isinstance(own, AcceleratedForward):
            own.mixed = precision == "mixed"
        elif not isinstance(module, torch.jit.ScriptModule) and not hasattr(module, "_orig_mod"):
            forward = AcceleratedForward(module, own, precision == "mixed")
            vars(module).update(forward=forward, _replicate_for_data_parallel=forward.replicate)
    return model

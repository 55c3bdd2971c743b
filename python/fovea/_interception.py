"""Sees each of PyTorch's functions that a module calls, and hands ours to the kernels."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from fovea._fusion import Fusion
from fovea._layers import HANDLERS
from fovea._native import ops
from fovea._steps import StandIn, Step

# A stand-in can answer these itself.
_METADATA = {Tensor.dim, Tensor.size, Tensor.numel, Tensor.__len__, Tensor.is_floating_point} | {
    getattr(Tensor, name).__get__ for name in ("shape", "ndim", "dtype", "device", "is_cuda")
}
# How a BatchNorm counts its batches, between its convolution and itself.
_COUNTING = {Tensor.add_, Tensor.__float__}


def needs_pytorch() -> bool:
    """Whether something is at work that must see PyTorch's own operators, or must find the same
    ones again: autocast, a transform, a tracer, a profiling mode or checkpointing."""
    return (
        torch.is_autocast_enabled("cpu")
        or torch._C._are_functorch_transforms_active()
        or torch._C._len_torch_dispatch_stack() > 0
        or torch._C._is_tracing()
        # In an autograd.Function, whose output must not be a stand-in.
        or not (torch._C._is_fwd_grad_enabled() or torch.is_inference_mode_enabled())
        or torch.autograd.forward_ad._current_level >= 0
        or torch._C._autograd._top_saved_tensors_default_hooks(False) is not None
    )


class _Thread(threading.local):
    kernels: "Kernels | None" = None


THREAD = _Thread()


class Kernels(TorchFunctionMode):
    """No stand-in outlives it."""

    def __init__(self, mixed: bool, in_trainer: bool = False, changes_layout: bool = False) -> None:
        super().__init__()
        self.mixed, self.in_trainer, self.changes_layout = mixed, in_trainer, changes_layout
        self._steps: list[Step] = []
        self._given: dict[int, Step] = {}
        self._updated: set[int] = set()
        self._grad_modes = (False, False)

    def __enter__(self) -> "Kernels":
        ops.keep_freed_memory()
        self._outer, THREAD.kernels = THREAD.kernels, self
        super().__enter__()  # type: ignore[no-untyped-call]
        return self

    def __exit__(self, *failure: Any) -> None:
        super().__exit__(*failure)  # type: ignore[no-untyped-call]
        THREAD.kernels = self._outer
        if not isinstance(failure[1], KeyboardInterrupt):
            self.compute()

    def __torch_function__(
        self, function: Any, types: Any, arguments: Any = (), keywords: Any = None
    ) -> Any:
        keywords = keywords or {}
        if torch.compiler.is_compiling() or function in _METADATA:
            return function(*arguments, **keywords)
        handler = HANDLERS.get(function)
        if handler is not None and not needs_pytorch():
            result = handler(self, *arguments, **keywords)
            if result is not None:
                return result
        # It may read a stand-in, or change what one is to be computed from.
        is_counting = function in _COUNTING and _is_counter(*arguments)
        if self._steps and not is_counting and function is not torch._assert:
            self.compute()
        if function is Tensor.view and not isinstance(arguments[-1], torch.dtype):
            with suppress(RuntimeError):
                return function(*arguments, **keywords)
            # In PyTorch, this map would not have been channels last.
            function = Tensor.reshape
        return function(*arguments, **keywords)

    def is_pending(self, tensor: object) -> bool:
        return isinstance(tensor, StandIn) and tensor.step.kind != "given"

    def order_updates_of(self, statistics: Tensor) -> None:
        """Fusion may reorder layers, but not two uses of one BatchNorm."""
        if id(statistics) in self._updated:
            self.compute()
        self._updated.add(id(statistics))

    def put_off(
        self,
        kind: str,
        inputs: Sequence[Tensor],
        layer: object,
        shape: Sequence[int],
        parameters: Sequence[Tensor | None] = (),
        in_place: bool = False,
    ) -> Tensor | None:
        grad_modes = torch.is_grad_enabled(), torch.is_inference_mode_enabled()
        if grad_modes != self._grad_modes:
            self.compute()
            self._grad_modes = grad_modes
            if in_place:
                return None
        sources = [self._step_of(tensor) for tensor in inputs]
        step = Step(kind, sources, layer)
        step.needs_gradient = grad_modes[0] and any(
            tensor is not None and tensor.requires_grad for tensor in (*inputs, *parameters)
        )
        for source in sources:
            source.users.append(step)
        self._steps.append(step)
        stand_in = inputs[0] if in_place else StandIn(shape, self.compute)
        assert isinstance(stand_in, StandIn)
        if in_place:
            sources[0].stand_in = None
        stand_in.stand_for(step)
        return stand_in

    def _step_of(self, tensor: Tensor) -> Step:
        if isinstance(tensor, StandIn) and self.is_pending(tensor):
            return tensor.step
        return self._given.setdefault(id(tensor), Step("given", value=tensor))

    def run_now(self, operator: Callable[..., Tensor], *arguments: object) -> Tensor:
        self.compute()
        return operator(*arguments)

    def compute(self) -> None:
        if not self._steps:
            return
        steps, self._steps = self._steps, []
        self._given.clear()
        self._updated.clear()
        with (
            torch._C.DisableTorchFunction(),
            torch._C._DisableAutocast(),
            torch.inference_mode(self._grad_modes[1]),
            torch.set_grad_enabled(self._grad_modes[0]),
        ):
            Fusion(steps, self.mixed).run()
        # Steps refer to each other, and must not keep a graph alive until the next collection.
        for step in steps:
            for source in step.inputs:
                source.users.clear()


def _is_counter(tensor: Tensor, *rest: object) -> bool:
    return tensor.dtype == torch.int64 and not any(isinstance(it, Tensor) for it in rest)

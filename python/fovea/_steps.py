"""Layers whose calls are put off, until something that is no such layer needs a value.

By then it is known what follows each layer, and which results the module's code still holds. So
neighbours can be fused without tracing that code, which runs just as it does in PyTorch.
"""

import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from fovea._native import ops


@dataclass(slots=True)
class Conv:
    weight: Tensor
    bias: Tensor | None
    stride: Sequence[int]
    padding: Sequence[int]
    groups: int = 1
    transposed: bool = False
    output_padding: Sequence[int] = ()

    @property
    def is_plain_2d(self) -> bool:
        return self.weight.dim() == 4 and not self.transposed

    @property
    def geometry(self) -> list[int]:
        return [self.stride[0], self.padding[0], self.groups]


@dataclass(slots=True)
class BatchNorm:
    tensors: list[Tensor]
    """The weight, the bias, and the running mean and variance."""
    training: bool
    eps: float
    momentum: float


@dataclass(slots=True)
class GroupNorm:
    groups: int
    weight: Tensor
    bias: Tensor
    eps: float


@dataclass(eq=False, slots=True)
class Step:
    kind: str
    """"given" for a tensor from outside, or else the layer: "conv", "add", "relu" and so on."""
    inputs: Sequence["Step"] = ()
    layer: Any = None
    value: Tensor | None = None
    users: list["Step"] = field(default_factory=list)
    stand_in: Callable[[], "StandIn | None"] | None = None
    needs_gradient: bool = False

    @property
    def is_held(self) -> bool:
        """Whether the module's code can still get at the result."""
        return self.stand_in is not None and self.stand_in() is not None


class StandIn(Tensor):
    """A result that is yet to be computed. Once it is, this object becomes that plain tensor."""

    step: Step
    compute: Callable[[], None]
    __torch_function__ = torch._C._disabled_torch_function_impl  # type: ignore[assignment]

    def __new__(cls, shape: Sequence[int], compute: Callable[[], None]) -> "StandIn":
        order = [1, *range(len(shape) - 1, 1, -1), 0] if len(shape) > 3 else range(len(shape))[::-1]
        strides, stride = [0] * len(shape), 1
        for axis in order:
            strides[axis], stride = stride, stride * shape[axis]
        self: StandIn = Tensor._make_wrapper_subclass(
            cls, shape, strides, dtype=torch.float32, device=torch.device("cpu")
        )
        self.compute = compute
        return self

    def stand_for(self, step: Step) -> None:
        self.step = step
        step.stand_in = weakref.ref(self)
        if step.needs_gradient and not self.requires_grad:
            ops.open_relay(self)

    def become(self, result: Tensor) -> Tensor:
        """Gives the tensor that holds the result from now on."""
        self.step.stand_in = None
        if self.requires_grad:
            ops.close_relay(self, result)
        # Otherwise code outside Python has hold of it, and reaches the result through the relay.
        is_unshared = self._use_count() == result._use_count() == 1  # type: ignore[attr-defined]
        if is_unshared and not weakref.getweakrefs(self):
            torch.utils.swap_tensors(self, result)
            return self
        self.step = Step("given", value=result)
        return result

    @classmethod
    def __torch_dispatch__(
        cls, function: Any, _: Any, arguments: Any = (), keywords: Any = None
    ) -> Any:
        def value_of(stand_in: StandIn) -> Tensor:
            stand_in.compute()
            assert stand_in.step.value is not None
            return stand_in.step.value.detach()

        arguments, keywords = tree_map_only(StandIn, value_of, (arguments, keywords or {}))
        return function(*arguments, **keywords)

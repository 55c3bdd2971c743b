"""Groups the steps that were put off into calls of the kernels, and makes those calls."""

from collections import Counter
from dataclasses import dataclass, field

import torch
import torch.nn.functional as F
from torch import Tensor

from fovea._native import ops
from fovea._steps import Step

_ACTIVATIONS = ("relu", "silu", "leaky_relu")


@dataclass(eq=False, slots=True)
class Unit:
    """A layer, with what the kernels do before and after it in the same pass."""

    main: Step
    source: Step
    last: Step
    conv: Step | None = None
    """Before a BatchNorm."""
    more: Step | None = None
    """Further channels of a convolution's input."""
    scale: float = 1.0
    residual: Step | None = None
    activation: str = ""
    pool: list[int] | None = None
    chain: list["Unit"] = field(default_factory=list)
    """The units that run as one with this, in order, and itself among them."""

    def reads(self) -> list[Step]:
        return [step for step in (self.source, self.more, self.residual) if step is not None]


def _only_user(step: Step) -> Step | None:
    return step.users[0] if len(step.users) == 1 and not step.is_held else None


class Fusion:
    def __init__(self, steps: list[Step], mixed: bool) -> None:
        self._mixed = mixed
        self._taken: set[Step] = set()
        units = [unit for step in steps if (unit := self._unit_from(step))]
        self._producers = {unit.last: unit for unit in units}
        for unit in units:
            self._join_chain(unit)
        order = {step: place for place, step in enumerate(steps)}
        self._chains = [unit.chain for unit in units if unit is unit.chain[-1]]
        self._chains.sort(key=lambda chain: order[chain[-1].last])
        self._readers = Counter(step for unit in units for step in unit.reads())

    def _take(self, unit: Unit, *kinds: str) -> Step | None:
        user = _only_user(unit.last)
        if user is None or user.kind not in kinds or user in self._taken:
            return None
        if user.kind == "add":
            unit.residual = user.inputs[user.inputs[0] is unit.last]
        self._taken.add(user)
        unit.last = user
        return user

    def _unit_from(self, step: Step) -> Unit | None:
        if step in self._taken or self._goes_with_user(step):
            return None
        source = step.inputs[0]
        unit = Unit(step, source, step)
        if self._goes_with_user(source):
            unit.source = source.inputs[0]
            unit.conv, unit.more = (
                (source, None) if source.kind == "conv" else (None, source.inputs[1])
            )
        if step.kind in ("add", "cat"):
            unit.more = step.inputs[1]
        elif step.kind == "conv" and step.layer.is_plain_2d and unit.more is None:
            self._take_epilogue(unit)
        elif step.kind in ("batch_norm", "group_norm"):
            self._take_norms_followers(unit)
        return unit

    def _goes_with_user(self, step: Step) -> bool:
        user = _only_user(step)
        if user is None:
            return False
        if step.kind == "cat" and user.kind == "conv":
            conv = user.layer
            return conv.groups == 1 and not conv.transposed and conv.weight.shape[-1] > 1
        if step.kind != "conv" or user.kind != "batch_norm" or not step.layer.is_plain_2d:
            return False
        if self._goes_with_user(step.inputs[0]) if step.inputs[0].kind == "cat" else False:
            return False
        # In prediction, the norm is folded into any convolution.
        is_folded = not user.layer.training and not torch.is_grad_enabled()
        return is_folded or step.layer.weight.shape[-1] == 1

    def _take_epilogue(self, unit: Unit) -> None:
        if scaled := self._take(unit, "scale"):
            unit.scale = scaled.layer
        self._take(unit, "add")
        unit.activation = "relu" if self._take(unit, "relu") else ""

    def _take_norms_followers(self, unit: Unit) -> None:
        is_batch_norm = unit.main.kind == "batch_norm"
        adds = is_batch_norm and self._take(unit, "add")
        if activation := self._take(unit, *(("relu",) if adds else _ACTIVATIONS)):
            unit.activation = activation.kind
        may_pool = is_batch_norm and not adds and unit.conv is None and unit.activation == "relu"
        if may_pool and (pool := self._take(unit, "max_pool")):
            unit.pool = pool.layer

    def _join_chain(self, unit: Unit) -> None:
        """A 1x1 convolution reads the norm before it as it goes, and so has no map to wait for."""
        unit.chain = [unit]
        before = self._producers.get(unit.source)
        if unit.conv is None or before is None or before.main.kind != "batch_norm":
            return
        if before.pool or before.last.is_held or not before.chain or before is not before.chain[-1]:
            return
        # Only a sum is kept for other users, and one of those may give this unit's residual.
        shared = [link for link in before.chain if len(link.last.users) > 1]
        if any(link.residual is None for link in shared) or (shared and unit.residual):
            return
        unit.chain = before.chain
        unit.chain.append(unit)

    def run(self) -> None:
        for chain in self._chains:
            self._run_chain(chain)

    def _run_chain(self, chain: list[Unit]) -> None:
        if not chain:
            return
        units = chain.copy()
        chain.clear()
        for unit in units:
            for step in unit.reads()[unit is not units[0] :]:
                if step.value is None:
                    self._run_chain(self._producers[step].chain)
        kept = [unit for unit in units if unit.residual or unit is units[-1]]
        results = self._results(units)
        for unit in kept:
            # Nothing else may refer to a result while its stand-in takes it over.
            stand_in = unit.last.stand_in() if unit.last.stand_in else None
            unit.last.value = (
                results.pop(0) if stand_in is None else stand_in.become(results.pop(0))
            )
        for unit in units:
            for step in (*unit.reads(), unit.last):
                self._readers[step] -= step is not unit.last
                if self._readers[step] == 0:
                    step.value = None

    def _results(self, units: list[Unit]) -> list[Tensor]:
        unit = units[0]
        x, layer, kind = unit.source.value, unit.main.layer, unit.main.kind
        assert x is not None
        if kind == "conv":
            return [self._conv(unit, x)]
        if kind == "batch_norm" and unit.pool:
            facts = layer.tensors, layer.training, layer.eps, layer.momentum
            return [ops.pooled_batch_norm(x, *facts, unit.pool)]
        if kind == "batch_norm":
            return self._batch_norms(units, x)
        if kind == "group_norm":
            facts = layer.groups, layer.weight, layer.bias, layer.eps
            return [ops.group_norm(x, *facts, unit.activation)]
        if kind == "max_pool":
            return [ops.max_pool(x, layer)]
        if kind == "scale":
            return [x * layer]
        if unit.more is None:
            return [getattr(F, kind)(x)]
        assert unit.more.value is not None
        joined = x + unit.more.value if kind == "add" else torch.cat([x, unit.more.value], 1)
        return [joined]

    def _conv(self, unit: Unit, x: Tensor) -> Tensor:
        conv = unit.main.layer
        y: Tensor
        if unit.more is not None or not conv.is_plain_2d:
            y = ops.joined_conv(
                *(x, _value_of(unit.more), conv.weight, conv.bias, conv.stride, conv.padding),
                *(conv.transposed, conv.output_padding, self._mixed),
            )
            return y
        # The other readers' gradient is then added as the convolution writes its own.
        forks = self._readers[unit.source] > 1 and unit.residual is not unit.source
        y, *again = ops.fused_conv2d(
            *(x, conv.weight, conv.bias, conv.geometry, unit.scale, _value_of(unit.residual)),
            *(bool(unit.activation), forks, self._mixed),
        )
        if again:
            unit.source.value = again[0]
        return y

    def _batch_norms(self, units: list[Unit], x: Tensor) -> list[Tensor]:
        convs = [unit.conv.layer if unit.conv else None for unit in units]
        norms = [unit.main.layer for unit in units]
        results: list[Tensor] = ops.batch_norm_chain(
            x,
            [it for conv in convs for it in ((conv.weight, conv.bias) if conv else (None, None))],
            [it for conv in convs for it in (conv.geometry if conv else (0, 0, 0))],
            [it for norm in norms for it in norm.tensors],
            [int(norm.training) for norm in norms],
            [it for norm in norms for it in (norm.eps, norm.momentum)],
            [_value_of(unit.residual) for unit in units],
            [unit.activation for unit in units],
            self._mixed,
        )
        return results


def _value_of(step: Step | None) -> Tensor | None:
    return None if step is None else step.value

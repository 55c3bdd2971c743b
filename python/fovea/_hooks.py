"""Ways into the loop of `fit`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor, nn


@dataclass(frozen=True)
class Position:
    """How many whole epochs and steps lie behind."""

    epoch: int
    step: int


@dataclass(frozen=True)
class Step:
    """One that has just been taken. Steps and epochs count from 1."""

    epoch: int
    step: int
    total_steps: int
    lr: float
    loss: dict[str, float | None]
    skipped: bool
    seconds: float


@dataclass(frozen=True)
class Epoch:
    """A row of history.csv."""

    epoch: int
    step: int
    lr: float
    train: dict[str, float | None]
    val: dict[str, float | None]
    val_ema: dict[str, float | None]


@dataclass(frozen=True)
class EpochSetup:
    """What holds for one epoch, by patterns of parameter names such as "layer1.*"."""

    frozen: Sequence[str] = ()
    rate_factors: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Hooks:
    """A run resumes exactly as long as each hook depends only on its arguments, and on the three
    generators, which are seeded for it. A resumed epoch calls the first two again."""

    choose_indices: Callable[[int], Iterable[int]] | None = None
    """The samples of an epoch, which counts from 0, in order. They may repeat."""
    set_up_epoch: Callable[[int], EpochSetup] | None = None
    change_batch: Callable[[Any, Position], Any] | None = None
    """From `(inputs..., target)` to another of as many samples, as mixup does."""
    change_sample_weights: Callable[[Tensor, Position], Tensor] | None = None
    change_parameters: Callable[[nn.Module, Position], None] | None = None
    """Before the forward pass, with gradients off."""
    on_step: Callable[[Step], None] | None = None
    on_epoch: Callable[[Epoch], None] | None = None

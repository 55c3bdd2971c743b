"""Answers the trainer's questions about the user's module, data, loss and metrics.
src/fovea/python/user_task.cpp asks them. Each answer is some notes and some tensors."""

import operator
import warnings
import zlib
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.utils._pytree import TreeSpec, tree_flatten, tree_leaves, tree_map_only, tree_unflatten

from fovea._batches import BatchReader
from fovea._errors import InputError, require_type
from fovea._generators import seed_all
from fovea._hooks import Epoch, EpochSetup, Position, Step
from fovea._interception import Kernels

Answer = tuple[Any, list[Tensor]]
Loss = Callable[[Any, Any], Tensor | Mapping[str, Tensor]]
Metric = Callable[[Any, Any], Any]
_NOTHING: Answer = (None, [])
_FINGERPRINTED_SAMPLES = 8


class UserTask:
    def __init__(
        self,
        model: nn.Module,
        reader: BatchReader,
        loss: Loss,
        metrics: Mapping[str, Metric],
        weights: Tensor | None,
        hooks: Any,
    ) -> None:
        self._model, self._reader, self._loss, self._metrics = model, reader, loss, metrics
        self._weights, self._hooks = weights, hooks
        self._modules = dict(model.named_modules(remove_duplicate=False))
        self._norms = {
            name: part
            for name, part in self._modules.items()
            if name and isinstance(part, _BatchNorm) and part.track_running_stats
        }
        self._momenta = {part: part.momentum for part in self._norms.values()}
        self._buffers = {
            (path, name): buffer
            for path, part in self._modules.items()
            for name, buffer in part.named_buffers(recurse=False, remove_duplicate=False)
            if name not in part._non_persistent_buffers_set
        }
        self._modes: object = None
        self._layouts: dict[str, TreeSpec] = {}
        self._scored_layout: TreeSpec | None = None

    def describe(self) -> Answer:
        parameters = dict(self._model.named_parameters(remove_duplicate=False))
        for name, parameter in parameters.items():
            if nn.parameter.is_lazy(parameter):
                raise InputError(f"model: {name} has no shape yet; call the model once first")
        notes = {
            "modules": [name for name in self._modules if name],
            "batch_norms": list(self._norms),
            "parameters": list(parameters),
            "buffers": [".".join(filter(None, place)) for place in self._buffers],
            "metrics": list(self._metrics),
            "hooks": [name for name, hook in vars(self._hooks).items() if hook is not None],
            "fingerprint": self._fingerprint(),
            "val": 0,
        } | {name: len(samples) for name, samples in self._reader.sets.items()}
        return notes, [*parameters.values(), *self._buffers.values()]

    def _fingerprint(self) -> dict[str, int]:
        """What tells calls apart: the kinds of layers, the loss, and a few samples."""
        kinds = [type(part).__name__ for part in self._modules.values()]
        sums = {"model": _checksum(kinds), "loss": _checksum(name_of(self._loss))}
        for name, samples in self._reader.sets.items():
            for index in range(0, len(samples), -(-len(samples) // _FINGERPRINTED_SAMPLES)):
                first, again = (self._reader.read_here(name, [(index, 0)]) for _ in range(2))
                leaves = self._flattened(name, first, 1)
                if not all(map(_are_equal, leaves, tree_leaves(again))):
                    warnings.warn(
                        f"{name}[{index}] differs when it is read again, so this run cannot resume "
                        "bit for bit. Draw from random, numpy.random or torch, not from a "
                        "generator of your own",
                        stacklevel=4,
                    )
                    return sums
                sums[f"{name}[{index}]"] = _checksum([*map(_outline, leaves)])
        return sums

    def _flattened(self, name: str, batch: Any, samples: int) -> list[Tensor]:
        leaves, layout = tree_flatten(tuple(batch))
        for leaf in leaves:
            if not isinstance(leaf, Tensor) or leaf.dim() == 0 or len(leaf) != samples:
                found = tuple(leaf.shape) if isinstance(leaf, Tensor) else type(leaf).__name__
                raise TypeError(
                    f"{name}: a batch of {samples} holds {found}; expected only tensors whose "
                    "first axis runs over the samples"
                )
        if self._layouts.setdefault(name, layout) != layout:
            raise TypeError(f"{name}: the samples differ in what they hold")
        return leaves

    def restore(self) -> None:
        for norm, momentum in self._momenta.items():
            norm.momentum = momentum

    def start_workers(self, _: list[Tensor], count: int) -> Answer:
        self._reader.start_workers(count)
        return _NOTHING

    def move_to(self, _: list[Tensor], device: str) -> Answer:
        """For the buffers that the trainer does not know."""
        self._model.to(device)
        return _NOTHING

    def read(self, tensors: list[Tensor], name: str) -> Answer:
        draws = tensors[0]
        leaves = self._flattened(name, self._reader.read(name, draws.tolist()), len(draws))
        is_weighted = name == "data" and self._weights is not None
        weights = self._weights[draws[:, 0]] if is_weighted else torch.ones(len(draws))  # type: ignore[index]
        # A worker's come dense, and the results must not depend on who read them.
        return None, [*(leaf.as_subclass(Tensor).contiguous() for leaf in leaves), weights]

    def _set_modes(self, modes: dict[str, Any]) -> None:
        if modes != self._modes or self._model.training != modes["training"]:
            self._modes = modes
            # The module's own train() may keep parts of it in evaluation mode.
            self._model.train(modes["training"])
            for name in modes["evaluating"]:
                self._modules[name].training = False
            for norm, momentum in self._momenta.items():
                norm.momentum = None if modes["cumulative"] else momentum

    def forward(
        self, tensors: list[Tensor], modes: dict[str, Any], seed: int, fast: bool, mixed: bool
    ) -> Answer:
        self._set_modes(modes)
        name = "val" if not modes["training"] else "data"
        layout = self._layouts.get("changed") if name == "data" else None
        *inputs, self._target = tree_unflatten(tensors[:-1], layout or self._layouts[name])
        self._sample_weights = tensors[-1]
        seed_all(seed)
        with Kernels(mixed, in_trainer=True) if fast else nullcontext():
            outputs = self._model(*inputs)
        self._outputs = tree_map_only(Tensor, _for_the_loss, outputs)
        self._keep_buffers()
        return _NOTHING

    def _keep_buffers(self) -> None:
        """`self.mean = 0.9 * self.mean + ...` makes a tensor that the checkpoints do not know."""
        for (path, name), known in self._buffers.items():
            if (present := getattr(self._modules[path], name)) is not known:
                known.detach().copy_(present.detach())
                setattr(self._modules[path], name, known)

    def _terms(self, outputs: Any, target: Any) -> Mapping[str, Tensor]:
        found = self._loss(outputs, target)
        terms = found if isinstance(found, Mapping) else {"loss": found}
        for term in terms.values():
            require_type("the result of loss", term, Tensor, "a tensor, or a dict of tensors")
        return terms

    def loss(self, _: list[Tensor]) -> Answer:
        weights = self._sample_weights
        terms = self._terms(self._outputs, self._target)
        if any(term.dim() == 0 for term in terms.values()) and not bool((weights == 1).all()):
            # A mean over the batch cannot be weighted.
            pair = (self._outputs, self._target)
            each = [
                self._terms(*tree_map_only(Tensor, operator.itemgetter(slice(row, row + 1)), pair))
                for row in range(len(weights))
            ]
            terms = {name: torch.stack([one[name].mean() for one in each]) for name in terms}
        sums = []
        for name, term in terms.items():
            if term.dim() > 0 and len(term) != len(weights):
                raise InputError(
                    f"{name}: found the shape {tuple(term.shape)}; expected a mean, or a value for "
                    f"each of {len(weights)} samples"
                )
            means = term.reshape(len(weights), -1).mean(1) if term.dim() > 0 else term
            sums.append((means * weights).sum())
        if torch.is_grad_enabled() and not any(total.requires_grad for total in sums):
            raise InputError("loss: its result has no gradient, so nothing would be learnt")
        return list(terms), sums

    def score_rows(self, _: list[Tensor]) -> Answer:
        if not self._metrics:
            return _NOTHING
        leaves, self._scored_layout = tree_flatten((self._outputs, self._target))
        return None, leaves

    def score(self, tensors: list[Tensor]) -> Answer:
        # A process that had no batch takes the scores of the first.
        if self._scored_layout is None:
            return {}, []
        pair = tree_unflatten(tensors, self._scored_layout)
        return {name: _score_of(name, it(*pair)) for name, it in self._metrics.items()}, []

    def choose_indices(self, _: list[Tensor], epoch: int, seed: int) -> Answer:
        seed_all(seed)
        indices = [int(index) for index in self._hooks.choose_indices(epoch)]
        count = len(self._reader.sets["data"])
        if strays := [index for index in indices if not 0 <= index < count]:
            raise InputError(f"choose_indices: found {strays[0]}; expected 0 to {count - 1}")
        return indices, []

    def set_up_epoch(self, _: list[Tensor], epoch: int) -> Answer:
        seed_all(epoch)
        setup = self._hooks.set_up_epoch(epoch)
        require_type("the result of set_up_epoch", setup, EpochSetup, "a fovea.EpochSetup")
        frozen = [setup.frozen] if isinstance(setup.frozen, str) else list(setup.frozen)
        return {"frozen": frozen, "rate_factors": dict(setup.rate_factors)}, []

    def change_batch(self, tensors: list[Tensor], seed: int, **position: int) -> Answer:
        seed_all(seed)
        batch = tree_unflatten(tensors[:-1], self._layouts["data"])
        changed = self._hooks.change_batch(batch, Position(**position))
        require_type("the result of change_batch", changed, tuple | list, "(inputs..., target)")  # type: ignore[arg-type]
        return None, [*self._flattened("changed", changed, len(tensors[-1])), tensors[-1]]

    def change_sample_weights(self, tensors: list[Tensor], seed: int, **position: int) -> Answer:
        seed_all(seed)
        weights = self._hooks.change_sample_weights(tensors[0], Position(**position))
        return None, [torch.as_tensor(weights).to(tensors[0]).expand_as(tensors[0])]

    def change_parameters(self, _: list[Tensor], seed: int, **position: int) -> Answer:
        seed_all(seed)
        self._hooks.change_parameters(self._model, Position(**position))
        return _NOTHING

    def on_step(self, _: list[Tensor], **step: Any) -> Answer:
        self._hooks.on_step(Step(**step))
        return _NOTHING

    def on_epoch(self, _: list[Tensor], **epoch: Any) -> Answer:
        self._hooks.on_epoch(Epoch(**epoch))
        return _NOTHING


def _are_equal(first: Tensor, second: Tensor) -> bool:
    return first.shape == second.shape and torch.allclose(first, second, 0, 0, equal_nan=True)


def name_of(function: object) -> str:
    return getattr(function, "__name__", type(function).__name__)


def _outline(values: Tensor) -> str:
    """Two digits, as the last ones may differ from machine to machine."""
    return f"{[*values.shape]} {float(values.detach().to(torch.cdouble).abs().nanmean()):.1e}"


def _checksum(facts: object) -> int:
    return zlib.crc32(repr(facts).encode())


def _for_the_loss(output: Tensor) -> Tensor:
    is_narrow = output.is_floating_point() and output.element_size() == 2
    return (output.float() if is_narrow else output).contiguous()


def _score_of(name: str, value: Any) -> float | str | None:
    """JSON has no NaN and no infinity."""
    try:
        number = float(value)
    except (TypeError, ValueError, RuntimeError):
        raise TypeError(f"metrics: {name} gave {value!r:.60}; expected one number") from None
    return None if number != number else str(number) if abs(number) == float("inf") else number

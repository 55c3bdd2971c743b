"""`fit`: the engine's trainer on the user's own module."""

import json
import os
import re
import sys
import threading
from collections.abc import Mapping, Sequence
from typing import Any, Unpack, get_type_hints

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.utils.data import default_collate

from fovea._batches import BatchReader, Collate, Samples
from fovea._errors import FoveaError, InputError, exception_for, require_type
from fovea._functions import FitOptions
from fovea._generators import generators_kept
from fovea._hooks import Hooks
from fovea._keywords import option_values, with_keywords
from fovea._native import ops
from fovea._result import Result
from fovea._user_task import Loss, Metric, UserTask, name_of

_HINTS = get_type_hints(FitOptions)
_REWORDED = {
    ", and look at the data with `fovea check`": "",
    "--precision fp32": "precision='fp32'",
    "the data have changed": "the model, the loss or the data have changed",
    "start a new run from this one with --init": "choose another out, or overwrite=True",
    "a resumed run keeps its settings": "choose another out, or overwrite=True",
}


class _Conversation:
    """The fit that is running. The engine's signal handlers and its log allow only one."""

    lock = threading.Lock()
    task: UserTask
    failure: BaseException | None = None


def _in_words_of_fit(text: str) -> str:
    for pattern, words in _REWORDED.items():
        text = re.sub(pattern, words, text)
    return with_keywords(text, _HINTS)


def _answer(name: str, keywords: str, tensors: list[Tensor]) -> tuple[bool, str, list[Tensor]]:
    if name == "log":
        print(_in_words_of_fit(json.loads(keywords)["text"]), end="", file=sys.stderr, flush=True)
        return True, "null", []
    try:
        notes, given = getattr(_Conversation.task, name)(tensors, **json.loads(keywords))
    except BaseException as failure:
        # The trainer saves what it can, and then fit() raises this very exception.
        _Conversation.failure = _Conversation.failure or failure
        return False, ascii(failure), []
    return True, json.dumps(notes), given


_library = torch.library.Library("fovea", "IMPL")
_library.impl("ask", _answer, "CompositeImplicitAutograd")


def _require_samples(name: str, samples: object) -> None:
    if isinstance(samples, str | Tensor) or not all(
        hasattr(samples, method) for method in ("__len__", "__getitem__")
    ):
        raise TypeError(
            f"{name}: found {type(samples).__name__}; expected a map-style data set, with "
            "__len__ and __getitem__"
        )
    if len(samples) == 0:  # type: ignore[arg-type]
        raise InputError(f"{name}: it has no samples")


def _named_metrics(metrics: Mapping[str, Metric] | Sequence[Metric]) -> dict[str, Metric]:
    listed = [metrics] if callable(metrics) else metrics
    named = dict(listed) if isinstance(listed, Mapping) else {name_of(it): it for it in listed}
    if not all(map(callable, named.values())):
        raise TypeError("metrics: expected functions of the outputs and the targets")
    if len(named) < len(listed) or "loss" in named:
        raise InputError("metrics: each needs a name of its own, other than 'loss'; give a dict")
    return named


def _sample_weights(given: ArrayLike | None, count: int) -> Tensor | None:
    if given is None:
        return None
    weights = torch.as_tensor(given, dtype=torch.float32)
    if weights.shape != (count,) or not bool((weights.isfinite() & (weights >= 0)).all()):
        raise InputError(f"sample_weights: expected {count} finite numbers of at least 0")
    return weights


def fit(
    model: nn.Module,
    data: Samples,
    loss: Loss,
    *,
    val: Samples | None = None,
    metrics: Mapping[str, Metric] | Sequence[Metric] = (),
    goal: str = "loss",
    higher_is_better: bool | None = None,
    sample_weights: ArrayLike | None = None,
    collate: Collate = default_collate,
    hooks: Hooks | None = None,
    **options: Unpack[FitOptions],
) -> Result:
    """Trains `model`, and leaves the chosen weights in it, in evaluation mode.

    The same call carries on a run in `out` that was killed, bit for bit.

    model: is called with a sample's inputs.
    data, val: map-style data sets, whose samples are `(inputs..., target)`.
    loss: from the outputs and the target to a mean over the samples, or a value for each; or to a
        dict of such terms, which are added.
    metrics: functions of the outputs and the targets of all of `val`.
    goal: the metric that says which epoch is best. Higher is better, except for the loss.
    sample_weights: a factor on the loss of each sample of `data`.
    collate: joins a list of samples into a batch.
    """
    require_type("model", model, nn.Module, "a torch.nn.Module")
    require_type("hooks", hooks or Hooks(), Hooks, "a fovea.Hooks")
    sets = {"data": data} if val is None else {"data": data, "val": val}
    for name, samples in sets.items():
        _require_samples(name, samples)
    for name, function in [("loss", loss), ("collate", collate)]:
        if not callable(function):
            raise TypeError(f"{name}: found {type(function).__name__}; expected a function")
    named = _named_metrics(metrics)
    if goal not in ("loss", *named):
        raise InputError(f"goal: '{goal}' is not one of {', '.join(['loss', *named])}")
    if named and val is None:
        raise InputError("metrics: they are scored on val, which is missing")
    if val is data:
        raise InputError("val: it is the training data, on which a score says nothing")
    words = [os.fsencode(word) for pair in option_values(options, _HINTS) for word in pair]
    reader = BatchReader(sets, collate)
    weights = _sample_weights(sample_weights, len(data))
    task = UserTask(model, reader, loss, named, weights, hooks or Hooks())
    higher = goal != "loss" if higher_is_better is None else higher_is_better
    try:
        result = _run(task, {"goal": goal, "higher_is_better": higher}, words)
    finally:
        reader.close()
        task.restore()
    model.eval()
    return result


def _run(task: UserTask, goal: dict[str, Any], words: list[bytes]) -> Result:
    if not _Conversation.lock.acquire(blocking=False):
        raise FoveaError("another fit is running in this process")
    try:
        _Conversation.task = task
        with generators_kept():
            notes, tensors = task.describe()
            text = ops.fit(json.dumps(notes | goal), tensors, words, sys.stderr.isatty())
        failure = _Conversation.failure
    finally:
        del _Conversation.task
        _Conversation.failure = None
        _Conversation.lock.release()
    result = Result(json.loads(text))
    if "error" not in result:
        return result
    if failure is None and result["status"] > 128:
        print(f"{result['error']}. The same call carries on.", file=sys.stderr)
    raise failure or exception_for(result["status"], _in_words_of_fit(result["error"]))


fit.__doc__ = f"{fit.__doc__}\n    {FitOptions.__doc__}"

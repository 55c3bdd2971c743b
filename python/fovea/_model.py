"""`load`: the library's Fovea::predict, for arrays."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, DTypeLike, NDArray

from fovea._errors import InputError, require_type
from fovea._keywords import AnyPath, require_fitting, texts_of, with_keywords
from fovea._native import ops

_FLAGS = {"range", "scale", "views", "probabilities", "threshold", "tile_size", "overlap", "label"}
_FLAGS |= {"device", "precision", "threads", "with_", "samples", "sampler", "sample_steps", "eta"}
_VOLUME_TASKS = ("segment", "denoise", "series")
_MOST_COLOUR_CHANNELS = 4


@dataclass(frozen=True)
class Classification:
    """As an array, it is the probabilities."""

    prediction: list[str]
    """The class that is called, or each label that reaches its threshold."""
    probabilities: NDArray[np.float64]
    """In the order of the model's classes."""
    number: float | None
    """In place of both, from a model that learnt a number."""

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.probabilities if self.number is None else self.number, dtype)


@dataclass(frozen=True)
class Box:
    label: str
    score: float
    corners: NDArray[np.float64]
    """[4, 2]: x and y, in the image's pixels."""


@contextmanager
def _input_errors() -> Iterator[None]:
    try:
        yield
    except ValueError as fault:
        raise InputError(with_keywords(str(fault), _FLAGS)) from None


def _as_json(keywords: Mapping[str, object]) -> str:
    def plain(value: Any) -> Any:
        return value.tolist() if isinstance(value, np.ndarray | np.generic) else repr(value)

    given = {name: value for name, value in keywords.items() if value is not None}
    return json.dumps(given, default=plain)


def _stored_values(array: ArrayLike) -> NDArray[Any]:
    """In one of the types that the readers give."""
    values = np.asarray(array.detach().cpu() if isinstance(array, torch.Tensor) else array)
    if values.dtype.kind not in "uif":
        raise TypeError(
            f"array: found {type(array).__name__} of {values.dtype}; expected numbers "
            "(fovea.predict takes files)"
        )
    is_kept = values.dtype.kind == "u" and values.itemsize <= 2
    return np.array(values, values.dtype.newbyteorder("=") if is_kept else np.float32, order="C")


class Model:
    """A trained model or an ensemble. Any number of threads may call it at once."""

    task: str
    classes: list[str]

    def __init__(self, paths: list[str], options: Mapping[str, object]) -> None:
        self._source = (paths, options)
        with _input_errors():
            self._loaded, facts = ops.load(list(map(os.fsencode, paths)), _as_json(options))
        self.task, self.classes = (json.loads(facts)[key] for key in ("task", "classes"))

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, self._source

    def __repr__(self) -> str:
        return f"<fovea.Model of {self.task}: {self._source[0][0]}>"

    def predict(
        self,
        array: ArrayLike,
        *,
        has_channels: bool | None = None,
        spacing: Sequence[float] | None = None,
        affine: ArrayLike | None = None,
        columns: Mapping[str, object] | None = None,
        **options: Any,
    ) -> Any:
        """Gives what `fovea predict` gives for a file with these values.

        `array` is [height, width], or [depth, height, width] for segment, denoise and series, with
        any channels last. Of three axes the last counts as channels if it has at most 4, or the
        task takes no volume; `has_channels` says otherwise.

        | Task | Result |
        | classify | a Classification. `columns` gives the cells of a table. |
        | series | a Classification for each slice |
        | segment | the mask, or with `probabilities=True` its maps |
        | superres, denoise | an image of the same type |
        | detect | a list of Box |
        | diffusion | the samples, along a new first axis |

        For segment, `spacing` is the millimetres along each axis. A NIfTI file's `affine`, with the
        array transposed from nibabel's order, also says which way the patient lies.
        `options` are the task's flags, and `full_scale`, `has_alpha` and `name`.
        """
        values = _stored_values(array)
        takes_volumes = self.task in _VOLUME_TASKS
        if has_channels is None:
            is_short = values.ndim == 3 and values.shape[2] <= _MOST_COLOUR_CHANNELS
            has_channels = values.ndim > (3 if takes_volumes else 2) or is_short
        axes = values.ndim - has_channels
        if axes not in ((2, 3) if takes_volumes else (2,)) or values.size == 0:
            depth = "(depth,) " if takes_volumes else ""
            raise InputError(
                f"array: found the shape {values.shape}; "
                f"expected [{depth}height, width(, channels)]"
            )
        if self.task != "segment" and (spacing is not None or affine is not None):
            raise TypeError(f"spacing and affine are for segment, and this model is of {self.task}")
        options |= _geometry(axes, spacing, affine)
        if columns is not None:
            require_type("columns", columns, Mapping, "a dict from names to cells")
            options["columns"] = {k: "" if v is None else str(v) for k, v in columns.items()}
        frames = torch.from_numpy(values if has_channels else values[..., None])
        with _input_errors():
            notes, arrays = ops.predict(
                self._loaded, frames if axes == 3 else frames[None], _as_json(options)
            )
        if not arrays:
            return self._described(json.loads(notes))
        result = arrays[0].numpy()
        result = result if axes == 3 or self.task == "diffusion" else result[0]
        if self.task == "segment":
            return result if options.get("probabilities") else result[..., 0]
        return result if has_channels or result.shape[-1] > 1 else result[..., 0]

    def _described(self, found: list[dict[str, Any]]) -> Any:
        if self.task == "detect":
            return [
                Box(it["label"], it["score"], np.reshape(it["corners"], (4, 2))) for it in found
            ]
        each = [
            Classification(it["prediction"], np.array(it["probabilities"]), it["number"])
            for it in found
        ]
        return each if self.task == "series" else each[0]


def _geometry(
    axes: int, spacing: Sequence[float] | None, affine: ArrayLike | None
) -> dict[str, Any]:
    """The way to the next column, row and slice."""
    if affine is not None:
        if np.shape(affine) != (4, 4) or spacing is not None:
            raise InputError("affine: expected a matrix of 4 x 4, and no spacing beside it")
        return {"anatomical_steps": np.asarray(affine, float)[:3, :3].T}
    if spacing is None:
        return {}
    require_fitting("spacing", spacing, Sequence[float])
    if len(spacing) != axes or not all(0 < step < np.inf for step in spacing):
        raise InputError(f"spacing: found {spacing}; expected {axes} positive numbers")
    return {"steps": np.diag([*spacing[::-1], 1.0][:3])}


def load(
    model: AnyPath,
    *,
    with_: AnyPath | Sequence[AnyPath] = (),
    device: str | None = None,
    precision: str | None = None,
    threads: int | None = None,
) -> Model:
    """Opens a model file or a run folder. The keywords are those of `predict`."""
    require_fitting("model", model, AnyPath)
    require_fitting("with_", with_, AnyPath | Sequence[AnyPath])
    options = {"device": device, "precision": precision, "threads": threads}
    return Model([*texts_of(model), *texts_of(with_)], options)

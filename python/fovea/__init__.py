"""Fovea trains and runs models on scientific and medical images.

`accelerate` puts its CPU kernels under any PyTorch module, and `fit` trains one with exact resume.
Each command of the `fovea` program is a function, and `load` opens a model for arrays.
"""

# First, as it tells a torch of another version.
from fovea._native import VERSION as __version__

# isort: split
from fovea._accelerate import accelerate
from fovea._errors import FoveaError, InputError
from fovea._explain import explain
from fovea._fit import fit
from fovea._functions import (
    FitOptions,
    average,
    bench,
    check,
    compare,
    completion,
    eval,
    example,
    export,
    import_,
    inspect,
    options,
    predict,
    report,
    resume,
    score,
    tile,
    train,
)
from fovea._hooks import Epoch, EpochSetup, Hooks, Position, Step
from fovea._model import Box, Classification, Model, load
from fovea._result import Result

__all__ = [
    "Box",
    "Classification",
    "Epoch",
    "EpochSetup",
    "FitOptions",
    "FoveaError",
    "Hooks",
    "InputError",
    "Model",
    "Position",
    "Result",
    "Step",
    "__version__",
    "accelerate",
    "average",
    "bench",
    "check",
    "compare",
    "completion",
    "eval",
    "example",
    "explain",
    "export",
    "fit",
    "import_",
    "inspect",
    "load",
    "options",
    "predict",
    "report",
    "resume",
    "score",
    "tile",
    "train",
]

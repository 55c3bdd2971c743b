"""Times prediction in float32 in OpenVINO or ONNX Runtime, from a folder that export.py wrote.

PyTorch is not loaded, so its memory does not count.
"""

import importlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from stopwatch import Stopwatch, peak_mb, print_timing, timing_parser

# As a share of an output's norm. Products in bf16 are far beyond it.
LARGEST_ERROR = 1e-3

Predict = Callable[[], list[Any]]


def load_openvino(library: Any, model: Path, inputs: list[Any], threads: int) -> Predict:
    settings = {
        # It would take bf16 wherever the processor has that, and leave hyperthreads idle.
        "INFERENCE_PRECISION_HINT": "f32",
        "ENABLE_HYPER_THREADING": True,
        "INFERENCE_NUM_THREADS": threads,
        "PERFORMANCE_HINT": "LATENCY",
    }
    compiled = library.Core().compile_model(model, "CPU", settings)
    if (found := compiled.get_property("INFERENCE_NUM_THREADS")) != threads:
        sys.exit(f"OpenVINO takes {found} threads, and not {threads}")
    request = compiled.create_infer_request()
    return lambda: list(request.infer(inputs, share_inputs=True, share_outputs=True).values())


def load_onnxruntime(library: Any, model: Path, inputs: list[Any], threads: int) -> Predict:
    settings = library.SessionOptions()
    settings.intra_op_num_threads = threads
    session = library.InferenceSession(model, settings, ["CPUExecutionProvider"])
    named = {place.name: x for place, x in zip(session.get_inputs(), inputs, strict=True)}
    return lambda: session.run(None, named)


LOADERS = {"openvino": load_openvino, "onnxruntime": load_onnxruntime}


def largest_error(found: list[Any], expected: list[Any]) -> float:
    pairs = zip(found, expected, strict=True)
    return float(np.max([np.linalg.norm(x - y) / np.linalg.norm(y) for x, y in pairs]))


def main() -> None:
    parser = timing_parser(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("runtime", choices=LOADERS)
    options = parser.parse_args()

    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    library = importlib.import_module(options.runtime)
    inputs = list(np.load(options.folder / "inputs.npz").values())
    model = options.folder / "model.onnx"
    predict = LOADERS[options.runtime](library, model, inputs, options.threads)
    step_ms, peak = Stopwatch(options.limit_ms).median_ms(predict, options.steps), peak_mb()

    error = largest_error(predict(), list(np.load(options.folder / "outputs.npz").values()))
    if not error < LARGEST_ERROR:
        sys.exit(f"its prediction differs from PyTorch's by {error:.1e} of the norm")
    print_timing(step_ms, peak, library.__version__)


if __name__ == "__main__":
    main()

"""Earlier results, which a command that fails must leave alone."""

import os
import re
import shutil
from contextlib import contextmanager

from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from support.program import refusal


def copy_run(run, target):
    """Large files are linked, as Fovea writes none in place."""

    def link_or_copy(source, to):
        (os.link if os.path.getsize(source) > 1 << 20 else shutil.copy)(source, to)

    return shutil.copytree(run, target, copy_function=link_or_copy)


def _state(path):
    files = [file for file in [path, *path.rglob("*")] if file.is_file()]
    return {
        file: (file.stat().st_size, file.stat().st_mtime_ns)
        for file in files
        if not file.name.endswith("lock")
    }


@contextmanager
def untouched(path):
    before = _state(path)
    assert before
    yield
    assert _state(path) == before


def assert_tells(message, file, cause, way_out):
    """`cause` and `way_out` are regular expressions."""
    error = message[message.index("error") :]
    assert str(file) in error, error
    assert re.search(cause, error), error
    assert re.search(way_out, error), error


def assert_output_refused(line, out, **told):
    out.write_text("an earlier result")
    with untouched(out):
        assert_tells(refusal(*line, "--out", out, "--overwrite"), **told)


def ruined(model, path):
    """A copy whose weights are finite, and whose outputs are not."""
    with safe_open(model, "numpy") as file:
        metadata = file.metadata()
    tensors = load_file(model)
    for name, tensor in tensors.items():
        if tensor.ndim > 1 and not name.startswith("slice_model."):
            tensors[name] = tensor * 1e36
    save_file(tensors, path, metadata)
    return path

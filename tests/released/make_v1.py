"""Writes v1/ with the program of release 0.1.0 (commit 3660df4), and records that program's
answers on the restored files in v1/expected.json.

    PYTHONPATH=tests .env/bin/python tests/released/make_v1.py RELEASED/bin/fovea

What it wrote stands for files that users hold. Never write it again to make a test pass.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from released import catalog
from released.catalog import EPOCHS, EVAL, FINISHED, PREDICT, RUNS, V1, model_of
from released.stored import restore, store
from released.synthetic import write_data

# `fovea report` makes these again.
DERIVED = {"report.html", "plots", "tensorboard", ".fovea-lock", ".lock"}


def command(line):
    return ["fovea", *line.split(), "--json"]


def fovea(line):
    done = subprocess.run(command(line), capture_output=True, text=True)
    assert done.returncode == 0, f"{line}\n{done.stderr}"
    return json.loads(done.stdout)


def stop(line, is_time):
    """Whether the command was stopped before its end."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["nice", "-n", "5", *command(line)], **quiet) as process:
        while process.poll() is None and not is_time():
            time.sleep(0.0002)
        process.send_signal(signal.SIGTERM)
    assert process.returncode in (0, 128 + signal.SIGTERM), line
    return process.returncode != 0


def train(name):
    folder = Path("runs", name)
    line = f"train {RUNS[name].train} --epochs {EPOCHS} --threads 1 --out {folder}"
    if name in FINISHED:
        fovea(line)
        return
    history = folder / RUNS[name].stopped_in / "history.csv"
    while not stop(line, history.exists) or len(catalog.read_rows(history)) == EPOCHS:
        shutil.rmtree(folder)


def keep(name):
    """Stores a file or folder, and puts what the tests will restore in its place."""
    project = Path.cwd()
    path = project / name
    for checkpoints in path.rglob("checkpoints"):
        for older in sorted(checkpoints.iterdir())[:-1]:
            older.unlink()
    for file in [*path.rglob("*"), path]:
        if file.is_file() and not DERIVED & set(file.parts):
            store(file, project, V1)
    reset(name)


def remove(path):
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def reset(name):
    remove(Path(name))
    restore(V1, Path.cwd(), name)


def scores(result):
    return {"samples": result["samples"], "metrics": result["metrics"]}


def record_run(name):
    folder = f"runs/{name}"
    expected = {}
    if name in FINISHED:
        fovea(f"predict {model_of(name)} {PREDICT[name]}")
        expected["prediction"] = catalog.read_prediction(name, Path()).tolist()
        remove(Path(PREDICT[name].split()[-1]))
        flags = EVAL.get(RUNS[name].task, "")
        expected["val"] = scores(fovea(f"eval {model_of(name)} --subset val {flags}"))
    longer = f"--epochs {EPOCHS + 1}" if name in FINISHED else ""
    expected["resumed"] = scores(fovea(f"resume {folder} {longer}"))
    expected["histories"] = catalog.read_histories(Path(folder))
    remove(Path(folder))
    return expected


def record_samples():
    model = "runs/diffusion-finished"
    reset(model)
    fovea(f"predict {model} {catalog.SAMPLE} --out samples.h5")
    keep("samples.h5")
    journal = Path("stopped.h5.unfinished")

    def has_a_sample():
        return journal.exists() and journal.read_bytes().partition(b"\n")[2]

    while not stop(f"predict {model} {catalog.SAMPLE} --out stopped.h5", has_a_sample):
        remove(Path("stopped.h5"))
    keep(journal.name)
    return scores(fovea("score diffusion samples.h5 data/fields/val.h5"))


def record_all():
    write_data(Path("data"))
    keep("data")
    expected = {}
    for name in RUNS:
        print(name, flush=True)
        train(name)
        keep(f"runs/{name}")
        if name == "slices-finished":
            for side in "train", "val":
                features = f"--features --views 2 --out features/{side}.h5"
                fovea(f"predict runs/{name} data/ct/{side} {features}")
            keep("features")
        expected[name] = record_run(name)
    fovea(catalog.TILE)
    keep("tiles")
    expected["samples"] = record_samples()
    return expected


def main():
    os.environ["PATH"] = f"{Path(sys.argv[1]).absolute().parent}:{os.environ['PATH']}"
    remove(V1)
    with tempfile.TemporaryDirectory() as project:
        os.chdir(project)
        # Six digits are more than any comparison needs.
        expected = json.loads(
            json.dumps(record_all()), parse_float=lambda x: float(f"{float(x):.6g}")
        )
    lines = [f"{json.dumps(name)}: {json.dumps(values)}" for name, values in expected.items()]
    (V1 / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()

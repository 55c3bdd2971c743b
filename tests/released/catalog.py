"""What release 0.1.0 was asked to do, in paths from the project's folder, and how its outputs are
read. make_v1.py records the answers, and the tests ask again."""

import csv
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import tifffile

V1 = Path(__file__).parent / "v1"


@dataclass
class Run:
    train: str
    # The file of training data that a test changes.
    sample: str
    # An unfinished run was stopped after the first epoch of this part; "" is the run itself.
    stopped_in: str | None = None

    @property
    def task(self):
        return self.train.split()[0]


EPOCHS = 3
# Only small layers learn, which keeps a ResNet's steps quick.
CLASSIFY = "--batch-size 4 --train-only fc --train-only bn1 --lr 0.003 --resamples 20"
SLICES = "--batch-size 8 --head max --freeze features.layer* --resamples 20"
DETECT = "--image-size 32 --batch-size 2 --train-only *.2 --match-iou 0"
SERIES = "--batch-size 2 --resamples 20"
SUPERRES = "--scale 2 --blocks 1 --width 2 --patch 8 --batch-size 2 --steps-per-epoch 6 --lr 0.02"
DIFFUSION = "--width 4 --multipliers 1 --batch-size 2 --lr 0.02"
LESION = "data/lesions/train/cancer/0.png"


def _runs_of(task, data, val, options, sample):
    train = f"{task} {data} {options}"
    return {
        f"{task}-finished": Run(f"{train} --test-fraction 0.15", sample),
        f"{task}-val": Run(f"{train} --val {val} --ema 0.8", sample, ""),
        f"{task}-split": Run(f"{train} --split data/{task}-split.csv", sample, ""),
    }


def _series(table, options="", stopped_in=None):
    train = f"series features/train.h5 --labels data/ct/{table}.csv {SERIES} {options}"
    return Run(train, "features/train.h5", stopped_in)


FOLDS = f"classify data/lesions/table.csv {CLASSIFY} --folds 2"
FUSION = "--feature-column age --feature-column site"
RUNS = {
    **_runs_of("classify", "data/lesions/train", "data/lesions/val", CLASSIFY, LESION),
    "folds-finished": Run(FOLDS, LESION),
    "folds-stopped": Run(FOLDS, LESION, "fold-2"),
    "fusion-finished": Run(f"classify data/lesions/table.csv {CLASSIFY} {FUSION}", LESION),
    "slices-finished": Run(
        f"classify data/ct/slices.csv --root data/ct/train {SLICES}",
        "data/ct/train/p0_0.dcm",
    ),
    "series-finished": _series("slices"),
    "series-val": _series("labels", "--val features/val.h5 --ema 0.8", ""),
    "series-split": _series("slices", "--split data/series-split.csv", ""),
    "series-part": _series("slices", "--split data/series-part.csv --exclude image=p2_1.dcm", ""),
    **_runs_of(
        "superres", "data/scans/train", "data/scans/val", SUPERRES, "data/scans/train/p0_0.dcm"
    ),
    **_runs_of("detect", "data/ships/train", "data/ships/val", DETECT, "data/ships/train/p0_0.dcm"),
    **_runs_of(
        "diffusion", "data/fields/train.h5", "data/fields/val.h5", DIFFUSION, "data/fields/train.h5"
    ),
}
FINISHED = [name for name, run in RUNS.items() if run.stopped_in is None]

# What follows `fovea predict MODEL`, for the model of each finished run.
PREDICT = {
    "classify-finished": "data/lesions/val/normal --out out.csv",
    "folds-finished": "data/lesions/val/normal --out out.csv",
    "fusion-finished": "data/lesions/table.csv --out out.csv",
    "slices-finished": "data/ct/val --out out.csv",
    "series-finished": "data/ct/val --out out.csv",
    "superres-finished": "data/scans/new.tif --out out",
    "detect-finished": "data/ships/val/v1.dcm --threshold 0.1 --out out",
    "diffusion-finished": "data/fields/val.h5 --samples 1 --sample-steps 4 --out out.h5",
}
EVAL = {"detect": "--match-iou 0", "diffusion": "--sample-steps 4"}
TILE = "tile data/scene --tile-size 32 --overlap 12 --out tiles"
SAMPLE = "data/fields/val.h5 --samples 2 --batch-size 1"


def model_of(name):
    """The run folder that holds a finished run's model."""
    return f"runs/{name}/fold-1" if name == "folds-finished" else f"runs/{name}"


def read_rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def read_prediction(name, project):
    """The numbers that PREDICT[name] wrote; for detection, the best boxes with percent scores."""
    out = project / PREDICT[name].split()[-1]
    task = RUNS[name].task
    if task == "superres":
        return tifffile.imread(out / "new.tif").ravel()
    if task == "detect":
        boxes = np.loadtxt(out / "Task1_ship.txt", usecols=range(1, 10), ndmin=2)
        boxes[:, 0] *= 100
        return boxes[np.argsort(-boxes[:, 0])[:3]].ravel()
    if task == "diffusion":
        with h5py.File(out) as file:
            return file["samples"][0].ravel()
    return np.array([list(row.values())[2:] for row in read_rows(out)], float).ravel()


def read_histories(run):
    """The columns of each history.csv in a run, by the folder that holds it."""
    histories = {}
    for path in sorted(run.rglob("history.csv")):
        rows = read_rows(path)
        histories[str(path.parent.relative_to(run))] = {
            name: [float(row[name]) if row[name] else None for row in rows] for name in rows[0]
        }
    return histories

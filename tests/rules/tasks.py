"""What differs between the tasks, so that each rule is tested once for all of them."""

import functools
import itertools
import math
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import pytest
from PIL import Image
from rules.cases import cases as make_cases
from rules.cases import seeded
from support.classify_data import write_table
from support.dicom import dicom, save
from support.program import result, run

HEAD_LABELS = [
    "epidural",
    "intraparenchymal",
    "intraventricular",
    "subarachnoid",
    "subdural",
    "any",
]


@dataclass
class Data:
    task: "Task"
    folder: Path
    cases: list
    files: dict
    # DATA, or for a series its labels; and the flags that bring the split.
    truth: Path
    flags: list

    @property
    def line(self):
        return [*self.task.source(self), *self.flags]

    @property
    def inputs(self):
        return self.task.inputs(self)


class Task:
    name = ""
    side = 32
    # Flags for train; for eval and predict; and for train, eval and score.
    quick = {}
    sampling = []
    scoring = []
    output = "predictions"
    # A mean over cases, of which write_predictions() gives each case's figure.
    mean_metric = ""

    def write(self, folder, cases, split=None):
        """`split` is how the cases' subsets are given: "folders", "column", "file" or "val"."""
        has_folders = split in ("folders", "val")
        files = {}
        for case in cases:
            parent = self.folder_of(folder / (case.subset if has_folders else ""), case)
            parent.mkdir(parents=True, exist_ok=True)
            files[case.name] = self.write_case(parent / case.name, case)
        data = Data(self, folder, cases, files, folder, [])
        if split == "column" or any(case.columns for case in cases) or self.name == "series":
            data.truth = self.write_table(data, with_subsets=split == "column")
        if split == "file":
            rows = [[files[case.name].relative_to(folder), case.subset] for case in cases]
            table = write_table(folder.with_suffix(".split.csv"), ["sample", "subset"], rows)
            data.flags = ["--split", table]
        elif split == "val":
            self.give_val(data)
        return data

    def folder_of(self, parent, case):
        return parent

    def write_case(self, path, case):
        if case.header:
            header = {"Modality": "MR", **case.header}
            return save(
                dicom(case.pixels(self.side)[None, ..., None], **header), path.with_suffix(".dcm")
            )
        Image.fromarray(case.pixels(self.side)).save(path.with_suffix(".png"))
        return path.with_suffix(".png")

    def label_cells(self, case):
        return {}

    def write_table(self, data, with_subsets):
        rows = [
            {"image": data.files[case.name].relative_to(data.folder)}
            | self.label_cells(case)
            | case.columns
            | ({"split": case.subset} if with_subsets else {})
            for case in data.cases
        ]
        return write_table(data.folder / "table.csv", rows[0], [row.values() for row in rows])

    def give_val(self, data):
        data.truth, data.flags = data.folder / "train", ["--val", data.folder / "val"]

    def source(self, data):
        return [data.truth]

    def inputs(self, data):
        return list(data.files.values())

    def training(self, data, *flags):
        """What follows `train` or `check`: the smallest job, where `flags` do not say otherwise."""
        usual = {"--batch-size": 4, "--threads": 1, "--resamples": 50, **self.quick}
        usual |= dict(itertools.batched(self.scoring, 2))
        usual |= {} if "--epochs" in flags else {"--steps": 1}
        kept = [word for pair in usual.items() if pair[0] not in flags for word in pair]
        return [self.name, *data.line, *kept, *flags]

    def check(self, data, *flags):
        return result("check", *self.training(data, *flags))

    def objection(self, data, *flags):
        """All that `check` prints where it must fail."""
        done = run("check", *self.training(data, *flags), status=2)
        printed = done.stderr + done.stdout
        return printed[printed.index("error") :]

    def train(self, data, out, *flags):
        return result("train", *self.training(data, *flags), "--out", out)

    def evaluate(self, model, *flags):
        return result("eval", model, *flags, *self.sampling, *self.scoring)

    def predict(self, model, data, out, *flags):
        return result("predict", model, *data.inputs, "--out", out, *self.sampling, *flags)

    def score(self, predictions, data, *flags):
        return result("score", self.name, predictions, data.truth, *self.scoring, *flags)


class Classify(Task):
    name = "classify"
    quick = {"--train-only": "fc", "--lr": 0.01}
    output = "predictions.csv"
    mean_metric = "log_loss"

    def class_of(self, case):
        return case.class_name or ["kappa", "omega"][case.answer]

    def folder_of(self, parent, case):
        return parent / self.class_of(case)

    def label_cells(self, case):
        return {"label": self.class_of(case)}

    def write_predictions(self, path, cases, errors):
        """An error of 0 is a right answer, and one of 1 a poor one."""
        losses = 0.1 + errors
        second = [abs(1 - x.answer - math.exp(-e)) for x, e in zip(cases, losses, strict=True)]
        self.write_probabilities(path, cases, second)
        return losses

    def write_probabilities(self, path, cases, second):
        rows = [[case.name, 1 - p, p] for case, p in zip(cases, second, strict=True)]
        write_table(path, ["image", "kappa", "omega"], rows)


class Series(Classify):
    """Each case is a scan of one slice, unless it has a source. DATA is its feature file."""

    name = "series"
    quick = {}

    def __init__(self, workshop):
        self.workshop = workshop
        self.feature_files = {}

    def folder_of(self, parent, case):
        return parent

    def write_case(self, path, case):
        header = {
            "Modality": "MR",
            "SeriesInstanceUID": f"2.25.{seeded(case.source or case.name).integers(1 << 60)}",
            "ImagePositionPatient": [0, 0, int(seeded(case.name).integers(1000))],
            "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
        }
        scan = dicom(case.pixels(self.side)[None, ..., None], **header | case.header)
        return save(scan, path.with_suffix(".dcm"))

    def label_cells(self, case):
        return dict.fromkeys(HEAD_LABELS, case.answer)

    @functools.cached_property
    def slice_data(self):
        return self.write(self.workshop / "slices", make_cases(8, "slice"))

    @functools.cached_property
    def slice_model(self):
        quick = ["--steps", 2, "--val-fraction", 0, "--freeze", "features.layer*", "--head", "max"]
        run("train", "classify", self.slice_data.truth, *quick, "--out", self.workshop / "run")
        return self.workshop / "run"

    def features(self, folder):
        """Folders with the same slices share a file, as each holds a ResNet."""
        key = tuple((x.relative_to(folder), x.read_bytes()) for x in sorted(folder.rglob("*.dcm")))
        if key not in self.feature_files:
            out = self.workshop / f"{len(self.feature_files)}.h5"
            run("predict", self.slice_model, folder, "--features", "--out", out)
            self.feature_files[key] = out
        link = folder.with_suffix(".h5")
        if not link.exists():
            link.hardlink_to(self.feature_files[key])
        return link

    def give_val(self, data):
        data.folder, data.flags = (
            data.folder / "train",
            ["--val", self.features(data.folder / "val")],
        )

    def source(self, data):
        return [self.features(data.folder), "--labels", data.truth]

    def inputs(self, data):
        return [self.features(data.folder)]

    def write_probabilities(self, path, cases, second):
        rows = [[case.name, *[p] * 6] for case, p in zip(cases, second, strict=True)]
        write_table(path, ["image", *HEAD_LABELS], rows)


class Segment(Task):
    name = "segment"
    quick = {"--width": 4, "--patch": 32, "--steps-per-epoch": 3}
    mean_metric = "dice"

    def write_mask(self, path, rows, contrary=False):
        mask = np.zeros((self.side, self.side), np.uint8)
        mask[4 : 4 + rows, 6:26] = 1
        Image.fromarray(mask ^ contrary).save(path)

    def write_case(self, path, case):
        self.write_mask(path.with_name(f"{path.name}_mask.png"), 20, case.contrary)
        return super().write_case(path, case)

    def write_predictions(self, path, cases, errors):
        path.mkdir()
        rows = 18 - np.round(15 * errors).astype(int)
        for case, found in zip(cases, rows, strict=True):
            self.write_mask(path / f"{case.name}.png", found)
        return 2 * rows / (20 + rows)


class Superres(Task):
    name = "superres"
    quick = {"--scale": 2, "--blocks": 1, "--width": 4, "--patch": 8, "--steps-per-epoch": 3}
    mean_metric = "psnr"

    def score(self, predictions, data, *flags):
        return super().score(predictions, data, "--scale", 2, *flags)

    def write_predictions(self, path, cases, errors):
        path.mkdir()
        offsets = 1 + np.round(30 * errors).astype(np.uint8)
        for case, offset in zip(cases, offsets, strict=True):
            Image.fromarray(case.pixels(self.side) + offset).save(path / f"{case.name}.png")
        return 20 * np.log10(255 / offsets)


class Denoise(Superres):
    name = "denoise"
    quick = {"--width": 4, "--patch": 8, "--steps-per-epoch": 3}
    score = Task.score

    def write_case(self, path, case):
        clean = case.pixels(self.side)
        Image.fromarray(clean).save(path.with_name(f"{path.name}_clean.png"))
        return super().write_case(path, case)


class Detect(Task):
    name = "detect"
    quick = {"--image-size": 32, "--train-only": "*.2", "--lr": 0.02}
    # Any overlap is a hit, so that a hardly trained model has a score to get wrong.
    scoring = ["--match-iou", 0, "--ap", "area"]
    mean_metric = "map"

    def corners(self, case):
        left, top = seeded(case.copy_of or case.name).integers(2, 12, 2)
        return f"{left} {top} {left + 16} {top} {left + 16} {top + 12} {left} {top + 12}"

    def write_case(self, path, case):
        path.with_suffix(".txt").write_text(f"{self.corners(case)} {case.class_name or 'ship'} 0\n")
        return super().write_case(path, case)

    def write_predictions(self, path, cases, errors):
        """No box is false, so the average precision is the share of objects that are found."""
        path.mkdir()
        found = [case for case, error in zip(cases, errors, strict=True) if error < 0.5]
        lines = [f"{case.name} 0.9 {self.corners(case)}\n" for case in found]
        (path / "Task1_ship.txt").write_text("".join(lines))
        return 100.0 * (errors < 0.5)


class Diffusion(Task):
    name = "diffusion"
    side = 8
    quick = {"--width": 4, "--multipliers": 1, "--lr": 0.01}
    sampling = ["--sample-steps", 2]
    output = "samples.h5"
    mean_metric = "relative_l2"

    def target(self, case):
        values = case.pixels(self.side).astype("f4")
        return 250 - values if case.contrary else values

    def write_case(self, path, case):
        with h5py.File(path.with_suffix(".h5"), "w") as file:
            shared = seeded(case.source).normal(125, 40, (self.side, self.side))
            file["x"] = (shared if case.source else case.pixels(self.side)).astype("f4")
            file["y"] = self.target(case)
        return path.with_suffix(".h5")

    def write_predictions(self, path, cases, errors):
        distances = 0.1 + errors
        with h5py.File(path, "w") as file:
            targets = np.stack([self.target(case) for case in cases])
            file["samples"] = (targets * (1 + distances[:, None, None]))[:, None].astype("f4")
            file["source"] = [f"{case.name}.h5" for case in cases]
        return distances


ALL = ["classify", "series", "segment", "superres", "denoise", "detect", "diffusion"]
IMAGES = ["classify", "segment", "superres", "denoise", "detect"]


def make_tasks(workshop):
    tasks = Classify(), Series(workshop), Segment(), Superres(), Denoise(), Detect(), Diffusion()
    return {task.name: task for task in tasks}


def only(*names):
    """For a rule that has a meaning only in these tasks."""
    return pytest.mark.parametrize("task", names, indirect=True)

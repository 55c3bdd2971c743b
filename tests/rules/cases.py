"""Synthetic cases, described without a task. tasks.py writes them in each task's form."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from support.classify_data import read_rows


@dataclass
class Case:
    # The stem of its file.
    name: str
    # 0 is dark and 1 is bright.
    label: int = 0
    subset: str = "train"
    # With any, DATA is a table.
    columns: dict = field(default_factory=dict)
    # With any, an image is a DICOM file with these fields.
    header: dict = field(default_factory=dict)
    # The name of the case whose values it has.
    copy_of: str = ""
    change: Callable = np.asarray
    # The scan or the condition that it is a part of.
    source: str = ""
    # Its answer is the opposite of what the other cases teach.
    contrary: bool = False
    class_name: str = ""

    def pixels(self, side):
        values = seeded(self.copy_of or self.name).normal(90 + 70 * self.label, 25, (side, side))
        return np.ascontiguousarray(self.change(values.clip(30, 220).astype(np.uint8)))

    @property
    def answer(self):
        return self.label ^ self.contrary


def seeded(text):
    return np.random.default_rng(zlib.crc32(text.encode()))


def cases(count, stem="case", **fields):
    """Of both labels in turn. A field is a value for all, or a list with one for each."""
    fields = {"name": [f"{stem}{i:02}x" for i in range(count)], **fields}
    fields.setdefault("label", [i % 2 for i in range(count)])
    return [
        Case(**{key: x[i] if isinstance(x, list) else x for key, x in fields.items()})
        for i in range(count)
    ]


def copy(case, name, **fields):
    return Case(name, **{"label": case.label, "copy_of": case.name, **fields})


def stem(sample):
    return Path(sample.removeprefix("val:")).stem


def subsets(run):
    """A run's split.csv, by the cases' names."""
    return {stem(row["sample"]): row["subset"] for row in read_rows(run / "split.csv")}


def names_in(run, subset):
    return {name for name, found in subsets(run).items() if found == subset}


def findings(result, kind):
    return [finding for finding in result["findings"] if finding["kind"] == kind]

"""What a task gives to join the shared suite, in tests/tasks/<task>/suite_case.py.

That file has `CASES`: for each name, a function from an empty folder to a `Case`. One name is
the task's own.
"""

import os
import runpy
from dataclasses import dataclass, field
from pathlib import Path

from support.program import run

# Adds what would make CI too long.
ALL_MODES = bool(os.environ.get("FOVEA_ALL_MODES"))


@dataclass
class Case:
    # What follows `fovea train`, without a length or --out: a tiny network, with validation data
    # and 3 to 6 steps an epoch.
    train: list
    # What follows `fovea predict MODEL`, without --out, and the name to give to --out.
    predict: list
    output: str
    # Further flags for `fovea eval RUN --subset val`.
    evaluate: list = field(default_factory=list)


def train_briefly(name, folder, *options, steps=2):
    """Gives the case, whose data are in `folder`/data and whose run is `folder`/run."""
    (folder / "data").mkdir()
    case = all_cases(every_mode=True)[name](folder / "data")
    run("train", *case.train, *options, "--steps", steps, "--threads", 1, "--out", folder / "run")
    return case


def all_cases(every_mode=ALL_MODES):
    kinds = ["CASES", "MORE_CASES"] if every_mode else ["CASES"]
    return {
        name: make
        for path in sorted(Path(__file__).parents[1].glob("tasks/*/suite_case.py"))
        for kind in kinds
        for name, make in runpy.run_path(str(path)).get(kind, {}).items()
    }

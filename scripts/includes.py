"""Checks that a folder includes only what its CMake target uses, and that those uses point down."""

import re
from pathlib import Path

LAYERS = [
    *("base", "kernels", "nn", "weights", "io", "data", "train", "infer", "onnx", "score"),
    *("report", "workflow", "tasks", "predict", "cli", "python"),
]


def part_of(path: Path, uses: dict[str, set[str]]) -> str:
    """The folder of the target that a path below src/fovea is in, such as "tasks/detect"."""
    return next((str(part) for part in path.parents if str(part) in uses), path.parts[0])


def declared_uses(sources: Path) -> dict[str, set[str]]:
    uses = {}
    for file in sources.rglob("CMakeLists.txt"):
        targets = " ".join(re.findall(r"\bUSES\s([^)]*)", file.read_text()))
        names = re.findall(r"fovea_(\w+)", targets)
        uses[str(file.parent.relative_to(sources))] = {name.replace("_", "/") for name in names}
    return uses


def reached_from(part: str, uses: dict[str, set[str]]) -> set[str]:
    reached: set[str] = set()
    pending = set(uses.get(part, ()))
    while pending:
        reached |= pending
        pending = {used for near in pending for used in uses.get(near, ())} - reached
    return reached


def rank_of(part: str) -> int:
    return LAYERS.index(part.split("/")[0])


def include_faults(sources: Path) -> list[str]:
    uses = declared_uses(sources)
    faults = [
        f"{part}/CMakeLists.txt: {part} may not use {used}"
        for part in sorted(uses)
        for used in sorted(uses[part])
        if rank_of(used) > rank_of(part) or part in reached_from(used, uses)
    ]
    for file in sorted(sources.glob("*/**/*.[hc]*")):
        path = file.relative_to(sources)
        part = part_of(path, uses)
        allowed = reached_from(part, uses) | {part}
        for header in re.findall(r'#include ["<]fovea/(.+/.+)[">]', file.read_text()):
            if part_of(Path(header), uses) not in allowed:
                faults.append(f"{path}: {part} may not include {header}")
    return faults

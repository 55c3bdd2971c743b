"""Checks that a folder includes only what its CMake target uses, and that those uses point down."""

import re
from pathlib import Path

LAYERS = ["base", "kernels", "nn", "io", "data", "train", "report", "tasks", "predict", "cli"]


def part_of(path: Path) -> str:
    """The layer of a path below src/fovea, or its task, such as "tasks/detect"."""
    return "/".join(path.parent.parts[: 2 if path.parts[0] == "tasks" else 1])


def declared_uses(sources: Path) -> dict[str, set[str]]:
    uses = {}
    for file in sources.rglob("CMakeLists.txt"):
        targets = " ".join(re.findall(r"\bUSES\s([^)]*)", file.read_text()))
        names = re.findall(r"fovea_(\w+)", targets)
        uses[part_of(file.relative_to(sources))] = {n.replace("task_", "tasks/") for n in names}
    uses["tasks"] = {part for part in uses if part.startswith("tasks/")}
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
        part = part_of(path)
        allowed = reached_from(part, uses) | {part}
        for header in re.findall(r'#include ["<]fovea/(.+/.+)[">]', file.read_text()):
            if part_of(Path(header)) not in allowed:
                faults.append(f"{path}: {part} may not include {header}")
    return faults

"""Runs clang-format, clang-tidy, ruff and mypy, and checks the direction of includes.

clang-tidy spends most of its time parsing LibTorch's headers, so it sees the sources joined into a
few units. A unit that has passed is not checked again until it or a header changes.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from includes import include_faults

ROOT = Path(__file__).resolve().parents[1]
PYTHON_TOOLS = Path(sys.executable).parent
CLANG_TOOLS = ROOT / ".tools/lint/bin"
# Vector code is the same text for each, so the others would only repeat the findings.
ONE_INSTRUCTION_SET = ["-DHWY_COMPILE_ONLY_STATIC", "-march=skylake-avx512", "-maes", "-mpclmul"]


def cpp_files(*suffixes: str) -> list[Path]:
    folders = [ROOT / name for name in ("src", "tests", "examples", "bench", "cmake")]
    return sorted(path for top in folders for path in top.rglob("*") if path.suffix in suffixes)


def passes(tool: str, *arguments: str | Path) -> bool:
    program = (CLANG_TOOLS if tool.startswith("clang") else PYTHON_TOOLS) / tool
    done = subprocess.run([program, *arguments], cwd=ROOT, capture_output=True, text=True)
    if done.returncode != 0:
        print(f"{tool} failed:\n{done.stdout}{done.stderr}", flush=True)
    return done.returncode == 0


def includes_point_down() -> bool:
    faults = include_faults(ROOT / "src" / "fovea")
    for fault in faults:
        print(fault)
    return not faults


def is_vector_code(source: Path) -> bool:
    return "HWY_TARGET_INCLUDE" in source.read_text()


def unit_of(source: Path) -> str:
    parts = source.relative_to(ROOT).parts
    # Highway's macros allow one such file in a unit.
    if is_vector_code(source):
        return source.stem
    if parts[0] == "cmake":
        return "runtime"
    # These define what the codecs in "core" define.
    if parts[0] != "src" or source.stem == "without_codecs":
        return "tests"
    return "tasks" if parts[2] in ("workflow", "tasks", "predict", "cli") else "core"


def preprocessor_flags(command: str) -> list[tuple[str, ...]]:
    words = shlex.split(command)
    starts = ("-D", "-I", "-idirafter", "-std=", "-fopenmp")
    single = [(word,) for word in words if word.startswith(starts)]
    paired = [(word, words[at + 1]) for at, word in enumerate(words) if word == "-isystem"]
    return [*single, *paired]


def tidy_unit(name: str, sources: list[Path], commands: dict[Path, str], folder: Path) -> bool:
    missing = [source for source in sources if source not in commands]
    if missing:
        print(f"not part of the build, so not linted: {', '.join(map(str, missing))}")
        return False
    flags = dict.fromkeys(flag for file in sources for flag in preprocessor_flags(commands[file]))
    words = [word for flag in flags for word in flag]
    words += ONE_INSTRUCTION_SET if is_vector_code(sources[0]) else []
    compiler = shlex.split(commands[sources[0]])[0]

    digest = hashlib.sha256(" ".join(words).encode())
    for path in [ROOT / ".clang-tidy", *sources, *cpp_files(".h")]:
        digest.update(path.read_bytes())
    stamp = folder / name / "passed"
    if stamp.exists() and stamp.read_text() == digest.hexdigest():
        return True

    unit = folder / name / "unit.cpp"
    unit.parent.mkdir(parents=True, exist_ok=True)
    unit.write_text(
        "".join(
            f'#define main main_{index}\n#include "{source}"\n#undef main\n'
            for index, source in enumerate(sources)
        )
    )
    entry = {"directory": str(ROOT), "file": str(unit), "arguments": [compiler, *words, str(unit)]}
    (unit.parent / "compile_commands.json").write_text(json.dumps([entry]))
    passed = passes(
        "clang-tidy", "--quiet", f"--config-file={ROOT}/.clang-tidy", "-p", unit.parent, unit
    )
    if passed:
        stamp.write_text(digest.hexdigest())
    return passed


def compile_commands(build: Path) -> dict[Path, str]:
    commands = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        is_joined = file.parent.name == "Unity"
        for source in re.findall(r'#include "(.+)"', file.read_text()) if is_joined else [file]:
            commands[Path(source).resolve()] = entry["command"]
    return commands


def analyses_pass(build: Path, only: list[str]) -> bool:
    """clang-tidy and mypy, which each take one core."""
    commands = compile_commands(build)
    units = defaultdict(list)
    for source in cpp_files(".cpp"):
        units[unit_of(source)].append(source)
    largest_first = sorted(only or units, key=lambda name: -len(units[name]))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        jobs = [
            pool.submit(tidy_unit, name, units[name], commands, build / "lint")
            for name in largest_first
        ]
        jobs.append(pool.submit(passes, "mypy"))
    return all(job.result() for job in jobs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fix", action="store_true", help="format the files, and check nothing")
    parser.add_argument("--build", type=Path, default=Path("build/release"))
    parser.add_argument("units", nargs="*", help="run clang-tidy on only these, such as core")
    options = parser.parse_args()

    sources = cpp_files(".h", ".cpp")
    if options.fix:
        results = [
            passes("clang-format", "-i", *sources),
            passes("ruff", "check", "--fix-only"),
            passes("ruff", "format"),
        ]
    else:
        results = [
            passes("clang-format", "--dry-run", "--Werror", *sources),
            passes("ruff", "check"),
            passes("ruff", "format", "--check"),
            includes_point_down(),
            analyses_pass((ROOT / options.build).resolve(), options.units),
        ]
        print("lint:", "clean" if all(results) else "failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())

"""Runs the real program, and finds the real data sets."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FOVEA = ROOT / "bin" / "fovea"
DATA = Path(os.environ.get("FOVEA_TEST_DATA", ROOT.parent / "shared" / "data"))


def command(*arguments):
    return [str(FOVEA), *map(str, arguments)]


def replaced(line, *options):
    """`line` with `options` in place of its own flags of those names, which must not repeat."""
    words, is_dropped = [], False
    for word in line:
        if str(word).startswith("--"):
            is_dropped = word in options
            words += [] if is_dropped else [word]
        elif is_dropped:
            is_dropped = False
        else:
            words.append(word)
    return [*words, *options]


def run(*arguments, status=0, **options):
    done = subprocess.run(command(*arguments), capture_output=True, text=True, **options)
    assert done.returncode == status, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def result(*arguments, status=0, **options):
    """The object that the command prints with --json."""
    return json.loads(run(*arguments, "--json", status=status, **options).stdout)


def refusal(*arguments, **options):
    """The message of a command that must be refused as bad input."""
    return run(*arguments, status=2, **options).stderr


def peak_mb(*arguments, status=0):
    """The command's peak memory. It starts from a small process, whose own peak it inherits."""
    measure = (
        "import resource, subprocess, sys;"
        "done = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL);"
        "print(done.returncode, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    line = subprocess.check_output([sys.executable, "-c", measure, *command(*arguments)])
    found, kilobytes = map(int, line.split())
    assert found == status
    return kilobytes / 1024


def real_data(name):
    path = DATA / name
    if not path.exists():
        pytest.skip(f"the real data set {name} is absent; set FOVEA_TEST_DATA")
    return path


def probe(name, *arguments):
    """Runs tests/**/<name>_probe.cpp and gives its standard output."""
    program = FOVEA.resolve().parent / f"{name}_probe"
    done = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout

"""Presses Tab in real shells."""

import os
import pty
import select
import subprocess
import sys
from pathlib import Path

import pytest
from support.program import refusal, run

TOOLS = Path(sys.executable).parent
# What is typed, and the arguments that it must become.
TYPED = {
    "tra\tcla\t--image-s\t": "train classify --image-size",
    "train --seed 1 superres --blo\t": "train --seed 1 superres --blocks",
    "train classify --blo\t": "train classify --blo",
    "train detect --optimizer rms\t": "train detect --optimizer rmsprop",
    "train detect --optimizer=rms\t": "train detect --optimizer=rmsprop",
    "train classify --config reci\t": "train classify --config recipe.toml",
    "train classify --lr reci\t": "train classify --lr reci",
    "train classify --no-frozen-s\t": "train classify --no-frozen-statistics",
    "train classify --resume reci\t": "train classify --resume recipe.toml",
    "predict reci\t--sampler anc\t": "predict recipe.toml --sampler ancestral",
    "bench effi\t": "bench efficientnet",
    "completion zs\t": "completion zsh",
    "--vers\t": "--version",
}
SHELLS = {
    "bash": (["bash", "--norc", "--noprofile", "-i"], "source ./script"),
    "zsh": ([TOOLS / "zsh", "-f", "-i"], "autoload -U compinit; compinit -u -D; source ./script"),
}


@pytest.fixture
def folder(shell, tmp_path):
    (tmp_path / "script").write_text(run("completion", shell).stdout)
    (tmp_path / "recipe.toml").touch()
    return tmp_path


def read_until(terminal, mark):
    shown = b""
    while mark not in shown:
        assert select.select([terminal], [], [], 60)[0], shown
        shown += os.read(terminal, 4096)


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes(shell, folder):
    program, set_up = SHELLS[shell]
    ours, theirs = pty.openpty()
    variables = {"PATH": os.environ["PATH"], "HOME": str(folder), "TERM": "xterm"}
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(
        program, cwd=folder, env=variables, start_new_session=True, **streams
    ) as process:
        try:
            record = 'fovea() { echo "$*" >> typed; }'
            for line in [f"{set_up}; {record}", *(f"fovea {keys}" for keys in TYPED)]:
                os.write(ours, f"{line}; echo done$((1 + 1))\n".encode())
                read_until(ours, b"done2")
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
    assert (folder / "typed").read_text().splitlines() == list(TYPED.values())


@pytest.mark.parametrize("shell", ["fish"])
def test_fish_offers_the_same(shell, folder):
    offered = {
        "tra": ["train"],
        "train cla": ["classify"],
        "train --seed 1 superres --steps-per": ["--steps-per-epoch"],
        "train classify --blocks": [],
        "train detect --optimizer rms": ["rmsprop"],
        "train classify --config reci": ["recipe.toml"],
        "train classify --lr reci": [],
        "predict model --sampler anc": ["ancestral"],
    }
    questions = "".join(f"; complete -C 'fovea {typed}'; echo =" for typed in offered)
    done = subprocess.run(
        [TOOLS / shell, "--no-config", "-c", f"function fovea; end; source script{questions}"],
        cwd=folder,
        env={"PATH": os.environ["PATH"], "HOME": str(folder)},
        capture_output=True,
        text=True,
    )
    answers = [
        [line.split("\t")[0] for line in answer.splitlines()]
        for answer in done.stdout.split("=\n")[:-1]
    ]
    assert (answers, done.stderr) == (list(offered.values()), "")


def test_an_unknown_shell_is_refused():
    assert "'csh' is not one of bash, fish, zsh" in refusal("completion", "csh")

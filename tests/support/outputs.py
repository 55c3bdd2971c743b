"""Looks at what commands leave on the disk, and disturbs them while they write."""

import shutil
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest
from support.program import command


def contents(folder):
    """Every file's bytes, hidden ones too."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def mode_of(path):
    return path.stat().st_mode & 0o777


@contextmanager
def suspended(line, is_ready, **options):
    """Gives the process, held from the moment that `is_ready()`. end_of() lets it go on."""
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command(*line), **pipes, **options) as process:
        try:
            while not is_ready():
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.001)
            process.send_signal(signal.SIGSTOP)
            yield process
        finally:
            process.kill()


def end_of(process):
    """Its exit status and its messages."""
    process.send_signal(signal.SIGCONT)
    messages = process.communicate()[1]
    return process.returncode, messages


def on_small_disk(folder, size, *line):
    """Runs in `folder`, where `disk` has room for `size` bytes. Gives the process, whose standard
    output ends with what was left there."""
    (folder / "disk").mkdir(exist_ok=True)
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = f"mount -t tmpfs -o size={size} none disk"
    if not shutil.which("unshare") or subprocess.run([*private, mount], cwd=folder).returncode:
        pytest.skip("this machine does not let a test mount a small file system")
    script = f'{mount} && "$@"; status=$?; ls -A disk; exit $status'
    whole = [*private, script, "sh", *command(*line)]
    return subprocess.run(whole, cwd=folder, capture_output=True, text=True)

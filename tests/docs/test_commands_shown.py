"""Runs the `sh` blocks of the README and the task pages, as a reader who pastes them would."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support.pretrained import published_file
from support.program import FOVEA, ROOT

TASKS = [path.parent.name for path in (ROOT / "tests/tasks").glob("*/suite_case.py")]
# The program is built and this is the test, so make only shows that it knows each target.
MAKE = """make() {
  command make --dry-run --directory "$CHECKOUT" "$@" >/dev/null
  [[ $1 != demo ]] || scripts/demo.sh
}
"""


@pytest.mark.parametrize(
    "page", ["README.md", *(f"docs/{task}.md" for task in [*sorted(TASKS), "study"])]
)
def test_the_commands_run_and_write_what_the_page_says(page, tmp_path):
    text = (ROOT / page).read_text()
    commands = "".join(re.findall(r"^```sh\n(.*?)^```", text, re.M | re.S))
    if "--model auto" in commands:
        published_file("facebook/dinov2-small")
    assert "fovea train" in commands and "fovea predict" in commands
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/fovea").symlink_to(Path(__file__).with_name("small_fovea.sh"))
    variables = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "MAKEFLAGS": ""}
    done = subprocess.run(
        ["bash", "-euxc", MAKE + commands],
        cwd=tmp_path,
        env=os.environ | variables | {"REAL_FOVEA": str(FOVEA), "CHECKOUT": str(ROOT)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, done.stdout

    promised = re.findall(r"then open (\S+)", commands)
    for table in re.findall(r"^\| You get \|.*?\n\n", text, re.M | re.S):
        promised += re.findall(r"^\| `(.+?)`", table, re.M)
    assert promised
    for name in promised:
        assert list(tmp_path.glob(re.sub("<.*>", "*", name))), f"{page} promises {name}"

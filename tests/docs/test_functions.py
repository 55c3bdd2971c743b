import subprocess
import sys

from fovea_program import NATIVE
from support.program import ROOT


def test_the_functions_of_the_package_are_current():
    line = [sys.executable, ROOT / "scripts/python_functions.py", NATIVE / "fovea_engine.so"]
    committed = (ROOT / "python/fovea/_functions.py").read_text()
    assert subprocess.check_output(line, cwd=ROOT, text=True) == committed, "run `make docs`"

"""What `pip install` of a checkout or a git URL calls (PEP 517). It runs `make wheel`."""

import os
import subprocess
import sys
from pathlib import Path

_PRINT_TORCH = """
from importlib.metadata import distributions
for torch in distributions(name="torch"):
    print("TORCH=" + ".".join(torch.version.split(".")[:2]))
    break
"""


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    # It is how pip hides the installed packages from a build.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    # For the torch that the user has, which pip would otherwise replace.
    torch = subprocess.check_output(
        [sys.executable, "-c", _PRINT_TORCH], env=environment, text=True
    )
    line = ["make", "wheel", f"DIST={wheel_directory}", *torch.split()]
    subprocess.run(line, env=environment, check=True)
    return max(Path(wheel_directory).glob("fovea_train-*.whl"), key=os.path.getmtime).name

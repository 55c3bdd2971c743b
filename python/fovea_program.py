"""Finds the native parts of the package, and starts the `fovea` command.

It lies outside the package, so that the command need not wait for `import torch`.
"""

import importlib.util
import json
import os
import runpy
import ssl
import sys
from pathlib import Path

NATIVE = Path(__file__).parent / "fovea" / "native"
PROGRAM = NATIVE / "fovea"
BUILD: dict[str, str] = json.loads((NATIVE / "build.json").read_text())


def require_torch(version: str | None) -> None:
    if version is None or version.split(".")[:2] != BUILD["torch"].split("."):
        found = f"torch {version} is installed" if version else "torch is not installed"
        raise ImportError(
            f"This build of Fovea needs torch {BUILD['torch']}, but {found}: "
            f"run `pip install 'torch=={BUILD['torch']}.*'`."
        )


def torch_folder() -> Path:
    spec = importlib.util.find_spec("torch")
    folder = Path(spec.origin).parent if spec and spec.origin else None
    require_torch(runpy.run_path(str(folder / "version.py"))["__version__"] if folder else None)
    assert folder is not None
    return folder


def program_environment() -> dict[str, str]:
    environment = dict(os.environ)
    libraries = torch_folder() / "lib"

    def put_first(variable: str, path: Path) -> None:
        environment[variable] = ":".join(filter(None, [str(path), environment.get(variable)]))

    put_first("LD_LIBRARY_PATH", libraries)
    # Loading it registers the CUDA operators, which takes a second.
    if Path("/dev/nvidiactl").exists() and (libraries / "libtorch_cuda.so").exists():
        put_first("LD_PRELOAD", Path("libtorch_cuda.so"))
    # The bundled libcurl knows only the certificates of the machine that built it.
    certificates = ssl.get_default_verify_paths()
    if certificates.cafile:
        environment.setdefault("SSL_CERT_FILE", certificates.cafile)
    return environment


def main() -> None:
    try:
        environment = program_environment()
    except ImportError as mismatch:
        sys.exit(f"error: {mismatch}")
    os.execve(PROGRAM, ["fovea", *sys.argv[1:]], environment)

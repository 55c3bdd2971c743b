"""Builds the wheel against the LibTorch of one release of `torch`. `make wheel` calls this."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TOOLS = Path(sys.executable).parent
ENVIRONMENT = TOOLS.parent
# The engine uses the system's libstdc++, which must be GCC 12's or later, as it is from there on.
TAG = "py3-none-manylinux_2_35_x86_64"
# The user's torch has these. A second OpenMP runtime would spin against its own.
OF_TORCH = re.compile(r"lib(torch|c10|gomp)")
OTHER_OPENMP = re.compile(r"libi?omp")


def run(tool: str, *arguments: str | Path) -> str:
    line = [TOOLS / tool, *arguments]
    return subprocess.run(line, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def fetch_libtorch(version: str) -> Path:
    """Only what compiling needs, without the gigabytes for CUDA."""
    folder = ROOT / ".tools" / f"torch-{version}"
    if not folder.exists():
        folder.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            run(
                "python", "-m", "pip", "download", "--no-deps", "-d", scratch, f"torch=={version}.*"
            )
            wanted = re.compile(r"torch/(include/|lib/lib(torch_cpu\.|c10\.|gomp))")
            with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as archive:
                archive.extractall(scratch, [it for it in archive.namelist() if wanted.match(it)])
            Path(scratch, "torch").rename(folder)
    return folder


def compile_package(version: str) -> Path:
    build = ROOT / "build" / f"wheel-{version}"
    options = "-DFOVEA_PYTHON=ON", f"-DLIBTORCH_ROOT={fetch_libtorch(version)}"
    run("cmake", "--preset", "release", "-B", build, *options)
    targets = "--target", "fovea", "fovea_engine"
    subprocess.run([TOOLS / "cmake", "--build", build, *targets], check=True)
    return build / "python"


def needed_libraries(binaries: list[Path]) -> set[str]:
    """All that they load from the environment. What that lacks is glibc's."""
    found: set[str] = set()
    pending = list(binaries)
    while pending:
        binary = pending.pop()
        for name in run("patchelf", "--print-needed", binary).split():
            if OTHER_OPENMP.match(name):
                sys.exit(f"{binary} needs {name}, which would be a second OpenMP runtime")
            library = ENVIRONMENT / "lib" / name
            if name not in found and not OF_TORCH.match(name) and library.exists():
                found.add(name)
                pending.append(library)
    return found


def bundle_libraries(native: Path) -> set[str]:
    binaries = [native / "fovea", native / "fovea_engine.so"]
    names = needed_libraries(binaries)
    (native / "lib").mkdir()
    for name in names:
        # They look for each other in their own folder already.
        shutil.copy(ENVIRONMENT / "lib" / name, native / "lib")
    for binary in binaries:
        run("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN/lib", binary)
    return names


def copy_licences(libraries: set[str], folder: Path) -> None:
    """Of the packages that the libraries come from, and of those compiled in from headers."""
    listed = (ROOT / "env/build.txt").read_text().split("# Libraries")[1]
    compiled_in = set(re.findall(r"^[\w-]+", listed, re.M)) - {"libtorch"}
    files = {f"lib/{name}" for name in libraries}
    folder.mkdir()
    shutil.copy(ROOT / "LICENSE", folder)
    for path in (ENVIRONMENT / "conda-meta").glob("*.json"):
        record = json.loads(path.read_text())
        if record["name"] in compiled_in or files.intersection(record["files"]):
            own = folder / f"{record['name']}-{record['version']}"
            own.mkdir()
            (own / "SPDX").write_text(f"{record['license']}\n")
            if (texts := Path(record["extracted_package_dir"], "info/licenses")).exists():
                shutil.copytree(texts, own, dirs_exist_ok=True)


def write_metadata(tree: Path, libraries: set[str]) -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    built = json.loads((tree / "fovea/native/build.json").read_text())
    folder = tree / f"{project['name'].replace('-', '_')}-{built['version']}.dist-info"
    folder.mkdir()
    (folder / "METADATA").write_text(
        f"Metadata-Version: 2.4\nName: {project['name']}\nVersion: {built['version']}\n"
        f"Summary: {project['description']}\nLicense-Expression: {project['license']}\n"
        f"Requires-Python: {project['requires-python']}\n"
        f"Requires-Dist: torch=={built['torch']}.*\nRequires-Dist: numpy>=1.26\n"
        f"Description-Content-Type: text/markdown\n\n{(ROOT / project['readme']).read_text()}"
    )
    (folder / "WHEEL").write_text(
        f"Wheel-Version: 1.0\nGenerator: fovea\nRoot-Is-Purelib: false\nTag: {TAG}\n"
    )
    scripts = "".join(f"{name} = {call}\n" for name, call in project["scripts"].items())
    (folder / "entry_points.txt").write_text(f"[console_scripts]\n{scripts}")
    copy_licences(libraries, folder / "licenses")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("torch", help="a minor version, such as 2.13")
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    if not re.fullmatch(r"\d+\.\d+", options.torch):
        parser.error(f"TORCH is '{options.torch}'; expected a minor version, such as 2.13")
    package = compile_package(options.torch)
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch, "tree")
        shutil.copytree(package, tree, ignore=shutil.ignore_patterns("__pycache__"))
        write_metadata(tree, bundle_libraries(tree / "fovea/native"))
        options.out.mkdir(parents=True, exist_ok=True)
        # The build tag tells the wheels for several versions of torch apart.
        tag = f"0torch{options.torch.replace('.', '')}"
        run(
            "python",
            "-m",
            "wheel",
            "pack",
            "--build-number",
            tag,
            "-d",
            options.out.resolve(),
            tree,
        )
    print(f"Wrote {next(options.out.glob(f'*-{tag}-*.whl'))}.")


if __name__ == "__main__":
    main()

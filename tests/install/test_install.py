"""Installs this build, and uses it as a stranger would."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.classify_data import read_probabilities, read_rows
from support.program import FOVEA, ROOT, run
from support.tiny_images import quick_training, write_classes

TOOLS = Path(sys.executable).parent
BUILD = FOVEA.resolve().parents[1]
VERSION = re.search(r"project\(Fovea VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]


def output(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def libraries_of(program):
    return re.findall(r"=> (.+?)(?: \(0x\w+\))?$", output("ldd", program), re.M)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    (folder / "bin").mkdir()
    (folder / "bin/neighbour").touch()
    output(ROOT / "scripts/install.sh", BUILD, folder)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def predictions(prefix, tmp_path_factory):
    """Made by the installed program, with no variable set."""
    folder = tmp_path_factory.mktemp("work")
    data = write_classes(folder / "data")
    fovea, bare = prefix / "bin/fovea", {"cwd": folder, "env": {}}
    output(fovea, "train", *quick_training(data), "--epochs", 1, "--out", "run", **bare)
    output(fovea, "predict", "run", data / "dark", "--out", "predictions.csv", **bare)
    return folder / "predictions.csv"


def test_nothing_installed_refers_to_the_checkout(prefix, predictions):
    assert len(read_rows(predictions)) == 10
    for file in (prefix / "bin/fovea", prefix / "lib/libfovea.so"):
        outside = {Path(path).name for path in libraries_of(file) if str(prefix) not in path}
        assert all(re.match(r"ld-|lib(c|m|dl|rt|pthread|resolv)\.so", name) for name in outside)
        assert str(ROOT) not in output(next(TOOLS.glob("*readelf")), "--dynamic", file)
    assert str(ROOT) not in (prefix / "lib/cmake/Fovea/FoveaConfig.cmake").read_text()
    assert not list(prefix.glob("lib/fovea/env/bin/*clang*"))


def test_the_public_headers_are_those_of_the_manual(prefix):
    table = (ROOT / "docs/library.md").read_text().split("## Public headers")[1]
    folder, named = "", set()
    for name in re.findall(r"`([\w/]+\.h)`", table):
        folder = name.rpartition("/")[0] or folder
        named.add(f"{folder}/{Path(name).name}")
    script = (ROOT / "cmake/InstallGenerated.cmake").read_text()
    assert named == set(re.findall(r"\w+/\w+\.h", script))
    assert all((prefix / "include/fovea" / name).exists() for name in named)
    for header in (prefix / "include/fovea/predict").iterdir():
        for included in re.findall(r"#include (.+)", header.read_text()):
            assert re.fullmatch(r'<\w+>|"fovea/predict/\w+\.h"', included)


def test_an_outside_project_predicts_and_trains(prefix, predictions, tmp_path):
    # The machine's own compiler where it has one, as that is what a user brings.
    compiler = shutil.which("g++") or next(TOOLS.glob("*-conda-linux-gnu-clang++"))
    settings = {"PREFIX_PATH": prefix, "CXX_COMPILER": compiler, "MAKE_PROGRAM": TOOLS / "ninja"}
    source = ["-S", prefix / "share/fovea/examples", "-B", tmp_path, "-G", "Ninja"]
    output(TOOLS / "cmake", *source, *(f"-DCMAKE_{k}={v}" for k, v in settings.items()))
    output(TOOLS / "cmake", "--build", tmp_path)

    images = [row["image"] for row in read_rows(predictions)]
    printed = output(tmp_path / "classify_pixels", predictions.parent / "run", *images, env={})
    found = np.array(re.findall(r"dark=(\S+)\tlight=(\S+)", printed), float)
    np.testing.assert_allclose(found, read_probabilities(predictions), atol=1e-5)
    assert not any(str(ROOT) in path for path in libraries_of(tmp_path / "two_inputs"))
    trained = output(tmp_path / "two_inputs", tmp_path / "run")
    assert float(trained.split("relative_error")[1]) < 0.08


def test_a_project_may_add_the_tree_as_a_subdirectory(tmp_path):
    """Up to its own source; the layers that it would link are the program's."""
    (tmp_path / "main.cpp").write_text('#include "fovea/train/settings.h"\nint main() {}\n')
    (tmp_path / "CMakeLists.txt").write_text(
        f"""cmake_minimum_required(VERSION 3.24)
        project(Outside CXX)
        add_subdirectory("{ROOT}" fovea)
        add_executable(outside main.cpp)
        target_link_libraries(outside PRIVATE fovea_train Fovea::train Fovea::predict)"""
    )
    build, toolchain = tmp_path / "build", ROOT / "cmake/Environment.cmake"
    output(TOOLS / "cmake", "-S", tmp_path, "-B", build, "-G", "Ninja", "--toolchain", toolchain)
    output(TOOLS / "cmake", "--build", build, "--target", "CMakeFiles/outside.dir/main.cpp.o")
    assert "libfovea_train.a" in output(TOOLS / "ninja", "-C", build, "-t", "query", "outside")


def test_completion_is_installed(prefix):
    scripts = {
        "bash": "bash-completion/completions/fovea",
        "zsh": "zsh/site-functions/_fovea",
        "fish": "fish/vendor_completions.d/fovea.fish",
    }
    for shell, name in scripts.items():
        assert (prefix / "share" / name).read_text() == run("completion", shell).stdout


def test_the_recipe_follows_the_build():
    recipe = (ROOT / "packaging/recipe.yaml").read_text()
    assert run("--version").stdout == f"fovea {VERSION}\n" and f"version: {VERSION}\n" in recipe
    libraries = (ROOT / "env/build.txt").read_text().split("# Libraries")[1]
    wanted = re.findall(r"^([\w-]+)=([\d.]*\d)", libraries, re.M)
    assert len(wanted) > 10
    assert [name for name, version in wanted if f"- {name} {version}.*" not in recipe] == []


def test_uninstalling_leaves_only_what_was_there(prefix):
    # Last, as it takes away what the others share.
    output(ROOT / "scripts/install.sh", "--remove", prefix)
    assert [path.name for path in prefix.rglob("*") if not path.is_dir()] == ["neighbour"]

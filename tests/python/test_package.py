"""The package in a fresh interpreter, and its commands."""

import inspect
import json
import os
import re
import signal
import subprocess
import sys
import threading

import pytest
import torch
from fovea_program import NATIVE, PROGRAM, program_environment
from support.killing import assert_same_run
from support.program import ROOT

import fovea

TINY = {"blocks": 1, "width": 8, "patch": 8, "batch_size": 2, "threads": 1}


def python(script, **options):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, **options)


def openmp_runtimes(maps):
    return set(re.findall(r"\S*/lib[gi]?omp\S*", maps))


def test_importing_changes_nothing_and_one_openmp_runtime_is_mapped():
    done = python("""if True:
        import json, re, torch
        def state():
            status = open("/proc/self/status").read()
            pages = lambda: int(open("/proc/self/statm").read().split()[1])
            block = torch.ones(1 << 25)
            held = pages()
            del block
            handled = re.findall("Sig(?:Cgt|Ign|Blk).*", status)
            return handled, torch.get_num_threads(), held - pages() > 30000
        before, maps = state(), open("/proc/self/maps").read()
        import fovea
        after = state()
        torch.set_num_threads(2)
        fovea.accelerate(torch.nn.Conv2d(32, 32, 3))(torch.ones(4, 32, 32, 32)).sum().backward()
        print(json.dumps([before, after, maps, open("/proc/self/maps").read()]))
    """)
    before, after, *maps = json.loads(done.stdout)
    assert before == after and before[2]
    assert openmp_runtimes(maps[0]) == openmp_runtimes(maps[1])
    assert len(openmp_runtimes(maps[1])) == 1
    assert len(set(re.findall(r"\S*/libtorch_cpu\S*", maps[1]))) == 1


def test_the_program_loads_one_openmp_runtime():
    listed = subprocess.check_output(["ldd", PROGRAM], env=program_environment(), text=True)
    assert len({os.path.realpath(path) for path in openmp_runtimes(listed)}) == 1
    assert not [*NATIVE.rglob("lib*omp*"), *NATIVE.rglob("libtorch*")]


def test_another_torch_gets_one_sentence(tmp_path):
    (tmp_path / "torch").mkdir()
    (tmp_path / "torch/version.py").write_text("__version__ = '2.1.0'\n")
    (tmp_path / "torch/__init__.py").write_text("from torch.version import __version__\n")
    built = ".".join(torch.__version__.split(".")[:2])
    sentence = (
        f"This build of Fovea needs torch {built}, but torch 2.1.0 is installed: "
        f"run `pip install 'torch=={built}.*'`.\n"
    )
    assert python("import fovea", cwd=tmp_path).stderr.endswith(f"ImportError: {sentence}")
    command = python("import fovea_program; fovea_program.main()", cwd=tmp_path)
    assert (command.returncode, command.stderr) == (1, f"error: {sentence}")


def test_every_command_is_a_function_with_its_options():
    listed = subprocess.check_output([PROGRAM, "--help"], env=program_environment(), text=True)
    commands = re.findall(r"^  fovea (\w+)|^  (\w+) +[A-Z\[]", listed.split("Tasks")[0], re.M)
    names = {"".join(groups) for groups in commands}
    assert len(names) > 15
    assert names <= {name.removesuffix("_") for name in fovea.__all__}
    assert inspect.signature(fovea.train).parameters["seed"].default == 0
    assert "batch_size: " in fovea.train.__doc__ and "batch_size: " in fovea.fit.__doc__
    assert (NATIVE.parent / "py.typed").exists()


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cells") / "-a b"
    fovea.example("superres", folder)
    return folder / "images"


def test_commands_give_what_the_program_does(cells, tmp_path, capsys):
    run = fovea.train("superres", cells, steps=3, scale=[2, 3], out=tmp_path / "ours", **TINY)
    assert "epoch 1" in capsys.readouterr().err
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in TINY.items()]
    line = ["train", "superres", cells, "--steps=3", "--scale=2,3", *flags, "--json"]
    printed = subprocess.check_output(
        [PROGRAM, *line, "--out", tmp_path / "theirs"], env=program_environment()
    )
    assert run.metrics == json.loads(printed)["metrics"]
    assert_same_run(tmp_path / "theirs", tmp_path / "ours")
    fovea.predict(run, sorted(cells.iterdir())[:2], out=tmp_path / "enlarged")
    assert len(list((tmp_path / "enlarged").glob("*.tif"))) == 2
    with pytest.raises(fovea.InputError, match="overwrite=True"):
        fovea.predict(run, cells, out=tmp_path / "enlarged")


def test_two_processes_agree_with_one_through_this_torchs_gloo(cells, tmp_path):
    options = TINY | {"steps": 4, "precision": "fp32"}
    one, two = (
        fovea.train("superres", cells, processes=count, out=tmp_path / str(count), **options)
        for count in (1, 2)
    )
    assert "processes = 2" in (tmp_path / "2/config.toml").read_text()
    assert two.metrics["psnr"] == pytest.approx(one.metrics["psnr"], abs=1e-3)


def test_ctrl_c_saves_a_command(cells, tmp_path):
    out = tmp_path / "run"

    def interrupt():
        while not (out / "history.csv").exists():
            threading.Event().wait(0.01)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        fovea.train("superres", cells, epochs=10_000, steps_per_epoch=2, out=out, **TINY)
    assert "saved at step" in (out / "log.txt").read_text()
    assert list((out / "checkpoints").iterdir())


@pytest.mark.parametrize(
    ("keywords", "kind", "words"),
    [
        ({"batchsize": 4}, TypeError, "unknown keyword 'batchsize'; did you mean 'batch_size'"),
        ({"epochs": 2.5}, TypeError, "epochs: found 2.5; expected int"),
        ({"overwrite": "no"}, TypeError, "overwrite: found 'no'"),
        ({"batch_size": -1}, fovea.InputError, "batch_size"),
        ({"label_column": "y"}, fovea.InputError, "label_column"),
        ({"task": "sing"}, fovea.InputError, "sing"),
        ({"data": 7}, TypeError, "data: found 7"),
        ({"data": "absent"}, fovea.InputError, "absent"),
    ],
)
def test_bad_input_is_named_by_its_keyword(keywords, kind, words, cells, tmp_path):
    with pytest.raises(kind, match=words) as refusal:
        fovea.train(**{"task": "superres", "data": cells, "out": tmp_path / "run"} | keywords)
    assert "--" not in str(refusal.value)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_of_the_manual_runs(page, tmp_path):
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    done = python("".join(blocks), cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert len(list(tmp_path.glob("runs/*/report.html"))) == 2

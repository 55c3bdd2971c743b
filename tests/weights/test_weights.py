"""Our reader and writer of PyTorch files, against torch.load and torch.save."""

import argparse
import collections
import os
import random
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from support.files import read_all
from support.program import real_data


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_read_as(path, expected, part="weights"):
    found = torch.load(f"{Path(path).name}.{part}", weights_only=True)
    assert sorted(found) == sorted(expected), path
    for name, tensor in expected.items():
        assert found[name].dtype == tensor.dtype and torch.equal(found[name], tensor), (path, name)


def save_in_every_format(content, name):
    paths = []
    for zipped, protocol in [(True, 2), (False, 2), (True, 5), (False, 4)]:
        paths.append(f"{name}-{zipped}-{protocol}.pth")
        torch.save(
            content, paths[-1], _use_new_zipfile_serialization=zipped, pickle_protocol=protocol
        )
    return paths


def test_published_files_equal_torch_load():
    paths = [*real_data("checkpoints").glob("*.pth"), *real_data("fields/darcy").glob("*.pt")]
    assert len(paths) == 6
    for path, answer in zip(paths, read_all("weights", *paths), strict=True):
        assert answer["key"] == ""
        loaded = torch.load(path, map_location="cpu", weights_only=True)
        assert_read_as(path, {k.removeprefix("module."): v for k, v in loaded.items()})


def test_strides_offsets_shared_storage_and_types():
    base = torch.arange(120.0).reshape(4, 5, 6)
    tensors = {
        "turned": base.permute(2, 0, 1),
        "window": base[1:, ::2, 3:],
        "expanded": base[0, 0].expand(3, 6),
        "scalar": base[2, 3, 4],
        "empty": torch.zeros(0, 3),
        "parameter": torch.nn.Parameter(base * 2),
        "conjugate": torch.complex(base, base).conj(),
        "module_list.0": base > 7,
    }
    for dtype in ["float16", "bfloat16", "float64", "int8", "uint8", "int16", "int32", "int64"]:
        tensors[dtype] = base[1].to(getattr(torch, dtype)).T
    paths = save_in_every_format(tensors, "views")
    unsigned = {"counts": base.to(torch.uint16)[2:]}
    torch.save(unsigned, "unsigned.pth")
    save_file({"module.a": base}, "plain.bin")
    read_all("weights", *paths, "unsigned.pth", "plain.bin")
    for path in paths:
        assert_read_as(path, tensors)
    assert_read_as("unsigned.pth", unsigned)
    assert_read_as("plain.bin", {"a": base})


def test_a_checkpoint_gives_its_state_dict_values_and_optimiser():
    network = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.BatchNorm1d(2))
    optimizer = torch.optim.Adam(network.parameters(), lr=0.25)
    network(torch.randn(4, 3)).square().sum().backward()
    optimizer.step()
    checkpoint = {
        "args": argparse.Namespace(root=Path("x"), mean=np.ones(3), hidden=torch.ones(2)),
        "model": torch.nn.DataParallel(network).state_dict(),
        "optimizer": optimizer.state_dict(),
        "lr_scheduler": {"milestones": collections.Counter([30, 60]), "seen": {1, 2}},
        "epoch": -(2**40),
        "huge": 2**100,
    }
    checkpoint["itself"] = checkpoint
    paths = save_in_every_format(checkpoint, "checkpoint")
    torch.save({"mine": network.state_dict(), "best": torch.tensor(0.5)}, "odd.pth")
    *answers, odd = read_all("weights", *paths, "odd.pth")
    moments = {
        f"optimizer.state.{number}.{name}": tensor
        for number, state in optimizer.state_dict()["state"].items()
        for name, tensor in state.items()
    }
    for path, answer in zip(paths, answers, strict=True):
        assert answer["key"] == "model"
        assert answer["values"]["epoch"] == -(2**40)
        assert answer["values"]["optimizer.param_groups.0.lr"] == 0.25
        assert answer["values"]["optimizer.param_groups.0.amsgrad"] is False
        assert_read_as(path, network.state_dict())
        assert_read_as(path, moments, "others")
    assert odd["key"] == "mine"


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("was-run",)


def test_a_pickle_that_calls_something_runs_nothing():
    weights = {"w": torch.ones(2)}
    paths = save_in_every_format({"state_dict": weights, "extra": MakesAFolder()}, "call")
    read_all("weights", *paths)
    assert not Path("was-run").exists()
    for path in paths:
        assert_read_as(path, weights)
    torch.load(paths[0], weights_only=False)
    assert Path("was-run").exists()


def rezip(source, target, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))


def test_limits_and_damage_are_refused_by_name():
    deep = wide = [torch.ones(1)]
    for _ in range(70):
        deep = [deep]
    for _ in range(40):
        wide = [wide, wide]
    torch.save(deep, "deep.pth")
    torch.save(wide, "wide.pth")
    torch.save({"w": torch.ones(1).expand(2**20, 2**20)}, "vast.pth")
    torch.save(torch.nn.Linear(2, 2), "whole.pth")
    torch.save({"w": torch.ones(100)}, "good.pth")
    good = Path("good.pth").read_bytes()
    Path("cut.pth").write_bytes(good[:-100])
    Path("flipped.pth").write_bytes(good.replace(b"\x80\x3f", b"\x81\x3f", 1))
    rezip("good.pth", "short.pth", lambda name, data: data[:40] if "/data/" in name else data)
    rezip("good.pth", "long.pth", lambda name, data: bytes(10**8 + 1) if "pkl" in name else data)
    Path("page.pth").write_text("<html>Sign in</html>")
    expected = {
        "deep.pth": "deeper than 64",
        "wide.pth": "limit",
        "vast.pth": "limit",
        "whole.pth": "state_dict()",
        "cut.pth": "cut short",
        "flipped.pth": "CRC",
        "short.pth": "'w' needs 100 elements",
        "long.pth": "limit is 100000000",
        "page.pth": "expected safetensors",
        "absent.pth": "cannot read",
    }
    for (name, cause), answer in zip(expected.items(), read_all("weights", *expected), strict=True):
        assert answer["error"].startswith(name) and cause in answer["error"], answer


def test_random_damage_never_crashes():
    content = {"model": torch.nn.BatchNorm1d(2).state_dict(), "epoch": 3}
    torch.save(content, "good.pth", _use_new_zipfile_serialization=False)
    good = Path("good.pth").read_bytes()
    chance = random.Random(1)
    paths = [Path(f"{number}.pth") for number in range(300)]
    for path in paths:
        damaged = bytearray(good)
        for _ in range(chance.randint(1, 3)):
            damaged[chance.randrange(len(good))] = chance.choice(good)
        path.write_bytes(damaged)
    refused = sum("error" in answer for answer in read_all("weights", *paths))
    assert 0 < refused < len(paths)

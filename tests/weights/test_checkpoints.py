"""Checkpoints as other trainers write them: their names, their epochs, and their size."""

import json
import re
import struct

import pytest
import torch
import torchvision
from safetensors.torch import load_file, save_file
from support.files import read_all
from support.program import refusal, result, run
from support.tiny_images import write_classes

WHOLE = ["conv1.weight", "layer1.0.bn1.bias", "fc.weight"]
NAMES = [
    *[
        ([prefix + name for name in WHOLE], WHOLE)
        for prefix in ("model.", "net.", "module.model._orig_mod.", "model.module.", "a.b.")
    ],
    (["body._orig_mod.a.weight", "fc.weight"], ["body.a.weight", "fc.weight"]),
    (["model.fc.weight", "model.fc.bias"], ["fc.weight", "fc.bias"]),
    (["model.0.weight", "model.1.weight"], ["0.weight", "1.weight"]),
    *[
        (names, names)
        for names in (
            ["fc.weight", "fc.bias"],
            ["layer4.0.conv1.weight", "layer4.0.bn1.weight"],
            ["layer4.0.conv1.weight", "layer4.1.conv1.weight"],
            ["features.conv0.weight", "features.norm0.weight"],
            ["model.a.weight", "model_ema.a.weight"],
            ["module.weight", "weight"],
            ["block.conv.1.weight", "fc.weight"],
        )
    ],
]


def test_wrappers_are_dropped_but_parts_of_a_network_keep_their_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, (stored, _) in enumerate(NAMES):
        save_file({name: torch.tensor([i]) for i, name in enumerate(stored)}, str(number))
    read_all("weights", *range(len(NAMES)))
    for number, (_, plain) in enumerate(NAMES):
        found = torch.load(f"{number}.weights", weights_only=True)
        assert sorted(found, key=found.get) == plain


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    data = write_classes(tmp_path_factory.mktemp("checkpoints") / "data", per_class=5)
    return ["classify", data, "--batch-size", 8, "--resamples", 0, "--threads", 1]


def test_old_densenet_names_load_with_init_as_with_import(train, tmp_path):
    weights = torchvision.models.densenet121(num_classes=2).state_dict()
    old = {
        re.sub(r"(denselayer\d+\.(norm|conv))", r"\1.", name): tensor
        for name, tensor in weights.items()
        if "num_batches_tracked" not in name
    }
    assert "features.denseblock1.denselayer1.norm.1.weight" in old
    torch.save(old, tmp_path / "old.pth")
    model = ["--model", "densenet121"]
    run("check", *train, *model, "--init", tmp_path / "old.pth")
    run("import", "classify", tmp_path / "old.pth", *model, "--out", tmp_path / "new")
    torch.testing.assert_close(load_file(tmp_path / "new"), dict(weights), rtol=0, atol=0)


LIGHTNING = {"pytorch-lightning_version": "2.5.0"}
STARTED = {"fit_loop": {"epoch_progress": {"total": {"started": 3}}}}
AFTER_THREE_EPOCHS = {
    "the ImageNet example": {"epoch": 3, "arch": "resnet18", "best_acc1": torch.tensor(1.0)},
    "a copy of that": {"epoch": 3, "best_prec1": 1.0},
    "timm": {"epoch": 2, "arch": "resnet18", "version": 2},
    "Lightning": {"epoch": 2, **LIGHTNING},
    "Lightning after fit()": {"epoch": 3, "loops": STARTED, **LIGHTNING},
    "Lightning 1.5": {"epoch": 3, "pytorch-lightning_version": "1.5.10"},
}


@pytest.fixture(scope="module")
def states():
    network = torchvision.models.resnet18(num_classes=2)
    optimizer = torch.optim.SGD(network.parameters(), momentum=0.9)
    network.fc(torch.ones(512)).sum().backward()
    optimizer.step()
    return network.state_dict(), optimizer.state_dict()


@pytest.mark.parametrize("writer", AFTER_THREE_EPOCHS)
def test_epochs_are_counted_as_their_writer_means_them(train, states, tmp_path, writer):
    weights, optimizer = states
    content = {"state_dict": weights, "optimizer": optimizer}
    if writer.startswith("Lightning"):
        wrapped = {f"model.{name}": tensor for name, tensor in weights.items()}
        content = {"state_dict": wrapped, "optimizer_states": [optimizer]}
    torch.save(content | AFTER_THREE_EPOCHS[writer], tmp_path / "c.pth")
    line = [*train, "--init", tmp_path / "c.pth", "--carry-on", "--optimizer", "sgd"]
    run("train", *line, "--train-only", "fc", "--epochs", 4, "--out", tmp_path / "run")
    rows = (tmp_path / "run/history.csv").read_text().splitlines()[1:]
    assert [row.split(",")[0] for row in rows] == ["4"]


def write_safetensors_header(path, header, size):
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + bytes(size))
    return path


def test_a_model_with_many_keys_keeps_them_in_order(tmp_path):
    count = 20_000
    header = {
        f"t{i}": {"dtype": "U8", "shape": [1], "data_offsets": [i, i + 1]} for i in range(count)
    }
    # As a table, these would have 400 million cells.
    architecture = {f"k{-i}": {f"c{i}": i} for i in range(count)}
    header["__metadata__"] = {
        "fovea.format": "1",
        "fovea.task": "classify",
        "fovea.classes": "[]",
        "fovea.preprocessing": "{}",
        "fovea.architecture": json.dumps(architecture),
    }
    path = write_safetensors_header(tmp_path / "many.safetensors", header, count)
    described = result("inspect", path)
    assert list(described["architecture"].items()) == list(architecture.items())
    assert len(described["tensors"]) == described["values"] == count
    assert "more columns" not in run("inspect", path).stdout

    header["__metadata__"]["fovea.architecture"] = '{"a": 1,}'
    assert "JSON is damaged" in refusal("inspect", write_safetensors_header(path, header, count))

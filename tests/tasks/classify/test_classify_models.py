"""Imported and trained models against the same networks in PyTorch."""

import argparse
import os
from collections import OrderedDict
from pathlib import Path

import numpy as np
import pydicom
import pytest
import torch
import torchvision
from PIL import Image
from pytest import approx
from safetensors.torch import load_file
from support.classify_data import QUICK, read_probabilities, read_rows, write_noise, write_table
from support.program import real_data, result, run
from torch import nn
from torchvision import transforms

CT = ["epidural", "intraparenchymal", "intraventricular", "subarachnoid", "subdural", "any"]
IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
ULTRASOUND = (0.168, 0.174, 0.182), (0.159, 0.160, 0.162)


def write_picture(path, height, width):
    coarse = np.random.default_rng(0).integers(0, 256, (6, 8, 3), dtype=np.uint8)
    Image.fromarray(coarse).resize((width, height), Image.BICUBIC).save(path)
    return path


def centre_crop(path, size, statistics):
    steps = [
        transforms.Resize(round(size * 256 / 224)),
        transforms.CenterCrop(size),
        transforms.ToTensor(),
        transforms.Normalize(*statistics),
    ]
    return transforms.Compose(steps)(Image.open(path))[None]


def resnet_without_head():
    torch.manual_seed(0)
    return OrderedDict(list(torchvision.models.resnet18().named_children())[:-2])


def imported(weights, size, folder):
    torch.save(weights, folder / "in.pth")
    options = ["--model", "resnet18", "--image-size", size, "--out", folder / "m.safetensors"]
    run("import", "classify", folder / "in.pth", *options)
    return folder / "m.safetensors"


def test_a_file_of_imagenet_weights_starts_the_backbone_under_a_new_head(tmp_path):
    published = torchvision.models.resnet18().state_dict()
    torch.save(published, tmp_path / "imagenet.pth")
    for i in range(4):
        write_noise(tmp_path / "data" / "ab"[i % 2] / f"{i}.png", i)
    start = ["--init", tmp_path / "imagenet.pth", "--train-only", "fc.*", "--val-fraction", 0]
    run("train", "classify", tmp_path / "data", *start, *QUICK, "--out", tmp_path / "run")

    trained = load_file(tmp_path / "run/best.safetensors")
    assert trained.keys() == published.keys()
    changed = {name for name in trained if not trained[name].equal(published[name])}
    assert changed == {"fc.weight", "fc.bias"}
    assert 'normalize = "imagenet"' in (tmp_path / "run/config.toml").read_text()


def test_a_fusion_checkpoint_and_its_grad_cam(tmp_path):
    layers = resnet_without_head()
    branch = nn.Sequential(
        OrderedDict(
            Ab_fc0=nn.Linear(6, 1024),
            Ab_norm0=nn.GroupNorm(1, 1024),
            relu=nn.ReLU(),
            Ab_fc1=nn.Linear(1024, 512),
        )
    )
    network = nn.ModuleDict({**layers, "antibody_net": branch, "fc": nn.Linear(512, 2)}).eval()
    network.fc.weight.data[1] = network.fc.weight.data[1].abs() / 10
    checkpoint = {"model": network.state_dict(), "epoch": 3, "args": argparse.Namespace(lr=1)}
    model = imported(checkpoint, 112, tmp_path)

    picture = write_picture(tmp_path / "a.png", 128, 176)
    serology = {"TSH": 0.5, "Tg": -1, "Anti-TG": 2, "Anti-TPO": "NA", "T3": 0.25, "T4": -0.5}
    table = write_table(tmp_path / "t.csv", ["image", *serology], [["a.png", *serology.values()]])
    explain = ["--explain", tmp_path / "cam", "--explain-class", 1]
    run("predict", model, table, "--out", tmp_path / "p.csv", *explain)

    maps = nn.Sequential(layers)(centre_crop(picture, 112, ULTRASOUND))
    logits = network.fc(maps.mean((2, 3)) + branch(torch.tensor([[-1, 2, 0, 0.25, -0.5, 0.5]])))
    expected = logits.softmax(1).detach().numpy()
    assert read_probabilities(tmp_path / "p.csv") == approx(expected, rel=1e-3)

    [gradient] = torch.autograd.grad(logits[0, 1], maps)
    cam = (gradient.mean((2, 3), keepdim=True) * maps).sum(1, keepdim=True).relu().detach()
    cam = nn.functional.interpolate(cam, 112, mode="bilinear")[0, 0].numpy()
    heat = np.pad(cam / cam.max(), [(8, 8), (32, 32)])
    blue = np.array(Image.open(picture))[..., 2] * (1 - heat / 2)
    drawn = np.array(Image.open(tmp_path / "cam/a-gradcam-1.png"))
    assert np.abs(drawn[..., 2] - blue).max() <= 1


def test_a_trained_slice_model_equals_pytorch_and_imports_again(tmp_path):
    random = np.random.default_rng(0)
    template = pydicom.dcmread(real_data("formats/dicom/CT_small.dcm"))
    template.Rows = template.Columns = 32
    hounsfield = random.integers(-50, 150, (20, 32, 32))
    for i, values in enumerate(hounsfield):
        template.PatientID = f"patient{i // 4}"
        template.PixelData = (values + 1024).astype("<i2").tobytes()
        template.save_as(tmp_path / f"ID_{i:02}.dcm")
    truth = (random.random((20, 6)) < 0.2).astype(int)
    rows = [[f"ID_{i:02}_{name}", truth[i, c]] for i in range(20) for c, name in enumerate(CT)]
    training = result(
        "train", "classify", write_table(tmp_path / "t.csv", ["ID", "Label"], rows), *QUICK,
        "--window", "learned",
        "--augment", "reference", "--mixup", 0.4, "--ratio", "any=2", "--out", tmp_path / "run",
    )  # fmt: skip
    val = np.array([row["subset"] == "val" for row in read_rows(tmp_path / "run/split.csv")])
    assert sorted(val.reshape(5, 4).sum(1)) == [0, 0, 0, 0, 4]

    windows = {"wso_conv": nn.Conv2d(1, 3, 1), "gate": nn.Sigmoid(), "norm": nn.InstanceNorm2d(3)}
    features = nn.Sequential(OrderedDict(**windows, **resnet_without_head()))
    network = nn.ModuleDict({"features": features, "classifier": nn.Linear(64, 6)}).eval()
    network.load_state_dict(load_file(tmp_path / "run/best.safetensors"))
    assert features.wso_conv.bias[0] != 0
    with torch.no_grad():
        maps = features(torch.tensor(hounsfield[:, None]).float())
        logits = network.classifier(maps.amax((2, 3)).reshape(20, 64, 8).amax(2))
    loss = nn.functional.binary_cross_entropy_with_logits(
        logits[val], torch.tensor(truth[val]).float(), torch.tensor([1, 1, 1, 1, 1, 2.0])
    )
    assert training["metrics"]["loss"] == approx(loss.item(), rel=1e-3)
    assert training["metrics"]["log_loss"] == approx(loss.item() * 6 / 7, rel=1e-3)

    model = imported(network.state_dict(), 32, tmp_path)
    run("predict", model, tmp_path / "t.csv", "--format", "long", "--out", tmp_path / "p.csv")
    submission = {row["ID"]: float(row["Label"]) for row in read_rows(tmp_path / "p.csv")}
    assert list(submission) == sorted(row[0] for row in rows)
    plain = logits.sigmoid().numpy()
    assert [submission[row[0]] for row in rows] == approx(plain.ravel(), abs=1e-4)

    run("predict", model, tmp_path / "t.csv", "--views", 2, "--out", tmp_path / "views.csv")
    second_view = 2 * read_probabilities(tmp_path / "views.csv") - plain
    assert np.abs(second_view - plain).max() > 1e-3
    assert second_view.min() > -1e-4
    assert second_view.max() < 1 + 1e-4


def test_imagenet_weights_give_torchvisions_logits(tmp_path):
    home = Path(os.environ.get("HF_HOME", Path.home() / ".cache/huggingface"))
    cached = list(home.glob("hub/models--timm--resnet18.a1_in1k/snapshots/*/model.safetensors"))
    if not cached:
        pytest.skip("timm/resnet18.a1_in1k is not in the hub's cache; --pretrained fetches it")
    network = torchvision.models.resnet18().eval()
    network.load_state_dict(load_file(cached[0]))
    picture = write_picture(tmp_path / "a.png", 256, 341)
    with torch.no_grad():
        expected = network(centre_crop(picture, 224, IMAGENET)).log_softmax(1).numpy()

    run("import", "classify", cached[0], "--model", "resnet18", "--out", tmp_path / "m.safetensors")
    run("predict", tmp_path / "m.safetensors", picture, "--out", tmp_path / "p.csv")
    assert np.log(read_probabilities(tmp_path / "p.csv")) == approx(expected, abs=1e-3)

"""The backbones that come from timm, through the program."""

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from support.classify_data import read_probabilities
from support.program import run
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torchvision import transforms

# With the usual ones, most layers would hardly touch the prediction.
TELLING_STARTS = {"efficientnet_b0": {"bn_momentum": 1}, "convnext_tiny": {"ls_init_value": 0.5}}
HEADS = {"efficientnet_b0": "classifier", "convnext_tiny": "head.fc"}


@pytest.mark.parametrize("name", HEADS)
def test_timms_weights_predict_as_there_and_start_a_run(name, tmp_path):
    torch.manual_seed(0)
    network = timm.create_model(name, num_classes=3, **TELLING_STARTS[name])
    pictures = [tmp_path / "data" / "ab"[i // 2] / f"{i}.png" for i in range(4)]
    prepare = [transforms.Resize(73), transforms.CenterCrop(64), transforms.ToTensor()]
    prepare.append(transforms.Normalize(IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD))
    for number, path in enumerate(pictures):
        path.parent.mkdir(parents=True, exist_ok=True)
        pixels = np.random.default_rng(number).integers(0, 256, (73, 73, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(path)
    images = torch.stack([transforms.Compose(prepare)(Image.open(x)) for x in pictures])
    with torch.no_grad():
        network(torch.cat([images, torch.randn(12, 3, 64, 64)]))
        expected = network.eval()(images).softmax(1).numpy()
    save_file(network.state_dict(), weights := tmp_path / "timm.safetensors")

    model = tmp_path / "model.safetensors"
    run("import", "classify", weights, "--model", name, "--image-size", 64, "--out", model)
    explain = ["--explain", tmp_path / "cam"]
    run("predict", model, tmp_path / "data", "--out", tmp_path / "p.csv", *explain)
    assert expected.std(0).max() > 0.01
    assert read_probabilities(tmp_path / "p.csv") == pytest.approx(expected, abs=1e-3)
    assert len(list((tmp_path / "cam").rglob("*.png"))) == 4

    network.reset_classifier(1000)
    save_file(network.state_dict(), weights)
    start = ["--model", name, "--init", weights, "--train-only", HEADS[name], "--val-fraction", 0]
    short = ["--steps", 1, "--image-size", 64, "--out", tmp_path / "run"]
    run("train", "classify", tmp_path / "data", *start, *short)
    trained, published = load_file(tmp_path / "run/best.safetensors"), network.state_dict()
    assert trained.keys() == published.keys()
    changed = {key for key in trained if not trained[key].equal(published[key])}
    assert changed == {f"{HEADS[name]}.weight", f"{HEADS[name]}.bias"}

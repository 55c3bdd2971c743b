"""ONNX Runtime on a file's own pixels, against `fovea predict` on that file."""

import numpy as np
import pytest
import tifffile
import timm
import torch
from PIL import Image
from support.classify_data import read_probabilities, read_rows, write_table
from support.pretrained import published_file
from support.program import refusal, run
from support.runtime import Exported, batch_of

BRIEF = ["--image-size", 28, "--threads", 1, "--resamples", 20]


def picture(index, shape, white=255):
    """A ramp or its mirror image, in noise."""
    ramp = np.linspace(0, 0.6, shape[0])[:: 1 if index % 2 else -1]
    noise = 0.4 * np.random.default_rng(index).random(shape)
    return ((noise.T + ramp).T * white).astype(np.uint8 if white == 255 else np.uint16)


def train(folder, *options, shape=(40, 36), white=255, length=("--steps", 4, "--batch-size", 6)):
    rows = []
    for index in range(12):
        tifffile.imwrite(folder / f"{index}.tif", picture(index, shape, white))
        rows.append([f"{index}.tif", "ab"[index % 2], 20.5 + 3 * index, "xyz"[index % 3]])
    table = write_table(folder / "table.csv", ["image", "label", "age", "site"], rows)
    run("train", "classify", table, *options, *length, *BRIEF, "--out", folder / "run")
    return Exported(folder / "run", folder / "m.onnx")


def assert_agree(folder, exported, images):
    paths = [folder / f"new{index}.png" for index in range(len(images))]
    for path, image in zip(paths, images, strict=True):
        Image.fromarray(image).save(path)
    run("predict", folder / "run", *paths, "--out", folder / "p.csv")
    expected = read_probabilities(folder / "p.csv")
    found = np.concatenate([exported(batch_of(image))["probabilities"] for image in images])
    # Far under 5e-3, as a briefly trained model says much the same of every image.
    np.testing.assert_allclose(
        found, expected, atol=max(1e-5, min(5e-3, np.ptp(expected[:, 0]) / 20))
    )
    assert np.ptp(expected[:, 0]) > 1e-4


@pytest.mark.parametrize(
    ("channels", "options"),
    [((), ["--fit", "crop"]), ((3,), ["--fit", "pad", "--normalize", "image", "--folds", 2])],
    ids=["grey", "colour"],
)
def test_images_of_any_size_and_channels(options, channels, tmp_path):
    exported = train(tmp_path, *options, shape=(40, 36, *channels))
    shapes = [(40, 36), (17, 23, 3), (131, 77), (64, 150, 3), (32, 32, 4)]
    assert_agree(tmp_path, exported, [picture(20 + n, shape) for n, shape in enumerate(shapes)])
    assert exported.metadata("classes") == ["a", "b"]
    batch = np.concatenate([batch_of(picture(n, (20, 30))) for n in range(3)])
    each = [exported(image[None])["probabilities"][0] for image in batch]
    np.testing.assert_allclose(exported(batch)["probabilities"], each, atol=1e-5)


@pytest.mark.parametrize("name", ["efficientnet_b0", "convnext_tiny", "densenet121"])
def test_each_family_of_backbones(name, tmp_path):
    torch.manual_seed(0)
    network = timm.create_model(name, num_classes=2)
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
            torch.nn.init.uniform_(layer.weight, 0.2, 0.6)
    with torch.no_grad():
        network(torch.randn(8, 3, 64, 64))
        network.get_classifier().weight.normal_(0, 0.02)
    torch.save(network.state_dict(), tmp_path / "weights.pth")
    options = ["--model", name, "--image-size", 64, "--out", tmp_path / "run"]
    run("import", "classify", tmp_path / "weights.pth", *options)
    exported = Exported(tmp_path / "run", tmp_path / "m.onnx")
    assert_agree(tmp_path, exported, [picture(n, (70, 50, 3)) for n in range(3)])


def test_a_probe_of_the_transformer(tmp_path):
    published_file("facebook/dinov2-small")
    exported = train(
        tmp_path, "--model", "dinov2_small", "--pretrained", "--method", "probe", length=[]
    )
    assert_agree(tmp_path, exported, [picture(n, (50, 29)) for n in range(20, 23)])


def test_deep_images(tmp_path):
    exported = train(tmp_path, white=4095)
    assert_agree(tmp_path, exported, [picture(n, (50, 29), 4095) for n in range(20, 23)])
    assert "--scale" in refusal(
        "export", tmp_path / "run", "--scale", 2, "--out", tmp_path / "x.onnx"
    )
    assert not list(tmp_path.glob("*x.onnx*"))


def test_a_number_from_an_image_and_a_table(tmp_path):
    exported = train(
        tmp_path, "--label-column", "age", "--feature-column", "site", "--text-groups", 1
    )
    run("predict", tmp_path / "run", tmp_path / "table.csv", "--out", tmp_path / "p.csv")

    images = np.concatenate([batch_of(picture(n, (40, 36))) for n in range(12)])
    entries = exported.metadata("table")
    table = [[entry.get("text") == "xyz"[n % 3] for entry in entries] for n in range(12)]
    found = exported(images, table=np.float32(table))["number"][:, 0]
    expected = [float(row["prediction"]) for row in read_rows(tmp_path / "p.csv")]
    np.testing.assert_allclose(found, expected, atol=0.02)

"""The backbones with their published weights, against the reference implementations."""

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from support.classify_data import read_probabilities
from support.pretrained import published_file
from support.program import result, run
from support.study_data import SMALL, write_study
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torchvision.transforms.functional import normalize, to_tensor
from transformers import Dinov2Model

DINO = "facebook/dinov2-small"


def write_pictures(folder, side, count=4):
    paths = [folder / "ab"[i * 2 // count] / f"{i}.png" for i in range(count)]
    for number, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        coarse = np.random.default_rng(number).integers(0, 256, (5, 5, 3), dtype=np.uint8)
        Image.fromarray(coarse).resize((side, side), Image.BICUBIC).save(path)
    pixels = torch.stack([to_tensor(Image.open(path)) for path in paths])
    return normalize(pixels, IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)


def predicted(folder, weights, name, side):
    model = folder / "model.safetensors"
    whole = ["--image-size", side, "--fit", "stretch"]
    run("import", "classify", weights, "--model", name, *whole, "--out", model)
    run("predict", model, folder / "data", "--out", folder / "p.csv")
    return read_probabilities(folder / "p.csv")


@pytest.mark.parametrize("weights", ["convnext_tiny.fb_in1k", "efficientnet_b0.ra_in1k"])
def test_timms_published_classifiers(weights, tmp_path):
    file = published_file(f"timm/{weights}")
    images = write_pictures(tmp_path / "data", 224)
    network = timm.create_model(weights).eval()
    network.load_state_dict(load_file(file))
    expected = network(images).log_softmax(1).detach().numpy()
    ours = predicted(tmp_path, file, weights.split(".")[0], 224)
    assert np.log(ours) == pytest.approx(expected, abs=2e-3)


class DinoClassifier(torch.nn.Module):
    def __init__(self, folder):
        super().__init__()
        published = load_file(published_file(DINO))
        torch.manual_seed(0)
        self.dinov2, self.classifier = Dinov2Model.from_pretrained(DINO), torch.nn.Linear(768, 2)
        self.start = {f"dinov2.{name}": tensor for name, tensor in published.items()}
        self.start |= {
            f"classifier.{k}": t.clone() for k, t in self.classifier.state_dict().items()
        }
        save_file(self.start, folder / "dino.safetensors")

    def forward(self, images):
        tokens = self.dinov2(images).last_hidden_state
        return self.classifier(torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1))


@pytest.mark.parametrize("side", [224, 75])
def test_dinov2_predicts_as_in_transformers(side, tmp_path):
    network = DinoClassifier(tmp_path)
    expected = network(write_pictures(tmp_path / "data", side)).log_softmax(1).detach().numpy()
    assert expected.std(0).min() > 0.01
    ours = predicted(tmp_path, tmp_path / "dino.safetensors", "dinov2_small", side)
    assert np.log(ours) == pytest.approx(expected, abs=1e-3)


def test_dinov2_has_the_gradients_of_transformers(tmp_path):
    network = DinoClassifier(tmp_path)
    logits = network(write_pictures(tmp_path / "data", 56))
    torch.nn.functional.cross_entropy(logits, torch.tensor([0, 0, 1, 1])).backward()
    predicted(tmp_path, tmp_path / "dino.safetensors", "dinov2_small", 56)
    step = ["--optimizer", "sgd", "--lr", 1, "--schedule", "constant", "--warmup", 0, "--steps", 1]
    plain = ["--augment", "none", "--val-fraction", 0, "--precision", "fp32", "--weight-decay", 0]
    start = ["--init", tmp_path / "model.safetensors", "--classes", "a,b", "--init-partial"]
    run("train", "classify", tmp_path / "data", *start, *step, *plain, "--out", tmp_path / "run")
    trained = load_file(tmp_path / "run/best.safetensors")
    theirs = dict(network.named_parameters())
    checked = [name for name in theirs if name in trained and "_token" not in name]
    checked.remove("dinov2.embeddings.position_embeddings")
    assert len(checked) > 50 and "dinov2.embeddings.patch_embeddings.projection.weight" in checked
    for name in checked:
        # A softmax takes no notice of the keys' bias.
        if not name.endswith("key.bias"):
            gradient = theirs[name].grad
            assert (network.start[name] - trained[name] - gradient).norm() < 5e-3 * gradient.norm()


def test_auto_probes_dinov2_on_a_small_set(tmp_path):
    published = load_file(published_file(DINO))
    table = write_study(tmp_path / "data", 40, in_image=4)
    line = ["train", "classify", table, "--model", "auto", "--folds", 2, *SMALL]
    trained = result(*line, "--out", tmp_path / "run")
    assert trained["steps"] == 0 and trained["metrics"]["auc"] > 0.8 and "hint" not in trained
    weights = load_file(tmp_path / "run/fold-2/best.safetensors")
    assert all(weights[f"dinov2.{name}"].equal(tensor) for name, tensor in published.items())
    assert DINO in (tmp_path / "run/report.html").read_text()
    assert result(*line, "--out", tmp_path / "run", "--resume")["metrics"] == trained["metrics"]

"""The head-CT chain through the real program, and the series network against PyTorch."""

import csv
import shutil

import h5py
import numpy as np
import pydicom
import pytest
import torch
from safetensors.torch import load_file
from sklearn.metrics import log_loss
from support.program import refusal, result, run
from torch import nn
from torch.nn import functional

LABELS = ["epidural", "intraparenchymal", "intraventricular", "subarachnoid", "subdural", "any"]
WEIGHTS = [1, 1, 1, 1, 1, 2]
QUICK = ["--threads", 1, "--resamples", 10]


class SeriesNetwork(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.conv2d1 = nn.Conv2d(1, 64, (9, features), stride=(1, features), padding=(4, 0))
        self.conv1d1 = nn.Conv1d(64, 64, 7, padding="same")
        self.conv1d2 = nn.Conv1d(128, 64, 5, padding="same")
        self.conv1d3 = nn.Conv1d(192, 6, 3, padding="same")
        self.bn0, self.bn1, self.bn2 = (nn.BatchNorm1d(64) for _ in range(3))

    def forward(self, series):
        x0 = self.bn0(self.conv2d1(series[:, None]).max(-1).values)
        x1 = self.bn1(self.conv1d1(x0)).relu()
        x2 = self.bn2(self.conv1d2(torch.cat([x0, x1], 1))).relu()
        return self.conv1d3(torch.cat([x0, x1, x2], 1)).transpose(1, 2)


def rows_of(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def long_values(path):
    return {row["ID"]: float(row["Label"]) for row in rows_of(path)}


def padded(rows, fill, length):
    return functional.pad(rows, (0, 0, 0, length - len(rows)), value=fill)


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    """The example's folder after both stages, and the second stage's result."""
    folder = tmp_path_factory.mktemp("ct")
    run("example", "series", folder, "--patients", 7)
    slices = [
        "--config",
        "slices.toml",
        "--window",
        "learned",
        "--head",
        "max",
        "--epochs",
        1,
        "--out",
        "slices",
    ]
    run("train", "classify", *slices, *QUICK, cwd=folder)
    features = ["--features", "--views", 2, "--seed", 5, "--out", "features.h5", "--threads", 1]
    run("predict", "slices", "train", *features, cwd=folder)
    series = ["--config", "series.toml", "--epochs", 3, "--out", "series"]
    return folder, result("train", "series", *series, *QUICK, cwd=folder)


def test_the_series_run_keeps_the_split_and_scores_alike_from_dicom(chain):
    folder, trained = chain
    first = {row["sample"]: row["subset"] for row in rows_of(folder / "slices/split.csv")}
    second = {row["sample"][6:-4]: row["subset"] for row in rows_of(folder / "series/split.csv")}
    assert first == second and trained["samples"] == list(first.values()).count("val") > 0
    assert "split_leak" not in {finding["kind"] for finding in trained["findings"]}

    wide = rows_of(folder / "train-wide.csv")
    with open(folder / "val.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, ["image", *LABELS], extrasaction="ignore")
        writer.writeheader()
        writer.writerows(row for row in wide if first[row["image"]] == "val")
    for data in (["--subset", "val"], ["val.csv"]):
        scored = result("eval", "series", *data, *QUICK, cwd=folder)
        assert scored["samples"] == trained["samples"]
        for metric in ("loss", "log_loss"):
            assert scored["metrics"][metric] == pytest.approx(trained["metrics"][metric], rel=1e-4)

    header = pydicom.dcmread(folder / "train" / f"{wide[0]['image']}.dcm")
    assert header.Modality == "CT" and header.pixel_array.shape == (64, 64)
    for shared in ("features.h5", "untrained-features.h5", "series/best.safetensors"):
        content = (folder / shared).read_bytes()
        for private in (header.PatientID, header.SeriesInstanceUID, str(folder)):
            assert private.encode() not in content


def test_slices_that_either_model_trained_on_are_not_scored(chain, tmp_path):
    folder, trained = chain
    # Another folder and other names: only their content tells the slices.
    (tmp_path / "again").mkdir()
    for file in (folder / "train").iterdir():
        shutil.copy(file, tmp_path / "again" / file.name.replace("ID_", "ID_copy"))
    labels = tmp_path / "labels.csv"
    labels.write_text((folder / "train.csv").read_text().replace("ID_", "ID_copy"))
    scored = result("eval", folder / "series", tmp_path / "again", "--labels", labels, *QUICK)
    assert scored["samples"] == trained["samples"]
    assert scored["left_out"] == {"trained_on": trained["split"]["train"]}

    train = ["train", "series", folder / "features.h5", "--labels", folder / "train.csv", *QUICK]
    assert "too few are left" in refusal(*train, "--folds", 3, "--out", tmp_path / "run")


def test_the_patients_of_two_feature_files_are_not_mistaken_for_each_other(chain, tmp_path):
    folder, _ = chain
    features = ["--features", "--views", 2, "--threads", 1, "--out", tmp_path / "test.h5"]
    run("predict", folder / "slices", folder / "test", *features)
    with h5py.File(tmp_path / "test.h5") as file:
        assert set(file["patient"].asstr()) == {"1", "2"}
        assert all(name.startswith("test/ID_") for name in file["image"].asstr())
        count = len(file["image"])
    _, *rows = (folder / "test.csv").read_text().splitlines(keepends=True)
    labels = tmp_path / "labels.csv"
    labels.write_text((folder / "train.csv").read_text() + "".join(rows))
    audit = result(
        "check", "series", folder / "features.h5", "--val", tmp_path / "test.h5", "--labels", labels
    )
    assert (audit["groups"], audit["split"]["val"], audit["left_out"]) == (9, count, {})


def test_unlabelled_slices_are_context_in_folds_and_in_prediction(chain, tmp_path):
    folder, _ = chain
    header, *rows = (folder / "train-wide.csv").read_text().splitlines(keepends=True)
    labels = tmp_path / "labels.csv"
    labels.write_text(header + "".join(rows[::2]))
    features = folder / "untrained-features.h5"
    options = ["--labels", labels, "--folds", 2, "--epochs", 1, *QUICK, "--out", tmp_path / "run"]
    trained = result("train", "series", features, *options)
    assert (trained["samples"], trained["series"]) == (len(rows[::2]), 7)
    scored = result("score", "series", tmp_path / "run/oof.csv", labels)
    assert scored["metrics"] == pytest.approx(trained["metrics"])

    run("predict", tmp_path / "run/fold-1", features, "--out", tmp_path / "p.csv", "--threads", 1)
    whole, oof = (
        {row["image"]: float(row["any"]) for row in rows_of(tmp_path / name)}
        for name in ("p.csv", "run/oof.csv")
    )
    held_out = [
        row["sample"]
        for row in rows_of(tmp_path / "run/fold-1/split.csv")
        if row["subset"] == "test"
    ]
    assert [oof[name] for name in held_out] == pytest.approx([whole[name] for name in held_out])


def test_an_ensemble_submission_is_the_mean_and_scores_as_scikit_learn_does(chain):
    folder, _ = chain
    other = ["--config", "recipe.toml", "--epochs", 1, "--out", "other"]
    run("train", "series", *other, *QUICK, cwd=folder)
    for name, models in {
        "a": ["series"],
        "b": ["other/best.safetensors"],
        "both": ["series", "--with", "other", "--batch-size", 7],
    }.items():
        options = ["--format", "long", "--out", f"{name}.csv", "--threads", 1]
        run("predict", *models, "test", *options, cwd=folder)
    a, b, both, truth = (long_values(folder / f"{name}.csv") for name in ("a", "b", "both", "test"))
    assert list(both) == sorted(truth) and a != b
    assert both == pytest.approx({key: (a[key] + b[key]) / 2 for key in a}, abs=1e-5)

    expected = log_loss(
        list(truth.values()),
        [both[key] for key in truth],
        sample_weight=[2 if key.endswith("_any") else 1 for key in truth],
    )
    scored = result("score", "series", "both.csv", "test.csv", cwd=folder)
    assert scored["metrics"]["log_loss"] == pytest.approx(expected, rel=1e-6)


def test_outputs_and_a_training_step_equal_pytorch(chain, tmp_path):
    folder, _ = chain
    torch.manual_seed(0)
    path = shutil.copy(folder / "features.h5", tmp_path)
    with h5py.File(path, "r+") as file:
        # Two series in scrambled order, one of them longer than the usual 60.
        count, _, width = file["features"].shape
        file["features"][...] = features = torch.randn(file["features"].shape)
        file["position"][...] = positions = torch.randperm(count)
        file["patient"][...] = "p"
        file["series"][...] = ["long"] * 65 + ["short"] * (count - 65)
        images = file["image"].asstr()[...]
    series = [positions[:65].argsort(), 65 + positions[65:].argsort()]
    network = SeriesNetwork(width)
    network(torch.randn(4, 60, width))
    torch.save({"model": network.state_dict()}, tmp_path / "start.pth")

    model = tmp_path / "model.safetensors"
    run(
        "import",
        "series",
        tmp_path / "start.pth",
        "--slice-model",
        folder / "slices",
        "--out",
        model,
    )
    run("predict", model, path, "--out", tmp_path / "wide.csv", "--threads", 1)
    rows = {row["image"]: row for row in rows_of(tmp_path / "wide.csv")}
    for members in series:
        inputs = padded(features[members].flatten(1), 0, max(60, len(members)))
        expected = network.eval()(inputs[None])[0, : len(members)].sigmoid().detach()
        found = [[float(rows[images[index]][label]) for label in LABELS] for index in members]
        np.testing.assert_allclose(found, expected, atol=1e-5)

    targets = torch.randint(-1, 2, (count, 6)).float()
    lines = [
        ",".join([name, *map(str, row.tolist())]) for name, row in zip(images, targets, strict=True)
    ]
    (tmp_path / "labels.csv").write_text("\n".join([",".join(["image", *LABELS]), *lines]))
    step = "--steps 1 --optimizer sgd --lr 1 --weight-decay 0 --warmup 0 --schedule constant"
    options = [*step.split(), "--augment", "none", "--val-fraction", 0, "--init", model]
    run(
        "train",
        "series",
        path,
        "--labels",
        tmp_path / "labels.csv",
        *options,
        "--out",
        tmp_path / "run",
        *QUICK,
    )
    inputs = torch.stack([padded(features[members].flatten(1), 0, 65) for members in series])
    wanted = torch.stack([padded(targets[members], -1, 65) for members in series])
    losses = functional.binary_cross_entropy_with_logits(
        network.train()(inputs), wanted, torch.tensor(WEIGHTS), reduction="none"
    )
    losses[wanted >= 0].mean().backward()
    torch.optim.SGD(network.parameters(), lr=1).step()
    stepped = load_file(tmp_path / "run/best.safetensors")
    for name, tensor in network.state_dict().items():
        torch.testing.assert_close(stepped[name], tensor, atol=1e-5, rtol=1e-4)


def test_faults_are_listed_before_training(chain, tmp_path):
    folder, _ = chain
    path = shutil.copy(folder / "features.h5", tmp_path)
    with h5py.File(path, "r+") as file:
        file["position"][0] = np.nan
        file["features"][1] = np.inf
        images = file["image"].asstr()[...]
    labels = tmp_path / "labels.csv"
    labels.write_text((folder / "train.csv").read_text() + "ID_gone_any,1\n")
    audit = result("check", "series", path, "--labels", labels, status=2)
    messages = "\n".join(f"{each['kind']}: {each['message']}" for each in audit["findings"])
    last_line = len(labels.read_text().splitlines())
    assert f"missing: {labels}:{last_line}: 'ID_gone'" in messages
    assert f"{images[0]}: it has no position" in messages
    assert "[1]: some values are NaN or infinite" in messages

    with h5py.File(path, "r+") as file:
        file.attrs["fovea.features.format"] = 3
    assert "version 3" in refusal(
        "train", "series", path, "--labels", labels, "--out", tmp_path / "run"
    )
    assert not (tmp_path / "run").exists()

import csv
import shutil
import tomllib

import numpy as np
import pytest
from safetensors.numpy import load_file
from support.killing import assert_same_run
from support.program import refusal, result, run
from support.tiny_images import quick_training, write_classes


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="module")
def train(data):
    return ["train", *quick_training(data), "--epochs", 2, "--keep-every", 1]


@pytest.fixture(scope="module")
def trained(train, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "a run"
    run(*train, "--out", folder)
    return folder


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("trian", "did you mean 'train'"),
        ("train clasify x", "did you mean 'classify'"),
        ("train classify x --epcohs 3", "unknown option '--epcohs'; did you mean '--epochs'"),
        ("train classify x --lr fast", "--lr: 'fast' is not a number"),
        ("train classify x --schedule cosin", "did you mean 'cosine'"),
        ("train classify x --device cuda:99", "there is no 'cuda:99'"),
        ("train classify x --lr 1 --lr=2", "--lr is given twice, as '1' and as '2', but takes one"),
        ("train classify x --pretrained --no-pretrained", "as 'true' and as 'false'"),
        ("train classify x --config a --config b", "--config is given twice, as 'a' and as 'b'"),
        ("train classify", "DATA is missing"),
        ("resume x", "there is no run here"),
        ("eval x y", "x: cannot read: No such file"),
    ],
)
def test_bad_usage_gets_one_message_and_writes_nothing(words, message, tmp_path):
    errors = refusal(*words.split(), cwd=tmp_path)
    assert message in errors and errors.count("error:") == 1
    assert not list(tmp_path.iterdir())


def test_the_run_folder(trained):
    with (trained / "history.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [(row["epoch"], row["step"]) for row in rows] == [("1", "2"), ("2", "4")]
    assert {"lr", "train_loss", "train_accuracy", "val_loss", "val_auc"} <= rows[0].keys()
    log = (trained / "log.txt").read_text()
    assert all(part in log for part in ("command: fovea train", "LibTorch", "cpu", "epoch 2"))
    assert tomllib.loads((trained / "config.toml").read_text())["image-size"] == 16


def test_config_repeats_the_run_and_flags_beat_it(trained, tmp_path):
    again = ["train", "classify", "--config", trained / "config.toml"]
    run(*again, "--workers", 4, "--out", "same", cwd=tmp_path)
    assert_same_run(trained, tmp_path / "same")
    assert result(*again, "--steps", 1, "--out", tmp_path / "short")["steps"] == 1


def test_a_flag_may_be_repeated_where_nothing_is_lost(train, tmp_path):
    run(*train, "--epochs", "2.0", "--batch-size", 8, "--out", tmp_path, "--json", "--json")
    settings = tomllib.loads((tmp_path / "config.toml").read_text())
    assert (settings["epochs"], settings["train-only"]) == (2, ["fc", "bn1"])


def test_a_used_folder_is_left_alone(train, trained, data, tmp_path):
    before = {path: path.stat().st_mtime_ns for path in trained.rglob("*.safetensors")}
    assert "already holds a run" in refusal(*train, "--out", trained)
    assert "matches no parameter" in refusal(
        *train, "--out", trained, "--overwrite", "--freeze", "x"
    )
    assert "would delete --init" in refusal(
        *train, "--out", trained, "--overwrite", "--init", trained
    )
    assert "the run has lr = 0.001" in refusal(*train, "--out", trained, "--resume", "--lr", 0.5)
    assert result(*train, "--out", trained, "--resume")["resumed_from"] == 4
    assert before == {path: path.stat().st_mtime_ns for path in trained.rglob("*.safetensors")}

    shutil.copy(trained / "config.toml", tmp_path)
    assert "not a run folder" in refusal(*train, "--out", tmp_path, "--overwrite")
    assert [path.name for path in tmp_path.iterdir()] == ["config.toml"]
    assert "inside the data" in refusal(*train, "--out", data / "run")


def test_average_is_the_mean_and_overwrites_nothing(trained, tmp_path):
    epochs = sorted((trained / "epochs").iterdir())
    run("average", *epochs, "--out", tmp_path / "mean.safetensors")
    first, second, mean = map(load_file, [*epochs, tmp_path / "mean.safetensors"])
    assert not np.array_equal(first["fc.weight"], second["fc.weight"])
    for name in ("fc.weight", "bn1.running_var"):
        np.testing.assert_allclose(mean[name], (first[name] + second[name]) / 2, rtol=1e-6)
    assert "already exists" in refusal("average", *epochs, "--out", tmp_path / "mean.safetensors")
    assert "is an input" in refusal("average", *epochs, "--out", epochs[0], "--overwrite")


def test_training_without_validation_chooses_the_last_weights(train, tmp_path):
    summary = result(*train, "--val-fraction", 0, "--out", tmp_path)
    assert summary["samples"] == 0
    same = (tmp_path / "best.safetensors").read_bytes() == (
        tmp_path / "last.safetensors"
    ).read_bytes()
    assert same

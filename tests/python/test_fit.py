"""`fit` in this process, with a plain PyTorch loop as the oracle."""

import copy
import multiprocessing
import os
import random
import signal

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from support.killing import assert_same_run
from support.networks import assert_close
from torch import nn
from torch.utils.data import TensorDataset

import fovea

PLAIN_SGD = {"optimizer": "sgd", "lr": 0.1, "schedule": "constant", "warmup": 0, "weight_decay": 0}
PLAIN_SGD |= {"precision": "fp32", "momentum": 0.9}


def network(norm=nn.Identity):
    torch.manual_seed(0)
    return nn.Sequential(nn.Conv2d(1, 8, 3), norm(8), nn.ReLU(), nn.Flatten(), nn.Linear(128, 2))


def samples(count=12, seed=0):
    labels = torch.arange(count) % 2
    noise = torch.randn(count, 1, 6, 6, generator=torch.Generator().manual_seed(seed))
    return TensorDataset(noise + labels.view(-1, 1, 1, 1), labels)


def accuracy(logits, labels):
    return (logits.argmax(1) == labels).float().mean()


def plain_loop(model, steps, weights=1):
    optimizer = torch.optim.SGD(model.parameters(), 0.1, 0.9)
    images, labels = samples().tensors
    for _ in range(steps):
        optimizer.zero_grad()
        (F.cross_entropy(model(images), labels, reduction="none") * weights).mean().backward()
        optimizer.step()
    return model


def fit(out, model=None, **options):
    options = {"data": samples(), "loss": F.cross_entropy, "epochs": 4, "batch_size": 4} | options
    return fovea.fit(model or network(nn.BatchNorm2d), out=out, **options)


@pytest.mark.parametrize(("norm", "accumulate"), [(nn.BatchNorm2d, 1), (nn.Identity, 5)])
@pytest.mark.parametrize("weighted", [False, True])
def test_it_takes_pytorchs_steps(norm, accumulate, weighted, tmp_path):
    model, weights = network(norm), torch.linspace(0, 2, 12) if weighted else None
    options = {"batch_size": 12, "accumulate": accumulate, "sample_weights": weights}
    fit(tmp_path / "run", model, **options, **PLAIN_SGD)
    expected = plain_loop(network(norm), 4, weights if weighted else 1)
    assert_close(dict(model.state_dict()), dict(expected.state_dict()))
    assert not model.training


@pytest.mark.parametrize("options", [{"ema": 0.9}, {"average_best": 2, "goal": "accuracy"}])
def test_the_result_is_that_of_the_model_that_it_leaves(options, tmp_path):
    model, val = network(nn.BatchNorm2d), samples(9, seed=1)
    run = fit(tmp_path / "run", model, val=val, metrics=[accuracy], **options)
    with torch.no_grad():
        logits, labels = model(val.tensors[0]), val.tensors[1]
    assert run.metrics["loss"] == pytest.approx(F.cross_entropy(logits, labels).item(), 1e-4)
    assert run.metrics["accuracy"] == pytest.approx(accuracy(logits, labels).item())
    assert [row["epoch"] for row in run.history] == [1, 2, 3, 4]
    page = (tmp_path / "run/report.html").read_text()
    assert "accuracy" in page and "were not searched" in page and "fovea train" not in page

    fovea.export(run, out=tmp_path / "weights.pth")
    stored = torch.load(tmp_path / "weights.pth")
    torch.testing.assert_close(stored, model.state_dict(), rtol=0, atol=0)
    again = network(nn.BatchNorm2d)
    assert (
        fit(tmp_path / "run", again, val=val, metrics=[accuracy], **options).metrics == run.metrics
    )
    torch.testing.assert_close(again.state_dict(), model.state_dict(), rtol=0, atol=0)


def test_several_inputs_terms_and_outputs(tmp_path):
    class TwoInputs(nn.Module):
        def __init__(self):
            super().__init__()
            self.image, self.table = network(), nn.Linear(3, 2)

        def forward(self, image, extra):
            return {"sum": self.image(image) + self.table(extra["row"]), "own": self.image(image)}

    def loss(outputs, labels):
        return {name: F.cross_entropy(logits, labels) for name, logits in outputs.items()}

    data = [(image, {"row": np.ones(3, np.float32)}, int(label)) for image, label in samples()]
    run = fit(tmp_path / "run", fovea.accelerate(TwoInputs()), data=data, loss=loss, lr=0.01)
    first, last = run.history[0]["train"], run.history[-1]["train"]
    assert first["loss"] == pytest.approx(first["loss_sum"] + first["loss_own"])
    assert last["loss"] < first["loss"] / 2


def test_hooks(tmp_path):
    model, steps, epochs, seen = network(), [], [], []
    frozen = copy.deepcopy(model[0].state_dict())

    def change_batch(batch, position):
        seen.append((position.step, batch[1].tolist()))
        return batch[0].flip(3), batch[1]

    hooks = fovea.Hooks(
        choose_indices=lambda epoch: [epoch] * 4 + [1, 2, 3, 4],
        set_up_epoch=lambda _: fovea.EpochSetup(frozen=["0"]),
        change_batch=change_batch,
        change_sample_weights=lambda weights, _: 0 * weights,
        change_parameters=lambda module, _: module[-1].bias.add_(1),
        on_step=steps.append,
        on_epoch=epochs.append,
    )
    bias = model[-1].bias.detach().clone()
    fit(tmp_path / "run", model, hooks=hooks, epochs=2, **PLAIN_SGD)
    assert seen == [(0, [0] * 4), (1, [1, 0, 1, 0]), (2, [1] * 4), (3, [1, 0, 1, 0])]
    assert [(step.step, step.loss["loss"]) for step in steps] == [(n, 0) for n in (1, 2, 3, 4)]
    assert [epoch.epoch for epoch in epochs] == [1, 2]
    torch.testing.assert_close(model[0].state_dict(), frozen)
    torch.testing.assert_close(model[-1].bias, bias + 4)
    assert model[0].weight.requires_grad


class Mishap(Exception):
    pass


@pytest.mark.parametrize("place", ["loss", "backward", "worker", "interrupt"])
def test_an_exception_surfaces_as_itself_and_the_same_call_carries_on(place, tmp_path, capsys):
    calls, is_broken = [], [False]

    def mishap(where, after):
        calls.append(where)
        if is_broken[0] and where == place and calls.count(where) > after:
            if place != "interrupt":
                raise Mishap("as raised")
            is_broken[0] = os.kill(os.getpid(), signal.SIGINT)

    class Data(TensorDataset):
        def __getitem__(self, index):
            mishap("worker", 45)
            return super().__getitem__(index)

    def loss(logits, labels):
        mishap("loss", 7), mishap("interrupt", 7)
        logits.register_hook(lambda _: mishap("backward", 7))
        return F.cross_entropy(logits, labels)

    options = {"data": Data(*samples().tensors), "loss": loss, "workers": int(place == "worker")}
    options |= {"epochs": 6}
    fit(tmp_path / "whole", **options)
    calls.clear()
    is_broken[0] = True
    with pytest.raises(KeyboardInterrupt if place == "interrupt" else Mishap):
        fit(tmp_path / "broken", **options)
    is_broken[0] = False
    capsys.readouterr()
    fit(tmp_path / "broken", **options)
    progress = capsys.readouterr().err
    assert "epoch 6" in progress and "epoch 1 " not in progress
    assert_same_run(tmp_path / "whole", tmp_path / "broken")


def test_a_worker_that_dies_ends_the_fit(tmp_path):
    class Deadly(TensorDataset):
        trainer = os.getpid()

        def __getitem__(self, index):
            if os.getpid() != self.trainer and index == 5:
                os.kill(os.getpid(), signal.SIGKILL)
            return super().__getitem__(index)

    with pytest.raises(fovea.FoveaError, match="a worker ended abruptly while reading data"):
        fit(tmp_path / "run", data=Deadly(*samples().tensors), workers=3)
    assert multiprocessing.active_children() == []


def test_the_callers_generators_threads_and_handlers_stay(tmp_path):
    def state():
        generators = random.getstate(), np.random.get_state()[1].tolist()
        handlers = [signal.getsignal(it) for it in (signal.SIGINT, signal.SIGTERM)]
        return generators, torch.get_rng_state().tolist(), torch.get_num_threads(), handlers

    model = network()
    before = state()
    fit(tmp_path / "run", model, threads=2)
    assert state() == before
    with pytest.raises(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)


def test_another_call_does_not_take_up_the_run(tmp_path):
    def call(**change):
        options = {"lr": 0.01, "clip_norm": 1, "weight_decay": 0} | change
        return fit(tmp_path / "run", **options)

    call()
    model = (tmp_path / "run/best.safetensors").read_bytes()
    for change, words in [
        ({"batch_size": 6}, "batch_size = 4, but this call gives 6.*overwrite=True"),
        ({"lr": None}, "lr = 0.01"),
        ({"clip_norm": None}, "clip_norm = 1"),
        ({"weight_decay": None}, "weight_decay = 0"),
        ({"data": samples(14)}, "14"),
        ({"data": samples(seed=5)}, r"data\[0\]"),
        ({"model": network()}, "changed.*model"),
        ({"loss": F.multi_margin_loss}, "changed.*loss"),
    ]:
        with pytest.raises(fovea.InputError, match=f"(?s){words}") as refusal:
            call(**change)
        assert "--" not in str(refusal.value)
    assert (tmp_path / "run/best.safetensors").read_bytes() == model
    assert len(call(epochs=5).history) == 5
    assert len(call(epochs=2, overwrite=True).history) == 2


def test_a_generator_of_ones_own_is_named(tmp_path):
    class Unseeded(TensorDataset):
        generator = np.random.default_rng()

        def __getitem__(self, index):
            image, label = super().__getitem__(index)
            return image + self.generator.random(), label

    with pytest.warns(UserWarning, match=r"data\[0\] differs when it is read again"):
        fit(tmp_path / "run", data=Unseeded(*samples().tensors))


@pytest.mark.parametrize(
    ("options", "kind", "words"),
    [
        ({"model": "resnet18"}, TypeError, "model: found str"),
        ({"model": nn.ReLU()}, ValueError, "parameter"),
        ({"data": iter([])}, TypeError, "data: found list_iterator"),
        ({"data": []}, ValueError, "data: it has no samples"),
        ({"data": [torch.ones(3)]}, TypeError, r"data\[0\]: found Tensor"),
        ({"data": [(torch.ones(1, 6, 6), "cat")]}, TypeError, "holds str"),
        ({"data": [(torch.ones(n + 1), 0) for n in range(4)]}, RuntimeError, "equal size"),
        ({"data": [(torch.ones(2, 6, 6), 0)]}, RuntimeError, "channels"),
        ({"loss": "mse"}, TypeError, "loss: found str"),
        ({"loss": lambda *_: 0.5}, TypeError, "the result of loss"),
        ({"loss": lambda y, _: y.detach().mean()}, ValueError, "loss: its result has no gradient"),
        ({"epoch": 3}, TypeError, "unknown keyword 'epoch'; did you mean 'epochs'"),
        ({"epochs": "3"}, TypeError, "epochs: found '3'"),
        ({"batch_size": 0}, ValueError, "batch_size"),
        ({"optimizer": "lion"}, ValueError, "optimizer.*lion"),
        ({"patience": 2}, ValueError, "patience"),
        ({"metrics": [accuracy]}, ValueError, "val"),
        ({"goal": "auc"}, ValueError, "goal: 'auc'"),
        ({"sample_weights": [1, 2]}, ValueError, "sample_weights: expected 12"),
        ({"val": samples(4, 1), "metrics": {"all": lambda y, _: y}}, TypeError, "metrics: all"),
    ],
)
def test_bad_input_is_named(options, kind, words, tmp_path):
    with pytest.raises(kind, match=words) as refusal:
        fit(tmp_path / "run", **options)
    assert " --" not in str(refusal.value)
    # What failed in validation has saved its steps, and the rest nothing.
    mended = {"val": options["val"]} if "val" in options else {"lr": 0.5}
    assert len(fit(tmp_path / "run", **mended).history) == 4

"""The trainer follows a PyTorch loop for 100 steps, with each optimiser and schedule."""

import copy
import json
from collections import OrderedDict

import pytest
import torch
from safetensors.torch import load_file, save_file
from support.program import probe
from torch import nn, optim
from torch.optim import lr_scheduler as schedules

EPOCHS, STEPS_PER_EPOCH, BATCH, LR = 10, 10, 4, 0.01
# Slow enough for the warm-up to show after 100 steps.
EMA = 0.97


class UncorrectedAdam(optim.Optimizer):
    def __init__(self, parameters):
        super().__init__(parameters, {"lr": LR})

    @torch.no_grad()
    def step(self):
        for parameter in self.param_groups[0]["params"]:
            state, gradient = self.state[parameter], parameter.grad
            state["m"] = 0.9 * state.get("m", 0) + 0.1 * gradient
            state["v"] = 0.999 * state.get("v", 0) + 0.001 * gradient**2
            parameter -= LR * state["m"] / (state["v"].sqrt() + 1e-8)


def sgd(net):
    return optim.SGD(net.parameters(), LR, momentum=0.9)


def grouped(net):
    groups = [
        {"params": net.head.parameters(), "lr": 0.003, "weight_decay": 0},
        {"params": [net.body.weight]},
    ]
    return optim.AdamW(groups, LR, weight_decay=0.2)


# Name: our settings, PyTorch's optimiser, and its scheduler with what makes it step.
CASES = {
    "adamw": ({}, lambda net: optim.AdamW(net.parameters(), LR)),
    "adam": (
        {"optimizer": "adam", "weight-decay": 0.05, "beta1": 0.8, "beta2": 0.95, "eps": 1e-4},
        lambda net: optim.Adam(net.parameters(), LR, (0.8, 0.95), 1e-4, 0.05),
    ),
    "uncorrected": (
        {"optimizer": "adam", "bias-correction": False},
        lambda net: UncorrectedAdam(net.parameters()),
    ),
    "sgd": ({"optimizer": "sgd"}, sgd),
    "cold_ema": ({"optimizer": "sgd", "ema-warmup": False}, sgd),
    "plain_sgd": ({"optimizer": "sgd", "momentum": 0}, lambda net: optim.SGD(net.parameters(), LR)),
    "nesterov": (
        {"optimizer": "sgd", "nesterov": True, "weight-decay": 0.01},
        lambda net: optim.SGD(net.parameters(), LR, 0.9, weight_decay=0.01, nesterov=True),
    ),
    "rmsprop": ({"optimizer": "rmsprop"}, lambda net: optim.RMSprop(net.parameters(), LR)),
    "rmsprop_momentum": (
        {"optimizer": "rmsprop", "momentum": 0.5, "weight-decay": 0.1, "rms-smoothing": 0.9},
        lambda net: optim.RMSprop(net.parameters(), LR, 0.9, weight_decay=0.1, momentum=0.5),
    ),
    "groups": (
        {
            "weight-decay": 0.2,
            "parameter-group": ["head.*:lr=0.003,weight-decay=0"],
            "freeze": ["body.bias"],
        },
        grouped,
    ),
    "clipped_micro_batches": ({"optimizer": "sgd", "clip-norm": 0.3, "accumulate": 3}, sgd),
    "step": (
        {"optimizer": "sgd", "schedule": "step", "decay-every": 3, "gamma": 0.5},
        sgd,
        (lambda o: schedules.StepLR(o, 3, 0.5), "epoch"),
    ),
    "multistep": (
        {"optimizer": "sgd", "schedule": "step_2_7"},
        sgd,
        (lambda o: schedules.MultiStepLR(o, [2, 7]), "epoch"),
    ),
    "exponential": (
        {"optimizer": "sgd", "schedule": "exponential"},
        sgd,
        (lambda o: schedules.ExponentialLR(o, 0.96), "epoch"),
    ),
    "cosine": (
        {"optimizer": "sgd", "schedule": "cosine", "final-lr-share": 0.1},
        sgd,
        (lambda o: schedules.CosineAnnealingLR(o, 100, LR / 10), "step"),
    ),
    "restarts": (
        {"optimizer": "sgd", "schedule": "cosine", "restarts": 3},
        sgd,
        (lambda o: schedules.CosineAnnealingWarmRestarts(o, 25), "step"),
    ),
    "warmup": (
        {"optimizer": "sgd", "warmup": 0.2},
        sgd,
        (lambda o: schedules.LinearLR(o, 1 / 20, total_iters=19), "step"),
    ),
}
CARRIED = ["adamw", "sgd", "rmsprop_momentum"]


def train_in_pytorch(net, rows, settings, make_optimizer, schedule=(None, None), halfway=None):
    optimizer = make_optimizer(net)
    scheduler = schedule[0] and schedule[0](optimizer)
    ema = copy.deepcopy(net.state_dict())
    steps = 0
    for epoch in range(EPOCHS):
        for x, y, weight in zip(*(column.split(BATCH) for column in rows.values()), strict=True):
            net.zero_grad()
            ((net(x)[:, 0] - y) ** 2 * weight).mean().backward()
            if "clip-norm" in settings:
                nn.utils.clip_grad_norm_(net.parameters(), settings["clip-norm"])
            optimizer.step()
            decay = (
                min(EMA, (1 + steps) / (10 + steps)) if settings.get("ema-warmup", True) else EMA
            )
            ema = {name: value.lerp(ema[name], decay) for name, value in net.state_dict().items()}
            steps += 1
            if schedule[1] == "step":
                scheduler.step()
        if schedule[1] == "epoch":
            scheduler.step()
        if epoch == 4:
            state = {"model": net.state_dict(), "optimizer": optimizer.state_dict(), "epoch": epoch}
            torch.save(state, halfway)
    return net.state_dict(), ema


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trainer")
    torch.manual_seed(0)
    count = STEPS_PER_EPOCH * BATCH - 1
    rows = {"x": torch.randn(count, 4), "y": torch.randn(count), "weight": torch.rand(count)}
    start = nn.Sequential(OrderedDict(body=nn.Linear(4, 8), act=nn.Tanh(), head=nn.Linear(8, 1)))
    save_file(rows | start.state_dict(prefix="net."), folder / "start.safetensors")

    base = {"epochs": EPOCHS, "batch-size": BATCH, "lr": LR, "schedule": "constant", "warmup": 0}
    expected, configs = {}, {}
    for name, case in CASES.items():
        halfway = folder / f"{name}.pth"
        expected[name] = train_in_pytorch(copy.deepcopy(start), rows, *case, halfway=halfway)
        configs[name] = base | {"ema": EMA} | case[0]
        if name in CARRIED:
            configs[f"{name}_carried"] = configs[name] | {"carry-on": halfway.name}
    for name, settings in configs.items():
        lines = [f"{key} = {json.dumps(value)}\n" for key, value in settings.items()]
        (folder / f"{name}.toml").write_text("".join(lines))
    probe("trainer", folder / "start.safetensors", *folder.glob("*.toml"))
    return folder, expected


def assert_file_holds(path, expected):
    torch.testing.assert_close(load_file(path), dict(expected), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", CASES)
def test_weights_and_ema_follow_pytorch(runs, name):
    folder, expected = runs
    assert_file_holds(folder / name / "last.safetensors", expected[name][0])
    assert_file_holds(folder / name / "ema.safetensors", expected[name][1])


@pytest.mark.parametrize("name", CARRIED)
def test_a_run_begun_in_pytorch_carries_on(runs, name):
    folder, expected = runs
    assert_file_holds(folder / f"{name}_carried" / "last.safetensors", expected[name][0])
    assert (folder / f"{name}_carried" / "history.csv").read_text().split("\n")[1][:5] == "6,60,"

"""Trains ResNet-18 on a folder of grey images for each class, in tuned PyTorch.

whole_run.py starts this, with the allocator's settings in the environment and Fovea's split. It
does the work of `fovea train classify`, but does not check the data or make a report.
"""

import argparse
import copy
import csv
import json
import math
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import torch
import torchvision
from torchvision.io import ImageReadMode, decode_image
from torchvision.transforms import v2

SIZE = 128
BATCH = 32
WARM_UP_SHARE = 0.05


@dataclass
class Subset:
    images: list[torch.Tensor]
    """Decoded once: uint8 [1, height, width]."""
    labels: torch.Tensor


def read_subset(data: Path, split: Path, name: str, classes: list[str]) -> Subset:
    with split.open(newline="") as table:
        files = [data / row["sample"] for row in csv.DictReader(table) if row["subset"] == name]
    return Subset(
        [decode_image(str(file), ImageReadMode.GRAY) for file in files],
        torch.tensor([classes.index(file.parent.name) for file in files]),
    )


class Inputs:
    """Makes normalised batches. Geometry works on bytes, which torchvision does fastest."""

    def __init__(self, training: Subset, channels: int) -> None:
        self.channels = channels
        self.resize = v2.Resize((SIZE, SIZE))
        self.crop = v2.RandomResizedCrop(SIZE, scale=(0.6, 1))
        self.mirror = v2.RandomHorizontalFlip()
        some = torch.stack([self.resize(image) for image in training.images[::3]]).float()
        self.mean, self.deviation = some.mean(), some.std()

    def batch(self, images: list[torch.Tensor], augment: bool) -> torch.Tensor:
        squares = [self.mirror(self.crop(x)) if augment else self.resize(x) for x in images]
        grey = torch.stack(squares).float().sub_(self.mean).div_(self.deviation)
        return grey.expand(-1, self.channels, -1, -1).contiguous(memory_format=torch.channels_last)


def mean_auc(scores: torch.Tensor, labels: torch.Tensor) -> float:
    """Each class against the rest, from all pairs of a positive and a negative sample."""
    areas = []
    for index, column in enumerate(scores.T):
        gaps = column[labels == index, None] - column[labels != index]
        areas.append((gaps.sign().mean().item() + 1) / 2)
    return float(sum(areas) / len(areas))


def rate_share(step: int, steps: int) -> float:
    warm_up = WARM_UP_SHARE * steps
    if step < warm_up:
        return min(1, (step + 1) / warm_up)
    return (1 + math.cos(math.pi * (step - warm_up) / (steps - warm_up))) / 2


def make_network(channels: int, classes: int) -> torch.nn.Module:
    network = torchvision.models.resnet18(num_classes=classes)
    if channels != 3:
        network.conv1 = torch.nn.Conv2d(channels, 64, 7, 2, 3, bias=False)
        torch.nn.init.kaiming_normal_(network.conv1.weight, mode="fan_out", nonlinearity="relu")
    tuned: torch.nn.Module = network.to(memory_format=torch.channels_last)
    return tuned


def save(state: dict[str, object], out: Path, is_best: bool) -> None:
    torch.save(state, out / "checkpoint.part")
    (out / "checkpoint.part").replace(out / "checkpoint.pt")
    if is_best:
        torch.save(state["network"], out / "best.pt")


def train(options: argparse.Namespace) -> list[float]:
    """Gives the validation AUC of each epoch."""
    classes = sorted(folder.name for folder in options.data.iterdir() if folder.is_dir())
    training = read_subset(options.data, options.split, "train", classes)
    validation = read_subset(options.data, options.split, "val", classes)
    inputs = Inputs(training, options.channels)
    validation_batches = torch.split(inputs.batch(validation.images, augment=False), BATCH)
    network = make_network(options.channels, len(classes))
    optimizer = torch.optim.AdamW(network.parameters(), lr=1e-3, fused=True)
    steps = options.epochs * math.ceil(len(training.images) / BATCH)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: rate_share(step, steps))

    aucs: list[float] = []
    saving: Future[None] | None = None
    with ThreadPoolExecutor(1) as writer:
        for _ in range(options.epochs):
            network.train()
            for chosen in torch.split(torch.randperm(len(training.images)), BATCH):
                logits = network(inputs.batch([training.images[i] for i in chosen], augment=True))
                optimizer.zero_grad()
                loss = torch.nn.functional.cross_entropy(logits, training.labels[chosen])
                torch.autograd.backward(loss)
                optimizer.step()
                schedule.step()
            network.eval()
            with torch.inference_mode():
                scores = torch.cat([network(batch) for batch in validation_batches]).softmax(1)
            aucs.append(mean_auc(scores, validation.labels))
            if saving:
                saving.result()
            state: dict[str, object] = {
                "network": network.state_dict(),
                "optimizer": optimizer.state_dict(),
            }
            saving = writer.submit(save, copy.deepcopy(state), options.out, aucs[-1] == max(aucs))
    if saving:
        saving.result()
    torch.save(network.state_dict(), options.out / "last.pt")
    return aucs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "split", "out"):
        parser.add_argument(name, type=Path)
    for name in ("--epochs", "--threads", "--channels"):
        parser.add_argument(name, type=int, required=True)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    torch.manual_seed(0)
    options.out.mkdir()
    print(json.dumps(train(options)))


if __name__ == "__main__":
    main()

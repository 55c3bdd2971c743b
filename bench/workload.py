"""What each module of catalog.py gives from its `make_workload()`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch


@dataclass
class Workload:
    """One training step is `loss(network(*inputs))`, its gradient, and AdamW.

    Make everything in the default layout: the tuned peer converts network and inputs itself.
    """

    network: torch.nn.Module
    inputs: tuple[torch.Tensor, ...]
    loss: Callable[[Any], torch.Tensor]

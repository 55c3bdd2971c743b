"""The global generators of Python, NumPy and PyTorch, as one."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch


def seed_all(seed: int) -> None:
    random.seed(seed)
    # All three are Mersenne Twisters, which would give the same numbers for the same seed.
    np.random.seed([seed >> 32, seed & 0xFFFFFFFF, 1])
    torch.default_generator.manual_seed(seed)


@contextmanager
def generators_kept() -> Iterator[None]:
    states = random.getstate(), np.random.get_state(), torch.get_rng_state()
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
        torch.set_rng_state(states[2])

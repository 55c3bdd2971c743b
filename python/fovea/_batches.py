"""Reads the batches that the trainer asks for, in this process or in forked ones. Threads would
not do, as the generators are global."""

import copyreg
import io
import multiprocessing
import pickle
import signal
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, Protocol

import torch
from torch import Tensor

from fovea._commands import end_with_parent
from fovea._errors import FoveaError
from fovea._generators import seed_all

Collate = Callable[[list[Any]], Any]
Draws = Sequence[Sequence[int]]
"""The index and the seed of each sample."""


class Samples(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> Any: ...


class BatchReader:
    def __init__(self, sets: Mapping[str, Samples], collate: Collate) -> None:
        self.sets = sets
        self._collate = collate
        self._workers: ProcessPoolExecutor | None = None

    def start_workers(self, count: int) -> None:
        if count > 0:
            others = set(multiprocessing.active_children())
            forking = multiprocessing.get_context("fork")
            self._workers = ProcessPoolExecutor(count, forking, _become_worker, (self,))
            # The first job forks them all, which must be done before a run folder is locked.
            self._workers.submit(threading.get_ident).result()
            self._processes = set(multiprocessing.active_children()) - others

    def close(self) -> None:
        if self._workers:
            self._workers.shutdown(cancel_futures=True)

    def read(self, name: str, draws: Draws) -> Any:
        if self._workers is None:
            return self.read_here(name, draws)
        try:
            return pickle.loads(self._workers.submit(_read_in_worker, name, draws).result())
        except BrokenProcessPool:
            # The pool would wait for them to obey a signal that they ignore.
            for process in self._processes:
                process.kill()
            raise FoveaError(
                f"a worker ended abruptly while reading {name}; did memory run out?"
            ) from None

    def read_here(self, name: str, draws: Draws) -> Any:
        samples = []
        for index, seed in draws:
            seed_all(seed)
            sample = self.sets[name][index]
            if not isinstance(sample, tuple | list) or len(sample) < 2:
                raise TypeError(
                    f"{name}[{index}]: found {type(sample).__name__}; expected (inputs..., target)"
                )
            samples.append(sample)
        try:
            return self._collate(samples)
        except (RuntimeError, TypeError) as failure:
            failure.add_note(f"while joining {name}{[index for index, _ in draws]} into a batch")
            raise


_reader_of_worker: BatchReader


def _become_worker(reader: BatchReader) -> None:
    global _reader_of_worker
    _reader_of_worker = reader
    end_with_parent()
    # The trainer finishes its step, and then saves.
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGHUP):
        signal.signal(stop, signal.SIG_IGN)
    torch.set_num_threads(1)


def _rebuild_tensor(data: Any, dtype: torch.dtype, shape: torch.Size) -> Tensor:
    return torch.from_numpy(data).view(dtype).reshape(shape)


def _reduce_tensor(tensor: Tensor) -> tuple[Any, ...]:
    data = tensor.detach().reshape(-1).contiguous().view(torch.uint8).numpy()
    return _rebuild_tensor, (data, tensor.dtype, tensor.shape)


def _read_in_worker(name: str, draws: Draws) -> bytes:
    """As bytes: the pool would pass tensors through /dev/shm, which is small in containers."""
    pickled = io.BytesIO()
    pickler = pickle.Pickler(pickled, pickle.HIGHEST_PROTOCOL)
    pickler.dispatch_table = {**copyreg.dispatch_table, Tensor: _reduce_tensor}
    with torch.no_grad():
        pickler.dump(_reader_of_worker.read_here(name, draws))
    return pickled.getvalue()

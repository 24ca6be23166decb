"""Score chunks on worker processes, in order, and survive the death of any of them."""

import ctypes
import multiprocessing
import os
import platform
import signal
import sys
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace
from typing import Any

import pyarrow as pa
import torch

from graphad.detectors.base import Detector
from graphad.dgl_runtime import dgl, resolve_device
from graphad.errors import GraphadError
from graphad.records import Record

KILLED = "this record killed the process that was scoring it"
_M_TOP_PAD = -2
_adopted: list[Detector] = []


def score_chunk(detector: Detector, records: list[Record]) -> pa.Table:
    return detector._score_prepared(detector._prepare(records))


def use_one_thread() -> None:
    torch.set_num_threads(1)
    dgl.utils.set_num_threads(1)


class Workers:
    """``capacity`` bounds the chunks in flight, and ``crashes`` are the signs of a dead worker."""

    capacity: int
    crashes: tuple[type[BaseException], ...]

    def submit(self, records: list[Record]) -> Any:
        raise NotImplementedError

    def result(self, future: Any) -> pa.Table:
        return future.result()

    def recover(self) -> None:
        """Be ready for more work after a crash."""

    def close(self) -> None:
        raise NotImplementedError

    def score(self, chunks: Iterable[list[Record]]) -> Iterator[pa.Table]:
        waiting: deque[list[Record]] = deque()
        futures: deque[Any] = deque()
        stream = iter(chunks)
        while True:
            while len(waiting) < self.capacity and (chunk := next(stream, None)):
                waiting.append(chunk)
            if not waiting:
                return
            try:
                futures.extend(map(self.submit, list(waiting)[len(futures) :]))
                table = self.result(futures.popleft())
            except self.crashes:
                # Any chunk in flight may be the cause, so the first is tried again on its own.
                futures.clear()
                self.recover()
                table = self._alone(waiting[0])
            waiting.popleft()
            yield table

    def _alone(self, records: list[Record]) -> pa.Table:
        """Halve a chunk that kills workers until the record to blame is found."""
        try:
            return self.result(self.submit(records))
        except self.crashes:
            self.recover()
        if len(records) > 1:
            halves = records[: len(records) // 2], records[len(records) // 2 :]
            return pa.concat_tables(map(self._alone, halves), promote_options="default")
        if records[0].error:
            raise GraphadError("the workers die whatever they are given; is memory running out?")
        return self._alone([replace(records[0], sample=None, error=KILLED)])


class LocalWorkers(Workers):
    """Processes on this machine. With a GPU they only parse, and this process runs the network."""

    crashes = (BrokenProcessPool,)

    def __init__(self, detector: Detector, n_workers: int | None) -> None:
        self._detector, self._n_workers = detector, n_workers or _usable_cores()
        self._on_gpu = resolve_device(detector.device).type == "cuda"
        self.capacity = 2 * self._n_workers + 1
        self._executor = self._start()

    def _start(self) -> Executor:
        if self._on_gpu and getattr(self._detector, "backbone", None):
            _adopted[:] = [self._detector]
            return ThreadPoolExecutor(1)
        # A fork shares the model and the imports, which take seconds to load again.
        context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        return ProcessPoolExecutor(self._n_workers, context, _adopt, (self._detector,))

    def submit(self, records: list[Record]) -> Any:
        # Tuples pickle several times faster than objects.
        rows = [(r.id, r.sample, None, r.error, r.fields) for r in records]
        return self._executor.submit(_work, rows, self._on_gpu)

    def result(self, future: Any) -> pa.Table:
        return self._detector._score_prepared(future.result()) if self._on_gpu else future.result()

    def recover(self) -> None:
        self.close()
        self._executor = self._start()

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _adopt(detector: Detector) -> None:
    _adopted[:] = [detector]
    use_one_thread()
    if platform.libc_ver()[0] == "glibc":
        # Left alone, it hands each batch's memory back to the kernel, which costs 10%.
        ctypes.CDLL(None).mallopt(_M_TOP_PAD, 64 * 2**20)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(rows: list[tuple[Any, ...]], only_prepare: bool) -> Any:
    records = [Record(*row) for row in rows]
    return _adopted[0]._prepare(records) if only_prepare else score_chunk(_adopted[0], records)

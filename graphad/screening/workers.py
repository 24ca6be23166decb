"""Score chunks on worker processes, in order, and survive the death of any of them."""

import multiprocessing
import pickle
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from graphad.devices import CPU
from graphad.errors import GraphadError
from graphad.model.model import Model
from graphad.nn.given import GivenEncoder
from graphad.processes import become_worker, can_fork, worker_count
from graphad.readers.blocks import Block

KILLED = "this record killed the process that was scoring it"
_adopted: list[Model] = []


class Workers:
    """``capacity`` bounds the chunks in flight, and ``crashes`` are the signs of a dead worker."""

    capacity: int
    crashes: tuple[type[BaseException], ...]

    def submit(self, block: Block) -> Any:
        raise NotImplementedError

    def result(self, future: Any) -> pa.Table:
        return future.result()

    def recover(self) -> None:
        """Be ready for more work after a crash."""

    def close(self) -> None:
        raise NotImplementedError

    def score(self, chunks: Iterable[Block]) -> Iterator[pa.Table]:
        waiting: deque[Block] = deque()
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

    def _alone(self, block: Block) -> pa.Table:
        """Halve a chunk that kills workers until the record to blame is found."""
        try:
            return self.result(self.submit(block))
        except self.crashes:
            self.recover()
        if len(block) > 1:
            halves = map(block.take, np.array_split(np.arange(len(block)), 2))
            return pa.concat_tables(map(self._alone, halves), promote_options="default")
        if block.errors:
            raise GraphadError("the workers die whatever they are given; is memory running out?")
        return self._alone(replace(block, samples=[None]).changed(error=[KILLED]))


class LocalWorkers(Workers):
    """Processes on this machine. With a GPU they do all but run the network, which stays here."""

    crashes = (BrokenProcessPool,)

    def __init__(self, model: Model) -> None:
        self._model, self._n_workers = model, worker_count()
        self._on_gpu = model.device.type == "cuda"
        self.capacity = 2 * self._n_workers + 1
        self._cleanup = ExitStack()
        self._executor = self._start()

    def _start(self) -> Executor:
        adapter = self._model.adapter
        forks = can_fork() and not self._on_gpu
        # A new process could not import an encoder from a notebook or a function.
        is_bound_here = not forks and isinstance(self._model.network.encoder, GivenEncoder)
        if adapter.needs_whole_input or is_bound_here or (self._on_gpu and adapter.runs_a_network):
            return ThreadPoolExecutor(1)
        context = multiprocessing.get_context("fork" if forks else "spawn")
        model: Model | Path = self._model
        if not forks:
            # Through a file, as Python waits for ever to hand much to a child that has died.
            folder = self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="graphad-"))
            model = Path(folder, "model")
            model.write_bytes(pickle.dumps(self._model.on(CPU)))
        pool = ProcessPoolExecutor(self._n_workers, context, _adopt, (model,))
        if not forks and pool.submit(int).exception():
            raise GraphadError(
                "the worker processes could not start. Each imports the main script, so a script "
                "must call graphad under 'if __name__ == \"__main__\":'"
            )
        return pool

    def submit(self, block: Block) -> Any:
        is_here = isinstance(self._executor, ThreadPoolExecutor)
        return self._executor.submit(_work, block, self._on_gpu, self._model if is_here else None)

    def result(self, future: Any) -> pa.Table:
        return self._model.score_chunk(*future.result()) if self._on_gpu else future.result()

    def recover(self) -> None:
        self.close()
        self._executor = self._start()

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)
        self._cleanup.close()


def _adopt(model: Model | Path) -> None:
    _adopted[:] = [pickle.loads(model.read_bytes()) if isinstance(model, Path) else model]
    become_worker()


def _work(block: Block, without_network: bool, model: Model | None) -> Any:
    model = model or _adopted[0]
    chunk = model.adapter.pack_block(block)
    if without_network:
        return chunk, chunk.packed and model.parts_without_network(chunk.packed)
    return model.score_chunk(chunk)

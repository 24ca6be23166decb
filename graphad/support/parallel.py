"""One ordered, bounded parallel map, and the worker processes that it runs on."""

import ctypes
import faulthandler
import multiprocessing
import operator
import os
import platform
import signal
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar, cast
from weakref import WeakSet

import torch

from graphad.errors import GraphadError
from graphad.support.compiling import start_numba
from graphad.support.saved_state import SavedState
from graphad.support.threads import set_threads

State = TypeVar("State")
Item = TypeVar("Item")
Result = TypeVar("Result")

# Windows waits on at most 63 handles at once, and the pool needs two of them.
_MOST_WORKERS_ON_WINDOWS = 61
_FEWEST_RECORDS_TO_SHARE = 20_000
# A process that is not forked imports torch for itself.
_COST_OF_A_FRESH_START = 3
# glibc's M_TRIM_THRESHOLD, M_TOP_PAD and M_MMAP_THRESHOLD. Left alone, it hands each batch's memory
# back to the kernel, which costs 15%.
_MALLOC_OPTIONS = {-1: 128 * 2**20, -2: 64 * 2**20, -3: 32 * 2**20}
# In a worker process, what its pool gave it.
_worker_state: Any = None


class Pool(Generic[State]):
    """Workers that each hold one state, such as a model, so that only items travel to them.

    Attributes
    ----------
    capacity
        The most items in flight.
    crashes
        The exceptions that mean a worker has died.
    """

    capacity: int
    crashes: tuple[type[BaseException], ...] = ()

    def submit(self, function: Callable[[State, Item], Result], item: Item) -> Future[Result]:
        raise NotImplementedError

    def result(self, future: Future[Result]) -> Result:
        return future.result()

    def make_room(self, n_items: int) -> None:
        """Get ready for so many items at once."""

    def restart(self) -> None:
        """Get ready for more work after a crash."""

    def close(self) -> None:
        raise NotImplementedError

    def map(
        self,
        function: Callable[[State, Item], Result],
        items: Iterable[Item],
        rescue: Callable[[Item], Result] | None = None,
    ) -> Iterator[Result]:
        """Yield ``function(state, item)`` for each item in order, reading only a few items ahead.

        If a worker dies, ``rescue`` gives the result of the first item in flight, and the others
        are submitted again.
        """
        upcoming = iter(items)
        waiting: deque[Item] = deque()
        futures: deque[Future[Result]] = deque()
        while True:
            waiting.extend(islice(upcoming, max(self.capacity - len(waiting), 0)))
            if not waiting:
                return
            self.make_room(len(waiting))
            try:
                futures.extend(self.submit(function, item) for item in [*waiting][len(futures) :])
                result = self.result(futures.popleft())
            except self.crashes:
                if rescue is None:
                    raise GraphadError("a worker process died; is memory running out?") from None
                futures.clear()
                self.restart()
                result = rescue(waiting[0])
            waiting.popleft()
            yield result


class ThreadPool(Pool[State]):
    """One thread of this process, for a state that cannot be sent to another."""

    capacity = 3

    def __init__(self, state: State) -> None:
        self._state, self._executor = state, ThreadPoolExecutor(1)

    def submit(self, function: Callable[[State, Item], Result], item: Item) -> Future[Result]:
        return self._executor.submit(function, self._state, item)

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)


class ProcessPool(Pool[State]):
    """Processes on this machine. They inherit the state if they ``fork``, and else load it.

    Each is costly to start, so there are no more than a map has had items for, up to ``count``.
    """

    crashes = (BrokenProcessPool,)

    def __init__(self, state: State, count: int, fork: bool) -> None:
        self._state, self._most, self._fork = state, count, fork
        self.capacity, self._count = 2 * count + 1, 1
        self._futures: WeakSet[Future[Any]] = WeakSet()
        self._executor: Executor | None = None

    def _start(self) -> Executor:
        if self._fork:
            start_numba()
            context = multiprocessing.get_context("fork")
            return ProcessPoolExecutor(self._count, context, _become_forked_worker, (self._state,))
        # Slow to import. Unlike Python's own new processes, these do not run the main script again.
        import loky

        self._folder = tempfile.TemporaryDirectory(prefix="graphad-")
        saved = SavedState.of(self._state, Path(self._folder.name))
        # Nothing is ever sent. The workers' end opens up only once this process is gone.
        lifeline, self._held_end = multiprocessing.Pipe(duplex=False)
        return loky.ProcessPoolExecutor(
            self._count, initializer=_become_fresh_worker, initargs=(saved, lifeline)
        )

    def make_room(self, n_items: int) -> None:
        if (count := min(n_items, self._most)) > self._count:
            self._finish()
            self._count = count

    def submit(self, function: Callable[[State, Item], Result], item: Item) -> Future[Result]:
        self._executor = self._executor or self._start()
        self._futures.add(future := self._executor.submit(_call_with_state, function, item))
        return future

    def restart(self) -> None:
        self.close()

    def close(self) -> None:
        for future in self._futures:
            future.cancel()
        self._finish()

    def _finish(self) -> None:
        """End the workers, once they have done what they were given."""
        if self._executor:
            self._executor.shutdown()
            self._executor = None
            if not self._fork:
                self._folder.cleanup()


class Remote(Protocol):
    """Other machines, whose workers each make their state for themselves."""

    def pool(self, make_state: Callable[[], State]) -> Pool[State]: ...


@dataclass(frozen=True)
class Workers:
    """Where a job may run: on ``n_jobs`` local processes, and on a ``cluster`` if it has one.

    None or -1 is a process for each core, -2 is one fewer, and so on.
    """

    n_jobs: int | None = None
    cluster: Remote | None = None

    @property
    def count(self) -> int:
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
        count = self.n_jobs or -1
        if count < 0:
            count = max(cores + 1 + count, 1)
        return min(count, _MOST_WORKERS_ON_WINDOWS) if sys.platform == "win32" else count

    def map(
        self, function: Callable[[Item], Result], items: Iterable[Item], n_records: int
    ) -> Iterator[Result]:
        """Map in order, on processes if there are records enough to repay starting them.

        The function must hold nothing that is on a GPU. See ``beside``.
        """
        fork = can_fork()
        fewest = _FEWEST_RECORDS_TO_SHARE * (1 if fork else _COST_OF_A_FRESH_START)
        if self.count == 1 or n_records < fewest or _is_daemon():
            yield from map(function, items)
            return
        with closing(ProcessPool(function, self.count, fork)) as pool:
            yield from pool.map(operator.call, items)

    def beside(self, device: torch.device) -> "Workers":
        """Return the workers for a network on this device. Only this process can use its GPU."""
        return self if device.type == "cpu" else replace(self, n_jobs=1)


ONE_PROCESS = Workers(1)


def can_fork() -> bool:
    """Say whether workers can share the model and the imports. CUDA does not survive a fork."""
    return sys.platform == "linux" and not torch.cuda.is_initialized()


def _is_daemon() -> bool:
    """Say whether this process may have no children."""
    return multiprocessing.current_process().daemon


def isolated(function: Callable[[], Result], on_crash: Exception) -> Result:
    """Call a function that bad input can crash, in a forked process where there can be one."""
    if not can_fork() or _is_daemon():
        return function()
    with closing(ProcessPool(function, 1, fork=True)) as pool:
        try:
            return pool.submit(_call_alone, None).result()
        except BrokenProcessPool:
            raise on_crash from None


def _call_alone(function: Callable[[], Result], _: None) -> Result:
    # The caller reports a crash in one line.
    faulthandler.disable()
    return function()


def _become_fresh_worker(saved: SavedState, lifeline: Any) -> None:
    _become_worker(saved.load(), partial(wait, [lifeline]))


def _become_forked_worker(state: object) -> None:
    _become_worker(state, cast(BaseProcess, multiprocessing.parent_process()).join)


def _become_worker(state: object, wait_for_parent: Callable[[], object]) -> None:
    global _worker_state
    _worker_state = state
    set_threads(1)
    if platform.libc_ver()[0] == "glibc":
        for option in _MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(*option)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_exit_after, args=(wait_for_parent,), daemon=True).start()


def _exit_after(wait_for_parent: Callable[[], object]) -> None:
    wait_for_parent()
    os._exit(1)


def _call_with_state(function: Callable[[Any, Item], Result], item: Item) -> Result:
    return function(_worker_state, item)

"""Worker processes: how many, how they start, and how each is set up."""

import ctypes
import multiprocessing
import os
import platform
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import torch

from graphad.errors import GraphadError

Item = TypeVar("Item")
Result = TypeVar("Result")
# Windows waits on at most 63 handles at once, and the pool needs two of them.
_MOST_WORKERS_ON_WINDOWS = 61
_FEWEST_RECORDS_TO_SHARE = 20_000
_M_TOP_PAD = -2
_task: list[Callable[[Any], Any]] = []
# The workers, and the cluster, that a job was asked to use, where it was asked.
_requested_workers: ContextVar[int | None] = ContextVar("requested_workers", default=None)
requested_cluster: ContextVar[Any] = ContextVar("requested_cluster", default=None)


@contextmanager
def using_workers(count: int | None, cluster: Any = None) -> Iterator[None]:
    tokens = _requested_workers.set(count), requested_cluster.set(cluster)
    try:
        yield
    finally:
        for token in tokens:
            token.var.reset(token)


@contextmanager
def on_one_thread() -> Iterator[None]:
    """Threads gain little on small batches, and each waits for any that has lost its core."""
    before = torch.get_num_threads()
    _set_threads(1)
    try:
        yield
    finally:
        _set_threads(before)


def worker_count() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    count = _requested_workers.get() or cores
    return min(count, _MOST_WORKERS_ON_WINDOWS) if sys.platform == "win32" else count


def can_fork() -> bool:
    """A fork shares the model and the imports, but CUDA's state does not survive one."""
    return sys.platform == "linux" and not torch.cuda.is_initialized()


def use_one_thread() -> None:
    _set_threads(1)


def _set_threads(count: int) -> None:
    torch.set_num_threads(count)
    if dgl := sys.modules.get("dgl"):
        dgl.utils.set_num_threads(count)


def become_worker() -> None:
    use_one_thread()
    if platform.libc_ver()[0] == "glibc":
        # Left alone, it hands each batch's memory back to the kernel, which costs 10%.
        ctypes.CDLL(None).mallopt(_M_TOP_PAD, 64 * 2**20)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def spread_over_cores(
    function: Callable[[Item], Result], items: Iterable[Item], n_records: int
) -> Iterator[Result]:
    """``map``, on forked workers where there are records enough to repay starting them."""
    count = worker_count()
    may_have_children = can_fork() and not multiprocessing.current_process().daemon
    if count == 1 or n_records < _FEWEST_RECORDS_TO_SHARE or not may_have_children:
        yield from map(function, items)
        return
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _adopt, (function,))
    try:
        futures: deque[Any] = deque()
        for item in items:
            futures.append(pool.submit(_run, item))
            if len(futures) > 2 * count:
                yield futures.popleft().result()
        yield from (future.result() for future in futures)
    except BrokenProcessPool:
        raise GraphadError("a worker process died; is memory running out?") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _adopt(function: Callable[[Any], Any]) -> None:
    _task[:] = [function]
    become_worker()


def _run(item: Any) -> Any:
    return _task[0](item)

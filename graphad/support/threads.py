"""The number of threads that torch and DGL compute on."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def on_one_thread() -> Iterator[None]:
    """Run torch and DGL on one thread within the block.

    Threads gain little on small batches, and each waits for any that has lost its core.
    """
    before = torch.get_num_threads()
    set_threads(1)
    try:
        yield
    finally:
        set_threads(before)


def set_threads(count: int) -> None:
    torch.set_num_threads(count)
    if dgl := sys.modules.get("dgl"):
        dgl.utils.set_num_threads(count)

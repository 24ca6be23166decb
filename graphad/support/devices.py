"""Choose where torch computes, and keep a GPU's arithmetic as exact as a CPU's."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch

from graphad.errors import SettingError

CPU, CUDA = torch.device("cpu"), torch.device("cuda")


def resolve_device(name: str | torch.device) -> torch.device:
    """Turn ``auto``, ``cpu`` or ``cuda`` into a device that works."""
    if name == "auto":
        return CPU if _fault_of(CUDA) else CUDA
    if not re.fullmatch(r"cpu|cuda(:\d+)?", str(name)):
        raise SettingError(f"device must be 'auto', 'cpu' or 'cuda', not {name!r}")
    device = torch.device(name)
    if device != CPU and (fault := _fault_of(device)):
        raise SettingError(f"device '{name}' was asked for, but {fault}; use 'cpu'")
    return device


def _fault_of(card: torch.device) -> str | None:
    return _fault_in_use(card) if torch.cuda.is_available() else "torch sees no GPU"


@cache
def _fault_in_use(card: torch.device) -> str | None:
    """Try a card, since torch calls one available even if it has no kernels for it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            ones = torch.ones(2, 2, dtype=torch.float64, device=card)
            (ones @ ones).sum().item()
    except RuntimeError as error:
        return f"torch cannot compute on it ({str(error).splitlines()[0]})"
    return None


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch within the block, and leave its random state as it was."""
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        # Seeding every GPU would change the state of those that were not forked.
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        yield


def precision_switches() -> list[tuple[Any, str, str | bool]]:
    """List the settings, with their values, that keep TF32 out of convolutions and products."""
    cudnn, matmul = torch.backends.cudnn, torch.backends.cuda.matmul
    # From 2.9 torch has new switches, and raises on reading the old ones once those are set.
    if conv := getattr(cudnn, "conv", None):
        return [(owner, "fp32_precision", "ieee") for owner in (conv, matmul)]
    return [(owner, "allow_tf32", False) for owner in (cudnn, matmul)]


@contextmanager
def full_precision() -> Iterator[None]:
    """Compute in full float32 precision within the block.

    By default cuDNN rounds float32 to 10 bits, so that a score would depend on its batch.
    """
    switches = precision_switches()
    before = [getattr(owner, name) for owner, name, _ in switches]
    try:
        for owner, name, value in switches:
            setattr(owner, name, value)
        yield
    finally:
        for (owner, name, _), value in zip(switches, before, strict=True):
            setattr(owner, name, value)

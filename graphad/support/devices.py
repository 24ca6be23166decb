"""Choose where torch computes, and keep a GPU's arithmetic as exact as a CPU's."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from graphad.errors import SettingError

CPU = torch.device("cpu")


def resolve_device(name: str | torch.device) -> torch.device:
    """Turn ``auto``, ``cpu`` or ``cuda`` into a device that exists."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if str(name).split(":")[0] not in ("cpu", "cuda"):
        raise SettingError(f"device must be 'auto', 'cpu' or 'cuda', not {name!r}")
    if str(name) != "cpu" and not torch.cuda.is_available():
        raise SettingError("device 'cuda' was asked for, but torch sees no GPU; use 'cpu'")
    return torch.device(name)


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

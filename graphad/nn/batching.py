"""Cut packed records into batches that are bounded in count and in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, Protocol, Self

import numpy as np
import torch
from typing_extensions import TypeVar

from graphad.support.arrays import Array, bounded_runs

SCORING_BATCH = 512
# Costs are in node rows. Scoring batches stay small enough for the processor's cache.
TRAINING_COST = 8_000
SCORING_COST = 32_000
_GPU_SCORING_COST = 1_000_000
_KEPT_COST = 8_000_000
_KEPT_SHUFFLES = 8


class Packed(Protocol):
    """Records as arrays, from which batches are cut."""

    def __len__(self) -> int: ...

    @property
    def costs(self) -> Array: ...

    @classmethod
    def concatenate(cls, packs: Sequence[Self]) -> Self: ...

    def take(self, indices: Array) -> Self: ...

    def content_hashes(self) -> Array:
        """Return a hash of each record's whole content, which only its copies share."""

    def feature_hashes(self) -> Array:
        """Return a hash of what the model sees of each record, which no rounding changes."""

    def identified_by_features(self) -> Self:
        """Give the records their feature hashes as their content hashes."""

    def spellings(self) -> Array:
        """Hash how each record is written, so that its copies can be put in a fixed order."""

    def batch(self, device: torch.device) -> Any: ...

    def arrays(self) -> dict[str, Array]: ...

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> Self: ...


Records = TypeVar("Records", bound=Packed)


def concatenated(packs: Sequence[Records]) -> Records:
    return type(packs[0]).concatenate(packs)


@dataclass
class Batches:
    """The chosen records in order, as batches on the device, as many times as they are wanted.

    ``scale`` multiplies the bound on a batch's cost, and on its count if ``size`` is None.
    """

    packed: Packed
    indices: Array
    size: int | None
    device: torch.device
    scale: int = 1

    def _runs(self, indices: Array, cost: int) -> Iterator[Array]:
        size = self.size or self.scale * SCORING_BATCH
        return bounded_runs(self.packed.costs, indices, size, self.scale * cost)

    def __iter__(self) -> Iterator[Any]:
        cost = SCORING_COST if self.device.type == "cpu" else _GPU_SCORING_COST
        for run in self._runs(self.indices, cost):
            yield self.packed.take(run).batch(self.device)


class ShuffledBatches(Batches):
    """Training batches without end.

    The first few shuffles stay on the device if they fit, and later epochs reuse their batches in
    a new order, so that those steps copy nothing from the host.
    """

    def _shuffle(self, rng: np.random.Generator) -> list[Array]:
        return list(self._runs(rng.permutation(self.indices), TRAINING_COST))

    @property
    def steps_per_epoch(self) -> int:
        return len(self._shuffle(np.random.default_rng(0)))

    def __iter__(self) -> Iterator[Any]:
        rng = np.random.default_rng(int(torch.randint(2**31, ())))
        n_kept = min(_KEPT_SHUFFLES, _KEPT_COST // int(self.packed.costs[self.indices].sum()))
        kept: list[list[Any]] = [[] for _ in range(n_kept)]
        for epoch in count():
            if epoch >= n_kept > 0:
                batches = kept[epoch % n_kept]
                yield from (batches[position] for position in rng.permutation(len(batches)))
                continue
            for run in self._shuffle(rng):
                batch = self.packed.take(run).batch(self.device)
                if n_kept:
                    kept[epoch].append(batch)
                yield batch

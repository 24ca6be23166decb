"""Some nodes of one network, from which a batch is cut with a sample of their neighbours."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from graphad.graphs.dgl_runtime import Hop
from graphad.graphs.topology import environment_hashes, sample_neighbours
from graphad.support.arrays import Array, offsets_of, row_hashes

# How many neighbours are drawn at each hop. Saved models depend on them.
FAN_OUTS = (8, 3, 2, 2)
_FIELDS = ("features", "neighbours", "hashes", "chosen", "depth")


@dataclass
class NodeBatch:
    """Some nodes and their sampled neighbours, on the device.

    ``rows`` holds the features of the nodes, then of their neighbours, then of theirs.
    """

    rows: list[Tensor]
    hops: list[Hop]

    def __len__(self) -> int:
        return len(self.rows[0])

    @property
    def measures(self) -> Tensor:
        return self.rows[0]


@dataclass
class PackedNodes:
    """The ``chosen`` nodes of a network, as records.

    All packs cut from one network share its tables.
    ``hashes`` holds each node's content hash, out to ``depth`` edges, as far as a batch reaches.
    ``keys`` holds a hash of its id, or 0 where that is not known. Only verdicts go by it.
    """

    features: Array
    neighbours: Array
    hashes: Array
    chosen: Array
    depth: int
    keys: Array

    @classmethod
    def of(cls, starts: Array, sources: Array, features: Array, depth: int, keys: Array) -> Self:
        runs = np.array_split(features, len(features) // 65_536 + 1)
        codes = np.concatenate([row_hashes(run) for run in runs])
        hashes = environment_hashes(starts, sources, codes, np.zeros(0, np.int64), depth)
        neighbours = sample_neighbours(starts, sources, hashes[-2], FAN_OUTS[0])
        return cls(features, neighbours, hashes[-1].copy(), np.arange(len(features)), depth, keys)

    def __len__(self) -> int:
        return len(self.chosen)

    @property
    def costs(self) -> Array:
        return np.broadcast_to(1 + np.cumprod(FAN_OUTS[: self.depth]).sum(), len(self))

    def take(self, indices: Array) -> Self:
        return replace(self, chosen=self.chosen[indices])

    def content_hashes(self) -> Array:
        return self.hashes[self.chosen]

    def feature_hashes(self) -> Array:
        return self.content_hashes()

    def identified_by_features(self) -> Self:
        return self

    def spellings(self) -> Array:
        return self.content_hashes()

    def _hops(self) -> Iterator[tuple[Array, Array]]:
        """Yield each hop's drawn neighbours, and how many each node of the hop before has."""
        nodes = self.chosen
        for most in FAN_OUTS[: self.depth]:
            drawn = self.neighbours[nodes, :most]
            nodes = drawn[drawn >= 0]
            yield nodes, (drawn >= 0).sum(1)

    def _compact(self) -> Self:
        """Return a pack whose tables hold only the nodes that a batch can reach."""
        kept = np.unique(np.concatenate([self.chosen, *(nodes for nodes, _ in self._hops())]))
        slots = np.searchsorted(kept, self.neighbours[kept]).clip(max=len(kept) - 1)
        neighbours = np.where(kept[slots] == self.neighbours[kept], slots, -1).astype(np.int32)
        chosen = np.searchsorted(kept, self.chosen)
        return type(self)(
            self.features[kept], neighbours, self.hashes[kept], chosen, self.depth, self.keys[kept]
        )

    @classmethod
    def concatenate(cls, packs: Sequence[Self]) -> Self:
        if all(pack.features is packs[0].features for pack in packs):
            return replace(packs[0], chosen=np.concatenate([pack.chosen for pack in packs]))
        packs = [pack._compact() for pack in packs]
        shifts = offsets_of([len(pack.hashes) for pack in packs]).tolist()
        shifted = list(zip(packs, shifts, strict=False))
        return cls(
            np.concatenate([pack.features for pack in packs]),
            np.concatenate(
                [np.where(p.neighbours < 0, -1, p.neighbours + by) for p, by in shifted]
            ),
            np.concatenate([pack.hashes for pack in packs]),
            np.concatenate([pack.chosen + by for pack, by in shifted]),
            packs[0].depth,
            np.concatenate([pack.keys for pack in packs]),
        )

    def arrays(self) -> dict[str, Array]:
        return {name: np.asarray(value) for name, value in vars(self._compact()).items()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> Self:
        features, neighbours, hashes, chosen, depth = map(arrays.__getitem__, _FIELDS)
        return cls(features, neighbours, hashes, chosen, int(depth), arrays.get("keys", 0 * hashes))

    def batch(self, device: torch.device) -> NodeBatch:
        reached, counts = zip(*self._hops(), strict=True)
        rows = (torch.from_numpy(self.features.take(nodes, 0)) for nodes in (self.chosen, *reached))
        return NodeBatch(
            [features.to(device, non_blocking=True) for features in rows],
            [Hop(torch.from_numpy(each), device) for each in counts],
        )


def are_among(records: object, others: object) -> Array | bool:
    """Mark the nodes that are one of the others, however they have changed. No other record is."""
    if not isinstance(records, PackedNodes) or not isinstance(others, PackedNodes):
        return False
    keys = records.keys[records.chosen]
    return np.isin(keys, others.keys[others.chosen]) & (keys != 0)

"""Windows and cases as the encoder takes them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch

from graphad.graphs.arcs import Arcs
from graphad.graphs.batch import GraphBatch
from graphad.graphs.packed import FeatureTable, PackedGraphs
from graphad.graphs.structure import structure_features
from graphad.support.arrays import Array, offsets_of


@dataclass
class MeasuredGraphs:
    """For each record a small graph, a row of measures and a content hash."""

    graphs: PackedGraphs
    measures: Array
    hashes: Array

    def __len__(self) -> int:
        return len(self.hashes)

    @property
    def costs(self) -> Array:
        return self.graphs.costs

    @classmethod
    def concatenate(cls, packs: Sequence[Self]) -> Self:
        return cls(
            PackedGraphs.concatenate([pack.graphs for pack in packs]),
            np.concatenate([pack.measures for pack in packs]),
            np.concatenate([pack.hashes for pack in packs]),
        )

    def take(self, indices: Array) -> Self:
        return type(self)(self.graphs.take(indices), self.measures[indices], self.hashes[indices])

    def content_hashes(self) -> Array:
        return self.hashes

    def feature_hashes(self) -> Array:
        return self.hashes

    def identified_by_features(self) -> Self:
        return self

    def spellings(self) -> Array:
        return self.hashes

    def arrays(self) -> dict[str, Array]:
        return self.graphs.arrays() | {"measures": self.measures, "hashes": self.hashes}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> Self:
        return cls(PackedGraphs.from_arrays(arrays), arrays["measures"], arrays["hashes"])

    def batch(self, device: torch.device) -> GraphBatch:
        return replace(
            self.graphs.batch(device), measures=torch.from_numpy(self.measures).to(device)
        )


def plain_graphs(owners: Array, edges: Array, columns: Array) -> PackedGraphs:
    """Pack graphs whose nodes have the ascending ``owners``, and these further ``columns``."""
    arcs = Arcs.from_edges(edges, len(owners), trace=False)
    features = np.column_stack([structure_features(arcs.starts, arcs.sources), columns]).astype(
        np.float32
    )
    table = FeatureTable(np.arange(len(owners), dtype=np.int32), features, np.diff(arcs.starts))
    return PackedGraphs(offsets_of(np.bincount(owners)), arcs.starts, arcs.sources, table, None)

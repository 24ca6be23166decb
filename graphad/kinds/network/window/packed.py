"""Windows as the encoder takes them: a graph of the most surprising pairs, and measures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import torch

from graphad.graphs.arcs import Arcs
from graphad.graphs.batch import GraphBatch
from graphad.graphs.packed import FeatureTable, PackedGraphs
from graphad.graphs.structure import N_STRUCTURE_FEATURES, structure_features
from graphad.kinds.network.window.history import Surprise
from graphad.support.arrays import Array, offsets_of, positions_in

NODE_DIM = N_STRUCTURE_FEATURES + 4
_MOST_PAIRS, _TIE = 64, 1e-4


@dataclass
class PackedWindows:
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


def most_surprising(pairs: pd.DataFrame, surprise: Surprise, most: int) -> Array:
    """Return the positions of up to so many pairs of each window, by window and then by rank."""
    order = np.lexsort((pairs["key"], -surprise.weight, pairs["window"]))
    owners = pairs["window"].to_numpy()[order]
    return order[np.arange(len(order)) - np.searchsorted(owners, owners) < most]


def surprising_graphs(
    pairs: pd.DataFrame, surprise: Surprise, keys: Array, directed: bool, floors: Array
) -> PackedGraphs:
    """Make a graph of each window's pairs that are more surprising than its floor.

    A window that has none gets one lone node.
    """
    is_above = surprise.weight > floors[pairs["window"]] + _TIE
    pairs, surprise = pairs[is_above], Surprise(*(part[is_above] for part in surprise))
    chosen = most_surprising(pairs, surprise, _MOST_PAIRS)
    owners, ends = (
        pairs["window"].to_numpy()[chosen],
        pairs[["source", "target"]].to_numpy()[chosen],
    )
    # Numbered by first mention, which follows the surprise and so no order of the input.
    mentions = (owners[:, None] * len(keys) + ends).ravel()
    lone = np.setdiff1d(np.arange(len(floors)), owners) * len(keys)
    nodes = pd.unique(np.concatenate([mentions, lone]))
    nodes = nodes[np.argsort(nodes // len(keys), kind="stable")]
    edges = positions_in(nodes, mentions).reshape(-1, 2)
    arcs = Arcs.from_edges(edges, len(nodes), trace=False)
    sizes = pairs["size"].to_numpy()[chosen]
    sent, received = (np.bincount(end, sizes, len(nodes)) for end in edges.T)
    extremes = np.zeros((len(nodes), 2))
    for end in edges.T:
        np.maximum.at(
            extremes, end, np.column_stack([surprise.rarity[chosen] / 2, surprise.surge[chosen]])
        )
    flows = np.log1p([sent, received] if directed else [sent + received] * 2).T
    features = np.column_stack([structure_features(arcs.starts, arcs.sources), flows, extremes])
    table = FeatureTable(
        np.arange(len(nodes), dtype=np.int32), features.astype(np.float32), np.diff(arcs.starts)
    )
    return PackedGraphs(
        offsets_of(np.bincount(nodes // len(keys))), arcs.starts, arcs.sources, table, None
    )

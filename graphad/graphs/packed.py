"""Many graphs in a few flat arrays, from which any batch is cut as one DGL graph."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch

from graphad.graphs.batch import GraphBatch
from graphad.graphs.canonical import canonical_hashes
from graphad.graphs.dgl_runtime import Adjacency
from graphad.graphs.topology import environment_hashes, gather_runs
from graphad.support.arrays import Array, offsets_of, row_hashes, shuffled

ENVIRONMENT_RADIUS = 3
# Memory is counted in node rows. An arc without features is only an index.
_PLAIN_ARCS_PER_ROW = 16
_HASHED_AT_ONCE = 2_048
_STRUCTURE = ("node_offsets", "starts", "sources")


@dataclass
class FeatureTable:
    """Feature rows and, for each node or arc, which row is its own.

    ``codes`` names each row's discrete part, whatever the chunk that it was packed in.
    """

    rows: Array
    features: Array
    codes: Array

    @staticmethod
    def concatenate(tables: Sequence["FeatureTable"], discrete: bool) -> "FeatureTable":
        shifts = offsets_of([len(table.codes) for table in tables])[:-1].astype(np.int32)
        rows = np.concatenate([t.rows + shift for t, shift in zip(tables, shifts, strict=True)])
        features = np.concatenate([table.features for table in tables])
        codes = np.concatenate([table.codes for table in tables])
        if not discrete:
            return FeatureTable(rows, features, codes)
        codes, first, merged = np.unique(codes, return_index=True, return_inverse=True)
        return FeatureTable(merged.astype(np.int32)[rows], features[first], codes)

    def take(self, offsets: Array, runs: Array) -> "FeatureTable":
        rows = gather_runs(self.rows, offsets, runs, np.zeros_like(runs))
        if len(self.codes) < len(rows):
            return FeatureTable(rows, self.features, self.codes)
        return FeatureTable(
            np.arange(len(rows), dtype=np.int32), self.features[rows], self.codes[rows]
        )


@dataclass
class PackedGraphs:
    """Graphs as compressed rows. ``sources`` counts nodes from the start of the whole pack.

    ``discrete`` says that the codes alone decide the features, so that two nodes with the same
    surroundings have the same embedding. ``hashes`` holds the graphs' content hashes, where the
    codes are not enough to work them out.
    """

    node_offsets: Array
    starts: Array
    sources: Array
    nodes: FeatureTable
    arcs: FeatureTable | None
    discrete: bool = False
    hashes: Array | None = None

    def __len__(self) -> int:
        return len(self.node_offsets) - 1

    @cached_property
    def arc_offsets(self) -> Array:
        return self.starts[self.node_offsets]

    @cached_property
    def _degrees(self) -> Array:
        return np.diff(self.starts).astype(np.int32)

    @cached_property
    def costs(self) -> Array:
        """The memory that each graph takes in a batch, in node rows."""
        arcs = np.diff(self.arc_offsets)
        return np.diff(self.node_offsets) + (arcs if self.arcs else arcs // _PLAIN_ARCS_PER_ROW)

    @classmethod
    def concatenate(cls, packs: Sequence[Self]) -> Self:
        shifts = offsets_of([pack.node_offsets[-1] for pack in packs])[:-1].astype(np.int32)
        arcs, discrete = [pack.arcs for pack in packs if pack.arcs], packs[0].discrete
        hashes = [pack.hashes for pack in packs if pack.hashes is not None]
        return cls(
            offsets_of(np.concatenate([np.diff(pack.node_offsets) for pack in packs])),
            offsets_of(np.concatenate([np.diff(pack.starts) for pack in packs])),
            np.concatenate([p.sources + shift for p, shift in zip(packs, shifts, strict=True)]),
            FeatureTable.concatenate([pack.nodes for pack in packs], discrete),
            FeatureTable.concatenate(arcs, discrete) if arcs else None,
            discrete,
            np.concatenate(hashes) if len(hashes) == len(packs) else None,
        )

    def take(self, indices: Array) -> Self:
        old, unshifted = self.node_offsets, np.zeros_like(indices)
        new = offsets_of(old[indices + 1] - old[indices])
        return type(self)(
            new,
            offsets_of(gather_runs(self._degrees, old, indices, unshifted)),
            gather_runs(self.sources, self.arc_offsets, indices, new[:-1] - old[indices]),
            self.nodes.take(old, indices),
            self.arcs.take(self.arc_offsets, indices) if self.arcs else None,
            self.discrete,
            None if self.hashes is None else self.hashes[indices],
        )

    def arrays(self) -> dict[str, Array]:
        arrays = {name: getattr(self, name) for name in _STRUCTURE}
        for side, table in (("nodes", self.nodes), ("arcs", self.arcs)):
            arrays |= {f"{side}.{n}": array for n, array in (vars(table) if table else {}).items()}
        if self.hashes is not None:
            arrays["graph_hashes"] = self.hashes
        return arrays | {"discrete": np.array(self.discrete)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> Self:
        def table(side: str) -> FeatureTable:
            return FeatureTable(*(arrays[f"{side}.{n}"] for n in ("rows", "features", "codes")))

        node_offsets, starts, sources = (arrays[name] for name in _STRUCTURE)
        arcs = table("arcs") if "arcs.rows" in arrays else None
        discrete, hashes = bool(arrays["discrete"]), arrays.get("graph_hashes")
        return cls(node_offsets, starts, sources, table("nodes"), arcs, discrete, hashes)

    def environments(self, mask: int = -1, radius: int = ENVIRONMENT_RADIUS) -> Array:
        """Hash each node's surroundings, by the code bits in ``mask``; a row for each radius."""
        arc_codes = self.arcs.codes[self.arcs.rows] if self.arcs else np.zeros(0, np.int64)
        node_codes = (self.nodes.codes & mask)[self.nodes.rows]
        return environment_hashes(self.starts, self.sources, node_codes, arc_codes, radius)

    def content_hashes(self) -> Array:
        """Return each graph's content hash, which only its copies share, however numbered."""
        if self.hashes is not None:
            return self.hashes
        arc_codes = np.zeros(len(self.sources), np.int64)
        if self.arcs:
            arc_codes = self.arcs.codes[self.arcs.rows]
        node_codes = self.nodes.codes[self.nodes.rows]
        return canonical_hashes(self.node_offsets, self.starts, self.sources, node_codes, arc_codes)

    def feature_hashes(self) -> Array:
        """Hash each graph's nodes by their features and their surroundings out to three edges."""
        if len(self) > _HASHED_AT_ONCE:
            runs = np.array_split(np.arange(len(self)), len(self) // _HASHED_AT_ONCE + 1)
            return np.concatenate([self.take(run).feature_hashes() for run in runs])
        node_hashes = self.environments()[-1]
        if not self.discrete:
            node_hashes = node_hashes * (2 * row_hashes(self.nodes.features)[self.nodes.rows] + 1)
        return np.add.reduceat(node_hashes, self.node_offsets[:-1])

    def identified_by_features(self) -> Self:
        return replace(self, hashes=self.feature_hashes())

    def spellings(self) -> Array:
        """Give each graph a number that tells it from a duplicate that is numbered otherwise."""
        firsts = np.repeat(self.node_offsets[:-1], np.diff(self.node_offsets))
        hashes = row_hashes(self.nodes.features)[self.nodes.rows] + self.environments()[-1]
        places = np.arange(len(self.sources)) - np.repeat(self.starts[firsts], self._degrees)
        links = shuffled(places << 32 | self.sources - np.repeat(firsts, self._degrees))
        numbered = shuffled(hashes + np.arange(len(firsts)) - firsts)
        nodes = np.add.reduceat(numbered, self.node_offsets[:-1])
        return nodes + np.diff(np.append(0, links.cumsum())[self.arc_offsets])

    def batch(self, device: torch.device) -> GraphBatch:
        """Put the whole pack on the device as one graph."""

        def tensor(array: Array) -> torch.Tensor:
            return torch.from_numpy(array).to(device, non_blocking=True)

        starts = torch.from_numpy(self.starts.astype(np.int32))
        sources, node_offsets = map(torch.from_numpy, (self.sources, self.node_offsets))
        adjacency = Adjacency(starts, sources, node_offsets, device)
        node_counts = np.diff(self.node_offsets)
        return GraphBatch(
            adjacency=adjacency,
            node_offsets=tensor(self.node_offsets),
            owners=tensor(np.repeat(np.arange(len(self)), node_counts)),
            node_table=tensor(self.nodes.features),
            node_rows=tensor(self.nodes.rows).long(),
            arc_table=tensor(self.arcs.features) if self.arcs else None,
            arc_rows=tensor(self.arcs.rows).long() if self.arcs else None,
            hash_environments=self.environments,
            discrete=self.discrete,
        )

"""Many graphs, as their files give them, in a few columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from graphad.readers.blocks import Columnar
from graphad.readers.records import Graph
from graphad.support.arrays import Array, members_of, offsets_of


@dataclass(eq=False)
class Graphs(Columnar):
    """``edges`` counts nodes from the start of their own graph. See ``Graph`` for the rest.

    Attributes
    ----------
    features
        For nodes and for edges, the attributes that the format declares to be features.
    directed
        A boolean for each graph, or None if all are.
    """

    node_offsets: Array
    edge_offsets: Array
    edges: Array
    node_columns: Mapping[str, Array] = field(default_factory=dict)
    edge_columns: Mapping[str, Array] = field(default_factory=dict)
    node_ids: pa.Array | None = None
    categorical: frozenset[str] = frozenset()
    features: frozenset[tuple[str, str]] = frozenset()
    directed: Array | None = None

    @staticmethod
    def of(samples: Sequence[Graph]) -> "Graphs":
        """Graphs that came as objects, without the ids of their nodes. None has no nodes."""
        if isinstance(samples, Graphs):
            return samples
        samples = [graph or Graph(0, np.zeros((0, 2), np.int32)) for graph in samples]
        n_nodes, n_edges = [g.n_nodes for g in samples], [len(g.edges) for g in samples]
        declaring = [graph for graph in samples if graph.columns_are_features]
        return Graphs(
            offsets_of(n_nodes),
            offsets_of(n_edges),
            np.concatenate([graph.edges for graph in samples], dtype=np.int32),
            _joined([graph.node_columns for graph in samples], n_nodes),
            _joined([graph.edge_columns for graph in samples], n_edges),
            None,
            frozenset().union(*(graph.categorical for graph in samples)),
            frozenset().union(*map(attribute_names, declaring)),
            np.array([graph.directed for graph in samples]),
        )

    @classmethod
    def join(cls, parts: Sequence["Graphs"]) -> "Graphs":
        ids = [part.node_ids for part in parts]
        return Graphs(
            offsets_of(np.concatenate([part.counts("node") for part in parts])),
            offsets_of(np.concatenate([part.counts("edge") for part in parts])),
            np.concatenate([part.edges for part in parts]),
            _joined([p.node_columns for p in parts], [p.node_offsets[-1] for p in parts]),
            _joined([p.edge_columns for p in parts], [len(p.edges) for p in parts]),
            None if any(part is None for part in ids) else pa.concat_arrays(ids),
            frozenset().union(*(part.categorical for part in parts)),
            frozenset().union(*(part.features for part in parts)),
            np.concatenate([part.has_direction for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.node_offsets) - 1

    def __getitem__(self, index: Any) -> Any:
        nodes, edges = (
            slice(*o[index : index + 2]) for o in (self.node_offsets, self.edge_offsets)
        )
        return Graph(
            int(nodes.stop - nodes.start),
            self.edges[edges],
            {name: values[nodes] for name, values in self.node_columns.items()},
            {name: values[edges] for name, values in self.edge_columns.items()},
            None if self.node_ids is None else self.node_ids[nodes].to_numpy(zero_copy_only=False),
            self.categorical,
            bool(self.features),
            self.directed is None or bool(self.directed[index]),
        )

    def __iter__(self) -> Iterator[Graph]:
        return map(self.__getitem__, range(len(self)))

    @property
    def has_direction(self) -> Array:
        return np.ones(len(self), bool) if self.directed is None else self.directed

    def counts(self, side: str) -> Array:
        """The nodes, or the edges, of each graph."""
        return np.diff(self.node_offsets if side == "node" else self.edge_offsets)

    def attributes(self, side: str) -> Mapping[str, Array]:
        return self.node_columns if side == "node" else self.edge_columns

    def take(self, indices: Array) -> "Graphs":
        nodes, edges = (members_of(o, indices) for o in (self.node_offsets, self.edge_offsets))
        positions = np.arange(nodes.start, nodes.stop) if isinstance(nodes, slice) else nodes
        return replace(
            self,
            node_offsets=offsets_of(self.node_offsets[indices + 1] - self.node_offsets[indices]),
            edge_offsets=offsets_of(self.edge_offsets[indices + 1] - self.edge_offsets[indices]),
            edges=self.edges[edges],
            node_columns={name: values[nodes] for name, values in self.node_columns.items()},
            edge_columns={name: values[edges] for name, values in self.edge_columns.items()},
            node_ids=None if self.node_ids is None else self.node_ids.take(positions),
            directed=None if self.directed is None else self.directed[indices],
        )


def attribute_names(graph: Graph | Graphs) -> frozenset[tuple[str, str]]:
    sides = {"node": graph.node_columns, "edge": graph.edge_columns}
    return frozenset((side, name) for side, columns in sides.items() for name in columns)


def _joined(tables: Sequence[Mapping[str, Array]], sizes: Sequence[int]) -> dict[str, Array]:
    """A graph that lacks an attribute has missing values for it."""
    joined = {}
    for name in dict.fromkeys(name for table in tables for name in table):
        parts = [
            table[name] if name in table else np.full(size, np.nan)
            for table, size in zip(tables, sizes, strict=True)
        ]
        kinds = {part.dtype.kind for part in parts}
        is_uniform = len(kinds) == 1 or kinds <= set("fiu")
        joined[name] = np.concatenate(parts, dtype=None if is_uniform else object)
    return joined

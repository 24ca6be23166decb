"""The input adapter for graphs: shape, direction, repeats and attributes become features."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from graphad.errors import GraphadWarning, listed
from graphad.features.choice import column_summaries
from graphad.features.columns import Cells, Column
from graphad.graphs.arcs import Arcs
from graphad.graphs.packed import FeatureTable, PackedGraphs
from graphad.graphs.structure import N_STRUCTURE_FEATURES, structure_features
from graphad.kinds.graph.attributes import learn_attributes, matched
from graphad.kinds.graph.content_hash import attribute_hashes, graph_content_hashes
from graphad.model.adapter import Adapter, Chunk, Remarks, Tensors
from graphad.readers.graphs.collection import Graphs
from graphad.readers.records import Graph
from graphad.support.arrays import Array, offsets_of
from graphad.support.limits import MAX_EDGES, MAX_NODES
from graphad.support.text import plain_name, spelling_of

_CODE_MODULUS = 2**31 - 1


def _size_faults(graphs: Graphs) -> dict[int, str]:
    faults = dict.fromkeys(
        np.flatnonzero(graphs.counts("node") == 0).tolist(), "the graph has no nodes"
    )
    for side, limit in (("edge", MAX_EDGES), ("node", MAX_NODES)):
        counts = graphs.counts(side)
        for at in np.flatnonzero(counts > limit).tolist():
            faults[at] = f"the graph has {counts[at]:,} {side}s; the limit is {limit:,}"
    return faults


def _combined_codes(cells: Sequence[Cells], size: int) -> Array:
    codes = np.zeros(size, np.int64)
    for column in cells:
        if column.codes is not None:
            codes = (codes * 1009 + column.codes + 1) % _CODE_MODULUS
    return codes


def _features(cells: Cells) -> Array:
    # Amounts have heavy tails; this keeps a huge one far out without letting it swamp the rest.
    return cells.features if cells.codes is not None else np.arcsinh(cells.features)


@dataclass(frozen=True)
class GraphAdapter(Adapter[PackedGraphs]):
    """The input adapter that packs ``Graph`` samples.

    A node's features are its structure, whether it has a self-loop, its counts of arcs in and out
    (if directed) and of repeats (if kept), its own attributes, and last the extremes of the
    numbers on its edges. New graphs may lack the ``optional`` attributes: the amounts that
    neither the user nor the format asked for.
    """

    packed_type = PackedGraphs
    reference_contents = "fingerprints, and any scaled amounts of nodes"
    lone_record_hint = "see --per node and --window, or --group if it holds several"
    directed: bool
    keep_repeats: bool
    wanted: dict[str, Sequence[str] | None]
    least_count: int = 1
    columns: dict[str, list[Column]] = field(default_factory=lambda: {"node": [], "edge": []})
    unused: dict[str, list[str]] = field(default_factory=lambda: {"node": [], "edge": []})
    optional: dict[str, list[str]] = field(default_factory=lambda: {"node": [], "edge": []})

    def learned(self, samples: Sequence[Graph]) -> Self:
        graphs, columns, unused, optional = Graphs.of(samples), {}, {}, {}
        for side, wanted in self.wanted.items():
            columns[side], unused[side] = learn_attributes(graphs, side, wanted, self.least_count)
            names = [] if wanted else [column.name for column in columns[side]]
            optional[side] = [name for name in names if (side, name) not in graphs.features]
        return replace(self, columns=columns, unused=unused, optional=optional)

    def rescaled(self, samples: Sequence[Graph]) -> Self:
        graphs, columns = Graphs.of(samples), {}
        for side, learned in self.columns.items():
            present = graphs.attributes(side)
            columns[side] = [
                c.rescaled(present[c.name]) if c.name in present else c for c in learned
            ]
        return self if columns == self.columns else replace(self, columns=columns)

    def check(self, samples: Sequence[Graph]) -> None:
        graphs = Graphs.of(samples)
        for side, columns in self.columns.items():
            if not graphs.counts(side).any():
                continue
            present, optional = list(graphs.attributes(side)), self.optional[side]
            matched([c.name for c in columns if c.name not in optional], present, side)
            if absent := [name for name in optional if spelling_of(name, present) is None]:
                message = (
                    f"these graphs lack the {side} attribute {listed(absent)}, so they are scored "
                    "as if it had its training median"
                )
                warnings.warn(message, GraphadWarning, stacklevel=2)

    @property
    def n_edge_amounts(self) -> int:
        return sum(column.kind != "category" for column in self.columns["edge"])

    @property
    def node_dim(self) -> int:
        attributes = sum(column.width for column in self.columns["node"])
        counts = 2 * self.directed + self.keep_repeats
        return N_STRUCTURE_FEATURES + 1 + counts + attributes + 2 * self.n_edge_amounts

    @property
    def edge_dim(self) -> int:
        attributes = sum(column.width for column in self.columns["edge"])
        return 2 * self.directed + self.keep_repeats + attributes

    def _node_columns(self, are_labels: bool) -> list[list[int]]:
        """List the node features of each attribute that is a category, or of each that is not."""
        first = N_STRUCTURE_FEATURES + 1 + 2 * self.directed + self.keep_repeats
        starts = first + offsets_of([column.width for column in self.columns["node"]])
        return [
            list(range(start, start + column.width))
            for column, start in zip(self.columns["node"], starts.tolist(), strict=False)
            if (column.kind == "category") == are_labels
        ]

    @property
    def label_columns(self) -> list[list[int]]:
        return self._node_columns(are_labels=True)

    @property
    def node_amount_columns(self) -> list[int]:
        return [at for (at,) in self._node_columns(are_labels=False)]

    @property
    def amount_columns(self) -> list[int]:
        """The node features that hold amounts rather than shape or categories."""
        first = N_STRUCTURE_FEATURES + 1
        counts = range(first, first + 2 * self.directed + self.keep_repeats)
        of_edges = range(self.node_dim - 2 * self.n_edge_amounts, self.node_dim)
        return [*counts, *self.node_amount_columns, *of_edges]

    def weights(self, samples: Sequence[Any]) -> Array:
        if isinstance(samples, Graphs):
            nodes, edges = samples.counts("node"), samples.counts("edge")
        else:
            nodes, edges = np.array([(g.n_nodes, len(g.edges)) if g else (0, 0) for g in samples]).T
        return 20 * nodes + edges * (1 + self.edge_dim)

    def result_columns(self, chunk: Chunk[PackedGraphs]) -> dict[str, pa.Array]:
        sizes = self.sizes(chunk.packed) if chunk.packed else {}
        return {f"n_{noun}": chunk.size_column(sizes.get(noun)) for noun in ("nodes", "edges")}

    def sizes(self, packed: PackedGraphs) -> dict[str, Array]:
        return {"nodes": np.diff(packed.node_offsets), "edges": np.diff(packed.arc_offsets) // 2}

    def pack(self, samples: Sequence[Graph]) -> tuple[PackedGraphs | None, Remarks]:
        graphs = Graphs.of(samples)
        remarks = Remarks(_size_faults(graphs))
        sound = np.delete(np.arange(len(graphs)), list(remarks.errors))
        if not len(sound):
            return None, remarks
        sound_remarks = Remarks()
        packed = self._pack(graphs.take(sound) if remarks.errors else graphs, sound_remarks)
        remarks.absorb(sound_remarks, sound)
        usable = np.delete(np.arange(len(sound)), list(sound_remarks.errors))
        if not len(usable):
            return None, remarks
        return packed.take(usable) if sound_remarks.errors else packed, remarks

    def _pack(self, graphs: Graphs, remarks: Remarks) -> PackedGraphs:
        node_cells, edge_cells = (self._encode(graphs, side, remarks) for side in ("node", "edge"))
        offsets, edge_counts = graphs.node_offsets, graphs.counts("edge")
        n_nodes = int(offsets[-1])
        edges = graphs.edges + np.repeat(offsets[:-1].astype(np.int32), edge_counts)[:, None]
        arcs = Arcs.from_edges(edges, n_nodes, trace=self.edge_dim > 0)

        has_loop = np.zeros(n_nodes)
        has_loop[edges[edges[:, 0] == edges[:, 1], 0]] = 1
        both_ways = np.repeat(~graphs.has_direction, edge_counts)
        flow, flow_codes = self._flow(arcs, both_ways)
        node_blocks = [structure_features(arcs.starts, arcs.sources), has_loop]
        node_blocks += [np.log1p(np.bincount(arcs.targets, counts, n_nodes)) for counts in flow]
        node_blocks += map(_features, node_cells)
        for cells in edge_cells:
            for sign in (1, -1) if cells.codes is None else ():
                extreme, values = np.zeros(n_nodes), sign * _features(cells).ravel().astype(float)
                # NumPy is quick at this only in one dimension and one type.
                for ends in edges.T:
                    np.maximum.at(extreme, ends, values)
                node_blocks.append(extreme)
        labelled = any(cells.codes is not None for cells in node_cells)
        node_codes = _combined_codes(node_cells, n_nodes) if labelled else np.diff(arcs.starts)
        features = np.column_stack(node_blocks).astype(np.float32)
        nodes = FeatureTable(np.arange(n_nodes, dtype=np.int32), features, node_codes)

        arc_table = None
        if self.edge_dim:
            blocks = [*map(np.log1p, flow), *(arcs.mean(_features(cells)) for cells in edge_cells)]
            codes = flow_codes + 256 * arcs.greatest(_combined_codes(edge_cells, len(edges)))
            rows = np.arange(len(codes), dtype=np.int32)
            arc_table = FeatureTable(rows, np.column_stack(blocks).astype(np.float32), codes)
        packed = PackedGraphs(offsets, arcs.starts, arcs.sources, nodes, arc_table)
        hashes = {side: attribute_hashes(graphs, side, used) for side, used in self.columns.items()}
        is_one_way = ~both_ways & self.directed
        return replace(packed, hashes=graph_content_hashes(packed, edges, arcs, hashes, is_one_way))

    def _encode(self, graphs: Graphs, side: str, remarks: Remarks) -> list[Cells]:
        encoded, present = [], graphs.attributes(side)
        for column in self.columns[side]:
            owners = np.repeat(np.arange(len(graphs)), graphs.counts(side))
            name = spelling_of(column.name, present)
            values = np.full(len(owners), np.nan) if name is None else present[name]
            encoded.append(column.encode(values))
            remarks.absorb(column.remarks(encoded[-1], values, owners, f"{side} attribute"))
        return encoded

    def _flow(self, arcs: Arcs, both_ways: Array) -> tuple[list[Array], Array]:
        """Return whether edges run with and against each arc, its repeats, and a code for those."""
        flow, codes = [], np.zeros(len(arcs.sources) if self.edge_dim else 0, np.int64)
        if self.directed:
            mutual = both_ways[arcs.edge_of]
            flow += [arcs.count(way | mutual) > 0 for way in (arcs.forward, ~arcs.forward)]
            codes += flow[0] + 2 * flow[1]
        if self.keep_repeats:
            flow.append(arcs.count() - 1)
            codes += 4 * np.log2(arcs.count()).astype(np.int64)
        return [counts.astype(np.float64) for counts in flow], codes

    def schema(self) -> dict[str, Any]:
        columns = {side: list(map(asdict, used)) for side, used in self.columns.items()}
        return {"columns": columns, "unused": self.unused, "optional": self.optional}

    def restored(self, schema: dict[str, Any], arrays: Tensors) -> Self:
        columns = {side: [Column(**c) for c in schema["columns"][side]] for side in self.columns}
        optional = schema.get("optional", self.optional)
        return replace(self, columns=columns, unused=schema["unused"], optional=optional)

    def summaries(self) -> list[str]:
        columns = [*self.columns["node"], *self.columns["edge"]]
        has_means = self.label_columns and self.amount_columns
        means = ["the mean of each label's amounts"] if has_means else []
        return ["the extremes of sizes and degrees", *means, *column_summaries(columns)]

    def treatment(self, samples: Sequence[Graph]) -> list[str]:
        direction = "directed" if self.directed else "undirected"
        repeats = "counted" if self.keep_repeats else "merged"
        lines = [f"edges: {direction}, repeats {repeats}, self-loops kept as a mark on the node"]
        for side, columns in self.columns.items():
            used = {plain_name(column.name) for column in columns}
            present = Graphs.of(samples).attributes(side) if len(samples) else {}
            if unused := [name for name in present if plain_name(name) not in used]:
                lines.append(f"{side} attributes that the model does not use: {listed(unused)}")
        return lines

    def describe(self) -> list[str]:
        lines = self.treatment([])
        for side, columns in self.columns.items():
            lines += [f"{side} attribute {c.name!r}: {c.describe()}" for c in columns]
            if self.unused[side]:
                lines.append(
                    f"{side} attributes not used: {listed(self.unused[side])} "
                    f"(name them in --{side}-features to use them)"
                )
        return lines

"""The input adapter for graphs: shape, direction, repeats and attributes become features."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import torch

from graphad.errors import InputError, listed
from graphad.inputs.adapter import Adapter, Remarks
from graphad.inputs.arcs import Arcs
from graphad.inputs.columns import Cells, Column
from graphad.inputs.packed import FeatureTable, PackedGraphs
from graphad.inputs.structure import N_STRUCTURE_FEATURES, structure_features
from graphad.records import Array, Graph, offsets_of, plain_name, spelling_of

_CODE_MODULUS = 2**31 - 1


def _values(graphs: Sequence[Graph], side: str, name: str) -> Array:
    """One attribute over all the graphs; a graph that lacks it has missing values."""
    parts = []
    for graph in graphs:
        columns = graph.node_columns if side == "node" else graph.edge_columns
        size = graph.n_nodes if side == "node" else len(graph.edges)
        parts.append(columns[name] if name in columns else np.full(size, np.nan))
    numeric = all(part.dtype.kind in "fiu" for part in parts)
    return np.concatenate(parts, dtype=None if numeric else object)


def _names(graphs: Sequence[Graph], side: str) -> list[str]:
    return list(dict.fromkeys(n for graph in graphs for n in getattr(graph, f"{side}_columns")))


def _combined_codes(cells: Sequence[Cells], size: int) -> Array:
    codes = np.zeros(size, np.int64)
    for column in cells:
        if column.codes is not None:
            codes = (codes * 1009 + column.codes + 1) % _CODE_MODULUS
    return codes


def _features(cells: Cells) -> Array:
    # Amounts have heavy tails; this keeps a huge one far out without letting it swamp the rest.
    return cells.features if cells.codes is not None else np.arcsinh(cells.features)


class GraphAdapter(Adapter):
    """Packs ``Graph`` samples.

    A node's features are its structure, whether it has a self-loop, its counts of arcs in and out
    (if directed) and of repeats (if kept), its own attributes, and last the extremes of the
    numbers on its edges.
    """

    def __init__(
        self,
        directed: bool = False,
        keep_repeats: bool = False,
        node_features: Sequence[str] | None = None,
        edge_features: Sequence[str] | None = None,
    ) -> None:
        self.directed, self.keep_repeats = directed, keep_repeats
        self._wanted = {"node": node_features, "edge": edge_features}
        self.columns: dict[str, list[Column]] = {"node": [], "edge": []}
        self.unused: dict[str, list[str]] = {"node": [], "edge": []}

    def learn(self, samples: Sequence[Graph]) -> None:
        categorical = frozenset().union(*(graph.categorical for graph in samples))
        for side, wanted in self._wanted.items():
            present = _names(samples, side)
            if wanted is None:
                wanted = _names([graph for graph in samples if graph.columns_are_features], side)
            names = self._match(wanted, present, side)
            learned = [Column.learn(n, _values(samples, side, n), n in categorical) for n in names]
            if self._wanted[side] and (empty := [c.name for c in learned if c.kind == "empty"]):
                raise InputError(f"the {side} attribute {listed(empty)} has no values")
            self.columns[side] = [column for column in learned if column.kind != "empty"]
            used = {column.name for column in self.columns[side]}
            self.unused[side] = [name for name in present if name not in used]

    @staticmethod
    def _match(wanted: Sequence[str], present: list[str], side: str) -> list[str]:
        found = [spelling_of(name, present) for name in wanted]
        if absent := [name for name, match in zip(wanted, found, strict=True) if match is None]:
            raise InputError(
                f"the model needs the {side} attribute {listed(absent)} ({side} labels or "
                f"features), but these graphs have {listed(present)}; supply it, or train with "
                f"other --{side}-features"
            )
        return [name for name in found if name is not None]

    def check(self, samples: Sequence[Graph]) -> None:
        for side, columns in self.columns.items():
            if side == "node" or any(len(graph.edges) for graph in samples):
                self._match([column.name for column in columns], _names(samples, side), side)

    @property
    def n_edge_amounts(self) -> int:
        return sum(column.kind != "category" for column in self.columns["edge"])

    @property
    def node_dim(self) -> int:
        own = sum(column.width for column in self.columns["node"])
        counts = 2 * self.directed + self.keep_repeats
        return N_STRUCTURE_FEATURES + 1 + counts + own + 2 * self.n_edge_amounts

    @property
    def edge_dim(self) -> int:
        own = sum(column.width for column in self.columns["edge"])
        return 2 * self.directed + self.keep_repeats + own

    @property
    def amount_columns(self) -> list[int]:
        """The node features that hold amounts rather than shape or categories."""
        position = N_STRUCTURE_FEATURES + 1
        counts = 2 * self.directed + self.keep_repeats
        found = list(range(position, position := position + counts))
        for column in self.columns["node"]:
            found += [position] * (column.kind != "category")
            position += column.width
        return [*found, *range(position, self.node_dim)]

    def weigh(self, sample: Graph) -> int:
        return 20 * sample.n_nodes + len(sample.edges) * (1 + self.edge_dim)

    def pack(self, samples: Sequence[Graph]) -> tuple[PackedGraphs | None, Remarks]:
        remarks = Remarks({}, {})
        node_counts = [graph.n_nodes for graph in samples]
        edge_counts = [len(graph.edges) for graph in samples]
        node_cells = self._encode(samples, "node", node_counts, remarks)
        edge_cells = self._encode(samples, "edge", edge_counts, remarks)
        offsets = offsets_of(node_counts)
        n_nodes = int(offsets[-1])
        edges = np.concatenate([graph.edges for graph in samples], dtype=np.int32)
        edges += np.repeat(offsets[:-1].astype(np.int32), edge_counts)[:, None]
        arcs = Arcs.from_edges(edges, n_nodes, trace=self.edge_dim > 0)

        has_loop = np.zeros(n_nodes)
        has_loop[edges[edges[:, 0] == edges[:, 1], 0]] = 1
        both_ways = np.repeat([not graph.directed for graph in samples], edge_counts)
        flow, flow_codes = self._flow(arcs, both_ways)
        node_blocks = [structure_features(arcs.starts, arcs.sources), has_loop]
        node_blocks += [np.log1p(np.bincount(arcs.targets, counts, n_nodes)) for counts in flow]
        node_blocks += map(_features, node_cells)
        for cells in edge_cells:
            for sign in (1, -1) if cells.codes is None else ():
                extreme = np.zeros(n_nodes)
                np.maximum.at(extreme, edges, sign * _features(cells))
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
        if not remarks.errors:
            return packed, remarks
        usable = np.setdiff1d(np.arange(len(samples)), list(remarks.errors))
        return packed.take(usable) if len(usable) else None, remarks

    def _encode(
        self, graphs: Sequence[Graph], side: str, counts: list[int], remarks: Remarks
    ) -> list[Cells]:
        encoded, present = [], _names(graphs, side)
        for column in self.columns[side]:
            values = _values(graphs, side, spelling_of(column.name, present) or column.name)
            encoded.append(column.encode(values))
            owners = np.repeat(np.arange(len(graphs)), counts)
            remarks.absorb(column.remarks(encoded[-1], values, owners, f"{side} attribute"))
        return encoded

    def _flow(self, arcs: Arcs, both_ways: Array) -> tuple[list[Array], Array]:
        """For each arc: whether edges run with it and against it, and how often it is repeated."""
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
        columns = {side: list(map(asdict, found)) for side, found in self.columns.items()}
        return {"columns": columns, "unused": self.unused}

    def restore(self, schema: dict[str, Any], arrays: dict[str, torch.Tensor]) -> None:
        self.unused = schema["unused"]
        for side in self.columns:
            self.columns[side] = [Column(**column) for column in schema["columns"][side]]

    def treatment(self, samples: Sequence[Graph]) -> list[str]:
        direction = "directed" if self.directed else "undirected"
        repeats = "counted" if self.keep_repeats else "merged"
        lines = [f"edges: {direction}, repeats {repeats}, self-loops kept as a mark on the node"]
        for side, columns in self.columns.items():
            used = {plain_name(column.name) for column in columns}
            if unused := [name for name in _names(samples, side) if plain_name(name) not in used]:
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

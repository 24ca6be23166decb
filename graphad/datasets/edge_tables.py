"""Graphs from one table of edges in any order, and optionally a table of nodes."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphad.datasets.columnar import Columns, encode, without_float_marks
from graphad.datasets.source import Source, graph_record
from graphad.datasets.table import Table
from graphad.errors import GraphadWarning, InputError, listed
from graphad.records import Array, Graph, Record, offsets_of

_NODE_NAMES = ("node", "node_id", "id", "name")


def has_endpoints(table: Table) -> bool:
    return table.find("source") is not None and table.find("target") is not None


def _endpoints(table: Table) -> tuple[int, int]:
    source, target = table.find("source"), table.find("target")
    if source is not None and target is not None:
        return source, target
    if not table.has_header and len(table.header) == 2:
        return 0, 1
    raise InputError(
        f"{table.name}: expected graphs, but cannot tell which of the columns "
        f"{listed(table.header, 30)} hold the edges; name them with --source, --target and --group"
    )


def _count_among(names: pa.Array, column: pa.ChunkedArray) -> int:
    wanted, found = without_float_marks(pa.chunked_array([names]), column)
    return pc.sum(pc.is_in(wanted, found), min_count=0).as_py()


@dataclass
class _NodeTable:
    columns: Columns
    node: int
    group: int | None

    @staticmethod
    def of(table: Table, group_name: str | None, ends: list[pa.ChunkedArray]) -> "_NodeTable":
        """The nodes are in the column that has most of the edges' ends, whatever its name."""
        group = table.position(group_name) if group_name else None
        columns = Columns.of(table)
        if columns.faults:
            raise InputError(f"{table.name}: {next(iter(columns.faults.values()))}")
        names = pa.chunked_array([c for end in ends for c in end.chunks]).unique()
        names = names.filter(pc.not_equal(names, ""))
        named = [at for at in map(table.position, _NODE_NAMES) if at is not None]
        matches = {
            at: _count_among(names, columns.cells[at])
            for at in dict.fromkeys([*named, *range(len(table.header))])
            if at != group
        }
        if not any(matches.values()):
            raise InputError(
                f"{table.name}: none of the columns {listed(table.header, 30)} holds the edges' "
                f"nodes, which are written {listed(names[:3].to_pylist())}"
            )
        node = max(matches, key=matches.__getitem__)
        if matches[node] < len(names):
            message = (
                f"{table.name}: column {table.header[node]!r} lists {matches[node]:,} of the "
                f"{len(names):,} nodes; the attributes of the others are missing"
            )
            warnings.warn(message, GraphadWarning, stacklevel=2)
        return _NodeTable(columns, node, group)

    def attributes(self, own_keys: Array, wanted_keys: Array) -> dict[str, Array]:
        """Each attribute for the wanted nodes; missing for those that the table lacks."""
        table, order = self.columns.table, np.argsort(own_keys, kind="stable")
        ordered = own_keys[order]
        if len(repeats := order[1:][ordered[1:] == ordered[:-1]]):
            line = self.columns.line_numbers[repeats.min()]
            raise InputError(f"{table.name}: line {line}: this node is listed twice")
        slots = np.searchsorted(ordered, wanted_keys).clip(max=len(order) - 1)
        absent, found = ordered[slots] != wanted_keys, {}
        for column, name in enumerate(table.header):
            if column not in (self.node, self.group):
                found[name] = values = self.columns.attribute(column)[order[slots]]
                values[absent] = np.nan if values.dtype.kind == "f" else ""
        return found


@dataclass
class _Grouped:
    """Edges and nodes sorted by group. ``rows`` gives each sorted edge's row in the table."""

    names: Array
    rows: Array
    edges: Array
    edge_offsets: Array
    node_ids: Array
    node_offsets: Array
    node_columns: dict[str, Array]
    errors: dict[int, str] = field(default_factory=dict)


def _group(
    columns: Columns, group: int | None, ends: tuple[int, int], nodes: _NodeTable | None
) -> _Grouped:
    n_edges = len(columns.line_numbers)
    listed_nodes = [nodes.columns.cells[nodes.node]] if nodes else []
    codes, node_names = encode(
        *without_float_marks(*(columns.cells[end] for end in ends), *listed_nodes)
    )
    by_group = nodes is not None and nodes.group is not None
    if group is None:
        owners, names = np.zeros(len(codes) - n_edges, np.int32), np.array([columns.table.name])
    else:
        node_groups = (
            [nodes.columns.cells[nodes.group]] if nodes and nodes.group is not None else []
        )
        owners, names = encode(columns.cells[group], *node_groups)
    # The same name in two groups is two nodes. A node table without groups adds no node to any.
    keys = np.concatenate([owners[:n_edges], owners], dtype=np.int64) << 32
    keys |= codes[: len(keys)]
    distinct = np.unique(keys)
    node_offsets = np.searchsorted(distinct, np.arange(len(names) + 1) << 32)
    node_columns = {}
    if nodes and by_group:
        node_columns = nodes.attributes(keys[2 * n_edges :], distinct)
    elif nodes:
        node_columns = nodes.attributes(codes[2 * n_edges :], distinct & 0xFFFFFFFF)
    owners = owners[:n_edges]
    rows = np.argsort(owners, kind="stable")
    edges = np.empty((n_edges, 2), np.int32)
    for side, end_keys in enumerate((keys[:n_edges], keys[n_edges : 2 * n_edges])):
        edges[:, side] = np.searchsorted(distinct, end_keys[rows]) - node_offsets[owners[rows]]
    edge_offsets = offsets_of(np.bincount(owners, minlength=len(names)))
    node_ids = node_names[distinct & 0xFFFFFFFF]
    grouped = _Grouped(names, rows, edges, edge_offsets, node_ids, node_offsets, node_columns)
    for row in np.flatnonzero(columns.is_blank(ends[0]) | columns.is_blank(ends[1]))[::-1]:
        grouped.errors[owners[row]] = f"line {columns.line_numbers[row]}: an endpoint is blank"
    grouped.errors |= {owners[row]: fault for row, fault in reversed(columns.faults.items())}
    return grouped


def read_edge_table(table: Table, node_table: Table | None = None) -> Source:
    ends, group, label = _endpoints(table), table.find("group"), table.find("label_column")
    roles = {"group": group, "source": ends[0], "target": ends[1], "label": label}
    if len({group, *ends}) < 3:
        raise InputError(f"{table.name}: --group, --source and --target need a column each")
    facts, kept = table.describe(roles, "edge attributes"), table.kept()
    columns = Columns.of(table)
    group_name = None if group is None else table.header[group]
    nodes = None
    if node_table:
        end_cells = without_float_marks(*(columns.cells[end] for end in ends))
        nodes = _NodeTable.of(node_table, group_name, end_cells)
    if group is None:
        facts.append("no group column, so this is one graph; see --group and --ego-radius")
    elif len(ungrouped := columns.line_numbers[columns.is_blank(group)]):
        message = f"{table.name}: left out for having no group: line {listed(ungrouped)}"
        warnings.warn(message.replace("'", ""), GraphadWarning, stacklevel=2)
    grouped = _group(columns, group, ends, nodes)
    if nodes:
        facts.append(f"node column: {nodes.columns.table.header[nodes.node]!r}")
        facts.append(f"node attributes: {listed(grouped.node_columns)}")
    others = {name: i for i, name in enumerate(table.header) if i not in roles.values()}
    edge_columns = {name: columns.attribute(i)[grouped.rows] for name, i in others.items()}
    texts = {}
    for column in {*kept.values(), *([] if label is None else [label])}:
        codes, distinct = encode(columns.cells[column])
        texts[column] = distinct[codes[grouped.rows]]

    def values_in(column: int | None, links: slice) -> list[str]:
        return (
            [] if column is None else [*filter(None, dict.fromkeys(texts[column][links].tolist()))]
        )

    def records() -> Iterator[Record]:
        for index, name in enumerate(grouped.names.tolist()):
            own = slice(*grouped.node_offsets[index : index + 2].tolist())
            links = slice(*grouped.edge_offsets[index : index + 2].tolist())
            graph = Graph(
                own.stop - own.start,
                grouped.edges[links],
                {column: values[own] for column, values in grouped.node_columns.items()},
                {column: values[links] for column, values in edge_columns.items()},
                grouped.node_ids[own],
            )
            # A group is labelled by the one value on its rows; several are kept side by side.
            record = graph_record(name, graph, "; ".join(sorted(values_in(label, links))) or None)
            record.error = grouped.errors.get(index, record.error)
            record.fields = {n: "; ".join(values_in(i, links)) for n, i in kept.items()} or None
            if name:
                yield record

    return Source(table.name, "graph", records(), facts, total=int((grouped.names != "").sum()))

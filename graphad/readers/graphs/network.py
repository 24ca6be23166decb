"""One large network in columns, whose nodes or time windows become the records."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphad.errors import InputError, listed
from graphad.readers.blocks import Block
from graphad.readers.graphs.collection import Graphs
from graphad.readers.records import Graph
from graphad.readers.tables.cells import ColumnCells, Origins, as_values
from graphad.readers.times import AmbiguousDatesError, Times, read_times
from graphad.support.arrays import Array
from graphad.support.limits import MAX_NETWORK_EDGES, MAX_NETWORK_NODES
from graphad.support.text import as_text, spelling_of


@dataclass(eq=False)
class Network:
    """``edges`` holds the source and target of each row, as positions among ``ids``.

    Attributes
    ----------
    is_target
        Which side each node is on, if the network is bipartite.
    weights
        The events that each row stands for, if not one.
    lines, node_lines
        Where each edge and each node stands in its file, if known. 0 is for a node not listed.
    headings
        The names of the source and target columns, if they have any.
    """

    name: str
    ids: pa.Array
    edges: Array
    edge_columns: Mapping[str, ColumnCells] = field(default_factory=dict)
    node_columns: Mapping[str, ColumnCells] = field(default_factory=dict)
    categorical: frozenset[str] = frozenset()
    directed: bool = True
    is_target: Array | None = None
    weights: Array | None = None
    weight_name: str | None = None
    lines: Array | None = None
    node_lines: Array | None = None
    headings: tuple[str, ...] = ()
    time_format: str | None = None
    origins: Origins = field(default_factory=Origins)

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def parsed_columns(self) -> dict[tuple[object, ...], Array]:
        """Hold each edge column that has been read as numbers, by how it was read."""
        return {}

    def names(self, nodes: Any) -> list[str]:
        return self.ids.take(np.asarray(nodes, np.int64)).to_pylist()

    def events(self, rows: Any = slice(None)) -> Array:
        return (np.broadcast_to(1.0, len(self.edges)) if self.weights is None else self.weights)[
            rows
        ]

    def edge_column(self, name: str, purpose: str = "") -> tuple[str, ColumnCells]:
        if (found := spelling_of(name, self.edge_columns)) is None:
            raise InputError(
                f"{self.name}: there is no edge column {name!r}{purpose}; "
                f"found {listed(self.edge_columns, 30)}"
            )
        return found, self.edge_columns[found]

    def refuse_rows(self, is_bad: Array, column: str, wanted: str) -> None:
        """Name the first edge whose cell in this column is not what is wanted."""
        if not len(rows := np.flatnonzero(is_bad)):
            return
        place = "the edge from {!r} to {!r}".format(*self.names(self.edges[rows[0]]))
        if self.lines is not None:
            place = f"line {self.origins.spell(self.lines[rows[0]])}"
        cell = as_text(self.edge_columns[column].take(rows[:1]).tolist()[0])[:40]
        more = f" (and {len(rows) - 1:,} more like it)" if len(rows) > 1 else ""
        raise InputError(f"{self.name}: {place}: {column!r} holds {cell!r}, not {wanted}{more}")

    def times(self, column: str, must_fit: bool = False) -> Times:
        """Read an edge column as times, by the ``time_format`` where it leaves doubt."""
        try:
            return read_times(self.edge_columns[column], self.time_format, must_fit)
        except AmbiguousDatesError as error:
            raise InputError(f"{self.name}: in the column {column!r}, {error}") from None

    def without_edge_columns(self, *names: str | None) -> "Network":
        kept = {name: cells for name, cells in self.edge_columns.items() if name not in names}
        return replace(self, edge_columns=kept)


def check_size(name: str, n_nodes: int, n_edges: int) -> None:
    for count, limit, noun in (
        (n_nodes, MAX_NETWORK_NODES, "nodes"),
        (n_edges, MAX_NETWORK_EDGES, "edges"),
    ):
        if count > limit:
            raise InputError(f"{name}: the network has more than the limit of {limit:,} {noun}")


def network_of(name: str, blocks: Sequence[Block]) -> Network:
    """From whatever a reader of graphs found. Several graphs are the pieces of one network."""
    if not blocks:
        raise InputError(f"{name}: there are no records")
    block = Block.join(blocks)
    if errors := block.errors:
        raise InputError(f"{name}: {errors[min(errors)]}")
    if any(isinstance(sample, Network) for sample in block.samples):
        if len(block) > 1:
            raise InputError(
                f"{name}: tables of edges and other graph files cannot make one network; save "
                "them all in one format"
            )
        return block.samples[0]
    wholes: list[Graph] = list(block.samples)
    check_size(name, sum(g.n_nodes for g in wholes), sum(len(g.edges) for g in wholes))
    graphs, ids = Graphs.of(wholes), []
    for title, graph in zip(block.ids, wholes, strict=True):
        own = np.arange(graph.n_nodes) if graph.node_ids is None else graph.node_ids
        prefix = f"{title}/" if len(wholes) > 1 else ""
        ids.append(pc.binary_join_element_wise(prefix, pa.array(own).cast(pa.string()), ""))
    shifts = np.repeat(graphs.node_offsets[:-1].astype(np.int32), graphs.counts("edge"))
    node_columns = dict(graphs.node_columns)
    if len(wholes) == 1 and wholes[0].node_labels is not None:
        node_columns["label"] = wholes[0].node_labels
    return Network(
        name,
        pa.concat_arrays(ids),
        graphs.edges + shifts[:, None],
        {title: as_values(cells) for title, cells in graphs.edge_columns.items()},
        {title: as_values(cells) for title, cells in node_columns.items()},
        graphs.categorical,
        bool(graphs.has_direction.all()),
    )


def with_two_sides(network: Network) -> Network:
    """Make two nodes of one that is both a source and a target. Sources come first."""
    n_nodes, (sources, targets) = len(network), network.edges.T
    sends, receives = (np.bincount(ends, minlength=n_nodes) > 0 for ends in (sources, targets))
    if not network.directed and (sends & receives).any():
        raise InputError(
            f"{network.name}: its edges have no direction, so --bipartite cannot tell sources "
            "from targets; leave it out, or list each side in a column of its own"
        )
    kept = np.concatenate([sends | ~receives, receives])
    numbers, copied = (kept.cumsum() - 1).astype(np.int32), np.flatnonzero(kept) % n_nodes
    return replace(
        network,
        ids=network.ids.take(copied),
        edges=np.column_stack([numbers[sources], numbers[targets + n_nodes]]),
        node_columns={name: cells.take(copied) for name, cells in network.node_columns.items()},
        directed=True,
        is_target=np.flatnonzero(kept) >= n_nodes,
    )

"""Graphs from one table of edges in any order, and optionally a table of nodes."""

import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphad.errors import GraphadWarning, InputError, listed
from graphad.readers.blocks import Block
from graphad.readers.graphs.collection import Graphs
from graphad.readers.ids import id_column, merged_spellings, respelled_as, without_float_marks
from graphad.readers.source import Findings, Source
from graphad.readers.tables.cells import ColumnCells, texts
from graphad.readers.tables.header import stands_over_codes
from graphad.readers.tables.names import USUAL_NAMES
from graphad.readers.tables.table import Table
from graphad.readers.tables.whole import WholeTable
from graphad.support.arrays import Array, bounded_runs, members_of, offsets_of
from graphad.support.numbering import numbered_texts
from graphad.support.text import plain_name

# Few enough edges that their nodes are looked up within the processor's cache.
_BLOCK_GRAPHS, _BLOCK_EDGES = 2048, 100_000


def has_endpoints(table: Table) -> bool:
    return table.find("source") is not None and table.find("target") is not None


def endpoints(table: Table) -> tuple[int, int]:
    source, target = table.find("source"), table.find("target")
    if source is not None and target is not None:
        return source, target
    columns = [at for at in range(len(table.header)) if at not in table.index_columns]
    if len(columns) == 2 and source is None and target is None:
        names = [table.header[at] for at in columns]
        # Two words may be a first edge, unless the nodes below them are numbered.
        is_sure = table.options.format == "edges" and stands_over_codes(names, table.head)
        if not table.has_header or is_sure or names == ["0", "1"]:
            return columns[0], columns[1]
    raise InputError(
        f"{table.name}: expected graphs, but cannot tell which of the columns "
        f"{listed(table.header, 30)} hold the edges; name them with --source, --target and "
        "--group, or if the file has no header say --format edgelist"
    )


def shared_ids(table: Table, ends: tuple[int, int]) -> tuple[str, str] | None:
    """Name the two columns if they share numbers, as users and items counted from 1 do."""
    names, (sources, targets) = (
        [table.header[at] for at in ends],
        ({*table.sample(at)} for at in ends),
    )
    is_usual = (
        plain_name(names[0]) in USUAL_NAMES["source"] or not table.has_header or names[0].isdigit()
    )
    if (
        is_usual
        or table.options.chosen("bipartite")
        or not any(map(str.isdigit, sources & targets))
    ):
        return None
    return names[0], names[1]


def _attributes(columns: dict[str, ColumnCells]) -> dict[str, Array]:
    """Hold text as NumPy objects, as the attributes of graphs are."""

    def as_objects(cells: pa.Array) -> Array:
        encoded = cells.dictionary_encode(null_encoding="encode")
        return np.array(texts(encoded.dictionary).to_pylist(), object)[encoded.indices]

    return {
        name: cells if isinstance(cells, np.ndarray) else as_objects(cells)
        for name, cells in columns.items()
    }


def warn_of_unlisted_nodes(place: str, column: str, n_listed: int, n_nodes: int) -> None:
    message = (
        f"{place}: column {column!r} lists {n_listed:,} of the {n_nodes:,} nodes; the attributes "
        "of the others are missing"
    )
    warnings.warn(message, GraphadWarning, stacklevel=2)


@dataclass
class _Nodes:
    """A table of nodes. ``groups`` is None where one row serves a node in every group."""

    names: pa.Array
    groups: pa.Array | None
    attributes: dict[str, Array]

    @staticmethod
    def of(
        table: Table, group_name: str | None, ends: list[pa.Array], facts: list[str]
    ) -> "_Nodes":
        group, known = (
            table.position(group_name) if group_name else None,
            pa.chunked_array(ends).unique(),
        )
        known, node = known.filter(pc.not_equal(known, "")), id_column(table, known, taken=group)
        whole = WholeTable.of(table, [node, group])
        names = pa.array([], pa.string()) if node is None else whole.texts[node]
        known, plain = without_float_marks(known, names)
        names = respelled_as(plain, known) if plain is names else names
        if node is None or not (count := pc.is_in(*without_float_marks(known, names)).true_count):
            raise InputError(
                f"{table.name}: none of the columns {listed(table.header, 30)} holds the edges' "
                f"nodes, which are written {listed(known[:3].to_pylist())}"
            )
        if count < len(known):
            warn_of_unlisted_nodes(table.name, table.header[node], count, len(known))
        keys = pa.table({str(at): cells for at, cells in whole.texts.items()})
        if len(repeats := whole.lines[keys.to_pandas().duplicated().to_numpy()]):
            raise InputError(f"{table.place(repeats[0])}: this node is listed twice")
        facts += [
            f"node column: {table.header[node]!r}",
            f"node attributes: {listed(whole.values)}",
        ]
        return _Nodes(
            names, None if group is None else whole.texts[group], _attributes(whole.values)
        )

    def at(self, rows: Array) -> dict[str, Array]:
        """The attributes in these rows, and missing values for -1."""
        return {
            name: np.where(rows < 0, np.nan if values.dtype.kind == "f" else "", values[rows])
            for name, values in self.attributes.items()
        }


class _Grouping:
    """The rows of a table, by the number of their group."""

    def __init__(self, owners: Array, n_groups: int) -> None:
        self.sizes = np.bincount(owners, minlength=n_groups)
        self.offsets = offsets_of(self.sizes)
        # Sorting each row's number along with its group is several times faster than an argsort.
        self._rows = np.sort(owners.astype(np.int64) << 32 | np.arange(len(owners))).astype(
            np.int32
        )

    def rows(self, groups: Array) -> tuple[Array, Array]:
        """The rows of some groups, and for each its group's position among them."""
        return self._rows[members_of(self.offsets, groups)], np.repeat(
            np.arange(len(groups)), self.sizes[groups]
        )


def _number_nodes(
    names: list[pa.Array], owners: Array, n_graphs: int
) -> tuple[Array, Array, pa.Array]:
    """Return each mention's node, where each graph's nodes start, and the nodes' names.

    The same name in two graphs is two nodes. A graph's nodes are in order of first mention.
    """
    encoded = pa.concat_arrays(names).dictionary_encode()
    distinct, numbers = merged_spellings(encoded.dictionary)
    size = len(distinct)
    mentions, keys = pd.factorize(owners * size + numbers[encoded.indices])
    order = np.argsort(keys // size, kind="stable")
    nodes = np.empty(len(keys), np.int32)
    nodes[order] = np.arange(len(keys))
    offsets = offsets_of(np.bincount(keys // size, minlength=n_graphs))
    return nodes[mentions], offsets, distinct.take(keys[order] % size)


def _joined_by_graph(cells: pa.Array, owners: Array, n_graphs: int, is_sorted: bool) -> list[Any]:
    """Each graph's distinct values side by side, or None where it has none."""
    pairs = pa.table({"graph": owners, "cell": cells}).filter(pc.not_equal(cells, ""))
    found = pairs.group_by("graph", use_threads=False).aggregate([("cell", "distinct")]).to_pydict()
    joined = ["; ".join(sorted(v) if is_sorted else v) for v in found["cell_distinct"]]
    return list(map(dict(zip(found["graph"], joined, strict=True)).get, range(n_graphs)))


def _made_in_pairs(block: Callable[[Array], Block], runs: Iterator[Array]) -> Iterator[Block]:
    """Make two blocks at a time. The threads end before a block is given, as its taker may fork."""
    while pair := list(islice(runs, 2)):
        with ThreadPoolExecutor(2) as threads:
            blocks = list(threads.map(block, pair))
        yield from blocks


def read_edge_table(table: Table, node_table: Table | None = None) -> Source:
    ends, group = endpoints(table), table.find("group")
    label = table.find("label_column")
    roles = {"group": group, "source": ends[0], "target": ends[1], "label": label}
    if len({group, *ends}) < 3:
        raise InputError(f"{table.name}: --group, --source and --target need a column each")
    facts, kept = table.describe(roles, "edge attributes"), table.kept()
    others = [at for at in range(len(table.header)) if at not in roles.values()]
    whole = WholeTable.of(table, {*roles.values(), *kept.values()}, others, takes_faults=True)
    edge_columns = _attributes(whole.values)
    sides, n_edges = without_float_marks(*(whole.texts[end] for end in ends)), len(whole.lines)
    group_name = None if group is None else table.header[group]
    nodes = _Nodes.of(node_table, group_name, sides, facts) if node_table else None
    if nodes:
        *sides, nodes.names = without_float_marks(*sides, nodes.names)
    # A table of nodes adds those without edges, if it says which graph they are in.
    lists_nodes = nodes is not None and (group is None or nodes.groups is not None)
    if group is None:
        names, owners = (
            pa.array([table.name]),
            np.zeros(n_edges + (len(nodes.names) if nodes else 0), int),
        )
    else:
        groups = [whole.texts[group], *([nodes.groups] if nodes and lists_nodes else [])]
        owners, names = numbered_texts(groups)
    is_named = pc.not_equal(names, "").to_numpy(zero_copy_only=False)
    if n_edges and not is_named.any():
        raise InputError(
            f"{table.name}: the column of groups, {group_name!r}, is blank in every row"
        )
    if not is_named.all():
        lines = map(table.origins.spell, whole.lines[~is_named[owners[:n_edges]]])
        message = f"left out for having no group: line {listed(lines)}"
        warnings.warn(f"{table.name}: {message}".replace("'", ""), GraphadWarning, stacklevel=2)
    blanks = pc.indices_nonzero(pc.or_(*(pc.equal(side, "") for side in sides))).to_pylist()
    faults = {
        row: f"line {table.origins.spell(whole.lines[row])}: an endpoint is blank" for row in blanks
    } | whole.faults
    errors = {int(owners[row]): faults[row] for row in sorted(faults, reverse=True)}
    edge_rows, node_rows = (_Grouping(part, len(names)) for part in np.split(owners, [n_edges]))

    def block(chosen: Array) -> Block:
        (rows, of_edges), (listings, of_listings) = edge_rows.rows(chosen), node_rows.rows(chosen)
        mentions = [side.take(rows) for side in sides] + (
            [nodes.names.take(listings)] if nodes else []
        )
        numbers, offsets, ids = _number_nodes(
            mentions, np.r_[of_edges, of_edges, of_listings], len(chosen)
        )
        edges = numbers[: 2 * len(rows)].reshape(2, -1).T - offsets[of_edges, None].astype(np.int32)
        listed_at = np.full(len(ids), -1)
        listed_at[numbers[2 * len(rows) :]] = listings
        if nodes and not lists_nodes:
            listed_at = pc.index_in(ids, nodes.names).fill_null(-1).to_numpy()
        attributes = {name: values[rows] for name, values in edge_columns.items()}
        starts = offsets_of(edge_rows.sizes[chosen])
        graphs = Graphs(
            offsets, starts, edges, nodes.at(listed_at) if nodes else {}, attributes, ids
        )

        def by_graph(column: int, is_sorted: bool = False) -> list[Any]:
            return _joined_by_graph(
                whole.texts[column].take(rows), of_edges, len(chosen), is_sorted
            )

        return Block.of(
            names.take(chosen),
            graphs,
            None if label is None else by_graph(label, is_sorted=True),
            {at: errors[owner] for at, owner in enumerate(chosen.tolist()) if owner in errors},
            {title: [text or "" for text in by_graph(at)] for title, at in kept.items()},
        )

    runs = bounded_runs(edge_rows.sizes, np.flatnonzero(is_named), _BLOCK_GRAPHS, _BLOCK_EDGES)
    findings = Findings(
        label_column=table.name_of(label),
        lacks_group=group is None,
        shared_ids=shared_ids(table, ends),
        uses_node_table=nodes is not None,
    )
    read_options = {"group": group_name} if group_name else {}
    return Source(
        table.name,
        "graphs",
        _made_in_pairs(block, runs),
        facts,
        total=int(is_named.sum()),
        read_options=read_options,
        findings=findings,
    )

"""One network from a table of edges, and a table of its nodes to go with any network."""

import warnings
from dataclasses import replace
from itertools import cycle

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphad.errors import GraphadWarning, InputError, listed
from graphad.readers.blocks import Block, counted_ids
from graphad.readers.graphs.edge_tables import endpoints, shared_ids, warn_of_unlisted_nodes
from graphad.readers.graphs.network import Network, check_size
from graphad.readers.ids import (
    NO_IDS,
    id_column,
    merged_spellings,
    respelled_as,
    warn_of_doubtful_ids,
    without_float_marks,
)
from graphad.readers.source import Findings, Source
from graphad.readers.tables.cells import ColumnCells
from graphad.readers.tables.table import Table
from graphad.readers.tables.whole import WholeTable
from graphad.support.arrays import Array
from graphad.support.numbering import numbered_texts, renumbered
from graphad.support.text import counted, plain_name, spelling_of

SIDES = ("source", "target")


def read_network_table(table: Table) -> Source:
    if len(set(ends := endpoints(table))) < 2:
        raise InputError(f"{table.name}: --source and --target need a column each")
    whole = WholeTable.of(table, ends)
    sides, columns, lines = (
        without_float_marks(*map(whole.texts.pop, ends)),
        whole.values,
        whole.lines,
    )
    if blanks := pc.indices_nonzero(pc.or_(*(pc.equal(side, "") for side in sides))):
        raise InputError(f"{table.place(lines[blanks[0].as_py()])}: an endpoint is blank")
    mentions, spellings = numbered_texts(sides)
    ids, numbers = merged_spellings(spellings)
    edges = np.column_stack(np.split(numbers.astype(np.int32)[mentions], 2))
    if (is_no_id := np.asarray(pc.is_in(ids, pa.array(NO_IDS)))).any():
        rows = np.flatnonzero(~is_no_id[edges].any(1))
        message = (
            f"{table.name}: skipped {counted(len(edges) - len(rows), 'rows')} with "
            f"{listed(ids.filter(is_no_id).to_pylist())} in place of a node"
        )
        warnings.warn(message, GraphadWarning, stacklevel=2)
        edges, lines, columns = (
            edges[rows],
            lines[rows],
            {name: cells.take(rows) for name, cells in columns.items()},
        )
    # Numbered again, so that nodes are in the order in which the rows mention them.
    numbers, order = renumbered(edges.ravel(), len(ids))
    check_size(table.name, len(order), len(edges))
    warn_of_doubtful_ids(ids, table.name)
    network = Network(
        table.name,
        ids.take(order),
        numbers.reshape(-1, 2),
        columns,
        lines=lines,
        origins=table.origins,
        headings=tuple(table.header[at] for at in ends),
    )
    facts = table.describe(dict(zip(SIDES, ends, strict=True)), "other edge columns")
    return Source(
        table.name,
        "graphs",
        [Block.of([table.name], [network])],
        facts,
        findings=Findings(shared_ids=shared_ids(table, ends)),
    )


def with_node_table(network: Network, table: Table, facts: list[str]) -> Network:
    """Add a table of attributes. Its nodes come first and in order, those without an edge too.

    The rows of a DataFrame that has no column of ids are the nodes 0, 1 and so on.
    """
    key = id_column(table, network.ids, network.headings)
    if key is None and not table.is_frame:
        raise InputError(
            f"{table.name}: say which of the columns {listed(table.header, 30)} holds the edges' "
            f"nodes, which are written {listed(network.ids[:3].to_pylist())}, with --id-column"
        )
    written, attributes, lines, _ = WholeTable.of(table, [key])
    title = "index" if key is None else table.header[key]
    ids, names = without_float_marks(
        network.ids, counted_ids(-1, len(lines)) if key is None else written[key]
    )
    names = respelled_as(names, ids)
    if blanks := pc.indices_nonzero(pc.equal(names, "")):
        raise InputError(f"{table.place(lines[blanks[0].as_py()])}: the node's id is blank")
    sides = _listed_sides(network, table, title, attributes, lines)
    listed_keys, own_keys = (
        _keys(names, sides),
        _keys(ids, None if sides is None else network.is_target),
    )
    first = pc.index_in(listed_keys, listed_keys).to_numpy()
    if len(repeats := np.flatnonzero(first != np.arange(len(first)))):
        raise InputError(
            f"{table.place(lines[repeats[0]])}: the node {names[repeats[0]].as_py()!r} is "
            f"listed twice, first on line {table.origins.spell(lines[first[repeats[0]]])}"
        )
    rows = pc.index_in(own_keys, listed_keys).fill_null(-1).to_numpy()
    _warn_of_mismatches(table, title, rows, has_attributes=bool(attributes.keys() - {"label"}))
    alone = np.setdiff1d(np.arange(len(names)), rows)
    rows = np.concatenate([rows, alone])
    order = np.argsort(np.where(rows < 0, len(names), rows), kind="stable")
    rows, old = rows[order], np.where(order < len(network), order, -1)
    is_target = network.is_target
    if is_target is not None:
        is_target = np.r_[is_target, np.zeros(len(alone), bool) if sides is None else sides[alone]]
    facts.append(f"node column: {title!r}")
    return replace(
        network,
        ids=pa.concat_arrays([ids, names.take(alone)]).take(order),
        edges=np.argsort(order).astype(np.int32)[network.edges],
        node_columns={name: at_rows(cells, old) for name, cells in network.node_columns.items()}
        | {name: at_rows(cells, rows) for name, cells in attributes.items()},
        is_target=None if is_target is None else is_target[order],
        node_lines=np.where(rows < 0, 0, lines[rows]),
    )


def at_rows(cells: ColumnCells, rows: Array) -> ColumnCells:
    """Take these rows of a column, with a missing value for -1."""
    if isinstance(cells, np.ndarray):
        return np.where(rows < 0, np.nan, cells[rows])
    return cells.cast(pa.string()).take(pa.array(rows, mask=rows < 0)).fill_null("")


def _keys(ids: pa.Array, is_target: Array | None) -> pa.Array:
    if is_target is None:
        return ids
    return pc.binary_join_element_wise(pc.if_else(is_target, "t", "s"), ids, "")


def side_words(network: Network) -> dict[str, str]:
    """The side that each word names, in lower case: its own name, or its column's in the edges."""
    words = map(str.casefold, (*network.headings, *SIDES))
    return dict(zip(words, cycle(SIDES)))


def _listed_sides(
    network: Network, table: Table, title: str, attributes: dict[str, ColumnCells], lines: Array
) -> Array | None:
    """Which rows are about targets, if the table says so by a column or by the name of its ids."""
    if network.is_target is None:
        return None
    headings = [*map(plain_name, network.headings or SIDES)]
    if name := spelling_of("side", attributes):
        cells = pd.Series(attributes.pop(name).tolist(), dtype=str).str.casefold()
        sides = cells.map(side_words(network))
        if len(bad := np.flatnonzero(sides.isna())):
            raise InputError(
                f"{table.place(lines[bad[0]])}: the side is {cells[bad[0]]!r}, not "
                "'source' or 'target'"
            )
        return (sides == SIDES[1]).to_numpy()
    if plain_name(title) in headings:
        return np.full(len(lines), plain_name(title) == headings[1])
    return None


def _warn_of_mismatches(table: Table, title: str, rows: Array, has_attributes: bool) -> None:
    found = rows[rows >= 0]
    if not len(found) and len(rows):
        raise InputError(
            f"{table.name}: none of the columns {listed(table.header, 30)} holds the edges' nodes"
        )
    if len(found) < len(rows) and has_attributes:
        warn_of_unlisted_nodes(table.name, title, len(found), len(rows))
    if shared := len(found) - len(np.unique(found)):
        message = (
            f"{table.name}: {shared:,} ids are both a source and a target, and both get that "
            "row; add a column 'side' that says source or target"
        )
        warnings.warn(message, GraphadWarning, stacklevel=2)

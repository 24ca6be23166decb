"""One network from a table of edges, and a table of its nodes to go with any network."""

import warnings
from collections.abc import Collection
from dataclasses import replace
from itertools import cycle

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphad.errors import GraphadWarning, InputError, listed
from graphad.readers.blocks import Block, counted_ids
from graphad.readers.graphs.edge_tables import (
    NODE_NAMES,
    endpoints,
    shared_ids,
    without_float_marks,
)
from graphad.readers.graphs.network import Network, Values, as_values, check_size
from graphad.readers.source import Findings, Source
from graphad.readers.tables.cells import Cells, is_numeric
from graphad.readers.tables.numbers import is_number
from graphad.readers.tables.table import Table
from graphad.support.arrays import Array
from graphad.support.text import is_id_name, plain_name, spelling_of

SIDES = ("source", "target")
_MOST_COLUMNS_TRIED = 50


def whole_columns(table: Table, as_text: Collection[int]) -> tuple[dict[int, Values], Array]:
    """Every column, and each row's line. One broken row would falsify others, so it stops all."""

    def cells(run: Cells, at: int) -> Values:
        column = run.columns[at]
        if at not in as_text and pa.types.is_timestamp(column.type):
            return column
        if at not in as_text and (is_numeric(column) or may_be_numbers[at]):
            return table.values(run, at)
        return run.text(at)

    positions = range(len(table.header))
    may_be_numbers = [any(map(is_number, table.sample(at)[:20] or ["0"])) for at in positions]
    parts: dict[int, list[Values]] = {at: [] for at in positions}
    lines, count = [], 0
    for run in table.runs():
        if run.faults:
            raise InputError(f"{table.name}: {run.faults[min(run.faults)]}")
        check_size(table.name, 0, count := count + len(run))
        lines.append(run.numbers.astype(np.uint32))
        for at, found in parts.items():
            found.append(cells(run, at))
    if not lines:
        raise InputError(f"{table.name}: there are no records")
    columns = {}
    for at in positions:
        found = parts.pop(at)
        whole = (np.concatenate if isinstance(found[0], np.ndarray) else pa.concat_arrays)(found)
        is_final = at in as_text or pa.types.is_timestamp(getattr(whole, "type", pa.null()))
        columns[at] = whole if is_final else as_values(whole)
    return columns, np.concatenate(lines)


def read_network_table(table: Table) -> Source:
    if len(set(ends := endpoints(table))) < 2:
        raise InputError(f"{table.name}: --source and --target need a column each")
    columns, lines = whole_columns(table, ends)
    sides = without_float_marks(*map(columns.pop, ends))
    if blanks := pc.indices_nonzero(pc.or_(*(pc.equal(side, "") for side in sides))):
        raise InputError(f"{table.place(lines[blanks[0].as_py()])}: an endpoint is blank")
    encoded = pa.chunked_array(sides).dictionary_encode().combine_chunks()
    # Numbered again, so that nodes are in the order in which the rows mention them.
    numbers, order = pd.factorize(encoded.indices.to_numpy().reshape(2, -1).T.ravel())
    check_size(table.name, len(order), 0)
    network = Network(
        table.name,
        encoded.dictionary.take(order),
        numbers.astype(np.int32).reshape(-1, 2),
        {table.header[at]: cells for at, cells in columns.items()},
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
    """The listed nodes come first and in order, those without an edge among them."""
    key = _key_column(network, table)
    columns, lines = whole_columns(table, [] if key is None else [key])
    title = "index" if key is None else table.header[key]
    ids, names = without_float_marks(
        network.ids, counted_ids(-1, len(lines)) if key is None else columns.pop(key)
    )
    attributes = {table.header[at]: cells for at, cells in columns.items()}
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


def at_rows(cells: Values, rows: Array) -> Values:
    """With a missing value for -1."""
    if isinstance(cells, np.ndarray):
        return np.where(rows < 0, np.nan, cells[rows])
    return cells.cast(pa.string()).take(pa.array(rows, mask=rows < 0)).fill_null("")


def _keys(ids: pa.Array, is_target: Array | None) -> pa.Array:
    if is_target is None:
        return ids
    return pc.binary_join_element_wise(pc.if_else(is_target, "t", "s"), ids, "")


def _key_column(network: Network, table: Table) -> int | None:
    """The column of ids, or None for a DataFrame whose rows are the nodes 0, 1 and so on.

    Counts and ages look like numbered nodes, so numbers are ids only first, or under such a name.
    """
    if table.options.id_column:
        return table.require(table.options.id_column)
    usual = [at for at in map(table.position, (*NODE_NAMES, *network.headings)) if at is not None]
    usual += [at for at, name in enumerate(table.header) if is_id_name(name)]
    known, matches = pd.Index(network.ids.unique().to_pandas()), {}
    for at in dict.fromkeys([*usual, *range(len(table.header))[:_MOST_COLUMNS_TRIED]]):
        cells = [cell.removesuffix(".0") for cell in table.sample(at)]
        count = int((known.get_indexer([*{*cells}]) >= 0).sum())
        is_text = not all(map(is_number, cells))
        if count and (at in usual or is_text or (at == 0 and 2 * count > len(cells))):
            matches[at] = count
    # The first rows of the right column may be mostly nodes without an edge.
    key = next((at for at in matches if 4 * matches[at] >= max(matches.values())), None)
    if key is None and usual:
        return usual[0]
    if key is None and not table.is_frame:
        raise InputError(
            f"{table.name}: say which of the columns {listed(table.header, 30)} holds the edges' "
            f"nodes, which are written {listed(network.ids[:3].to_pylist())}, with --id-column"
        )
    return key


def side_words(network: Network) -> dict[str, str]:
    """The side that each word names, in lower case: its own name, or its column's in the edges."""
    words = map(str.casefold, (*network.headings, *SIDES))
    return dict(zip(words, cycle(SIDES)))


def _listed_sides(
    network: Network, table: Table, title: str, attributes: dict[str, Values], lines: Array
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
        message = (
            f"{table.name}: column {title!r} lists {len(found):,} of the {len(rows):,} nodes; the "
            "attributes of the others are missing"
        )
        warnings.warn(message, GraphadWarning, stacklevel=2)
    if shared := len(found) - len(np.unique(found)):
        message = (
            f"{table.name}: {shared:,} ids are both a source and a target, and both get that "
            "row; add a column 'side' that says source or target"
        )
        warnings.warn(message, GraphadWarning, stacklevel=2)

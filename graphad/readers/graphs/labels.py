"""Labels for the nodes or windows of a network, from its own columns or a table beside it."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphad.errors import GraphadWarning, InputError, listed
from graphad.readers.ids import id_column, respelled_as
from graphad.readers.source import ReadOptions
from graphad.readers.tables.cells import ColumnCells, blank_as, texts
from graphad.readers.tables.names import USUAL_NAMES, flags_anomalies
from graphad.readers.tables.table import Table
from graphad.readers.tables.whole import WholeTable
from graphad.support.text import spelling_of


def label_name(name: str, columns: Mapping[str, Any], options: ReadOptions) -> str | None:
    """Find which of a network's columns holds its labels."""
    given = options.chosen("label_column")
    names = [given] if given else USUAL_NAMES["label_column"]
    found = next(filter(None, (spelling_of(wanted, columns) for wanted in names)), None)
    if options.label_column and not found and options.labels is None:
        raise InputError(f"{name}: there is no column {given!r}; found {listed(columns, 30)}")
    # A model that is scoring may have learned such a column as a feature.
    if found or given or options.remembered or not options.part:
        return found
    flags = (
        title for title, cells in columns.items() if flags_anomalies(title, _distinct_texts(cells))
    )
    return next(flags, None)


def _distinct_texts(cells: ColumnCells) -> Iterator[str]:
    yield from as_texts(cells).drop_null().unique().to_pylist()


def as_texts(cells: ColumnCells) -> pa.Array:
    """Spell a column as text, with None for a blank."""
    column = pa.array(cells, from_pandas=True) if isinstance(cells, np.ndarray) else cells
    encoded = column.dictionary_encode()
    return blank_as(texts(encoded.dictionary).take(encoded.indices).fill_null(""), None)


def labels_from(
    table: Table, ids: pa.Array, respell: Callable[[pa.Array], pa.Array] | None = None
) -> pa.Array:
    """Return the label of each id, or None. ``respell`` puts the table's ids in their form."""
    label = table.find("label_column")
    if label is None and len(table.header) != 2:
        raise InputError(
            f"{table.name}: say which of {listed(table.header)} holds the labels, with "
            "--label-column"
        )
    label = 1 if label is None else label
    key = id_column(table, ids, taken=label, respell=respell)
    # With two columns there is no other.
    key = 1 - label if key is None and len(table.header) == 2 else key
    columns, _, lines, _ = WholeTable.of(table, [key, label])
    written = pa.array([], pa.string()) if key is None else columns[key]
    written = respelled_as(respell(written) if respell else written, ids)
    if not len(strangers := written.filter(pc.invert(pc.is_in(written, ids)))) < len(written):
        raise InputError(f"{table.name}: none of its columns holds the ids of these records")
    if len(repeats := lines[written.to_pandas().duplicated().to_numpy()]):
        raise InputError(f"{table.place(repeats[0])}: this id is listed twice")
    if len(strangers):
        message = (
            f"{table.name}: {len(strangers):,} of its {len(written):,} ids match no record, such "
            f"as "
            f"{listed(strangers[:3].to_pylist())}"
        )
        warnings.warn(message, GraphadWarning, stacklevel=2)
    return blank_as(columns[label].take(pc.index_in(ids, written)), None)

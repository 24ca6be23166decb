"""Labels for the nodes or windows of a network, from its own columns or a table beside it."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from graphad.errors import InputError, listed
from graphad.readers.graphs.network import Values
from graphad.readers.graphs.network_tables import whole_columns
from graphad.readers.source import ReadOptions
from graphad.readers.tables.cells import blank_as, texts
from graphad.readers.tables.names import USUAL_NAMES, flags_anomalies
from graphad.readers.tables.table import Table
from graphad.support.arrays import Array
from graphad.support.text import spelling_of


def label_name(name: str, columns: Mapping[str, Any], options: ReadOptions) -> str | None:
    """Which of a network's columns holds its labels."""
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


def _distinct_texts(cells: Values) -> Iterator[str]:
    yield from as_texts(cells).drop_null().unique().to_pylist()


def as_texts(cells: Values) -> pa.Array:
    """With None for a blank."""
    column = pa.array(cells, from_pandas=True) if isinstance(cells, np.ndarray) else cells
    encoded = column.dictionary_encode()
    return blank_as(texts(encoded.dictionary).take(encoded.indices).fill_null(""), None)


def labels_from(table: Table, keys: Any, keys_of: Callable[[pa.Array], Any]) -> pa.Array:
    """A label or None for each of ``keys``. ``keys_of`` makes those from a column of text."""
    label = table.find("label_column")
    if label is None and len(table.header) != 2:
        raise InputError(
            f"{table.name}: say which of {listed(table.header)} holds the labels, with "
            "--label-column"
        )
    label = 1 if label is None else label
    columns, lines = whole_columns(table, range(len(table.header)))
    labels, wanted = columns.pop(label), pd.Index(keys)
    found = [pd.Index(keys_of(cells)) for cells in columns.values()]
    best = max(found, key=lambda own: own.unique().isin(wanted).sum(), default=wanted[:0])
    if not best.isin(wanted).any():
        raise InputError(f"{table.name}: none of its columns holds the ids of these records")
    if best.has_duplicates:
        raise InputError(f"{table.place(lines[best.duplicated()][0])}: this id is listed twice")
    rows: Array = best.get_indexer(wanted)
    return blank_as(labels.take(pa.array(rows, mask=rows < 0)), None)

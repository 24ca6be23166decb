"""Rows of features from a table."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphad.readers.source import Findings, Source
from graphad.readers.tables.cells import Cells
from graphad.readers.tables.names import flags_anomalies, is_index_name
from graphad.readers.tables.rows import Rows
from graphad.readers.tables.table import Table
from graphad.readers.times import read_times, spell_times


def read_feature_table(table: Table) -> Source:
    label, given_id, indexes = _find_label(table), table.find("id_column"), table.index_columns
    named = [at for at in indexes if not is_index_name(table.header[at])]
    name = named[0] if named and given_id is None else table.find_id([label])
    name = indexes[0] if name is None and indexes else name
    # A column that only looks like an id, such as store_id, may yet be a feature.
    features = [at for at in range(len(table.header)) if at not in (label, given_id, *indexes)]
    names = tuple(table.header[at] for at in features) if table.has_header else None
    labels = tuple(table.header[at] for at in features if table.is_frame and not names)
    spare = {table.header[at]: at for at in (*indexes, label) if at is not None}

    dated = {at for at in features if _holds_dates(table.sample(at), table.options.time_format)}

    def rows(run: Cells) -> Rows:
        columns = [table.values(run, at) for at in (*features, *spare.values())]
        for position, at in enumerate(features):
            if at in dated:
                columns[position] = _as_iso(run.text(at), table.options.time_format)
        return Rows(names, columns, len(run), tuple(spare), labels)

    roles = {f"index {number}": at for number, at in enumerate(indexes, 1) if at != name}
    facts = table.describe({"id": name, "label": label} | roles, "other columns")
    return Source(
        table.name,
        "table rows",
        table.blocks(name, label, rows),
        facts,
        findings=Findings(table.name_of(label)),
    )


def _find_label(table: Table) -> int | None:
    label = table.find("label_column")
    if label is not None or table.options.chosen("label_column"):
        return label
    flags = (at for at, name in enumerate(table.header) if flags_anomalies(name, table.sample(at)))
    return next(flags, None)


def _holds_dates(cells: list[str], format: str | None) -> bool:
    """Say whether a column is written in the format that the user gave, if any."""
    if format is None or format == "%s" or not cells:
        return False
    times = read_times(pa.array(cells), format, must_fit=True)
    return np.isfinite(times.seconds).mean() > 0.9


def _as_iso(cells: pa.Array, format: str | None) -> pa.Array:
    seconds = read_times(cells, format, must_fit=True).seconds
    return pc.if_else(np.isnan(seconds), cells, pa.array(spell_times(np.nan_to_num(seconds))))

"""The result table: one row a record, in input order."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphad.model.adapter import Adapter, Chunk, Remarks
from graphad.model.calibration import SURE_DECIMALS, Calibration
from graphad.readers.blocks import Block
from graphad.support.arrays import Array
from graphad.support.text import free_name

COLUMNS = ("row", "id", "anomaly_score", "p_value", "is_anomaly", "status", "message")
# Columns that results of some kind, or from several files, may have.
_RESERVED = (*COLUMNS, "smiles", "n_nodes", "n_edges", "file")


@dataclass(frozen=True)
class Scored:
    """Rows of results, with what later steps need to know of each and no user sees.

    Attributes
    ----------
    is_trained_on
        Whether the model was trained on the record.
    molfiles
        The record's own molfile, coordinates and all, if it has one and SDF is to be written.
    removed_by
        The name of the first filter that removes the record, or an empty one.
    """

    table: pa.Table
    is_trained_on: pa.Array
    molfiles: pa.Array
    removed_by: pa.Array

    def __len__(self) -> int:
        return len(self.table)

    @property
    def nbytes(self) -> int:
        return self.table.nbytes + self.molfiles.nbytes

    @property
    def hidden(self) -> pa.Table:
        return pa.table({part.name: getattr(self, part.name) for part in fields(self)[1:]})

    @staticmethod
    def of(table: pa.Table, hidden: pa.Table) -> "Scored":
        return Scored(table, *(column.combine_chunks() for column in hidden.columns))

    @staticmethod
    def join(parts: Sequence["Scored"]) -> "Scored":
        table = pa.concat_tables([part.table for part in parts], promote_options="default")
        return Scored.of(table, pa.concat_tables(part.hidden for part in parts))

    def take(self, positions: Array | pa.Array) -> "Scored":
        return Scored.of(self.table.take(positions), self.hidden.take(positions))


def score_columns(chunk: Chunk, scores: Array, kind_columns: dict[str, pa.Array]) -> pa.Table:
    """Make the result columns that need no calibration.

    ``scores`` has a value for each record of the chunk, and ``kind_columns`` are its kind's own.
    """
    block, failed = chunk.block, ~np.isfinite(scores)
    messages = np.where(failed, "its values are too large to score", "").astype(object)
    for position, text in chunk.remarks.notes.items():
        messages[position] = messages[position] or text
    for position, text in chunk.remarks.errors.items():
        messages[position] = text
    columns = {
        "id": block.about["id"],
        "anomaly_score": pa.array(scores, mask=failed),
        "message": pa.array(messages, pa.string()),
        **kind_columns,
    }
    for name, cells in block.fields.items():
        title = name
        while title in _RESERVED or title in columns or (title != name and title in block.fields):
            title = f"input_{title}"
        columns[title] = cells
    return pa.table(columns)


def no_rows(adapter: Adapter[Any]) -> Scored:
    """Make the results of a network that has no case."""
    chunk: Chunk[Any] = Chunk(Block.of([], []), None, np.zeros(0, np.int64), Remarks())
    table, nothing = (
        score_columns(chunk, np.zeros(0), adapter.result_columns(chunk)),
        pa.array([], pa.string()),
    )
    return Scored(table, pa.array([], pa.bool_()), nothing, nothing)


def finished(chunk: pa.Table, rows: Array, calibration: Calibration, level: float) -> pa.Table:
    """Add the row numbers, p-values and flags. ``level`` is the largest p-value to flag."""
    scores = chunk["anomaly_score"].to_numpy()
    failed, p_values = np.isnan(scores), calibration.p_values(scores)
    added = {
        "row": pa.array(rows, pa.int64()),
        "p_value": pa.array(p_values, mask=failed),
        "is_anomaly": pa.array(p_values <= level, mask=failed),
        "status": pa.array(["ok", "error"]).take(failed.astype(np.int8)),
    }
    names = dict.fromkeys([*COLUMNS, *chunk.column_names])
    return pa.table({name: added[name] if name in added else chunk[name] for name in names})


def by_score(table: pa.Table, ties: str, direction: str = "descending") -> pa.Array:
    """Order the rows by score, and then by the column ``ties``. Error rows come last."""
    steps = pc.round(pc.multiply(table["anomaly_score"], 10.0**SURE_DECIMALS))
    keys = pa.table({"score": steps, "tie": table[ties]})
    return pc.sort_indices(keys, [("score", direction), ("tie", "ascending")])


def ranked(table: pa.Table) -> pa.Table:
    """Add ``rank``, from 1 for the highest score. Ties go by id, which no order of rows changes."""
    order = by_score(table, ties="id")
    ranks = np.argsort(order.to_numpy()).astype(np.int32) + 1
    title = free_name("rank", table.column_names)
    table = table.rename_columns([title if n == "rank" else n for n in table.column_names])
    failed = table["anomaly_score"].is_null().to_numpy()
    return table.append_column("rank", pa.array(ranks, mask=failed))


def as_frame(table: pa.Table, index: Any) -> pd.DataFrame:
    """Convert results to a DataFrame, with the input's ``index`` if it has one.

    Pandas aligns on the index, so any but the input's would put results on the wrong rows.
    """
    nullable = {pa.bool_(): pd.BooleanDtype(), pa.int32(): pd.Int64Dtype()}
    frame = table.to_pandas(types_mapper=nullable.get)
    return frame if index is None else frame.set_axis(index)

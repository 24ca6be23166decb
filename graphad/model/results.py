"""The result table: one row a record, in input order."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphad.arrays import Array
from graphad.errors import GraphadWarning
from graphad.model.adapter import Chunk
from graphad.model.calibration import Calibration
from graphad.model.kind import Kind

COLUMNS = ("row", "id", "anomaly_score", "p_value", "is_anomaly", "status", "message")
# Columns that results of some kind, or from several files, may have.
_RESERVED = (*COLUMNS, "smiles", "n_nodes", "n_edges", "file")
# Marks the records that the model was trained on, until they have been counted.
TRAINED_ON = "\0trained on"


def scored_chunk(chunk: Chunk, scores: Array, own: dict[str, pa.Array]) -> pa.Table:
    """``scores`` has a value for each record of the chunk, and ``own`` its kind's columns."""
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
        **own,
    }
    for name, cells in block.fields.items():
        title = name
        while title in _RESERVED or title in columns or (title != name and title in block.fields):
            title = f"input_{title}"
        columns[title] = cells
    return pa.table(columns)


def size_column(chunk: Chunk, sizes: Array | None) -> pa.Array:
    """A count for each usable record, and none for the others."""
    values = np.full(len(chunk.block), -1, np.int32)
    values[chunk.usable] = -1 if sizes is None else sizes
    return pa.array(values, mask=values < 0)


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
    names = dict.fromkeys([*COLUMNS, *(n for n in chunk.column_names if n != TRAINED_ON)])
    return pa.table({name: added[name] if name in added else chunk[name] for name in names})


def count_trained_on(chunk: pa.Table) -> int:
    return pc.sum(chunk[TRAINED_ON], min_count=0).as_py() if TRAINED_ON in chunk.column_names else 0


def warn_of_trained_on(kind: Kind, count: int, scored: int) -> None:
    # The quiet nodes of one network look just like those of another.
    if count > (scored / 2 if kind.is_part else 0):
        warnings.warn(
            f"the model was trained on {count:,} of these {scored:,} records, so most of those "
            "score too low; to find the anomalies inside one set, use 'graphad scan'",
            GraphadWarning,
            stacklevel=3,
        )


def ranked(table: pa.Table) -> pa.Table:
    """Add ``rank``, from 1 for the highest score. Ties go by id, which no order of rows changes."""
    order = pc.sort_indices(table, [("anomaly_score", "descending"), ("id", "ascending")])
    ranks = np.argsort(order.to_numpy()).astype(np.int32) + 1
    title = "rank"
    while title in table.column_names:
        title = f"input_{title}"
    table = table.rename_columns([title if n == "rank" else n for n in table.column_names])
    return table.append_column(
        "rank", pa.array(ranks, mask=table["anomaly_score"].is_null().to_numpy())
    )


def as_frame(table: pa.Table, index: Any) -> pd.DataFrame:
    """Pandas aligns on the index, so any but the input's would put results on the wrong rows."""
    nullable = {pa.bool_(): pd.BooleanDtype(), pa.int32(): pd.Int64Dtype()}
    frame = table.to_pandas(types_mapper=nullable.get)
    return frame if index is None else frame.set_axis(index)

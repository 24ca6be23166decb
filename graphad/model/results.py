"""The result table: one row a record, in input order."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from graphad.arrays import Array
from graphad.model.adapter import Chunk
from graphad.model.calibration import Calibration

COLUMNS = ("row", "id", "anomaly_score", "p_value", "is_anomaly", "status", "message")
# Columns that results of some kind, or from several files, may have.
_RESERVED = (*COLUMNS, "smiles", "n_nodes", "n_edges", "file")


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
    names = dict.fromkeys([*COLUMNS, *chunk.column_names])
    return pa.table({name: added[name] if name in added else chunk[name] for name in names})


def as_frame(table: pa.Table, index: Any) -> pd.DataFrame:
    """Pandas aligns on the index, so any but the input's would put results on the wrong rows."""
    nullable = {pa.bool_(): pd.BooleanDtype(), pa.int32(): pd.Int64Dtype()}
    frame = table.to_pandas(types_mapper=nullable.get)
    return frame if index is None else frame.set_axis(index)

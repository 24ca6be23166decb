"""The result table: one row a record, in input order."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from graphad.calibration import Calibration
from graphad.inputs.adapter import Remarks
from graphad.records import Array, Record

COLUMNS = ("row", "id", "anomaly_score", "p_value", "is_anomaly", "status", "message")
# Columns that results of some kind, or from several files, may have.
_RESERVED = (*COLUMNS, "smiles", "n_nodes", "n_edges", "file")


def scored_chunk(
    records: Sequence[Record], scores: Array, remarks: Remarks, extra: dict[str, pa.Array]
) -> pa.Table:
    """The columns that depend on nothing but the records and the model."""
    messages = [""] * len(records)
    for position, text in (remarks.notes | remarks.errors).items():
        messages[position] = text
    columns = {
        "id": pa.array([record.id for record in records], pa.string()),
        "anomaly_score": pa.array(scores, mask=np.isnan(scores)),
        "message": pa.array(messages, pa.string()),
        **extra,
    }
    kept = list(
        dict.fromkeys(name for record in records if record.fields for name in record.fields)
    )
    for name in kept:
        title = name
        while title in _RESERVED or title in columns or (title != name and title in kept):
            title = f"input_{title}"
        columns[title] = pa.array([(r.fields or {}).get(name, "") for r in records], pa.string())
    return pa.table(columns)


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

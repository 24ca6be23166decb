"""Read back what ``graphad score`` wrote, and find its records in the input."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet

from graphad.datasets.formats import open_table
from graphad.datasets.source import ReadOptions, Source
from graphad.datasets.streams import InputFile
from graphad.detectors.results import COLUMNS
from graphad.errors import InputError
from graphad.records import Record

_NUMBERS = ("row", "anomaly_score", "n_nodes")
_BATCH = 100_000


def read_results(path: Path) -> pd.DataFrame:
    """The columns that the report needs, indexed by row, from any table that graphad reads."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such file")
    file = InputFile(path)
    if file.head.startswith(b"PAR1") and set(COLUMNS) <= set(
        pyarrow.parquet.read_schema(path).names
    ):
        names = [
            n
            for n in (*_NUMBERS, "is_anomaly", "message")
            if n in pyarrow.parquet.read_schema(path).names
        ]
        frame = pd.read_parquet(path, columns=names)
        return _indexed(path, frame.assign(is_anomaly=frame["is_anomaly"].eq(True)))
    table = open_table(file, ReadOptions(format="table"))
    places = {
        name: table.require(name) for name in ("row", "anomaly_score", "is_anomaly", "message")
    }
    if (size := table.position("n_nodes")) is not None:
        places["n_nodes"] = size
    rows, parts = table.rows(), []
    while lines := list(islice(rows, _BATCH)):
        part = pd.DataFrame(
            {name: [line.cells[at] for line in lines] for name, at in places.items()}
        )
        for name in set(_NUMBERS) & set(places):
            cells = [table.numbers.respell(cell, str(path)) for cell in part[name]]
            part[name] = pd.to_numeric(pd.Series(cells), errors="coerce")
        parts.append(part.assign(is_anomaly=part["is_anomaly"].str.lower() == "true"))
    return _indexed(path, pd.concat(parts))


def _indexed(path: Path, frame: pd.DataFrame) -> pd.DataFrame:
    rows = frame["row"]
    if not ((rows >= 1) & (rows % 1 == 0)).all() or rows.duplicated().any():
        raise InputError(f"{path}: the 'row' column should hold distinct whole numbers from 1")
    if frame["anomaly_score"].isna().all():
        raise InputError(f"{path}: no record has a score")
    return frame.set_index(rows.astype(np.int64)).sort_index()


def find_records(source: Source, rows: Collection[int]) -> tuple[dict[int, Record], int]:
    """Return the records at these rows, and how many the input has."""
    found, row = {}, 0
    for row, record in enumerate(source.records, 1):
        if row in rows:
            found[row] = record
    if len(found) < len(rows):
        raise InputError(
            f"{source.name} has {row:,} records, but the results have row {max(rows):,}"
        )
    return found, row


def errors_by_cause(results: pd.DataFrame) -> list[dict[str, Any]]:
    messages = results["message"][results["anomaly_score"].isna()]
    causes = [re.sub(r"'[^']*'$|\[[^\]]*\]|\d+([ ,]+\d+)*", "…", text) for text in messages]
    first = dict(zip(reversed(causes), reversed(messages.index), strict=True))
    return [
        {"cause": cause, "count": count, "row": first[cause], "example": messages[first[cause]]}
        for cause, count in Counter(causes).most_common()
    ]

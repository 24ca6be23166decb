"""The results that a report shows, from memory or a file, and their records in the input."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphad.errors import InputError
from graphad.readers.blocks import Block, only_rows
from graphad.readers.formats import open_table
from graphad.readers.source import ReadOptions, Source
from graphad.readers.streams import InputFile
from graphad.readers.tables.cells import Cells
from graphad.support.arrays import Array

_NUMBERS = ("row", "anomaly_score", "n_nodes")
_NEEDED = (*_NUMBERS, "is_anomaly", "message")
_MOST_FAILURES_LISTED = 100


def gathered(tables: Iterable[pa.Table], name: object) -> pd.DataFrame:
    """Join the tables into a frame of the columns that the report needs, indexed by row."""
    parts = [table.select([n for n in _NEEDED if n in table.column_names]) for table in tables]
    frame = pa.concat_tables(parts, promote_options="permissive").to_pandas()
    return _indexed(name, frame.assign(is_anomaly=frame["is_anomaly"].eq(True)))


def read_results(path: Path) -> pd.DataFrame:
    """Read a results file, in any table format that graphad reads."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such file")
    table = open_table(InputFile(path), ReadOptions(format="table"))
    names = [name for name in _NEEDED if name != "n_nodes" or table.position(name) is not None]

    def column(run: Cells, name: str) -> Any:
        if name in _NUMBERS:
            values = np.asarray(table.values(run, table.require(name)))
            return pd.to_numeric(values, errors="coerce")
        cells = run.text(table.require(name))
        return cells if name == "message" else pc.equal(pc.utf8_lower(cells), "true")

    return gathered((pa.table({n: column(run, n) for n in names}) for run in table.runs()), path)


def _indexed(path: object, frame: pd.DataFrame) -> pd.DataFrame:
    rows = frame["row"]
    if not ((rows >= 1) & (rows % 1 == 0)).all() or rows.duplicated().any():
        raise InputError(f"{path}: the 'row' column should hold distinct whole numbers from 1")
    if frame["anomaly_score"].isna().all():
        raise InputError(f"{path}: no record has a score; the first: {frame['message'].iloc[0]}")
    return frame.set_index(rows.astype(np.int64)).sort_index()


def find_records(
    source: Source, rows: Array, ids: Sequence[str]
) -> tuple[Block, int, list[tuple[Array, Block]]]:
    """Return the records at these ascending rows, and how many the input has.

    Also return, a block at a time, the rows and the records that have one of these ``ids``.
    """
    sizes, namesakes = list[int](), []

    def counted(block: Block) -> Block:
        if ids and len(
            found := np.flatnonzero(pc.is_in(block.about["id"], pa.array(ids)).to_numpy())
        ):
            namesakes.append((sum(sizes) + found + 1, block.take(found)))
        sizes.append(len(block))
        return block

    blocks = list(only_rows(map(counted, source.blocks), rows - 1))
    if rows[-1] > sum(sizes):
        raise InputError(
            f"{source.name} has {sum(sizes):,} records, but the results have row {rows[-1]:,}"
        )
    return Block.join(blocks), sum(sizes), namesakes


def errors_by_cause(results: pd.DataFrame) -> list[dict[str, Any]]:
    """List each cause of error with its count and its first few rows, the commonest first."""
    messages = results["message"][results["anomaly_score"].isna()]
    causes = [re.sub(r"'[^']*'$|\[[^\]]*\]|\d+([ ,]+\d+)*", "…", text) for text in messages]
    groups = sorted((group for _, group in messages.groupby(causes)), key=len, reverse=True)
    return [
        {"count": len(group), "rows": group[:_MOST_FAILURES_LISTED].to_dict()} for group in groups
    ]

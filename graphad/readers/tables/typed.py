"""Open a workbook, a Parquet file or a DataFrame as a ``Table``."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import python_calamine

from graphad.errors import InputError, listed
from graphad.readers.source import ReadOptions
from graphad.readers.streams import InputFile, check_unpacked_size, naming_read_errors
from graphad.readers.tables.cells import Cells, Line, texts
from graphad.readers.tables.header import stands_over_smiles
from graphad.readers.tables.table import HEAD_ROWS, Table
from graphad.support.limits import MAX_IN_MEMORY_BYTES
from graphad.support.text import as_text

_RUN_ROWS = 65_536


def workbook_table(file: InputFile, options: ReadOptions) -> Table:
    content = io.BytesIO(file.content())
    try:
        if zipfile.is_zipfile(content):
            check_unpacked_size(file.name, zipfile.ZipFile(content), MAX_IN_MEMORY_BYTES)
        content.seek(0)
        book = python_calamine.CalamineWorkbook.from_filelike(content)
        names = book.sheet_names
        if options.sheet and options.sheet not in names:
            raise InputError(
                f"{file.name}: no sheet is named {options.sheet!r}; found {listed(names)}"
            )
        if (wanted := options.sheet or options.remembered.get("sheet")) in names:
            names = [str(wanted)]
        sheets = {
            name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in names
        }
    except (python_calamine.CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{file.name}: the workbook cannot be read: {error}") from None
    filled = [name for name in names if sum(any(c != "" for c in row) for row in sheets[name]) > 1]
    with_smiles = [name for name in filled if _has_smiles_column(sheets[name])]
    chosen = with_smiles or filled or names
    if len(chosen) > 1:
        raise InputError(f"{file.name}: choose one of the sheets {listed(chosen)} with --sheet")
    rows = sheets[chosen[0]]
    for row, column, text in _error_cells(file.name, content, chosen[0]):
        rows += [[""] * len(rows[0]) for _ in range(row + 1 - len(rows))]
        rows[row][column : column + 1] = [text]
    margin = min(
        (next(i for i, c in enumerate(r) if c != "") for r in rows if any(c != "" for c in r)),
        default=0,
    )
    lines = [Line(n, list(map(as_text, row[margin:]))) for n, row in enumerate(rows, 1)]
    table = Table(
        file.name,
        lines[(options.header_line or 1) - 1 :],
        lambda width, number: [Cells.of(lines[number - 1 :], width)],
        replace(options, decimal=options.decimal or "."),
    )
    table.facts.insert(0, f"sheet: {chosen[0]!r}")
    return table


def _has_smiles_column(rows: list[list[Any]]) -> bool:
    lines = [Line(0, list(map(as_text, row))) for row in rows[:60]]
    return any(
        stands_over_smiles(line.cells, lines[at + 1 :]) for at, line in enumerate(lines[:30])
    )


def _error_cells(name: str, content: io.BytesIO, sheet: str) -> Iterator[tuple[int, int, str]]:
    """Calamine gives ``#DIV/0!`` as a blank. openpyxl does not, but is far slower."""
    if not zipfile.is_zipfile(content):
        return
    archive = zipfile.ZipFile(content)
    parts = (part for part in archive.namelist() if part.startswith("xl/worksheets/"))
    with naming_read_errors(name):
        if not any(b' t="e"' in archive.read(part) for part in parts):
            return
        import openpyxl

        for row in openpyxl.load_workbook(content, read_only=True, data_only=True)[
            sheet
        ].iter_rows():
            yield from ((c.row - 1, c.column - 1, str(c.value)) for c in row if c.data_type == "e")


def parquet_table(file: InputFile, options: ReadOptions) -> Table:
    def runs() -> Iterator[list[pa.Array]]:
        try:
            yield from (batch.columns for batch in parquet.iter_batches(_RUN_ROWS))
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{file.name}: the Parquet file is damaged: {error}") from None

    try:
        parquet = pyarrow.parquet.ParquetFile(file.seekable())
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file.name}: the Parquet file cannot be read: {error}") from None
    header = [n.replace("__index_level_0__", "index") for n in parquet.schema_arrow.names]
    table = _typed_table(file.name, header, runs(), options)
    with suppress(ValueError, TypeError, AttributeError):
        indexes = parquet.schema_arrow.pandas_metadata.get("index_columns")
        table.index_names = [
            n.replace("__index_level_0__", "index") for n in indexes if isinstance(n, str)
        ]
    return table


def frame_table(frame: pd.DataFrame, options: ReadOptions) -> Table:
    def arrow(column: pd.Series | pd.Index) -> pa.Array:
        if isinstance(column.dtype, pd.SparseDtype):
            column = pd.Series(np.asarray(column))
        if column.dtype.kind in "iufM" or isinstance(column.dtype, pd.StringDtype):
            return pa.table({"cells": pa.array(column)})[0].combine_chunks()
        return pa.array(map(as_text, column.tolist()), pa.string())

    index, has_names = frame.index, all(isinstance(name, str) for name in frame.columns)
    if is_indexed := index.name is not None and index.name not in frame.columns:
        frame = frame.reset_index()
    slices = (frame.iloc[start : start + _RUN_ROWS] for start in range(0, len(frame), _RUN_ROWS))
    runs = ([arrow(column) for _, column in part.items()] for part in slices if frame.size)
    table = _typed_table("the DataFrame", list(map(str, frame.columns)), runs, options)
    table.is_frame = True
    table.has_header, table.index_names = has_names, table.header[:is_indexed]
    if not index.equals(pd.RangeIndex(len(frame))):
        table.index_ids = texts(arrow(index))
    return table


def _typed_table(
    name: str, header: list[str], columns: Iterable[list[pa.Array]], options: ReadOptions
) -> Table:
    def numbered(start: int = 1) -> Iterator[Cells]:
        for run in columns:
            yield Cells(run, np.arange(start, start := start + len(run[0])))

    runs, options = numbered(), replace(options, decimal=options.decimal or ".")
    first = list(islice(runs, 1))
    head = first[0].lines(HEAD_ROWS) if first else []
    return Table(name, head, lambda *_: chain(first, runs), options, header, is_typed=True)

"""Open a workbook, a Parquet file or a DataFrame as a ``Table``."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import python_calamine

from graphad.datasets.source import ReadOptions
from graphad.datasets.streams import InputFile, check_unpacked_size
from graphad.datasets.table import Line, Table, names_smiles
from graphad.errors import InputError, listed
from graphad.inputs.columns import as_text
from graphad.limits import MAX_IN_MEMORY_BYTES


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
    with_smiles = [
        name
        for name in filled
        if any(names_smiles(str(cell)) for row in sheets[name][:30] for cell in row)
    ]
    chosen = with_smiles or filled or names
    if len(chosen) > 1:
        raise InputError(f"{file.name}: choose one of the sheets {listed(chosen)} with --sheet")
    rows = sheets[chosen[0]]
    margin = min(
        (next(i for i, c in enumerate(r) if c != "") for r in rows if any(c != "" for c in r)),
        default=0,
    )
    lines = (Line(n, list(map(as_text, row[margin:]))) for n, row in enumerate(rows, 1))
    table = Table(file.name, lines, replace(options, decimal=options.decimal or "."))
    table.facts.insert(0, f"sheet: {chosen[0]!r}")
    return table


def parquet_table(file: InputFile, options: ReadOptions) -> Table:
    def batches() -> Iterator[list[list[str]]]:
        try:
            for batch in parquet.iter_batches(8192):
                yield [_arrow_texts(column) for column in batch.columns]
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{file.name}: the Parquet file is damaged: {error}") from None

    try:
        parquet = pyarrow.parquet.ParquetFile(file.seekable())
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file.name}: the Parquet file cannot be read: {error}") from None
    header = [n.replace("__index_level_0__", "index") for n in parquet.schema_arrow.names]
    return _typed_table(file.name, header, batches(), options)


def frame_table(frame: pd.DataFrame, options: ReadOptions) -> Table:
    if frame.index.name is not None and frame.index.name not in frame.columns:
        frame = frame.reset_index()
    slices = (frame.iloc[start : start + 8192] for start in range(0, len(frame), 8192))
    batches = (
        [list(map(as_text, column.tolist())) for _, column in part.items()] for part in slices
    )
    return _typed_table("the DataFrame", list(map(str, frame.columns)), batches, options)


def _arrow_texts(column: Any) -> list[str]:
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        return column.fill_null("").to_pylist()
    return list(map(as_text, column.to_pylist()))


def _typed_table(
    name: str, header: list[str], batches: Iterable[list[list[str]]], options: ReadOptions
) -> Table:
    rows = chain.from_iterable(zip(*columns, strict=True) for columns in batches)
    lines = (Line(number, list(cells)) for number, cells in enumerate(rows, 1))
    return Table(
        name, lines, replace(options, decimal=options.decimal or "."), header, keeps_empty=True
    )

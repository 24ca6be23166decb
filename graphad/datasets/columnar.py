"""A whole table in memory as compact columns, for readers that must sort its rows."""

from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphad.datasets.table import Table
from graphad.errors import InputError
from graphad.records import Array

_BATCH = 65_536
TEXT = np.dtypes.StringDType()


@dataclass
class Columns:
    """``faults`` holds, by row, why that row's cells cannot be trusted."""

    table: Table
    cells: list[pa.ChunkedArray]
    line_numbers: Array
    faults: dict[int, str]

    @staticmethod
    def of(table: Table) -> "Columns":
        chunks: list[list[pa.Array]] = [[] for _ in table.header]
        numbers: list[Array] = []
        faults: dict[int, str] = {}
        rows = table.rows()
        while batch := list(islice(rows, _BATCH)):
            lines, cells, found = zip(*batch, strict=True)
            for column, values in zip(chunks, zip(*cells, strict=True), strict=True):
                column.append(pc.utf8_trim_whitespace(pa.array(values, pa.large_string())))
            if any(found):
                start = len(numbers) * _BATCH
                faults |= {start + i: f"line {lines[i]}: {f}" for i, f in enumerate(found) if f}
            numbers.append(np.array(lines, np.uint32))
        if not numbers:
            raise InputError(f"{table.name}: there are no records")
        return Columns(table, list(map(pa.chunked_array, chunks)), np.concatenate(numbers), faults)

    def is_blank(self, column: int) -> Array:
        return pc.equal(self.cells[column], "").to_numpy()

    def attribute(self, column: int) -> Array:
        """A column as floats if it is wholly numbers, and otherwise as text."""
        place = f"{self.table.name}: column {self.table.header[column]!r}"
        respell, parts = self.table.numbers.respell, []
        for chunk in self.cells[column].chunks:
            encoded = chunk.dictionary_encode()
            distinct = [respell(cell, place) for cell in encoded.dictionary.to_pylist()]
            parts.append(np.array(distinct, TEXT)[encoded.indices.to_numpy()])
        texts = np.concatenate(parts)
        try:
            return np.where(texts == "", "nan", texts).astype(np.float64)
        except ValueError:
            return texts


def encode(*columns: pa.ChunkedArray) -> tuple[Array, Array]:
    """Number the distinct texts of some columns in order of first appearance.

    Returns the number of every cell, column after column, and the text of every number.
    """
    encoded = pa.chunked_array([c for column in columns for c in column.chunks]).dictionary_encode()
    codes = np.concatenate([chunk.indices.to_numpy() for chunk in encoded.chunks])
    distinct = encoded.chunks[-1].dictionary
    pieces = (
        distinct[start : start + _BATCH].to_pylist() for start in range(0, len(distinct), _BATCH)
    )
    return codes, np.concatenate([np.array(piece, TEXT) for piece in pieces])


def without_float_marks(*columns: pa.ChunkedArray) -> list[pa.ChunkedArray]:
    """One blank makes pandas write a column of whole numbers as ``7.0``, and its twin as ``7``."""

    def is_all(column: pa.ChunkedArray, pattern: str) -> bool:
        return all(pc.all(pc.match_substring_regex(c, pattern)).as_py() for c in column.chunks)

    marked = [is_all(column, r"^(-?\d+\.0)?$") for column in columns]
    others = [column for column, is_marked in zip(columns, marked, strict=True) if not is_marked]
    if not any(marked) or not others or not all(is_all(c, r"^(-?\d+)?$") for c in others):
        return list(columns)
    return [pc.replace_substring(column, ".0", "") for column in columns]

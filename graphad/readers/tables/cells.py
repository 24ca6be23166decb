"""A run of a table's rows, as columns of cells."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphad.support.arrays import Array
from graphad.support.text import as_text


class Line(NamedTuple):
    """One row with its line number. ``fault`` says why its cells cannot be trusted."""

    number: int
    cells: list[str]
    fault: str | None = None


@dataclass(frozen=True)
class Origins:
    """The files of a table whose lines are numbered through, and the lines before each."""

    names: Sequence[str] = ()
    offsets: Sequence[int] = ()

    def file_of(self, number: int) -> int:
        return bisect_left(self.offsets, number) - 1

    def spell(self, number: int) -> str:
        """A line's number, as ``7``, or as ``7 of monday.csv`` where there are several files."""
        if not self.names:
            return str(number)
        file = self.file_of(number)
        return f"{number - self.offsets[file]} of {self.names[file]}"


@dataclass
class Cells:
    """Each column is an Arrow array of text, or of numbers where the input has types.

    Attributes
    ----------
    numbers
        The line number of each row.
    faults
        By position, why a row's cells cannot be trusted.
    is_trimmed
        Whether it is known that no cell has white space around it.
    """

    columns: list[Any]
    numbers: Array
    faults: dict[int, str] = field(default_factory=dict)
    is_trimmed: bool = False

    @staticmethod
    def of(lines: Sequence[Line], width: int) -> "Cells":
        """Bring each line to the table's width, with a fault if it had another."""
        rows, faults = [], {}
        for position, (_, cells, fault) in enumerate(lines):
            if len(cells) < width or "".join(cells[width:]).strip():
                only = "only " * (len(cells) < width)
                fault = fault or f"it has {only}{len(cells)} fields where the table has {width}"
            if fault:
                faults[position] = f"line {lines[position].number}: {fault}"
            rows.append((cells + [""] * width)[:width])
        columns = [pa.array(cells, pa.string()) for cells in zip(*rows, strict=True)]
        return Cells(columns, np.array([line.number for line in lines]), faults)

    def __len__(self) -> int:
        return len(self.numbers)

    def lines(self, count: int) -> list[Line]:
        rows = zip(*(texts(column[:count]).to_pylist() for column in self.columns), strict=True)
        return list(map(Line, self.numbers[:count].tolist(), map(list, rows)))

    def text(self, column: int) -> pa.Array:
        found = texts(self.columns[column])
        return found if self.is_trimmed else pc.utf8_trim_whitespace(found)

    def has_row(self, cells: Sequence[str]) -> bool:
        matching = True
        for column, cell in zip(range(len(self.columns)), cells, strict=False):
            matching = pc.and_(matching, pc.equal(self.text(column), cell.strip()))
            if not pc.any(matching).as_py():
                return False
        return True


def is_numeric(column: Any) -> bool:
    return pa.types.is_integer(column.type) or pa.types.is_floating(column.type)


def texts(column: pa.Array) -> pa.Array:
    """Spell a column of any type as ``as_text`` spells each of its cells."""
    if column.type in (pa.string(), pa.large_string()) or pa.types.is_integer(column.type):
        return column.cast(pa.string()).fill_null("")
    return pa.array(map(_spelled, column), pa.string())


def _spelled(cell: pa.Scalar) -> str:
    try:
        return as_text(cell.as_py())
    except (OverflowError, ValueError):
        return f"a {cell.type} out of range"


def blank_as(column: pa.Array, other: Any) -> pa.Array:
    return pc.if_else(pc.equal(column, ""), other, column)

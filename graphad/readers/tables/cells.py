"""A run of a table's rows, as columns of cells."""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphad.support.arrays import Array, positions_in
from graphad.support.text import as_text

# A whole column: numbers in NumPy, or else text or times in Arrow.
ColumnCells = Any


class Line(NamedTuple):
    """One row with its line number. ``fault`` says why its cells cannot be trusted."""

    number: int
    cells: list[str]
    fault: str | None = None

    @property
    def is_filled(self) -> bool:
        return bool(self.fault or "".join(self.cells).strip())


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
    short_lines
        The lines whose only fault is that they lack their last cells.
    """

    columns: list[Any]
    numbers: Array
    faults: dict[int, str] = field(default_factory=dict)
    is_trimmed: bool = False
    short_lines: frozenset[int] = frozenset()
    _texts: dict[int, pa.Array] = field(default_factory=dict, init=False, repr=False)

    @staticmethod
    def of(lines: Sequence[Line], width: int) -> "Cells":
        """Bring each line to the table's width, with a fault if it had another."""
        rows, faults, lines = [], {}, [line for line in lines if line.is_filled]
        for position, (_, cells, fault) in enumerate(lines):
            if len(cells) < width or "".join(cells[width:]).strip():
                count = f"only {len(cells)}" if len(cells) < width else len(cells)
                fault = fault or f"it has {count} fields where the table has {width}"
            if fault:
                faults[position] = f"line {lines[position].number}: {fault}"
            rows.append((cells + [""] * width)[:width])
        columns = [pa.array([row[at] for row in rows], pa.string()) for at in range(width)]
        numbers = np.array([line.number for line in lines], np.int64)
        short = frozenset(
            line.number for line in lines if len(line.cells) < width and not line.fault
        )
        return Cells(columns, numbers, faults, short_lines=short)

    def __len__(self) -> int:
        return len(self.numbers)

    def lines(self, count: int) -> list[Line]:
        rows = zip(*(texts(column[:count]).to_pylist() for column in self.columns), strict=True)
        return list(map(Line, self.numbers[:count].tolist(), map(list, rows)))

    def text(self, column: int) -> pa.Array:
        if column not in self._texts:
            found = texts(self.columns[column])
            self._texts[column] = found if self.is_trimmed else pc.utf8_trim_whitespace(found)
        return self._texts[column]

    def rows_like(self, cells: Sequence[str]) -> Array:
        """Find the rows that start with these cells."""
        rows = np.arange(len(self))
        for at, cell in enumerate(cells[: len(self.columns)]):
            column = pc.utf8_trim_whitespace(self.columns[at].take(rows)) if at else self.text(at)
            rows = rows[pc.equal(column, cell.strip()).to_numpy(zero_copy_only=False)]
            if not len(rows):
                break
        return rows

    def take(self, rows: Array) -> "Cells":
        places = positions_in(rows, np.array([*self.faults], int)).tolist()
        faults = {
            at: fault for at, fault in zip(places, self.faults.values(), strict=True) if at >= 0
        }
        columns = [column.take(rows) for column in self.columns]
        return replace(self, columns=columns, numbers=self.numbers[rows], faults=faults)

    def without(self, rows: Collection[int]) -> "Cells":
        return self.take(np.delete(np.arange(len(self)), list(rows))) if rows else self

    def with_lines(self, lines: Sequence[Line]) -> "Cells":
        """Add rows of any width to these faultless ones, each in its place."""
        if not len(more := Cells.of(lines, len(self.columns))):
            return self
        columns = list(map(pa.concat_arrays, zip(more.columns, self.columns, strict=True)))
        numbers = np.concatenate([more.numbers, self.numbers])
        return replace(more, columns=columns, numbers=numbers).take(np.argsort(numbers))

    def faults_but_short_lines(self) -> dict[int, str]:
        """Return the faults, less those of rows that only lack their last cells."""
        return {at: f for at, f in self.faults.items() if self.numbers[at] not in self.short_lines}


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


def matches(column: pa.Array, pattern: str) -> Array:
    return pc.match_substring_regex(column, pattern).to_numpy(zero_copy_only=False)


def spread_sample(cells: ColumnCells, size: int = 200) -> ColumnCells:
    """Take about so many evenly spaced cells."""
    return cells.take(np.arange(0, len(cells), len(cells) // size + 1))


def as_values(cells: Any) -> ColumnCells:
    """Return a column as floats if it is wholly numbers and blanks, and otherwise as text."""
    if isinstance(cells, np.ndarray):
        if cells.dtype.kind in "fiu":
            return cells.astype(np.float64, copy=False)
        cells = pa.array(map(as_text, cells), pa.string())
    try:
        # Arrow is slow to fail on much text, so a few cells are tried first.
        blank_as(cells[:20], None).cast(pa.float64())
        return blank_as(cells, None).cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return cells

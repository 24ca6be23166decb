"""Several files as one table: daily exports, or the parts that Spark, Dask and Arrow write."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from graphad.errors import InputError, listed
from graphad.readers.listing import in_natural_order, name_within, partition_cells
from graphad.readers.tables.cells import Cells, Line, Origins, is_numeric, texts
from graphad.readers.tables.dialect import Dialect
from graphad.readers.tables.header import is_plainly_a_header
from graphad.readers.tables.numbers import NumberStyle
from graphad.readers.tables.table import HEAD_ROWS, EmptyTableError, Table
from graphad.support.text import spelling_of


@dataclass
class _Part:
    """What a first look at one file found.

    Attributes
    ----------
    types
        Each column's type by name: the file's own columns in order, and then ``constants``.
    constants
        The columns that its subfolders stand for.
    first_row
        A row that, in the file alone, would be taken for a header.
    """

    path: Path
    name: str
    types: dict[str, pa.DataType]
    constants: dict[str, str]
    first_row: Line | None = None
    numbers: NumberStyle | None = None


class JoinedTable(Table):
    """The rows of each file in turn. Columns match by name, and one file is open at a time.

    A file without a header continues the first, as the pieces that ``split`` makes do.
    """

    def __init__(
        self, name: str, folder: Path, paths: list[Path], open_table: Callable[[Path], Table]
    ) -> None:
        self._open, self._folder, self._parts = open_table, folder, list[_Part]()
        head: list[Line] = []
        first = None
        for path in in_natural_order(paths):
            try:
                table = open_table(path)
            except EmptyTableError as error:
                if first and error.header_line and _is_row(error.header_line, [], first):
                    self._add_part(path, first.header, [], error.header_line)
                continue
            first = first or table
            self._look_at(path, table, first)
        if first is None:
            raise InputError(f"{name}: there are no records")
        self._types = self._shared_types(name)
        self._offsets: list[int] = []
        self.origins = Origins([part.name for part in self._parts], self._offsets)
        self._has_lines, runs, looked_at = not first.is_typed, self._all_runs(), []
        while len(head) < HEAD_ROWS and (run := next(runs, None)) is not None:
            looked_at.append(run)
            head += run.lines(HEAD_ROWS - len(head))
        header = list(self._types)
        super().__init__(
            name,
            head,
            lambda *_: chain(looked_at, runs),
            first.options,
            header,
            Dialect(delimiter=first.dialect.delimiter),
            is_typed=True,
        )
        self.has_header, self.index_names = first.has_header, first.index_names
        self.facts = ["the files are read as one table", *first.facts]

    def fraction(self) -> float:
        return len(self._offsets) / len(self._parts)

    def _look_at(self, path: Path, table: Table, first: Table) -> None:
        names, first_row = table.header, None
        if (
            table is not first
            and table.header_line
            and _is_row(table.header_line, table.head, first)
        ):
            first_row = table.header_line
        if first_row or (not table.has_header and len(names) == len(first.header)):
            names = first.header
        respelled = [spelling_of(name, first.header) or name for name in names]
        names = respelled if len(set(respelled)) == len(names) else names
        types = [column.type for column in next(table.runs()).columns] if table.is_typed else []
        self._add_part(path, names, types, first_row).numbers = table.numbers

    def _add_part(
        self, path: Path, names: list[str], types: list[pa.DataType], first_row: Line | None
    ) -> _Part:
        own = dict(zip(names, types or [pa.string()] * len(names), strict=True))
        constants = {n: v for n, v in partition_cells(path, self._folder).items() if n not in own}
        all_types = own | dict.fromkeys(constants, pa.string())
        self._parts.append(
            _Part(path, name_within(path, self._folder), all_types, constants, first_row)
        )
        return self._parts[-1]

    def _shared_types(self, name: str) -> dict[str, pa.DataType | None]:
        """Each column's type, or None where the files differ and it must be read as text."""
        leader = self._parts[0]
        for part in self._parts:
            # pandas stores an index only where it is not 0, 1, 2 and so on.
            if (part.types.keys() ^ leader.types.keys()) - {"index"}:
                raise InputError(
                    f"{name}: {part.name} has the columns {listed(part.types)}, and {leader.name} "
                    f"has {listed(leader.types)}; the files of one table need the same columns"
                )
        shared = {}
        for column in leader.types:
            if all(column in part.types for part in self._parts):
                types = {part.types[column] for part in self._parts} - {pa.null()}
                shared[column] = types.pop() if len(types) == 1 else None
        return shared

    def _all_runs(self) -> Iterator[Cells]:
        offset = 0
        for part in self._parts:
            self._offsets.append(offset)
            for run in self._runs_of(part):
                constants = [pa.repeat(value, len(run)) for value in part.constants.values()]
                columns = dict(zip(part.types, [*run.columns, *constants], strict=True))
                offset = self._offsets[-1] + int(run.numbers[-1])
                yield replace(
                    run,
                    columns=[_as_type(columns[name], type) for name, type in self._types.items()],
                    numbers=run.numbers + self._offsets[-1],
                    short_lines=frozenset(line + self._offsets[-1] for line in run.short_lines),
                    faults={at: f"{part.name}: {fault}" for at, fault in run.faults.items()},
                )

    def _runs_of(self, part: _Part) -> Iterator[Cells]:
        if part.first_row:
            yield Cells.of([part.first_row], len(part.first_row.cells))
        if part.numbers:
            yield from filter(len, self._open(part.path).runs())

    def _line_names(self, run: Cells) -> Any:
        return list(map(self.origins.spell, run.numbers.tolist())) if self._has_lines else None

    def values(self, run: Cells, column: int) -> Any:
        if is_numeric(run.columns[column]):
            return super().values(run, column)
        # Files may differ in their decimal mark, and a short one may not show which it has.
        file = self.origins.file_of(run.numbers[0])
        part = self._parts[file]
        style = part.numbers if part.numbers and part.numbers.mark else self.numbers
        place, lines = f"{self.name}: {part.name}", run.numbers - self._offsets[file]
        return self._amount_readers[column].respell(run.text(column), place, lines, style)


def _is_row(line: Line, below: list[Line], first: Table) -> bool:
    """Whether what a later file has for a header is a row of the table that ``first`` starts."""
    return (
        len(line.cells) == len(first.header)
        and not any(spelling_of(cell, first.header) for cell in line.cells)
        and not is_plainly_a_header(line.cells, below)
    )


def _as_type(column: pa.Array, type: pa.DataType | None) -> pa.Array:
    return texts(column) if type is None else column.cast(type)

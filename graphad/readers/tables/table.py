"""A header and columns of cells, whatever the file. Molecules, edges and rows come from one."""

import operator
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice, takewhile
from typing import Any

import pyarrow as pa

from graphad.errors import InputError, listed
from graphad.readers.blocks import Block, Samples, counted_ids
from graphad.readers.source import ReadOptions
from graphad.readers.tables.cells import Cells, Line, Origins, blank_as, is_numeric, texts
from graphad.readers.tables.dialect import Dialect
from graphad.readers.tables.extra_rows import ExtraRows, holds_units
from graphad.readers.tables.header import commented_header, counts_columns, has_levels
from graphad.readers.tables.names import USUAL_NAMES, distinct_names, is_index_name, names_smiles
from graphad.readers.tables.numbers import AmountReader, NumberStyle, is_number
from graphad.readers.tables.titles import find_header
from graphad.support.parallel import ThreadPool
from graphad.support.text import counted, is_id_name, plain_name, spelling_of

HEAD_ROWS = 200
_NAME_COLUMNS = ("name", "title", "compound", "compoundname", "moleculename", "molname")
# Given the table's width and the number of its first line of data, all its rows.
Body = Callable[[int, int], Iterable[Cells]]


class EmptyTableError(InputError):
    """A table has no rows, unless the line that was taken for its header is one."""

    def __init__(self, message: str, header_line: Line | None = None) -> None:
        super().__init__(message)
        self.header_line = header_line


class Table:
    """A header, a look at the first rows in ``head``, and all the rows as a stream from ``runs``.

    ``lines`` is read for the head alone. A table that ``is_typed`` loses no row for being empty, a
    total or a repeat of the header. ``opening`` is the first lines of a text as they are written.
    """

    # For a DataFrame or its Parquet file: the columns that its index became, and its rows' ids.
    is_frame = False
    index_names: Sequence[str] = ()
    index_ids: pa.Array | None = None
    origins = Origins()

    def __init__(
        self,
        name: str,
        lines: Iterable[Line],
        body: Body,
        options: ReadOptions,
        header: list[str] | None = None,
        dialect: Dialect | None = None,
        is_typed: bool = False,
        opening: Sequence[str] = (),
    ) -> None:
        self.name, self.options, self.dialect = name, options, dialect or Dialect()
        self._body, self.is_typed, self._may_have_extras = body, is_typed, header is None
        self.head = list(islice((line for line in lines if is_typed or line.is_filled), HEAD_ROWS))
        self.facts: list[str] = []
        self.header_line: Line | None = None
        if header is None and self.head:
            header = self._take_header(opening)
        if not self.head:
            raise EmptyTableError(f"{name}: there are no records", self.header_line)
        self.has_header, self._written_header = header is not None, header
        widths = Counter(len(line.cells) for line in self.head if line.cells)
        if not widths and not header:
            raise InputError(f"{name}: line {self.head[0].number}: {self.head[0].fault}")
        width = max(widths, key=widths.__getitem__, default=0)
        self.header = distinct_names(header or [f"column {i + 1}" for i in range(width)])
        if self.dialect.encoding:
            self.dialect = replace(self.dialect, decimal=self.numbers.mark)
            self.facts.insert(0, self.dialect.describe())

    def _take_header(self, opening: Sequence[str]) -> list[str] | None:
        """Remove any title, header and row of units from the head, and return the header."""
        start, header = find_header(self.head, self.options, self.dialect.delimiter, opening)
        self.header_line = self.head[start] if header else None
        number = self.head[start].number if header else 0
        if (wanted := self.options.header_line) and number != wanted:
            raise InputError(f"{self.name}: line {wanted} is empty or broken, so it is no header")
        del self.head[: start + (header is not None)]
        if header and has_levels(header, self.head):
            raise InputError(
                f"{self.name}: line {self.head[0].number} is a second line of the header, as "
                f"pandas "
                "writes for columns with levels; join the levels into one name for each column"
            )
        if header is None and self.options.header_row is None:
            header = commented_header(opening, self.head, self.dialect.delimiter)
            if header:
                start, number = max(start - 1, 0), self.head[0].number - 1
        if header and counts_columns(header, self.head):
            self.facts.append(f"the line {','.join(header[:4])} is taken as the header")
        if start and not wanted:
            self.facts.append(f"skipped {counted(start, 'title lines')} above the table")
        if header and holds_units(self.head):
            self.facts.append(f"skipped line {self.head.pop(0).number}, which holds units")
        self.dialect = replace(self.dialect, header_line=number)
        return header

    @property
    def index_columns(self) -> list[int]:
        """Those that label the rows, and so are no features and no ends of edges."""

        def is_index(at: int) -> bool:
            has_fractions = any(re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", c) for c in self.sample(at))
            return is_index_name(self.header[at]) and not has_fractions

        leading = len(list(takewhile(is_index, range(len(self.header) - 1))))
        return [
            at for at, name in enumerate(self.header) if at < leading or name in self.index_names
        ]

    def runs(self, on_two_threads: bool = False) -> Iterator[Cells]:
        """Stream the rows that are records, once.

        ``on_two_threads`` is faster, and is only for a caller that forks no worker until the end.
        """
        width, header = len(self.header), self._written_header
        runs = self._body(width, self.head[0].number)
        if self.is_typed:
            yield from runs
            return
        idle_rows = [[""] * width]
        # A row may well equal a header of numbers, or the name of a lone column of words.
        if header and not all(map(is_number, header)) and (width > 1 or names_smiles(header[0])):
            idle_rows.append(header)
        extras = ExtraRows(self.name, self.numbers, list(map(self.sample, range(width))))

        def records_of(run: Cells) -> Cells:
            idle = {at for cells in idle_rows for at in run.rows_like(cells).tolist()}
            run = run.without(idle - run.faults.keys())
            return run.without(extras.find(run)) if len(run) and self._may_have_extras else run

        if on_two_threads:
            with closing(ThreadPool(records_of)) as beside:
                yield from filter(len, beside.map(operator.call, runs))
        else:
            yield from filter(len, map(records_of, runs))

    def blocks(
        self, name: int | None, label: int | None, samples_of: Callable[[Cells], Samples]
    ) -> Iterator[Block]:
        """A record for each row, with its id and label from these columns."""

        def stream(kept: dict[str, int], start: int = 0) -> Iterator[Block]:
            for run in self.runs():
                ids, samples = counted_ids(start, len(run)), samples_of(run)
                if name is not None:
                    ids = blank_as(run.text(name), ids)
                elif self.index_ids is not None:
                    ids = self.index_ids[start : start + len(run)]
                labels = None if label is None else blank_as(run.text(label), None)
                fields = {title: texts(run.columns[at]) for title, at in kept.items()}
                yield Block.of(
                    ids,
                    samples,
                    labels,
                    run.faults,
                    fields,
                    self._line_names(run),
                )
                start += len(run)

        return stream(self.kept())

    def place(self, line: int) -> str:
        """Name one of the table's lines in a message."""
        return f"{self.name}: line {self.origins.spell(line)}"

    def _line_names(self, run: Cells) -> Any:
        return None if self.is_typed else run.numbers

    def values(self, run: Cells, column: int) -> Any:
        """Return a column as NumPy numbers if it has that type, or with its numbers respelled."""
        if is_numeric(cells := run.columns[column]):
            return cells.to_numpy(zero_copy_only=False)
        return self._amount_readers[column].respell(run.text(column), self.name, run.numbers)

    @cached_property
    def _amount_readers(self) -> list[AmountReader]:
        return [
            AmountReader(name, self.sample(at), self.numbers) for at, name in enumerate(self.header)
        ]

    def may_hold_numbers(self, column: int) -> bool:
        return self._amount_readers[column].has_numbers

    @cached_property
    def numbers(self) -> NumberStyle:
        cells = (cell for line in self.head for cell in line.cells)
        return NumberStyle(cells, self.options.decimal, self.dialect.delimiter)

    def sample(self, column: int) -> list[str]:
        """The first filled cells of a column."""
        cells = (line.cells[column].strip() for line in self.head if column < len(line.cells))
        return [cell for cell in cells if cell]

    def position(self, name: str) -> int | None:
        # Neo4j may say in brackets which sort of node an id names.
        for header in (self.header, [re.sub(r"(?<=_ID)\(\w+\)$", "", n) for n in self.header]):
            if (found := spelling_of(name, header)) is not None:
                return header.index(found)
        return None

    def require(self, name: str) -> int:
        if (position := self.position(name)) is None:
            raise InputError(
                f"{self.name}: there is no column {name!r}; found {listed(self.header, 30)}"
            )
        return position

    def find(self, option: str) -> int | None:
        """The column named by an option, or else by the model, or else by custom."""
        if given := getattr(self.options, option):
            return self.require(given)
        remembered = self.options.remembered.get(option)
        names = [str(remembered)] if remembered else []
        # Where training had another label or id, a column of the usual name may be a feature.
        if not remembered or not option.endswith("_column"):
            names += USUAL_NAMES.get(option, ())
        return next((found for found in map(self.position, names) if found is not None), None)

    def find_id(self, taken: Sequence[int | None]) -> int | None:
        if (given := self.find("id_column")) is not None:
            return given
        free = [i for i in range(len(self.header)) if i not in taken]
        ids = [i for i in free if is_id_name(self.header[i])]
        ids.sort(key=lambda i: self.header[i].lower().startswith(("unnamed", "index", "row")))
        return next(
            chain(ids, (i for i in free if plain_name(self.header[i]) in _NAME_COLUMNS)), None
        )

    def kept(self) -> dict[str, int]:
        """The columns that the user asked to keep, as they spelled them; ``*`` keeps all."""
        names = self.header if "*" in self.options.keep else self.options.keep
        return {name: self.require(name) for name in names}

    def name_of(self, position: int | None) -> str | None:
        return None if position is None else self.header[position]

    def describe(self, roles: dict[str, int | None], rest: str) -> list[str]:
        used = [f"{role} column: {self.header[i]!r}" for role, i in roles.items() if i is not None]
        others = [name for i, name in enumerate(self.header) if i not in roles.values()]
        return [*self.facts, *used, *([f"{rest}: {listed(others)}"] if others else [])]

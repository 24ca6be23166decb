"""A header and rows of text, whatever the file. Molecules, edges and features all come from one."""

import re
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

from graphad.datasets.numbers import NumberStyle, is_number
from graphad.datasets.source import ReadOptions
from graphad.errors import InputError, listed
from graphad.records import is_id_name, plain_name, spelling_of

HEAD_ROWS = 200
USUAL_NAMES = {
    "source": ("source", "src", "from", "sourceid", "srcid", "fromid", "sender", "node1"),
    "target": (
        "target",
        "dst",
        "to",
        "targetid",
        "dstid",
        "toid",
        "dest",
        "destination",
        "receiver",
        "node2",
    ),
    "group": ("groupid", "group", "graphid", "graph"),
    "label_column": ("label", "class", "isanomaly", "anomaly", "outlier"),
    "id_column": ("id",),
}
_NAME_COLUMNS = ("name", "title", "compound", "compoundname", "moleculename", "molname")
_SMILES_LIKE = re.compile(
    r"(?:Cl|Br|[BCNOPSFIcnops*]|\[[^\]\s]+\])(?:Cl|Br|[BCNOPSFIbcnops*\d()=#$:/\\.%>+-]|\[[^\]\s]+\])*+"
)
_MOST_TITLE_ROWS = 30


class Line(NamedTuple):
    """One row with its line number. ``fault`` says why its cells cannot be trusted."""

    number: int
    cells: list[str]
    fault: str | None = None


def looks_like_smiles(cell: str) -> bool:
    """Whether the text uses SMILES's symbols only. A broken SMILES still does."""
    return bool(_SMILES_LIKE.fullmatch(cell.partition(" |")[0].strip()))


def names_smiles(cell: str) -> bool:
    """Whether a cell is the name of a SMILES column, rather than a sentence about one."""
    mentions = "smiles" in cell.casefold() or plain_name(cell) in ("smile", "smi")
    return mentions and len(cell.split()) < 4


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _is_filled(line: Line) -> bool:
    return bool(line.fault or line.cells[0].strip() or "".join(line.cells).strip())


class Table:
    """Finds the header below any title, and drops empty rows and repeats of the header.

    ``head`` holds the first rows for a look; ``rows()`` streams all of them, once.
    """

    def __init__(
        self,
        name: str,
        lines: Iterable[Line],
        options: ReadOptions,
        header: list[str] | None = None,
        delimiter: str | None = None,
        keeps_empty: bool = False,
    ) -> None:
        self.name, self.options, self.delimiter = name, options, delimiter
        self._lines = iter(lines) if keeps_empty else filter(_is_filled, lines)
        self.head = list(islice(self._lines, HEAD_ROWS))
        self.facts: list[str] = []
        if header is None and self.head:
            header = self._take_header()
        if not self.head:
            raise InputError(f"{name}: there are no records")
        self.has_header, self._written_header = header is not None, header
        widths = Counter(len(line.cells) for line in self.head if line.cells)
        if not widths and not header:
            raise InputError(f"{name}: line {self.head[0].number}: {self.head[0].fault}")
        width = max(widths, key=widths.__getitem__, default=0)
        self.header = (
            _distinct_names(header) if header else [f"column {i + 1}" for i in range(width)]
        )

    def _take_header(self) -> list[str] | None:
        fullest = statistics.mode(_filled(line.cells) for line in reversed(self.head[-20:]))
        top = self.head[:_MOST_TITLE_ROWS]
        named = [i for i, line in enumerate(top) if self._names_a_column(line.cells, fullest)]
        if named:
            # Of a title that mentions SMILES and the header below it, the header is the later.
            start = max(
                named, key=lambda i: (_filled(top[i].cells), -len("".join(top[i].cells)), -i)
            )
        if not named or any(_holds_a_record(line, fullest) for line in top[:start]):
            named = []
            start = next((i for i, line in enumerate(top) if _begins_table(line, fullest)), 0)
        if start:
            self.facts.append(f"skipped {start} title line{'s' * (start > 1)} above the table")
        first, *rest = self.head = self.head[start:]
        if first.fault or not (named or _looks_like_header(first.cells, rest)):
            return None
        self.head = rest
        return first.cells

    def _names_a_column(self, cells: list[str], fullest: int) -> bool:
        known = {*chain(*USUAL_NAMES.values()), *map(plain_name, self.options.column_names)}
        return _filled(cells) >= min(2, fullest) and any(
            plain_name(cell) in known or names_smiles(cell) for cell in cells
        )

    def rows(self) -> Iterator[Line]:
        """Yield each row at the header's width, with a fault if it had another."""
        width, header = len(self.header), self._written_header
        for line in chain(self.head, self._lines):
            cells = line.cells
            if len(cells) != width and not line.fault:
                fault = None
                if len(cells) < width or _filled(cells[width:]):
                    only = "only " * (len(cells) < width)
                    fault = f"it has {only}{len(cells)} fields where the table has {width}"
                line = Line(line.number, (cells + [""] * width)[:width], fault)
            elif line.fault:
                line = Line(line.number, (cells + [""] * width)[:width], line.fault)
            if cells != header:
                yield line

    @cached_property
    def numbers(self) -> NumberStyle:
        cells = (cell for line in self.head for cell in line.cells)
        return NumberStyle(cells, self.options.decimal, self.delimiter)

    def sample(self, column: int) -> list[str]:
        """The first filled cells of a column."""
        cells = (line.cells[column].strip() for line in self.head if column < len(line.cells))
        return [cell for cell in cells if cell]

    def position(self, name: str) -> int | None:
        found = spelling_of(name, self.header)
        return None if found is None else self.header.index(found)

    def require(self, name: str) -> int:
        if (position := self.position(name)) is None:
            raise InputError(
                f"{self.name}: there is no column {name!r}; found {listed(self.header, 30)}"
            )
        return position

    def find(self, option: str) -> int | None:
        """The column named by an option, or else by the model, or else by custom."""
        if told := getattr(self.options, option):
            return self.require(told)
        remembered = self.options.remembered.get(option)
        names = [str(remembered)] if remembered else []
        # Where training had another label or id, a column of the usual name may be a feature.
        if not remembered or not option.endswith("_column"):
            names += USUAL_NAMES.get(option, ())
        return next((found for found in map(self.position, names) if found is not None), None)

    def find_id(self, taken: Sequence[int | None]) -> int | None:
        if (told := self.find("id_column")) is not None:
            return told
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

    def describe(self, roles: dict[str, int | None], rest: str) -> list[str]:
        used = [f"{role} column: {self.header[i]!r}" for role, i in roles.items() if i is not None]
        others = [name for i, name in enumerate(self.header) if i not in roles.values()]
        return [*self.facts, *used, *([f"{rest}: {listed(others)}"] if others else [])]


def _holds_a_record(line: Line, fullest: int) -> bool:
    return _filled(line.cells) >= fullest and any(
        looks_like_smiles(cell) or is_number(cell) for cell in line.cells if len(cell) > 2
    )


def _begins_table(line: Line, fullest: int) -> bool:
    cells = [cell for cell in line.cells if cell.strip()]
    if line.fault or looks_like_smiles(cells[0]) or is_number(cells[0]):
        return True
    return not cells[0].startswith("#") and (
        len(cells) >= fullest
        or 2 * len(cells) > fullest + 1
        or (len(cells) > 1 and not line.cells[0].strip())
    )


def _looks_like_header(cells: list[str], below: list[Line]) -> bool:
    differs = False
    for position, cell in enumerate(cells):
        column = [
            c for line in below[:20] for c in line.cells[position : position + 1] if c.strip()
        ]
        if (
            looks_like_smiles(cell)
            and len(cell) > 2
            and 2 * sum(map(looks_like_smiles, column)) >= len(column)
        ):
            return False
        is_name = bool(cell.strip()) and not is_number(cell) and cell.lower() not in ("na", "nan")
        differs |= is_name and bool(column) and 2 * sum(map(is_number, column)) > len(column)
    if len(cells) > 2 and cells == [str(position) for position in range(len(cells))]:
        return True
    return differs or not (
        any(map(is_number, cells)) or (looks_like_smiles(cells[0]) and len(cells) < 3)
    )


def _distinct_names(header: list[str]) -> list[str]:
    while len(header) > 1 and not header[-1].strip():
        header = header[:-1]
    seen: Counter[str] = Counter()
    names = []
    for position, cell in enumerate(header):
        name = " ".join(cell.split()).removeprefix("#").strip() or f"Unnamed: {position}"
        names.append(f"{name}.{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return names

"""Find where a table starts, below any title."""

import statistics
from collections.abc import Sequence

from graphad.readers.source import ReadOptions
from graphad.readers.tables.cells import Line
from graphad.readers.tables.header import (
    count_filled,
    heads_edges,
    is_plainly_a_header,
    lacks_a_name_for_its_row_names,
    looks_like_header,
    names_both_ends,
    names_columns,
)
from graphad.readers.tables.names import looks_like_smiles
from graphad.readers.tables.numbers import is_number
from graphad.support.text import plain_name

_MOST_TITLE_ROWS = 30


def find_header(
    head: list[Line],
    options: ReadOptions,
    delimiter: str | None,
    opening: Sequence[str] = (),
    are_edges: bool = False,
) -> tuple[int, list[str] | None]:
    """Return where the table starts among the first lines, and that line if it is a header.

    ``opening`` is the first lines of a text as they are written. If the rows ``are_edges``,
    a line of words is no header without further evidence.
    """
    given_names = options.column_names
    if options.header_line is not None:
        return 0, head[0].cells if options.header_line else None
    if are_edges:
        return _header_of_edges(head, given_names)
    fullest = statistics.mode(count_filled(line.cells) for line in reversed(head[-20:]))
    may_be_prose = delimiter == " " and not "".join(opening).startswith('"')
    if lacks_a_name_for_its_row_names(head, may_be_prose):
        return 0, ["", *head[0].cells]
    top = head[: _latest_start(head, delimiter, opening) + 1]
    named = [
        at
        for at, line in enumerate(top)
        if count_filled(line.cells) >= min(2, fullest)
        and names_columns(at, head, fullest, given_names)
    ]
    if named:
        # Of a title that mentions SMILES and the header below it, the header is the later.
        start = max(named, key=lambda i: (*_header_merits(top[i].cells, given_names), -i))
    if not named or any(_holds_a_record(line, fullest) for line in top[:start]):
        named = []
        otherwise = len(top) - 1 if len(top) < _MOST_TITLE_ROWS else 0
        start = next((i for i, line in enumerate(top) if _begins_table(line, fullest)), otherwise)
    first, *rest = head[start:]
    is_header = not first.fault and bool(named or looks_like_header(first.cells, rest))
    return start, first.cells if is_header else None


def _header_of_edges(head: list[Line], given_names: list[str]) -> tuple[int, list[str] | None]:
    widths = set()
    for at, line in enumerate(head[:_MOST_TITLE_ROWS]):
        # Below a line that is as wide, the names are those of nodes.
        if count_filled(line.cells) not in widths and names_both_ends(line.cells, given_names):
            return at, line.cells
        widths.add(count_filled(line.cells))
    return 0, head[0].cells if heads_edges(head[0].cells, head[1:]) else None


def _latest_start(head: list[Line], delimiter: str | None, opening: Sequence[str]) -> int:
    """The first line that is as wide as the table. No cell below it can make a title of it."""
    top = head[:_MOST_TITLE_ROWS]
    width = statistics.mode(len(line.cells) for line in reversed(head[-20:]))
    most_filled = max(count_filled(line.cells[:width]) for line in top)

    def is_sentence(line: Line) -> bool:
        if width == 1:
            return len(line.cells[0].split()) > 1
        written = "".join(opening[line.number - 1 : line.number])
        return delimiter == "," and ", " in written and '"' not in written

    def is_wide(at: int) -> bool:
        cells = top[at].cells
        if len(cells) < max(width, 1) or "".join(cells[width:]).strip():
            return False
        if cells[0].startswith("# ") and is_sentence(top[at]) and not _data_follows(head, at):
            return False
        # Spreadsheets pad a title with empty cells, and pandas gives its index no name.
        lacks_only_first = not cells[0].strip() and count_filled(cells) == width - 1
        return lacks_only_first or count_filled(cells) >= most_filled

    if not (wide := list(filter(is_wide, range(len(top))))):
        return _MOST_TITLE_ROWS - 1
    # A sentence or a comment may have as many commas as the table by chance.
    rows = (at for at in wide if not is_sentence(top[at]) and not _is_metadata(top[at].cells))
    row = next(rows, wide[0])
    return row if is_plainly_a_header(top[row].cells, head[row + 1 :]) else wide[0]


def _data_follows(head: list[Line], at: int) -> bool:
    """Whether the next line is no header, as a cell of it is a number or recurs in its column."""
    row, *below = head[at + 1 :] or [head[at]]
    if row.fault or row.cells[0].startswith("#"):
        return False
    if any(
        cell.strip() and any(line.cells[position : position + 1] == [cell] for line in below)
        for position, cell in enumerate(row.cells)
    ):
        return not is_plainly_a_header(row.cells, below)
    return any(map(is_number, row.cells)) and not looks_like_header(row.cells, below)


def _is_metadata(cells: list[str]) -> bool:
    """Whether a line is a comment like ``#version,2``, and no header like ``# sold,price``."""
    return cells[0].startswith("#") and (":" in cells[0] or any(map(is_number, cells)))


def _header_merits(cells: list[str], given_names: list[str]) -> tuple[int, int, int]:
    given = {*map(plain_name, cells)} & {*map(plain_name, given_names)}
    return len(given), count_filled(cells), -len("".join(cells))


def _holds_a_record(line: Line, fullest: int) -> bool:
    return count_filled(line.cells) >= fullest and any(
        looks_like_smiles(cell) or is_number(cell) for cell in line.cells if len(cell) > 2
    )


def _begins_table(line: Line, fullest: int) -> bool:
    cells = [cell for cell in line.cells if cell.strip()]
    if line.fault or looks_like_smiles(cells[0]) or is_number(cells[0]):
        return True
    return not cells[0].startswith("#") and (
        len(cells) >= fullest
        or 2 * len(cells) > fullest + 1
        or ((len(cells) > 1 or len(line.cells) == fullest == 2) and not line.cells[0].strip())
    )

"""Tell a table's header from a row of data."""

import re
from collections.abc import Sequence
from itertools import chain, dropwhile

from graphad.readers.tables.cells import Line
from graphad.readers.tables.names import MISSING_TEXTS, USUAL_NAMES, looks_like_smiles, names_smiles
from graphad.readers.tables.numbers import is_number
from graphad.support.text import plain_name

_ROWS_COMPARED = 20
# Usual names of columns that are as often what a cell says.
_ALSO_VALUES = {
    *("anomaly", "outlier", "sender", "receiver", "source", "target", "destination", "dest"),
    *("src", "dst", "from", "to", "group", "class", "graph", "node1", "node2"),
}


def count_filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def is_plainly_a_header(cells: list[str], below: Sequence[Line]) -> bool:
    """Whether a line names the numbers or the SMILES below it, or both ends of an edge."""
    words = {*map(plain_name, cells)}
    names_ends = all(words.intersection(USUAL_NAMES[end]) for end in ("source", "target"))
    is_words = not any(map(is_number, cells))
    return is_words and (
        names_ends or stands_over_numbers(cells, below) or stands_over_smiles(cells, below)
    )


def stands_over_smiles(cells: list[str], below: Sequence[Line]) -> bool:
    """Whether a line names a column of SMILES, and there are some below that name."""
    named = (at for at, cell in enumerate(cells) if names_smiles(cell))
    return any(looks_like_smiles(cell) for at in named for cell in _column(below, at))


def _is_a_row_of_data(cells: list[str], below: Sequence[Line]) -> bool:
    """Whether a line has numbers that are like those below, and no word that names a column."""
    numbers = [cell for cell in cells if is_number(cell)]
    if not numbers or stands_over_numbers(cells, below) or stands_over_smiles(cells, below):
        return False
    is_counting = len(numbers) > 1 and numbers == list(map(str, range(len(numbers))))
    if is_counting or _is_a_run(cells, below):
        return False

    def shape(text: str) -> str:
        return re.sub("[a-z]+", "a", re.sub("[A-Z]", "A", text.strip()))

    def is_like_those_below(at: int) -> bool:
        column = _column(below, at)
        is_alike = 2 * [*map(shape, column)].count(shape(cells[at])) > len(column)
        return cells[at].strip() in column or (is_alike and not cells[at].islower())

    usual = {*chain(*USUAL_NAMES.values())}
    return all(
        is_like_those_below(at) for at, cell in enumerate(cells) if plain_name(cell) in usual
    )


def _column(lines: Sequence[Line], position: int) -> list[str]:
    cells = (
        c.strip() for line in lines[:_ROWS_COMPARED] for c in line.cells[position : position + 1]
    )
    return [cell for cell in cells if cell]


def is_above_numbers(below: Sequence[Line], position: int) -> bool:
    cells = _column(below, position)
    return 2 * sum(map(is_number, cells)) > len(cells)


def _is_word(cell: str) -> bool:
    return bool(cell.strip()) and not is_number(cell) and cell.lower() not in MISSING_TEXTS


def stands_over_numbers(cells: list[str], below: Sequence[Line]) -> bool:
    """Whether a line has a word where those below have numbers, which only a header does."""
    return any(_is_word(cell) and is_above_numbers(below, at) for at, cell in enumerate(cells))


def stands_over_codes(cells: list[str], below: Sequence[Line]) -> bool:
    """Whether no cell of a line has a digit, and every one below has."""
    codes = [cell for at in range(len(cells)) for cell in _column(below, at)]
    return (
        len(codes) > 3
        and not re.search(r"\d", "".join(cells))
        and all(re.search(r"\d", c) for c in codes)
    )


def names_columns(at: int, head: list[Line], fullest: int, given_names: list[str]) -> bool:
    """Whether a line has a usual name of a column, and not merely the same word as a value."""
    cells, below = head[at].cells, head[at + 1 :]
    words, given = [*map(plain_name, cells)], {*map(plain_name, given_names)}
    known = {*chain(*USUAL_NAMES.values())}.intersection(words)
    if not given.intersection(words) and _is_a_row_of_data(cells, below):
        return False
    if (
        known - _ALSO_VALUES
        or given.intersection(words) - _ALSO_VALUES
        or any(map(names_smiles, cells))
    ):
        return True
    if not known or stands_over_numbers(cells, below):
        return bool(known)
    numbers = [cell for cell in cells if is_number(cell)]
    recurs = any(
        cell.strip() in _column([b for b in below if b.cells != cells], p)
        for p, cell in enumerate(cells)
        if words[p] in known
    )
    if numbers:
        # As in class,2023,2024.
        return not at and not recurs and words[0] in known and len({*numbers}) == len(numbers) > 1
    is_first = not any(count_filled(line.cells) >= fullest for line in head[:at])
    return is_first or (not recurs and (len(known) > 1 or bool(known & given)))


def lacks_a_name_for_its_row_names(head: list[Line], may_be_prose: bool) -> bool:
    """R writes a name for each row, and none for that column."""
    first, *rows = head
    width, names = len(first.cells) + 1, _column(rows, 0)
    if len(rows) < 2 or any(map(is_number, first.cells)) or count_filled(first.cells) < width - 1:
        return False
    if any(len(row.cells) != width for row in rows[:_ROWS_COMPARED]) or not _column(
        rows, width - 1
    ):
        return False
    if (
        all(name.isdigit() for name in names)
        and names[:2] == ["1", "2"]
        and not stands_over_numbers(rows[0].cells, rows[1:])
    ):
        return width > 2 or " " not in first.cells[0].strip()
    # Otherwise the line may be a title, above a header or above data that has none.
    if may_be_prose:
        return False
    is_data = any(map(is_number, rows[0].cells)) and not stands_over_numbers(
        rows[0].cells, rows[1:]
    )
    is_data = is_data or any(
        len(cell) > 4 and looks_like_smiles(cell) for cell in rows[0].cells[1:]
    )
    return (
        width > 2
        and is_data
        and len({*names}) == len(names)
        and not any("." in n and is_number(n) for n in names)
    )


def counts_columns(cells: list[str], below: Sequence[Line]) -> bool:
    """Whether a line is the 0, 1, 2 that pandas writes above columns without names."""
    numbers = list(dropwhile(lambda cell: not cell.strip(), cells))
    if not numbers or numbers != [str(position) for position in range(len(numbers))]:
        return False
    others = [cell for at in range(len(cells)) for cell in _column(below, at)]
    if len(cells) > 2 or len(numbers) < len(cells):
        return True
    # Otherwise it may be the first edge of a graph, or a row like any other.
    return 2 * sum(not re.fullmatch(r"-?\d+", cell) for cell in others) > len(others) * 0.9


def _is_a_run(cells: list[str], below: Sequence[Line]) -> bool:
    """Whether its numbers are years, or 1, 2, 3, above numbers of another sort."""
    places = [at for at, cell in enumerate(cells) if is_number(cell)]
    if len(places) < 2 or not all(re.fullmatch("[0-9]{1,4}", cells[at]) for at in places):
        return False
    first, is_year = int(cells[places[0]]), re.compile(r"(19|20)\d\d").fullmatch
    if [int(cells[at]) for at in places] != list(range(first, first + len(places))):
        return False
    others = [cell for at in places for cell in _column(below, at)]
    if is_year(str(first)):
        return 2 * sum(map(bool, map(is_year, others))) < len(others)
    return len(places) > 2 and 10 * sum(cell.lstrip("-").isdigit() for cell in others) < len(others)


def has_levels(header: list[str], below: Sequence[Line]) -> bool:
    """An upper level repeats its names or leaves gaps, and neither level names the index."""
    if len(below) < 3 or header[0].strip() or "".join(below[0].cells[:1]).strip():
        return False
    names, cells = [name for name in header[1:] if name.strip()], below[0].cells
    is_words = all(map(_is_word, cells[1:])) and stands_over_numbers(cells, below[2:])
    return is_words and len({*names}) < len(cells) - 1


def commented_header(
    opening: Sequence[str], rows: Sequence[Line], delimiter: str | None
) -> list[str] | None:
    """NumPy writes its header as the comment just above the numbers."""
    if not rows or not 1 < rows[0].number <= len(opening) or opening[rows[0].number - 2][:1] != "#":
        return None
    names = [
        name.strip()
        for name in opening[rows[0].number - 2][1:].split(
            (delimiter and delimiter.strip(" ")) or None
        )
    ]
    is_numbers = all(is_number(cell) or cell.lower() in MISSING_TEXTS for cell in rows[0].cells)
    fits = len(names) == len(rows[0].cells) > 1 + (delimiter in (" ", "\t"))
    return names if fits and is_numbers and all(map(_is_word, names)) else None


def looks_like_header(cells: list[str], below: list[Line]) -> bool:
    for position, cell in enumerate(cells):
        column = _column(below, position)
        if (
            looks_like_smiles(cell)
            and len(cell) > 2
            and (column or not below)
            and 2 * sum(map(looks_like_smiles, column)) >= len(column)
        ):
            return False
    if counts_columns(cells, below) or stands_over_numbers(cells, below) or _is_a_run(cells, below):
        return True
    others = [line for line in below if line.cells != cells]
    if all(
        any(line.cells[at : at + 1] == [cell] for line in others) for at, cell in enumerate(cells)
    ):
        return False
    if not cells[0].strip() and _column(below, 0)[:3] in (["0", "1", "2"], ["1", "2", "3"]):
        return True
    firsts = _column(below, 0)
    is_molecule = looks_like_smiles(cells[0]) and 2 * sum(map(looks_like_smiles, firsts)) >= len(
        firsts
    )
    return not (any(map(is_number, cells)) or (is_molecule and len(cells) < 3))


def names_both_ends(cells: list[str], given_names: list[str]) -> bool:
    known = {*USUAL_NAMES["source"], *USUAL_NAMES["target"], *map(plain_name, given_names)}
    return len(known.intersection(map(plain_name, cells))) > 1


def recurs_as_an_edge(cells: list[str], below: Sequence[Line]) -> bool:
    """Say whether either of a line's first two words comes again as a node, as no header's does."""
    return any({*cells[:2]} & {*line.cells[:2]} for line in below)


def heads_edges(cells: list[str], below: Sequence[Line]) -> bool:
    """Say whether a line is a header above edges, whose nodes may well be plain words."""
    if not below or not cells:
        return False
    if not cells[0]:
        return True
    if recurs_as_an_edge(cells, below):
        return False
    is_numbering = len(cells) < 3 and counts_columns(cells, below)
    return is_numbering or stands_over_numbers(cells, below) or stands_over_codes(cells, below)

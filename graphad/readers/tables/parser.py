"""Cut delimited text into cells with Arrow's CSV reader, and keep each row's line and fault."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, repeat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from graphad.errors import InputError
from graphad.readers.streams import LONG_LINE, LONG_LINE_FAULT
from graphad.readers.tables.cells import Cells, Line, matches
from graphad.support.arrays import Array
from graphad.support.limits import MAX_COLUMNS, MAX_LINE_CHARACTERS

# Marks a row whose quotes are astray.
_BROKEN = "\0\0"
_FAULTS = {
    LONG_LINE: LONG_LINE_FAULT,
    _BROKEN: "its cells cannot be told apart, as a quote is astray",
}
_QUOTED = '"(?:[^"]|"")*"'
_ROWS_AT_ONCE = 256


class Parser:
    """Reads text that comes as runs of whole lines.

    Arrow wants rows of one width, and lets a stray quote pass. So where a run is not regular, its
    rows are first checked and sorted by their width.
    """

    def __init__(self, name: str, delimiter: str) -> None:
        self.name, self.delimiter = name, delimiter
        self._mark = mark = f"\\x{ord(delimiter):02x}"
        cell = f' *(?:{_QUOTED} *|[^ "{mark}][^{mark}]*|)'
        self._whole_row = f"^{cell}(?:{mark}{cell})*$"
        self._open_row = f'^(?:{cell}{mark})* *"(?:[^"]|"")*$'
        self._regular = rf'^(?:(?:"(?:[^"\n]|"")*"|[^"\n{mark}]*)(?:[\n{mark}]|$))*$'

    def lines(self, texts: Iterable[str], number: int) -> Iterator[Line]:
        """Yield the rows one by one, at any width. The text starts at line ``number``."""
        rest, widest = "", 0
        for text, is_last in _with_end(texts):
            rows, numbers, rest = self._rows(text := rest + text, number, is_last)
            number += text.count("\n") - rest.count("\n")
            for start in range(0, len(rows), _ROWS_AT_ONCE):
                part = slice(start, start + _ROWS_AT_ONCE)
                for line in self._lines(rows[part], numbers[part]):
                    if not _is_comment(line.cells, widest):
                        widest = max(widest, len(line.cells))
                        yield line

    def runs(self, texts: Iterable[str], number: int, width: int) -> Iterator[Cells]:
        """Yield the rows as columns. A row of another width gets a fault."""
        rest = ""
        for text, is_last in _with_end(texts):
            text = rest + text
            if run := self._regular_run(text, number, width):
                number, rest = number + len(run), ""
            else:
                rows, numbers, rest = self._rows(text, number, is_last)
                fits = self.widths(rows) == width
                others = self._lines(rows.filter(~fits), numbers[~fits])
                run = Cells(self._columns_of(rows.filter(fits), width), numbers[fits])
                run = run.with_lines(
                    [line for line in others if not _is_comment(line.cells, width)]
                )
                number += text.count("\n") - rest.count("\n")
            yield run

    def row_widths(self, text: str) -> Array:
        """Count the cells in each row of a text that may be cut short. A broken row has 0."""
        try:
            return self.widths(self._rows(text, 1, is_last=False)[0])
        except InputError:
            return np.zeros(1, int)

    def widths(self, rows: pa.Array) -> Array:
        bare = pc.replace_substring_regex(rows, f"({self._mark}|^){_QUOTED}", r"\1")
        counts = pc.count_substring(bare, self.delimiter).to_numpy() + 1
        return np.where(pc.is_in(rows, pa.array(_FAULTS)), 0, counts)

    def _regular_run(self, text: str, number: int, width: int) -> Cells | None:
        """Parse lines that are each one whole row, or return None."""
        gaps = ("\t", "  ", " \n", "\n ", "\n#")
        is_uneven = self.delimiter == " " and (
            text.startswith((" ", "#")) or any(gap in text for gap in gaps)
        )
        if not text or LONG_LINE in text or is_uneven:
            return None
        if '"' in text and not pc.match_substring_regex(text, self._regular).as_py():
            return None
        try:
            columns = self._columns(text, width)
        except pa.ArrowInvalid:
            return None
        if len(columns[0]) != text.count("\n"):
            return None
        spaces = " \t".replace(self.delimiter, "")
        is_trimmed = text.isascii() and not any(mark in text for mark in spaces + '"')
        return Cells(columns, number + np.arange(len(columns[0])), {}, is_trimmed)

    def _columns(self, text: str, width: int) -> list[pa.Array]:
        names = list(map(str, range(width)))
        table = pyarrow.csv.read_csv(
            pa.py_buffer(content := f"\n{text}\n".encode()),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(content) + 1, column_names=names
            ),
            pyarrow.csv.ParseOptions(delimiter=self.delimiter),
            pyarrow.csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(names, pa.string())
            ),
        )
        columns = [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]
        if self.delimiter != " " and " " in text and f"{self.delimiter} " in text:
            return [pc.utf8_ltrim(column, " ") for column in columns]
        return columns

    def _columns_of(self, rows: pa.Array, width: int) -> list[pa.Array]:
        return self._columns("\n".join(rows.to_pylist()), width)

    def _lines(self, rows: pa.Array, numbers: Array) -> list[Line]:
        lines, widths = [], self.widths(rows)
        for width in np.unique(widths).tolist():
            alike, own = rows.filter(widths == width), numbers[widths == width]
            if 0 < width <= MAX_COLUMNS:
                lines += Cells(self._columns_of(alike, width), own).lines(len(own))
            else:
                too_wide = f"it has more than the limit of {MAX_COLUMNS:,} fields"
                faults = (_FAULTS.get(row, too_wide) for row in alike.to_pylist())
                lines += map(Line, own.tolist(), repeat([]), faults)
        return sorted(lines)

    def _rows(self, text: str, number: int, is_last: bool) -> tuple[pa.Array, Array, str]:
        """Return the text and line of each row, and the start of one that goes on past the text."""
        if self.delimiter == " ":
            text = re.sub(r"(?m)^ *#( .*)?$|^ +|(?<! ) +$", "", text.replace("\t", " "))
        lines, rest = text.split("\n")[:-1], ""
        if '"' in text:
            rest = self._join_quoted_lines(lines, number, is_last)
        rows = pa.array(lines, pa.string())
        if self.delimiter == " " or ' "' in text:
            padded = f"({self._mark}|^) *({_QUOTED}|[^{self._mark}]*)"
            rows = pc.replace_substring_regex(rows, padded, r"\1\2")
        is_row = pc.not_equal(rows, "")
        return (
            rows.filter(is_row),
            number + pc.indices_nonzero(is_row).to_numpy().astype(np.int64),
            rest,
        )

    def _join_quoted_lines(self, lines: list[str], number: int, is_last: bool) -> str:
        """Put each row that has line breaks in a cell on its first line, and empty its others."""
        starts = pa.array(lines, pa.string())
        if not len(unfinished := np.flatnonzero(~matches(starts, self._whole_row))):
            return ""
        sequels = pc.binary_join_element_wise('"', starts, "")
        opens, closes = matches(starts, self._open_row), matches(sequels, self._whole_row)
        ends, end = np.append(np.flatnonzero(~matches(sequels, self._open_row)), len(lines)), -1
        for start in unfinished.tolist():
            if start <= end:
                continue
            if not opens[start] or (is_last and start == len(lines) - 1):
                lines[start] = _BROKEN
                continue
            end = int(ends[np.searchsorted(ends, start, "right")])
            row = "\n".join(lines[start : end + 1])
            lines[start : end + 1] = [""] * len(lines[start : end + 1])
            if end == len(lines) and not is_last and len(row) <= MAX_LINE_CHARACTERS:
                return row + "\n"
            if end == len(lines) or not closes[end]:
                # The open quote has swallowed other records, so no later row could be trusted.
                raise InputError(
                    f"{self.name}: line {number + start}: a quoted cell is not closed; close or "
                    "remove the quote"
                )
            lines[start] = row
        return ""


def _with_end(texts: Iterable[str]) -> Iterator[tuple[str, bool]]:
    return chain(((text, False) for text in texts), [("", True)])


def _is_comment(cells: list[str], width: int) -> bool:
    """Tell a comment from a row such as ``#sale,`` or ``#N/A``, and a header such as ``#a,b``."""
    if not cells or not cells[0].startswith("#") or re.fullmatch(r"#[A-Z/0]+[?!]?", cells[0]):
        return False
    return not any(cells[1:]) and len(cells) != width

"""How a text table is written: its encoding, delimiter, header and decimal mark."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import dropwhile

import numpy as np

from graphad.readers.tables.parser import Parser
from graphad.support.arrays import Array

_NAMES = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}


@dataclass(frozen=True)
class Dialect:
    """What was found about a file, or said of it. A workbook has no encoding or delimiter.

    Attributes
    ----------
    header_line
        The number of the line that holds the header, or 0 if there is none.
    decimal
        None where no number shows it.
    """

    encoding: str | None = None
    delimiter: str | None = None
    header_line: int = 0
    decimal: str | None = None

    def describe(self) -> str:
        header = f"header on line {self.header_line}" if self.header_line else "no header"
        delimiter = _NAMES.get(self.delimiter or "", repr(self.delimiter))
        decimal = "comma" if self.decimal == "," else "point"
        return (
            f"dialect: encoding {self.encoding}, delimiter {delimiter}, {header}, decimal {decimal}"
        )


def find_delimiter(opening: Sequence[str], suffix: str) -> str:
    """Choose the mark that cuts the most of a file's first lines into equally many cells."""
    text = "".join(f"{line}\n" for line in opening)
    widths = {mark: Parser("", mark).row_widths(text) for mark in "\t;,|"}
    lines = [line for line in opening if line.strip() and not line.startswith("#")]
    if (
        lines[1:]
        and "," not in lines[0]
        and all(re.fullmatch(r"-?\d+(,\d+)?", line) for line in lines[1:])
    ):
        return ";"
    for mark, counts in widths.items():
        if len(counts) > 1 and counts.min() == counts.max() > 1:
            return mark
    # Titles, comments and bad rows leave only most rows alike. Bars also enclose a CXSMILES block.
    text = re.sub(r" \|[^|\s]+\|", "", "".join(f"{line}\n" for line in lines))
    shares = {mark: _share_alike(Parser("", mark).row_widths(text)) for mark in _NAMES}
    best = max("\t;,|", key=shares.__getitem__)
    if suffix == ".csv" and len(widths[","]) > 1 and (widths[","] == 1).all():
        # It is one column, unless some mark is in nearly every line below a title.
        return next((mark for mark in _NAMES if _cuts_a_table(mark, lines)), ",")
    if shares[best] > 1 / 3 or (shares[best] * len(lines) > 1.5 and suffix in (".csv", ".tsv")):
        return best
    is_spaced = 2 * sum(len(line.split()) > 1 for line in lines) > len(lines)
    return " " if is_spaced and (suffix != ".csv" or shares[" "] == 1) else "\t"


def _share_alike(widths: Array) -> float:
    return np.bincount(widths)[2:].max(initial=0) / max(len(widths), 1)


def _cuts_a_table(mark: str, lines: list[str]) -> bool:
    rest = list(dropwhile(lambda line: mark not in line, lines))
    is_in_most = 4 * sum(mark in line for line in rest) >= 3 * len(rest)
    is_even = mark != " " or len({len(line.split()) for line in lines}) == 1
    return len(rest) > 1 and 3 * len(rest) > len(lines) and is_in_most and is_even

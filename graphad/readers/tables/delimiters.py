"""Work out what separates the cells of a text table."""

import csv
import re
from collections import Counter
from contextlib import suppress
from itertools import dropwhile

_DELIMITERS = "\t;,|"


def find_delimiter(head: list[str], suffix: str) -> str:
    """The delimiter of a file with these first lines."""
    sample = [line for line in head if line.strip() and not line.startswith("#")]
    return _exact_delimiter(head, suffix) or _likeliest_delimiter(sample, suffix)


def _exact_delimiter(head: list[str], suffix: str) -> str | None:
    """The candidate by which the first lines are regular CSV, whatever their cells hold."""
    widths = {}
    for delimiter in _DELIMITERS:
        rows: list[list[str]] = []
        reader = csv.reader(head, delimiter=delimiter, strict=True)
        with suppress(csv.Error):
            rows.extend(filter(None, reader))
        # The last row may be cut within a quoted cell.
        if reader.line_num == len(head) and len(rows) > 1 and len({*map(len, rows)}) == 1:
            widths[delimiter] = len(rows[0])
    if cutting := [delimiter for delimiter, width in widths.items() if width > 1]:
        return cutting[0]
    if suffix != ".csv" or "," not in widths:
        return None
    lines = [line for line in head if line.strip()]
    return None if any(_cuts_a_table(mark, lines) for mark in "\t;| ") else ","


def _cuts_a_table(mark: str, lines: list[str]) -> bool:
    """Whether a mark is in nearly every line below some title, and not just in a few cells."""
    rest = list(dropwhile(lambda line: mark not in line, lines))
    return (
        len(rest) > 1
        and 3 * len(rest) > len(lines)
        and 4 * sum(mark in line for line in rest) >= 3 * len(rest)
    )


def _likeliest_delimiter(sample: list[str], suffix: str) -> str:
    """The candidate that cuts the most lines into the same number of fields."""
    is_one_number = all(re.fullmatch(r"-?\d+(,\d+)?", line) for line in sample[1:])
    if sample[1:] and "," not in sample[0] and is_one_number:
        return ";"
    agreeing = {}
    for delimiter in _DELIMITERS:
        unquoted = (re.sub(r'"[^"]*"| \|[^|\s]+\|', "", line) for line in sample)
        counts = Counter(line.count(delimiter) for line in unquoted if delimiter in line)
        agreeing[delimiter] = max(counts.values(), default=0)
    best = max(agreeing, key=agreeing.__getitem__)
    if 3 * agreeing[best] > len(sample) or (agreeing[best] > 1 and suffix in (".csv", ".tsv")):
        return best
    spaced = 2 * sum(len(line.split()) > 1 for line in sample) > len(sample)
    return (
        " " if spaced and (suffix != ".csv" or len({len(s.split()) for s in sample}) == 1) else "\t"
    )

"""Find the rows of an export that are no records: units, totals and end marks."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from graphad.errors import GraphadWarning
from graphad.readers.tables.cells import Cells, Line, matches
from graphad.readers.tables.header import is_above_numbers
from graphad.readers.tables.names import MISSING_TEXTS
from graphad.readers.tables.numbers import AmountReader, NumberStyle, is_amount_text, is_unit
from graphad.support.arrays import Array, bytes_of

_TOTAL = (
    r"(?i)(^|[\s(*=-])((sub|grand)?-?totale?s?|sum|summe|gesamt|gesamtsumme|totaal|totalt|summa|suma|"
    r"somme|soma|razem|toplam|итого|всего|合計|合计|总计|mean|average|avg)($|[\s:)*=-])"
)
_END_MARK = re.compile(
    r"\W*(end( of .*)?|eof|trailer.*|[\d,.]+ (row|record|line)s?\b.*|page \d+ of \d+"
    r"|(report |file )?(generated|exported|printed)\b.*|(total|number of) (rows|records)\b.*)\W*",
    re.IGNORECASE,
)
_RULE = re.compile(r"[-=*_~]{3,}")
_NO_UNIT = re.compile(r"|-+|\(.*\)|\[.*\]|units?:?|utc|[ymdhs:/. -]{5,}", re.IGNORECASE)
# Footers lie within so many rows of the end. Sums are kept for so many columns at either side.
_FOOTER_ROWS, _SUMMED_COLUMNS = 5, 3


def holds_units(head: Sequence[Line]) -> bool:
    """Say whether the first row has units above the numbers, and nothing above the other cells."""
    if len(head) < 3:
        return False
    units = []
    for at, cell in enumerate(map(str.strip, head[0].cells)):
        if is_above_numbers(head[1:], at):
            units += [] if cell.lower() in MISSING_TEXTS else [cell]
        elif not _NO_UNIT.fullmatch(cell):
            return False
    if any(len(unit) > 16 or re.match(r"\W*\d[^/]*$|#|[+-]?inf", unit) for unit in units):
        return False
    return len(units) > 1 or any(unit[0] in "([" or is_unit(unit) for unit in units)


def _may_have_letters(cells: pa.Array) -> bool:
    return bool(bytes_of(cells)[1].max(initial=0) >= ord("A"))


class ExtraRows:
    """Finds totals and end marks in one run of a table after another, and names them."""

    def __init__(self, name: str, style: NumberStyle, samples: Sequence[list[str]]) -> None:
        self._name, self._width = name, len(samples)
        is_numeric = [
            2 * sum(map(is_amount_text, cells[:20])) > len(cells[:20]) for cells in samples
        ]
        columns = np.flatnonzero(is_numeric).tolist()
        summed = {*columns[:_SUMMED_COLUMNS], *columns[-_SUMMED_COLUMNS:]}
        self._readers = {at: AmountReader("", samples[at], style) for at in sorted(summed)}
        self._label_columns = {0, is_numeric.index(False) if False in is_numeric else 0}
        # The count of rows and each column's sum: over the table, and since the last total.
        self._sums = np.zeros((2, 1 + len(summed)))
        self._largest = np.zeros(len(summed))

    def find(self, run: Cells) -> list[int]:
        """Return the positions of the extra rows among the next rows of the table."""
        footer = range(max(len(run) - _FOOTER_ROWS, 0), len(run))
        doubtful = {0, *footer, *run.faults}
        for at in self._label_columns if self._readers else ():
            if _may_have_letters(run.text(at)):
                doubtful.update(np.flatnonzero(matches(run.columns[at], _TOTAL)).tolist())
        rows = np.array(sorted(doubtful))
        columns = [reader.numbers(run.text(at)) for at, reader in self._readers.items()]
        numbers = np.array([np.ones(len(run)), *columns]).T
        extras, start = {}, 0
        for at, line in zip(rows.tolist(), run.take(rows).lines(len(rows)), strict=True):
            self._add(numbers[start:at])
            start, cells = at, [cell.strip() for cell in line.cells if cell.strip()]
            if self._is_end_mark(cells):
                extras[at], start = f"line {line.number} ({' '.join(cells)[:30]!r})", at + 1
            elif self._is_total(cells, numbers[at:], at in footer):
                extras[at], start = f"line {line.number} (a total)", at + 1
                self._sums[1] = 0
        self._add(numbers[start:])
        if named := list(extras.values()):
            more = f" and {len(named) - 5:,} more" if len(named) > 5 else ""
            message = f"{self._name}: skipped {', '.join(named[:5])}{more}, as no record"
            warnings.warn(message, GraphadWarning, stacklevel=2)
        return list(extras)

    def _add(self, numbers: Array) -> None:
        self._sums += np.nansum(numbers, 0)
        self._largest = np.fmax(self._largest, np.fmax.reduce(np.abs(numbers[:, 1:]), initial=0))

    def _is_end_mark(self, cells: list[str]) -> bool:
        is_sparse = len(cells) < min(self._width, 3)
        is_rule = bool(cells) and all(map(_RULE.fullmatch, cells))
        return self._width > 1 and (
            is_rule or bool(is_sparse and _END_MARK.fullmatch(" ".join(cells)))
        )

    def _is_total(self, cells: list[str], numbers: Array, is_in_footer: bool) -> bool:
        """Say whether the first row of ``numbers``, which has these cells, sums up other rows."""
        own, (whole, part) = numbers[0, 1:], self._sums
        if any(re.search(_TOTAL, cell) for cell in cells):
            if not whole[0]:
                whole = np.nansum(numbers[1:], 0)
            candidates = [whole[1:], part[1:], whole[1:] / max(whole[0], 1)]
            # A spreadsheet adds up more digits than it shows.
            return bool((np.isclose(own, candidates, 1e-4, 0.011) & (own != 0)).any())
        # A payment may pass on the sum of those before it, so a row with no label must show more.
        own_filled = np.isfinite(own) & (own != 0)
        is_sum = np.isclose(own, whole[1:], 1e-9, 0.0051)[own_filled]
        is_larger = (np.abs(own) > self._largest)[own_filled]
        shows_more = len(cells) < self._width or len(is_sum) > 1
        return bool(
            is_in_footer and whole[0] > 4 and shows_more and is_sum.all() and is_larger.any()
        )

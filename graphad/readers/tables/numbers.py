"""Numbers as people write them: decimal commas, grouped digits, currency and per cent signs."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from babel.numbers import NumberFormatError, parse_decimal

from graphad.errors import InputError, SettingError
from graphad.support.arrays import Array

_DECORATION = re.compile(r"[$€£¥]|(?<=\d)[ '’\u00a0\u2009\u202f](?=\d{3}(?!\d))")
_SHAPE = re.compile(r"[+-]?[0-9.,]*[0-9][0-9.,]*(?:[eE][+-]?[0-9]{1,4})?")
# For each decimal mark, the places whose grouping of digits is taken with it.
_LOCALES = {".": ("en", "en_IN"), ",": ("de",)}
# A number that reads the same everywhere. Three decimals may be a group of digits.
_PLAIN = r"-?[0-9]+(?:\.(?:[0-9][0-9]?|[0-9]{4,}))?"
_PLAIN_WITH_POINT = r"-?[0-9]+(?:\.[0-9]+)?"


def _bare(cell: str) -> str:
    text = _DECORATION.sub("", cell.replace("\u2212", "-")).strip().removesuffix("%").strip()
    return f"-{text[1:-1]}" if text[:1] == "(" and text[-1:] == ")" else text


@lru_cache(4096)
def _interpretations(text: str) -> dict[str, str]:
    """The text as a plain number, for each decimal mark with which it is one."""
    if not _SHAPE.fullmatch(text):
        return {}
    found = {}
    for mark, locales in _LOCALES.items():
        grouping = "," if mark == "." else "."
        for locale in locales:
            with suppress(NumberFormatError, ArithmeticError):
                parse_decimal(text.removeprefix("+"), locale, strict=True)
                found[mark] = text.replace(grouping, "").replace(mark, ".")
    return found


def is_number(cell: str) -> bool:
    return bool(_interpretations(_bare(cell)))


class NumberStyle:
    """Respells one file's numbers plainly. Only cells such as 1,234 depend on the rest of it."""

    def __init__(self, cells: Iterable[str], mark: str | None, delimiter: str | None) -> None:
        if mark not in (None, *_LOCALES):
            raise SettingError(f"decimal must be '.' or ',', not {mark!r}")
        marked = (
            () if mark else (_interpretations(_bare(c)) for c in set(cells) if "." in c or "," in c)
        )
        evidence = {next(iter(found)) for found in marked if len(found) == 1}
        self.mark = mark or (evidence.pop() if len(evidence) == 1 else None)
        # Semicolons are how spreadsheets save where the comma is the decimal mark.
        self._point_is_doubtful = self.mark == "," or (delimiter == ";" and not self.mark)

    def respell(self, cell: str, place: str) -> str:
        """Return a number as Python writes it, and any other cell as it is."""
        if not (found := _interpretations(text := _bare(cell))):
            return cell
        if (
            len(set(found.values())) > 1
            and not self.mark
            and ("," in text or self._point_is_doubtful)
        ):
            raise InputError(
                f"{place}: {cell!r} may have a decimal mark or a thousands separator; "
                "say which with --decimal . or --decimal ,"
            )
        text = found.get(self.mark or ".") or next(iter(found.values()))
        return repr(float(text) / 100) if cell.rstrip().endswith("%") else text

    def respell_column(self, cells: pa.Array, name: str, lines: Array) -> pa.Array:
        plain = _PLAIN if self._point_is_doubtful else _PLAIN_WITH_POINT
        odd = pc.invert(pc.match_substring_regex(cells, f"^(?:{plain}|[^0-9]*)$"))
        if not len(rows := pc.indices_nonzero(odd).to_numpy()):
            return cells
        encoded = cells.take(rows).dictionary_encode()
        first = lines[rows[np.unique(encoded.indices, return_index=True)[1]]]
        places = (f"{name}: line {number}" for number in first.tolist())
        respelled = pa.array(map(self.respell, encoded.dictionary.to_pylist(), places), pa.string())
        return pc.replace_with_mask(cells, odd, respelled.take(encoded.indices))

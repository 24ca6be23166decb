"""Numbers as people write them: decimal commas, grouped digits, signs, currencies and units."""

import re
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, cached_property, lru_cache, partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from babel.numbers import list_currencies, parse_decimal

from graphad.errors import GraphadWarning, InputError, SettingError, listed
from graphad.readers.tables.names import MISSING_TEXTS
from graphad.readers.tables.shapes import respelled_by_shape
from graphad.support.arrays import Array

_GROUP_SPACE = re.compile(r"(?<=\d)[ '’\u00a0\u2009\u202f](?=\d{3}(?!\d))")
_PARTS = re.compile(
    r"(\D{0,12}?)((?:(?<![^\W\d])[.,])?[0-9](?:[0-9.,]*[0-9])?\.?(?:[eE][+-]?[0-9]{1,4})?)(?:,?(?<=[.,])-+)?"
    r"(\D{0,16}|\D{1,8}[23])"
)
_DEBIT_OR_CREDIT = re.compile(r"(?i)(?<![a-z])(d[rb]|cr)\b\.?")
# For each decimal mark, the places whose grouping of digits is taken with it.
_LOCALES = {".": ("en", "en_IN"), ",": ("de",)}
# A number that reads the same everywhere. Three decimals may be a group of digits.
_PLAIN = r"-?[0-9]+(?:\.(?:[0-9][0-9]?|[0-9]{4,}))?"
_PLAIN_WITH_POINT = r"-?[0-9]+(?:\.[0-9]+)?"
_PERCENTAGE = r"^-?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,4})?%$"
_CURRENCY_WORDS = re.compile(
    r"(?i:rs|rp|rm|kr|kč|zł|ft|fr|sfr|lei|лв|руб|грн|ksh|tl|s/)\.?|R|円|元|원"
)
_UNIT = re.compile(
    r"([kmµμncdMG]?(g|m|s|l|L|mol|Hz|W|Wh|Pa|V)|[KkMGT]i?B|[mµμn]M|lbs?|oz|ft|min|h|°[CF]?|ppm|bar|psi"
    r"|rpm|mph|bytes)[23²³]?(/\w+)?"
)
# These follow the number of a time, a duration or a rank.
_NOT_A_UNIT = re.compile(
    r"(?i)(day|hour|minute|(milli|micro|nano)?second)s?|[ap]\.?m\.?|st|nd|rd|th"
    r"|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
)
_MOST_UNITS = 5


class Written(NamedTuple):
    """A number taken apart. A mark ``is_word`` if it is a currency's code or a unit, as text is."""

    digits: str
    sign: str
    mark: str
    is_word: bool


@cache
def _currency_codes() -> frozenset[str]:
    return frozenset({*list_currencies(), "BTC", "ETH", "USDT", "RMB"})


def _is_symbol(mark: str) -> bool:
    return any(unicodedata.category(character) == "Sc" for character in mark) and len(mark) < 8


def _is_currency(mark: str) -> bool:
    return _is_symbol(mark) or bool(_CURRENCY_WORDS.fullmatch(mark)) or mark in _currency_codes()


def is_unit(text: str) -> bool:
    """Say whether a text is a well-known unit or currency."""
    return text == "%" or _is_currency(text) or bool(_UNIT.fullmatch(text))


@lru_cache(1024)
def _marks(before: str, after: str, has_fraction: bool) -> tuple[str, str, bool] | None:
    """Return the sign and the mark that stand around some digits, and whether that is a word."""
    is_negative = "-" in before or after.rstrip().endswith("-") or ("(" in before and ")" in after)
    if ("(" in before) != (")" in after) or (
        before[:-1].isalpha() and before[-1] == "-" and not has_fraction
    ):
        return None
    if side := _DEBIT_OR_CREDIT.search(after):
        is_negative, after = side[1].lower() != "cr", after.replace(side[0], "")
    prefix, suffix = (text.strip("+-() \u00a0\u202f") for text in (before, after))
    mark = suffix or prefix
    is_word = bool(side) or (mark not in ("", "%") and (not _is_symbol(mark) or len(mark) > 3))
    if (prefix and not _is_currency(prefix)) or _NOT_A_UNIT.fullmatch(suffix):
        return None
    is_set_apart = re.fullmatch(r"[^\W\d][\w/.²³]*", suffix) and (
        has_fraction or after[0].isspace()
    )
    if suffix and not is_unit(suffix) and not is_set_apart:
        return None
    return "-" if is_negative else "", mark, is_word


def _taken_apart(cell: str) -> Written | None:
    if not (match := _PARTS.fullmatch(_GROUP_SPACE.sub("", cell.replace("\u2212", "-")).strip())):
        return None
    before, digits, after = match.groups()
    if not (marks := _marks(before, after, "." in digits or "," in digits)):
        return None
    # A code such as CAD007 is no amount.
    is_code = marks[2] and re.match(r"0\d", digits)
    return Written(digits, *marks) if _interpretations(digits) and not is_code else None


@lru_cache(4096)
def _interpretations(digits: str) -> dict[str, str]:
    """Return the digits as a plain number, for each decimal mark with which they are one."""
    if match := re.fullmatch(r"\d+(?:([.,])\d\d?)?", digits):
        return dict.fromkeys(match[1] or _LOCALES, digits.replace(",", "."))
    plain = {}
    for mark, locales in _LOCALES.items():
        grouping = "," if mark == "." else "."
        for locale in locales:
            with suppress(ValueError, ArithmeticError):
                parse_decimal(digits, locale, strict=True)
                plain[mark] = digits.replace(grouping, "").replace(mark, ".")
    return plain


def is_number(cell: str) -> bool:
    """Say whether a cell is a number whatever its column holds, so with no word beside it."""
    return bool((written := _taken_apart(cell)) and not written.is_word)


def is_amount_text(cell: str) -> bool:
    return _taken_apart(cell) is not None


class NumberStyle:
    """One file's decimal mark. Only cells such as 1,234 depend on it."""

    def __init__(self, cells: Iterable[str], mark: str | None, delimiter: str | None) -> None:
        if mark not in (None, *_LOCALES):
            raise SettingError(f"decimal must be '.' or ',', not {mark!r}")
        marked = () if mark else (_taken_apart(c) for c in set(cells) if "." in c or "," in c)
        known = (w for w in marked if w and (not w.mark or is_unit(w.mark)))
        evidence = {"".join(_interpretations(written.digits)) for written in known} & {*_LOCALES}
        self.mark = mark or (evidence.pop() if len(evidence) == 1 else None)
        # Semicolons are how spreadsheets save where the comma is the decimal mark.
        self.is_point_in_doubt = self.mark == "," or (delimiter == ";" and not self.mark)

    def respell(self, cell: str) -> str | None:
        """Return a number as Python writes it, and any other cell as it is. None is for doubt."""
        text = self.plainly(cell)
        return _fraction(text) if text and re.fullmatch(_PERCENTAGE, text) else text

    def plainly(self, cell: str) -> str | None:
        """Do as ``respell`` does, but leave a percentage one, so that no digit changes."""
        if (written := _taken_apart(cell)) is None:
            return cell
        plain = _interpretations(written.digits)
        is_doubtful = "," in written.digits or self.is_point_in_doubt
        if len(set(plain.values())) > 1 and not self.mark and is_doubtful:
            return None
        text = written.sign + (plain.get(self.mark or ".") or next(iter(plain.values())))
        return f"{text}%" if written.mark == "%" else text


def _fraction(percentage: str) -> str:
    return repr(float(percentage[:-1]) / 100)


class AmountReader:
    """Respells the numbers of one column plainly, given a ``sample`` of its cells.

    A word beside a number is a currency only in a column of numbers, and a unit only where most
    have one. Elsewhere it may be part of an id, or a slip.
    """

    def __init__(self, name: str, sample: Sequence[str], style: NumberStyle) -> None:
        self._name, self._style, self._marks_seen = name, style, set[str]()
        self._sample = sample
        self.has_numbers = not sample or any(map(is_amount_text, sample[:20]))

    @cached_property
    def _takes(self) -> tuple[bool, bool]:
        """Whether the column takes the codes of currencies, and whether it takes units."""
        cells = [cell for cell in self._sample if cell.lower() not in MISSING_TEXTS]
        numbers = list(filter(None, map(_taken_apart, cells)))
        units = [n.mark for n in numbers if n.is_word and n.mark and not _is_currency(n.mark)]
        are_codes = bool(cells) and all(re.fullmatch(r"[A-Za-z]+\d+", cell) for cell in cells)
        is_numeric = len(numbers) >= 0.8 * len(cells) and not are_codes
        return is_numeric, is_numeric and 2 * len(units) > len(numbers) and len(
            {*units}
        ) <= _MOST_UNITS

    def _is_taken(self, written: Written) -> bool:
        is_money = not written.mark or _is_currency(written.mark)
        return not written.is_word or self._takes[0 if is_money else 1]

    def respell(
        self, cells: pa.Array, place: str, lines: Array, style: NumberStyle | None = None
    ) -> pa.Array:
        """Respell the cells that are numbers. ``place`` and ``lines`` are for messages."""
        respelled = self._respelled(cells, style or self._style)
        if respelled.null_count:
            at = pc.index(respelled.is_null(), True).as_py()
            raise InputError(
                f"{place}: line {lines[at]}: {cells[at].as_py()!r} may have a decimal mark or a "
                "thousands separator; say which with --decimal . or --decimal ,"
            )
        if len(self._marks_seen) > 1 and self._name:
            message = (
                f"{place}: the column {self._name!r} mixes {listed(sorted(self._marks_seen), 6)}, "
                "and its numbers are compared as they stand; convert them to one unit"
            )
            warnings.warn(message, GraphadWarning, stacklevel=2)
            self._name = ""
        return respelled

    def numbers(self, cells: pa.Array) -> Array:
        """Return the numbers, with NaN for any other cell."""
        if (plain := self._plain_numbers(cells, self._style)) is not None:
            return plain.to_numpy(zero_copy_only=False)
        texts = self._respelled(cells, self._style)
        is_plain = pc.match_substring_regex(texts, f"^{_PLAIN_WITH_POINT}([eE][+-]?[0-9]+)?$")
        return pc.if_else(is_plain, texts, None).cast(pa.float64()).to_numpy(zero_copy_only=False)

    @staticmethod
    def _plain_numbers(cells: pa.Array, style: NumberStyle) -> pa.Array | None:
        with suppress(pa.ArrowInvalid):
            # Arrow is slow to fail on much text, so a few cells are tried first.
            if not style.is_point_in_doubt and cells[:20].cast(pa.float64()):
                return cells.cast(pa.float64())
        return None

    def _respelled(self, cells: pa.Array, style: NumberStyle) -> pa.Array:
        if self._plain_numbers(cells, style) is not None:
            return cells
        plain = _PLAIN if style.is_point_in_doubt else _PLAIN_WITH_POINT
        odd = pc.invert(pc.match_substring_regex(cells, f"^(?:{plain}|[^0-9]*)$"))
        if not odd.true_count:
            return cells
        texts = respelled_by_shape(cells.filter(odd), partial(self._plainly, style))
        is_percentage = pc.match_substring_regex(texts, _PERCENTAGE).fill_null(False)
        fractions = pa.array(map(_fraction, texts.filter(is_percentage).to_pylist()), pa.string())
        texts = pc.replace_with_mask(texts, is_percentage, fractions)
        return pc.replace_with_mask(cells, odd, texts)

    def _plainly(self, style: NumberStyle, cell: str) -> str | None:
        if (written := _taken_apart(cell)) and self._is_taken(written):
            self._marks_seen.update(filter(None, [written.mark]))
            return style.plainly(cell)
        return cell

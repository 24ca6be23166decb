"""Numbers as people write them: decimal commas, grouped digits, currency and per cent signs."""

import re
from collections.abc import Iterable

from graphad.errors import InputError, SettingError

_DECORATION = re.compile(r"[$€£¥]|(?<=\d)[ '’\u00a0\u2009\u202f](?=\d{3}(?!\d))")
_TAIL = r"(?:[eE][+-]?\d+)?"
_WRITTEN_WITH = {
    ".": re.compile(rf"[+-]?(?:(?:[1-9]\d?\d?(?:,\d\d\d?)*,\d{{3}}|\d+)(?:\.\d*)?|\.\d+){_TAIL}"),
    ",": re.compile(rf"[+-]?(?:(?:[1-9]\d?\d?(?:\.\d{{3}})+|\d+)(?:,\d+)?|,\d+){_TAIL}"),
}
_PLAIN = re.compile(r"-?\d+(?:\.(?:\d\d?|\d{4,}))?")


def _bare(cell: str) -> str:
    text = _DECORATION.sub("", cell.replace("\u2212", "-")).strip().removesuffix("%").strip()
    return f"-{text[1:-1]}" if text[:1] == "(" and text[-1:] == ")" else text


def _marks(text: str) -> list[str]:
    """The decimal marks with which the text is a number."""
    return [mark for mark, pattern in _WRITTEN_WITH.items() if pattern.fullmatch(text)]


def is_number(cell: str) -> bool:
    return bool(_marks(_bare(cell)))


class NumberStyle:
    """Respells one file's numbers plainly. Only cells such as 1,234 depend on the rest of it."""

    def __init__(self, cells: Iterable[str], told: str | None, delimiter: str | None) -> None:
        if told not in (None, *_WRITTEN_WITH):
            raise SettingError(f"decimal must be '.' or ',', not {told!r}")
        evidence = {marks[0] for cell in cells if len(marks := _marks(_bare(cell))) == 1}
        self.mark = told or (evidence.pop() if len(evidence) == 1 else None)
        # Semicolons are how spreadsheets save where the comma is the decimal mark.
        self._point_is_doubtful = delimiter == ";"

    def respell(self, cell: str, place: str) -> str:
        """Return a number as Python writes it, and any other cell as it is."""
        if _PLAIN.fullmatch(cell):
            return cell
        marks = _marks(text := _bare(cell))
        if not marks:
            return cell
        if (
            len(marks) == 2
            and not self.mark
            and ("," in text or ("." in text and self._point_is_doubtful))
        ):
            raise InputError(
                f"{place}: {cell!r} may have a decimal mark or a thousands separator; "
                "say which with --decimal . or --decimal ,"
            )
        mark = marks[0] if len(marks) == 1 else self.mark or "."
        text = text.replace("," if mark == "." else ".", "").replace(",", ".")
        return repr(float(text) / 100) if cell.rstrip().endswith("%") else text

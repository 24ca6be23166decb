"""Which columns are no features, and what became of each column."""

import re
import warnings
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from graphad.errors import GraphadWarning
from graphad.features.columns import MAX_CATEGORIES, Column
from graphad.features.values import read_numbers, sort_of_time, text_counts
from graphad.model.privacy import category_names
from graphad.readers.tables.cells import spread_sample
from graphad.readers.tables.names import MISSING_TEXTS, is_index_name
from graphad.support.arrays import Array
from graphad.support.text import as_text, is_id_name

_MOSTLY_DISTINCT, _FEW_ROWS = 0.9, 20
# Text is free where this share of its distinct values occur once. Real categories, however long
# their tail, repeat more than that.
_ONE_OFF_SHARE = 0.8
# One-off codes in fewer of the filled cells than this may be the very anomalies that are sought.
_ANOMALOUS_SHARE = 0.05
_FEW_PHRASES = 5
_NAME_OF_A_TIME = re.compile(
    r"(?i:(.*[ _.-])?(ts|t|time|date|day|epoch|at|on|created|updated)"
    r"|.*(timestamp|datetime|unix|epoch).*|(time|date|ts)[ _.-].*)|.*[a-z](Time|Date|At)"
)
_NAME_OF_A_CODE = re.compile(r"(?i)code|name|ref|version|account|phone|icd|sku|zip|\bno\b")
# Digits with a few other signs at either end. A letter or two before whole digits is an id.
_MARKED_NUMBER = re.compile(
    r"\D{0,6}\d[\d ,']*[.,]\d+\D{0,8}|[^\w]{0,3}\d[\d ,']*\D{1,8}|[^\w]{1,3}\d[\d ,']*"
)
# The years 1995 to 2045, in seconds.
_EPOCH_SPAN = (7.9e8, 2.4e9)


def _counts_rows(numbers: Array) -> bool:
    """Say whether the numbers count the rows, with gaps where some have been held out."""
    is_dense = numbers.min() >= 0 and np.ptp(numbers) < 1.5 * len(numbers)
    return bool(is_dense and not (numbers % 1).any() and len(np.unique(numbers)) == len(numbers))


def _is_free_text(values: Array) -> bool:
    """Whether the filled cells repeat too little to be categories, however many are blank."""
    counts = text_counts(values)
    counts = counts[[text.lower() not in MISSING_TEXTS for text in counts.index]]
    n_filled, one_offs = counts.sum(), counts.index[counts == 1]
    if counts.nlargest(MAX_CATEGORIES).sum() < n_filled / 2:
        return True
    if len(one_offs) < _ONE_OFF_SHARE * len(counts):
        return False
    are_phrases = sum(" " in text for text in one_offs) > len(one_offs) / 2
    if len(one_offs) >= _FEW_ROWS:
        return are_phrases or len(one_offs) >= _ANOMALOUS_SHARE * n_filled
    return are_phrases and len(one_offs) >= max(_FEW_PHRASES, _ONE_OFF_SHARE * n_filled)


def _ascends(column: Column, values: Array) -> bool:
    return len(values) > 1 and (np.diff(column.numbers(values)) >= 0).mean() > 0.95


def holds_times(column: Column, values: Array) -> bool:
    """Whether a column says when each record happened.

    Dates do, and epoch times that are in order or named so. If it is named so, YYYYMMDD and
    Excel's days count too, and so does a clock that runs on from row to row.
    """
    if column.kind == "date":
        return True
    if not column.usual:
        return False
    (low, high), is_named = column.usual, bool(_NAME_OF_A_TIME.fullmatch(column.name))
    if column.kind == "duration":
        return is_named and low < high and _ascends(column, values)
    least, most = _EPOCH_SPAN
    spans = [(least * 1000**step, most * 1000**step) for step in range(4)]
    if is_named:
        spans += [(19_000_101 * scale, 21_001_232 * scale) for scale in (1, 100, 10**4, 10**6)]
        if "date" in column.name.lower():
            spans.append((30_000, 55_000))
    if not any(start <= low <= high <= end for start, end in spans):
        return False
    return is_named or _ascends(column, values)


def warn_of_unread_numbers(name: str, values: Array) -> None:
    """Warn of a column that is taken as text, though it is mostly numbers or looks like amounts."""
    if is_id_name(name) or _NAME_OF_A_CODE.search(name):
        return
    cells = spread_sample(values)
    numbers, is_blank = read_numbers(cells)
    if is_blank.all() or not len(others := np.flatnonzero(np.isnan(numbers) & ~is_blank)):
        return
    texts = [as_text(cell) for cell in cells.take(others).tolist()]
    n_numeric = np.isfinite(numbers).sum() + sum(map(bool, map(_MARKED_NUMBER.fullmatch, texts)))
    if 2 * n_numeric > (~is_blank).sum() and not sort_of_time(cells, is_blank, 0.5):
        message = (
            f"the column {name!r} is mostly numbers, but is not read as numbers because of cells "
            f"such as {texts[0][:30]!r}; write them plainly"
        )
        warnings.warn(message, GraphadWarning, stacklevel=2)


def why_not_a_feature(column: Column, values: Array, is_first: bool = False) -> str | None:
    """Give the reason to leave a column out by default, and warn if that may lose numbers."""
    reason = reason_to_leave_out(column, values, is_first)
    is_as_named = (
        is_id_name(column.name)
        or is_index_name(column.name)
        or _NAME_OF_A_TIME.fullmatch(column.name)
    )
    if reason and column.kind == "number" and not is_as_named:
        warnings.warn(
            f"the column {column.name!r} is left out, as {reason}", GraphadWarning, stacklevel=2
        )
    return reason


def reason_to_leave_out(column: Column, values: Array, is_first: bool = False) -> str | None:
    is_unnamed = column.kind == "number" and column.name.startswith(("Unnamed: ", "__index_level_"))
    if is_unnamed and not np.nan_to_num(column.numbers(values) % 1).any():
        return "it is an index"
    if holds_times(column, values):
        return "it holds dates, and new rows would all be unusual for being later"
    if column.kind == "category":
        return "it is free text or ids, which seldom repeat" if _is_free_text(values) else None
    if column.kind == "duration":
        return None
    if is_first and len(values) >= _FEW_ROWS and _counts_rows(column.numbers(values)):
        return "it numbers the rows"
    if is_id_name(column.name):
        numbers = column.numbers(values)
        is_whole = not (numbers[np.isfinite(numbers)] % 1).any()
        if is_whole and len(np.unique(numbers)) >= _MOSTLY_DISTINCT * len(values):
            return "it looks like an id"
    return None


def column_summaries(columns: Sequence[Column]) -> list[str]:
    """Say what these columns keep of the training data."""
    summaries = []
    if any(column.usual for column in columns):
        summaries.append("the usual ranges of numbers")
    if counts := [column.least_count for column in columns if column.categories]:
        summaries.append(category_names(min(counts)))
    return summaries


def names_by_handling(
    columns: Iterable[Column], left_out: Mapping[str, str]
) -> dict[str, list[str]]:
    handling: dict[str, list[str]] = {}
    for column in columns:
        handling.setdefault(column.describe(), []).append(column.name)
    for name, reason in left_out.items():
        handling.setdefault(f"left out ({reason})", []).append(name)
    return handling

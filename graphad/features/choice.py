"""Which columns are no features, and what became of each column."""

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from graphad.features.columns import MAX_CATEGORIES, Column
from graphad.features.values import MISSING_TEXTS, text_counts
from graphad.model.privacy import category_names
from graphad.support.arrays import Array
from graphad.support.text import is_id_name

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
# The years 1995 to 2045, in seconds.
_EPOCH_SPAN = (7.9e8, 2.4e9)


def _counts_rows(numbers: Array) -> bool:
    """With gaps, as some rows have been held out."""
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
        spans += [(19_000_101 * scale, 21_001_232 * scale) for scale in (1, 10**4, 10**6)]
        spans += [(30_000, 55_000)] * ("date" in column.name.lower())
    if not any(start <= low <= high <= end for start, end in spans):
        return False
    return is_named or _ascends(column, values)


def why_not_a_feature(column: Column, values: Array, is_first: bool = False) -> str | None:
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

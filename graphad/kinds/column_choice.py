"""Which columns are no features, and what became of each column."""

import re
from collections.abc import Iterable, Mapping

import numpy as np

from graphad.arrays import Array
from graphad.kinds.columns import Column
from graphad.records import is_id_name

_MOSTLY_DISTINCT, _FEW_ROWS = 0.9, 20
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


def _counts_time(column: Column, values: Array) -> bool:
    """Epoch times that are in order or named so; if named, also YYYYMMDD and Excel's days."""
    if column.kind != "number" or not column.usual:
        return False
    (low, high), is_named = column.usual, bool(_NAME_OF_A_TIME.fullmatch(column.name))
    least, most = _EPOCH_SPAN
    spans = [(least * 1000**step, most * 1000**step) for step in range(4)]
    if is_named:
        spans += [(19_000_101 * scale, 21_001_232 * scale) for scale in (1, 10**4, 10**6)]
        spans += [(30_000, 55_000)] * ("date" in column.name.lower())
    if not any(start <= low <= high <= end for start, end in spans):
        return False
    return is_named or (len(values) > 1 and (np.diff(column.numbers(values)) >= 0).mean() > 0.95)


def why_not_a_feature(column: Column, values: Array, is_first: bool = False) -> str | None:
    is_unnamed = column.kind == "number" and column.name.startswith(("Unnamed: ", "__index_level_"))
    if is_unnamed and not np.nan_to_num(column.numbers(values) % 1).any():
        return "it is an index"
    if column.kind == "date" or _counts_time(column, values):
        return "it holds dates, and new rows would all be unusual for being later"
    if column.kind == "category":
        is_free_text = column.n_distinct >= max(_MOSTLY_DISTINCT * len(values), _FEW_ROWS)
        return "nearly every row has its own text, as with an id" if is_free_text else None
    if is_first and len(values) >= _FEW_ROWS and _counts_rows(column.numbers(values)):
        return "it numbers the rows"
    if is_id_name(column.name):
        numbers = column.numbers(values)
        is_whole = not (numbers[np.isfinite(numbers)] % 1).any()
        if is_whole and len(np.unique(numbers)) >= _MOSTLY_DISTINCT * len(values):
            return "it looks like an id"
    return None


def names_by_handling(
    columns: Iterable[Column], left_out: Mapping[str, str]
) -> dict[str, list[str]]:
    handling: dict[str, list[str]] = {}
    for column in columns:
        handling.setdefault(column.describe(), []).append(column.name)
    for name, reason in left_out.items():
        handling.setdefault(f"left out ({reason})", []).append(name)
    return handling

"""Read the cells of a column as numbers, dates or durations."""

import re
from contextlib import suppress
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from graphad.support.arrays import Array
from graphad.support.text import as_text

Quantity = Literal["number", "date", "duration"]
MISSING_TEXTS = frozenset({"", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "-", "?", "<na>"})
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_WITH_A_MONTH = re.compile(
    rf"\[?(?:[a-z]{{3,9}},? )?(?:\d\d?(?:st|nd|rd|th)?[-/ ]?{_MONTH}[-/ ,]*\d\d"
    rf"|{_MONTH}[-/ ]+\d\d?(?:st|nd|rd|th)?\b|{_MONTH}[-/ ]\d{{4}}).*",
    re.IGNORECASE,
)
_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?([T ,/].*)?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?([T ,].*)?"
    rf"|(19|20)\d\d(-[01]\d|-?Q[1-4]|-?W\d\d|\d{{4}}T\d{{4,6}}Z?)|{_WITH_A_MONTH.pattern}",
    re.IGNORECASE,
)
# As pandas, Python, NumPy and ISO 8601 write one. Codes such as 3D and P1 are no durations.
_DURATION = re.compile(
    r"(?:-?\d+ days?,? \+?|-)?\d{1,6}:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?"
    r"|-?\d+ (?:day|hour|minute|(?:milli|micro|nano)?second)s?"
    r"|-?P(?:\d+D)?T(?:[\d.]+[HMS])+"
)


def distinct_texts(values: Any) -> tuple[list[str], Array]:
    """Return the text of each distinct value, and each cell's position among those."""
    if isinstance(values, pa.Array):
        encoded = values.dictionary_encode(null_encoding="encode")
        positions, distinct = encoded.indices.to_numpy(), encoded.dictionary.to_pylist()
    else:
        hashable = (
            values if values.dtype != object else np.array(list(map(as_text, values)), object)
        )
        positions, distinct = pd.factorize(hashable, use_na_sentinel=False)
    texts = [as_text(value).strip() for value in distinct]
    return [t.lower() if t.lower() in ("true", "false") else t for t in texts], positions


def text_counts(values: Any, owners: Array | None = None) -> pd.Series:
    """Count the cells that have each text, or with ``owners`` the distinct owners that have it."""
    texts, positions = distinct_texts(values)
    codes, distinct = pd.factorize(np.array(texts, object), sort=True)
    codes = codes[positions]
    if owners is not None:
        codes = pd.unique(owners.astype(np.int64) * len(distinct) + codes) % len(distinct)
    return pd.Series(np.bincount(codes, minlength=len(distinct)), distinct)


def sort_of_time(values: Any, missing: Array, least_share: float) -> Quantity | None:
    """Say whether at least this share of the filled cells are written as dates, or as durations."""
    texts, positions = distinct_texts(values)
    patterns: dict[Quantity, re.Pattern[str]] = {"date": _DATE, "duration": _DURATION}
    for quantity, pattern in patterns.items():
        matches = np.array([bool(pattern.fullmatch(text)) for text in texts])
        if matches[positions][~missing].mean() >= least_share:
            return quantity
    return None


def read_numbers(values: Any, quantity: str = "number") -> tuple[Array, Array]:
    """Return the numbers (NaN where there is none) and which values are merely missing.

    Dates are counted in days from 1970, and durations in seconds.
    """
    read = {"date": _days, "duration": _seconds}.get(quantity)
    if read is None and isinstance(values, pa.Array):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            values = values.cast(pa.float64()).to_numpy()
    if read is None and isinstance(values, np.ndarray) and values.dtype.kind in "fiu":
        return values.astype(np.float64), np.isnan(values)
    texts, positions = distinct_texts(values)
    cells = pd.Series(texts, dtype=object)
    numbers = read(cells) if read else pd.to_numeric(cells, errors="coerce")
    missing = np.array([text.lower() in MISSING_TEXTS for text in texts], bool)
    return numbers.to_numpy(np.float64)[positions], missing[positions]


def _days(cells: pd.Series) -> pd.Series:
    spelled = cells.str.removesuffix(" UTC").str.removesuffix(" GMT")
    times = pd.to_datetime(spelled, format="ISO8601", errors="coerce", utc=True)
    has_month = times.isna() & cells.str.fullmatch(_WITH_A_MONTH) & cells.str.contains(r"\d{4}")
    if has_month.any():
        named = pd.to_datetime(spelled.where(has_month), format="mixed", errors="coerce", utc=True)
        times = times.dt.as_unit("us").fillna(named.dt.as_unit("us"))
    return (times - pd.Timestamp("1970", tz="UTC").as_unit("s")) / np.timedelta64(1, "D")


def _seconds(cells: pd.Series) -> pd.Series:
    # pandas would take a bare number for nanoseconds, and refuses a clock without its seconds.
    spelled = cells.where(cells.str.fullmatch(_DURATION), "")
    spelled = spelled.str.replace(r"^(-?\d+:\d\d)$", r"\1:00", regex=True)
    return pd.to_timedelta(spelled, errors="coerce") / np.timedelta64(1, "s")

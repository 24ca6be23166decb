"""Read the cells of a column as numbers, dates or durations."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from graphad.readers.tables.cells import matches, spread_sample
from graphad.readers.tables.names import MISSING_TEXTS
from graphad.readers.times import DAY, WrittenTimes
from graphad.support.arrays import Array
from graphad.support.text import as_text

Quantity = Literal["number", "date", "duration"]
# Dates that lack a year or a day, and so cannot be read, but are no categories.
_PERIOD = (
    r"(?i)^((19|20)\d\d-?(Q[1-4]|W\d\d)|(jan|feb|mar|apr|may|ju[nl]|aug|sep|oct|nov|"
    r"dec)[a-z]*\.?[-/ ]+\d\d?\b.*)$"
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
    cells = _texts(values.take(spread_sample(np.flatnonzero(~missing), 500)))
    if matches(cells, f"^(?:{_DURATION.pattern})$").mean() >= least_share:
        return "duration"
    if matches(cells, r"\d").mean() < least_share:
        return None
    is_date = WrittenTimes(cells).is_date | matches(cells, _PERIOD)
    return "date" if is_date.mean() >= least_share else None


def date_order_of(values: Any) -> str | None:
    """Return the order of day and month, if the dates need one and settle it."""
    order, *others = WrittenTimes(_texts(values)).orders
    return None if others else order


def _texts(values: Any) -> pa.Array:
    texts, positions = distinct_texts(values)
    return pa.array([text.encode(errors="replace").decode() for text in texts], pa.string()).take(
        positions
    )


def read_numbers(
    values: Any, quantity: str = "number", date_order: str | None = None
) -> tuple[Array, Array]:
    """Return the numbers (NaN where there is none) and which values are merely missing.

    Dates are counted in days from 1970, and durations in seconds. ``date_order`` is needed
    for dates that could have the day or the month first.
    """
    readers: dict[str, Callable[[pd.Series], pd.Series]] = {
        "date": partial(_days, order=date_order),
        "duration": _seconds,
    }
    read = readers.get(quantity)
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


def _days(cells: pd.Series, order: str | None) -> pd.Series:
    written = WrittenTimes(pa.array(cells, pa.string()))
    seconds = written.in_order(None).seconds
    if order:
        seconds = np.where(np.isnan(seconds), written.in_order(order).seconds, seconds)
    return pd.Series(seconds / DAY)


def _seconds(cells: pd.Series) -> pd.Series:
    # pandas would take a bare number for nanoseconds, and refuses a clock without its seconds.
    spelled = cells.where(cells.str.fullmatch(_DURATION), "")
    spelled = spelled.str.replace(r"^(-?\d+:\d\d)$", r"\1:00", regex=True)
    return pd.to_timedelta(spelled, errors="coerce") / np.timedelta64(1, "s")

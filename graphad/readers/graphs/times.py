"""Times of edges, and the lengths of windows, as whole seconds."""

import re
import warnings
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphad.errors import GraphadWarning, SettingError
from graphad.readers.graphs.network import Values
from graphad.support.arrays import Array

DAY = 86_400
_UNITS = {"w": 7 * DAY, "d": DAY, "h": 3600, "min": 60, "s": 1}
_LENGTH = re.compile(
    r"(\d{1,9}(?:\.\d+)?)? ?(?i:(?P<w>w|weeks?)|(?P<d>d|days?)|(?P<h>h|hrs?|hours?)"
    r"|(?P<min>(?-i:m)|mins?|minutes?)|(?P<s>s|secs?|seconds?))"
)
_ZONE = r"[T ]\d[\d:.,]* ?(Z|z|UTC|[+-]\d\d(:?\d\d)?)$"
# Counted in seconds, a time stays under this until the year 5138. Larger ones have finer units.
_MOST_SECONDS = 1e11
# From 1990 to 2050.
_SPREADSHEET_DAYS = (32_874, 54_789)
_YEARS_1_TO_9999 = (-62_135_596_800, 253_402_300_799)


class Times(NamedTuple):
    """``seconds`` is NaN where a cell is not ``wanted``."""

    seconds: Array
    is_utc: bool
    wanted: str = "a time as ISO 8601 (2024-03-01T14:30) or as epoch seconds or milliseconds"


def window_seconds(length: Any) -> int:
    seconds = 0.0
    if isinstance(length, timedelta | np.timedelta64):
        seconds = pd.Timedelta(length).total_seconds()
    elif isinstance(length, str) and (match := _LENGTH.fullmatch(length.strip())):
        seconds = round(float(match[1] or 1) * _UNITS[str(match.lastgroup)], 6)
    if not 1 <= seconds <= 3660 * DAY or seconds % 1:
        raise SettingError(
            "window must be a fixed length from a second to ten years, such as 30s, 15min, 1h, "
            f"1d or 1w, not {length!r}"
        )
    return int(seconds)


def spell_length(seconds: int) -> str:
    return next(f"{seconds // size}{unit}" for unit, size in _UNITS.items() if not seconds % size)


def spell_times(seconds: Array, is_utc: bool) -> Array:
    return np.datetime_as_string(seconds.astype("M8[s]"), timezone="UTC" if is_utc else "naive")


def window_starts(seconds: Array, length: int) -> Array:
    """Counted from a Monday's midnight for whole weeks, and otherwise from that of 1970."""
    origin = 0 if length % _UNITS["w"] else 4 * DAY
    return (np.floor(seconds).astype(np.int64) - origin) // length * length + origin


def read_times(cells: Values) -> Times:
    if isinstance(cells, np.ndarray):
        found = _from_numbers(cells)
    elif pa.types.is_timestamp(cells.type):
        ticks = cells.cast(pa.int64()).to_numpy(zero_copy_only=False)
        size = 1000 ** ("s", "ms", "us", "ns").index(cells.type.unit)
        found = Times((ticks // size).astype(np.float64), cells.type.tz is not None)
    else:
        found = _from_text(cells)
    earliest, latest = _YEARS_1_TO_9999
    is_possible = (found.seconds >= earliest) & (found.seconds <= latest)
    return found._replace(seconds=np.where(is_possible, found.seconds, np.nan))


def _from_numbers(numbers: Array) -> Times:
    if not len(finite := numbers[np.isfinite(numbers)]):
        return Times(np.full(len(numbers), np.nan), False)
    middle = abs(np.quantile(finite, 0.5, method="lower"))
    for scale, form in ((1, "%Y%m%d"), (10**4, "%Y%m%d%H%M"), (10**6, "%Y%m%d%H%M%S")):
        if 19_000_101 <= middle // scale <= 21_001_231:
            digits = np.nan_to_num(numbers, posinf=0, neginf=0).astype(np.int64).astype(str)
            times = pd.to_datetime(digits, format=form, errors="coerce")
            if times.notna().mean() > 0.8:
                return Times(_seconds(times), False, "a date in digits alone, like the others")
    if _SPREADSHEET_DAYS[0] < finite.min() and finite.max() < _SPREADSHEET_DAYS[1]:
        warnings.warn(
            f"the times, {finite.min():g} to {finite.max():g}, are read as seconds; if they are a "
            "spreadsheet's days, format them as yyyy-mm-dd hh:mm:ss and save it again",
            GraphadWarning,
            stacklevel=2,
        )
    size = 1000 ** sum(middle >= _MOST_SECONDS * 1000**step for step in range(3))
    seconds = np.floor(np.where(np.isfinite(numbers), numbers, np.nan) / size)
    # A time in another unit would land in 1970, or in a far millennium.
    is_astray = (np.abs(seconds) >= _MOST_SECONDS) | (
        np.abs(seconds) < (size > 1) * middle / size / 100
    )
    unit = {1: "", 10**3: "milli", 10**6: "micro", 10**9: "nano"}[size]
    return Times(
        np.where(is_astray, np.nan, seconds),
        True,
        f"a time in epoch {unit}seconds, like the others",
    )


def _from_text(cells: pa.Array) -> Times:
    encoded = cells.dictionary_encode()
    texts, rows = encoded.dictionary, encoded.indices.to_numpy()

    def matching(pattern: str) -> Array:
        return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)

    if matching(r"^-?[\d.]+$")[rows].mean() > 0.5:
        return _from_numbers(
            pd.to_numeric(texts.to_pandas(), errors="coerce").to_numpy(float)[rows]
        )
    spelled = pc.replace_substring_regex(texts, " ?(UTC|z)$", "Z").to_pandas()
    parsed = pd.to_datetime(spelled, format="ISO8601", errors="coerce", utc=True)
    seconds = np.where(matching(r"^\d{4}\D?\d"), _seconds(pd.DatetimeIndex(parsed)), np.nan)[rows]
    has_zone = matching(_ZONE)[rows]
    if np.isnan(seconds).any() or has_zone.all() or not has_zone.any():
        return Times(seconds, bool(has_zone.any()))
    is_utc = bool(has_zone.mean() >= 0.5)
    wanted = f"a time {'with' if is_utc else 'without'} a zone, like the others"
    return Times(np.where(has_zone == is_utc, seconds, np.nan), is_utc, wanted)


def _seconds(times: pd.DatetimeIndex) -> Array:
    whole = times.tz_localize(None).to_numpy().astype("M8[s]").astype(np.int64)
    return np.where(times.isna(), np.nan, whole)

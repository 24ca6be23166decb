"""The one reader of times: from text, numbers or timestamps to seconds since 1970."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphad.errors import InputError, SettingError
from graphad.readers.tables.cells import ColumnCells, matches, spread_sample
from graphad.support.arrays import Array

DAY = 86_400
_CLOCK = (
    r"^(?P<before>|.*?[\sT,:_-])(?P<hour>\d\d?):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-6]\d)(?:[.,:](?P<fraction>\d+))?)?(?:[ "
    r"\x{202f}]?(?P<half>[AaPp])\.?[Mm]\.?)?"
    r"(?: ?(?P<zone>(?:UTC|GMT)? ?[+-]\d\d?(?::?\d\d)?|[A-Z]{1,4}|z))?(?P<after>(?: .*)?)\]?$"
)
# ISO 8601 may leave out the colons, and the minutes.
_SHORT_CLOCKS = {
    r"^(\d{8})[T _-](\d\d)(\d\d)(\d\d)": r"\1 \2:\3:\4",
    r"^(\d{8})T(\d\d)(\d\d)": r"\1 \2:\3",
    r"(-\d\d[T ]\d\d)(Z?)$": r"\1:00\2",
}
_IDLE_WORDS = re.compile(
    r"\(.*\)|(?<=\d)(st|nd|rd|th|t)\b|\b((mon|tue|wed|thu|fri|sat|sun)[a-z]*|at|of|utc|gmt)\b"
)
# The parts of a date, once parted by spaces. No two of the plain ones can be taken for each other.
_PLAIN_ORDERS = (
    "%Y %m %d",
    "%d %b %Y",
    "%b %d %Y",
    "%Y %b %d",
    "%Y%m%d",
    "%Y %m",
    "%b %Y",
    "%d %b %y",
    "%b %d %y",
)
_NUMBERED_ORDERS = ("%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d")
# Abbreviations that mean two things, such as CST and IST, are left out.
_ZONE_HOURS = {
    **dict.fromkeys(("Z", "z", "UTC", "GMT", "WET"), 0),
    **{"WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11},
    **{"EDT": -4, "EST": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8},
}
_DIGITS = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_YEAR_1, _YEAR_1601, _YEAR_9999 = -62_135_596_800, -11_644_473_600, 253_402_300_799
_YEAR_1975, _YEAR_1995, _YEAR_2060 = 157_766_400, 788_918_400, 2_840_140_800
# What numbers may count: its name, its length in seconds, its start, and its earliest likely time.
_EPOCHS = (
    (".NET ticks", 1e-7, _YEAR_1, _YEAR_1995),
    ("Windows file times", 1e-7, _YEAR_1601, _YEAR_1995),
    ("microseconds since 1601", 1e-6, _YEAR_1601, _YEAR_1995),
    *(
        (f"epoch {unit}seconds", 1000.0**-power, 0, _YEAR_1975)
        for power, unit in enumerate(("", "milli", "micro", "nano"))
    ),
    ("a spreadsheet's days", DAY, -25_569 * DAY, _YEAR_1995),
)


class AmbiguousDatesError(InputError):
    """No value of a column says which number is the day and which is the month."""


class Times(NamedTuple):
    """A column of times.

    Attributes
    ----------
    seconds
        Since 1970, in UTC for a time that has a zone. NaN where a cell is not what is ``wanted``.
    offsets
        How far ahead of UTC each time's clock is, in seconds, or NaN for one with no zone.
    zone
        The zone's name, if the column's type has one.
    format
        The format to read later files by, where one without enough values could not show it.
    counts
        What the column's numbers count, or ``steps`` if they are no dates of any kind.
    """

    seconds: Array
    offsets: Array
    wanted: str = "a time such as 2024-03-01 14:30; say how it is written with --time-format"
    zone: str | None = None
    format: str | None = None
    counts: str | None = None

    @staticmethod
    def without_zone(seconds: Array, **details: Any) -> "Times":
        return Times(seconds, np.broadcast_to(np.nan, len(seconds)), **details)

    @property
    def local(self) -> Array:
        """The seconds as the times' own clocks show them."""
        return self.seconds + np.nan_to_num(self.offsets)


def spell_times(seconds: Array) -> Array:
    return np.datetime_as_string(seconds.astype("M8[s]"))


def read_times(cells: ColumnCells, format: str | None = None, must_fit: bool = False) -> Times:
    """Read a column by the one format that most of it has.

    ``format`` settles any doubt. Unless it ``must_fit``, the values may show that it does not.
    """
    if isinstance(cells, np.ndarray):
        times = _from_numbers(cells, format, must_fit)
    elif pa.types.is_timestamp(cells.type):
        times = _from_timestamps(cells)
    elif (
        2 * matches(sample := spread_sample(cells), r"^-?[\d.]+$").sum() > len(sample)
        and not matches(sample, r"\..*\.").any()
    ):
        times = _from_numbers(
            pd.to_numeric(cells.to_pandas(), errors="coerce").to_numpy(float), format, must_fit
        )
    else:
        times = (None if must_fit else _from_iso(cells)) or WrittenTimes(cells).read(
            format, must_fit
        )
    is_possible = (times.seconds >= _YEAR_1) & (times.seconds <= _YEAR_9999)
    return times._replace(seconds=np.where(is_possible, times.seconds, np.nan))


def _from_timestamps(cells: pa.Array) -> Times:
    def seconds_of(stamps: pa.Array) -> Array:
        ticks = stamps.cast(pa.int64()).to_numpy(zero_copy_only=False)
        whole, rest = np.divmod(
            ticks, size := 1000 ** ("s", "ms", "us", "ns").index(stamps.type.unit)
        )
        return whole + (rest / size).round(6).clip(max=0.999999)

    seconds = seconds_of(cells)
    if cells.type.tz is None:
        return Times.without_zone(seconds)
    offsets = (seconds_of(pc.local_timestamp(cells)) - seconds).round()
    return Times(seconds, offsets, zone=cells.type.tz if "/" in cells.type.tz else None)


def _from_iso(cells: pa.Array) -> Times | None:
    """Read a faultless column of ISO 8601, which Arrow does quickly."""
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            cells[:20].cast(pa.timestamp("us", zone))
            seconds = _from_timestamps(
                cells.cast(pa.timestamp("us", zone)).view(pa.timestamp("us"))
            ).seconds
            if zone is None:
                return Times.without_zone(seconds)
            endings = pc.utf8_slice_codeunits(cells, -6)
            return Times(
                seconds, _by_value(endings, lambda end: _offset(re.sub(r"^[\d:.]*", "", end)))
            )
    return None


def _by_value(cells: pa.Array, read: Callable[[str], float]) -> Array:
    encoded = cells.fill_null("").dictionary_encode()
    return np.array(list(map(read, encoded.dictionary.to_pylist())), float)[encoded.indices]


def _offset(zone: str) -> float:
    """Return a zone's seconds ahead of UTC: NaN for no zone, and infinity for an unknown one."""
    if match := re.search(r"([+-])(\d\d?):?(\d\d)?$", zone):
        return float(f"{match[1]}{int(match[2]) * 3600 + int(match[3] or 0) * 60}")
    return _ZONE_HOURS.get(zone, np.inf) * 3600 if zone else np.nan


def _parsed(texts: Any, format: str) -> Array:
    try:
        times = pd.DatetimeIndex(pd.to_datetime(texts, format=format, errors="coerce", utc=True))
    except (ValueError, re.error) as error:
        raise SettingError(f"{format!r} is no format of times: {error}") from None
    return np.where(times.isna(), np.nan, times.as_unit("us").asi8 / 1e6)


class WrittenTimes:
    """Texts cut into a date, a clock and a zone, any of which may be missing.

    A long column has few distinct dates, so pandas can try each order of day and month on them.
    """

    def __init__(self, cells: pa.Array) -> None:
        encoded = cells.fill_null("").dictionary_encode()
        self._texts, self._rows = encoded.dictionary, encoded.indices.to_numpy()
        texts = self._texts
        if not matches(texts, ":").all():
            for short, full in _SHORT_CLOCKS.items():
                texts = pc.replace_substring_regex(texts, short, full)
        parts = pc.extract_regex(texts, _CLOCK)
        before, *digits, half, zone, after = (part.fill_null("") for part in parts.flatten())
        hour, minute, second = (
            _by_value(part, lambda text: float(text or 0)) for part in digits[:3]
        )
        fraction = (
            pc.binary_join_element_wise("0.", pc.utf8_slice_codeunits(digits[3], 0, 6), "0", "")
            .cast(pa.float64())
            .to_numpy()
        )
        noon = _by_value(half, lambda text: {"a": 0, "p": 12}.get(text.lower(), np.nan))
        hour = np.where(np.isnan(noon), hour, np.where(hour <= 12, hour % 12 + noon, np.nan))
        clocks = 3600 * hour + 60 * minute + second + fraction
        self.clocks = np.where(clocks < DAY + 1, clocks, np.nan)[self._rows]
        self.has_clock = np.asarray(parts.is_valid())[self._rows]
        self.offsets = _by_value(zone, _offset)[self._rows]
        dates = pc.if_else(
            parts.is_valid(), pc.binary_join_element_wise(before, after, " "), texts
        ).dictionary_encode()
        self._dates = pd.Series(list(map(_date_words, dates.dictionary.to_pylist())), dtype=object)
        self._date_rows = dates.indices.to_numpy()[self._rows]

    @property
    def is_bare_clock(self) -> Array:
        return self.has_clock & (self._dates == "").to_numpy()[self._date_rows]

    def _days(self, order: str | None) -> Array:
        """Return each row's date in this order, or in whichever plain one it has."""
        days = np.full(len(self._dates), np.nan)
        for format in [order] if order else _PLAIN_ORDERS:
            # pandas would take a short code for one of these.
            shape = {"%Y%m%d": r"\d{8}", "%Y %m": r"(19|20)\d\d \d\d"}.get(format, r"\w+( \w+)+")
            if (is_open := np.isnan(days) & self._dates.str.fullmatch(shape).to_numpy(bool)).any():
                days[is_open] = _parsed(self._dates[is_open], format)
        return days[self._date_rows]

    @cached_property
    def orders(self) -> dict[str | None, Array]:
        """The dates by each order that reads the most of them. None stands for the plain orders."""
        plain = self._days(None)
        if 2 * np.isfinite(plain).sum() >= (self._dates != "").to_numpy()[self._date_rows].sum():
            return {None: plain}
        readings = {order: self._days(order) for order in _NUMBERED_ORDERS}

        def merit(order: str) -> tuple[int, int]:
            # Two digits at either end could be the year, and the year is the one that changes less.
            days = readings[order][np.isfinite(readings[order])]
            return len(days), -len(np.unique(pd.unique(days).astype("M8[s]").astype("M8[Y]")))

        best = max(map(merit, readings))
        return (
            {order: days for order, days in readings.items() if merit(order) == best}
            if best[0]
            else {None: plain}
        )

    @property
    def is_date(self) -> Array:
        return np.isfinite(next(iter(self.orders.values())))

    def in_order(self, order: str | None) -> Times:
        offsets = np.where(np.isinf(self.offsets), np.nan, self.offsets)
        seconds = self._days(order) + self.clocks - np.nan_to_num(offsets)
        return Times(np.where(np.isinf(self.offsets), np.nan, seconds), offsets, format=order)

    def read(self, format: str | None, must_fit: bool) -> Times:
        order = " ".join(re.findall("%[dmbyY]", (format or "").replace("%B", "%b"))) or None
        if format and must_fit:
            times = self.in_order(order if order in _NUMBERED_ORDERS else None)
            if np.isfinite(times.seconds).mean() <= 0.5:
                times = self._by_format(format)
            return times._replace(format=format, wanted=f"a time as {format}")
        if order in self.orders:
            times = self.in_order(order)
        else:
            first, *others = self.orders.values()
            if not all(np.array_equal(first, other, equal_nan=True) for other in others):
                raise self._ambiguity()
            times = self.in_order(next(iter(self.orders)))
            # Dates such as 3/3/2025 read the same in two orders, and so settle nothing for later.
            times = times._replace(format=None) if others else times
        return self._by_format(format) if format and np.isnan(times.seconds).all() else times

    def _by_format(self, format: str) -> Times:
        seconds = _parsed(self._texts.to_pandas(), format)[self._rows]
        return Times(
            seconds,
            np.broadcast_to(0.0 if "%z" in format.lower() else np.nan, len(seconds)),
            format=format,
        )

    def _ambiguity(self) -> AmbiguousDatesError:
        example = self._texts[self._rows[self.is_date.argmax()]].as_py()
        choices = " or ".join(
            f"--time-format {str(order).replace(' ', '/')}" for order in self.orders
        )
        return AmbiguousDatesError(
            f"no date says whether {example!r} has the day or the month first; say {choices}"
        )


def _date_words(text: str) -> str:
    """Reduce a date to its numbers and the first letters of its month, parted by spaces."""
    words = re.findall(r"[0-9]+|[a-z]+", _IDLE_WORDS.sub(" ", text[:60].lower()))
    return " ".join(word if word.isdigit() else word[:3] for word in words)


def _from_numbers(numbers: Array, format: str | None, must_fit: bool) -> Times:
    numbers = np.where(np.isfinite(numbers), numbers, np.nan)
    if not len(known := numbers[~np.isnan(numbers)]):
        return Times.without_zone(numbers)
    in_utc, middle = (
        np.broadcast_to(0.0, len(numbers)),
        np.quantile(spread_sample(known), 0.5, method="lower"),
    )
    as_seconds = Times(numbers, in_utc, "a number of seconds", format="%s", counts="seconds")
    if format and must_fit:
        return as_seconds if format == "%s" else _from_digits(numbers, format)
    n_digits = len(f"{middle:.0f}")
    if 1900 <= middle // 10.0 ** (n_digits - 4) <= 2100 and n_digits in (*_DIGITS, 17):
        digits = (numbers + 4) // 1000 if n_digits == 17 else numbers
        if (
            np.isfinite(
                _from_digits(spread_sample(digits), _DIGITS[min(n_digits, 14)]).seconds
            ).mean()
            > 0.8
        ):
            return _from_digits(digits, _DIGITS[min(n_digits, 14)])._replace(format=None)
    for name, unit, start, earliest in _EPOCHS:
        # Whole numbers of that size are as likely the seconds of a day, or steps.
        if earliest < start + middle * unit < _YEAR_2060 and (unit < DAY or (known % 1).any()):
            wanted = f"a time in {name}, like the others"
            # A time in a coarser unit would land at the epoch's start. A zero is there anyway.
            numbers = np.where((unit < 1) & (np.abs(numbers) < middle / 100), np.nan, numbers)
            if unit == DAY:
                return Times.without_zone(
                    (start + numbers * unit).round(), wanted=wanted, counts=name
                )
            return Times(start + numbers / round(1 / unit), in_utc, wanted, counts=name)
    if format == "%s":
        return as_seconds
    if format and np.isfinite((times := _from_digits(numbers, format)).seconds).mean() > 0.8:
        return times
    return Times.without_zone(numbers, wanted="a number, like the others", counts="steps")


def _from_digits(numbers: Array, format: str) -> Times:
    rows, distinct = pd.factorize(numbers, use_na_sentinel=False)
    width = len(format) + 2 * format.count("%Y")
    texts = [f"{number:0{width}.0f}" for number in distinct]
    seconds = _parsed([text if len(text) == width else "" for text in texts], format)[rows]
    return Times.without_zone(
        seconds, wanted="a date in digits alone, like the others", format=format
    )

"""Find when each edge of a network happened: in one column, or in a date's and a clock's."""

import re
from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from graphad.errors import InputError, listed
from graphad.readers.graphs.network import Network
from graphad.readers.lengths import Length
from graphad.readers.source import ReadOptions
from graphad.readers.tables.cells import ColumnCells, matches, spread_sample, texts
from graphad.readers.tables.names import TIME_NAMES
from graphad.readers.times import DAY, AmbiguousDatesError, Times, WrittenTimes, read_times
from graphad.support.arrays import Array
from graphad.support.text import plain_name, spelling_of

Sort = Literal["instants", "days", "clocks", "steps"]
_CLOCK_NAME = re.compile(r"(?i)time|clock|hour|hhmm|^hr$|zeit")
_DURATION_NAME = re.compile(r"(?i)dur|elapsed|wait|length|taken|spent|delay|latency")
_STEP_NAME = re.compile(r"(?i)step|round|tick|period|block|frame|year|month|week|day|hour|min")
_SPAN_SAMPLE = 2_000


class EdgeTimes(NamedTuple):
    columns: list[str]
    times: Times


def _clock_seconds(name: str, cells: ColumnCells) -> Array:
    """Read times of day: as text, as HHMMSS or HHMM, or in a column so named as hours."""
    if isinstance(cells, pa.Array):
        written = WrittenTimes(cells)
        return np.where(written.is_bare_clock, written.clocks, np.nan)
    largest = np.nanmax(cells, initial=0)
    digits = cells * (1 if largest > 2400 else 100 if largest > 24 else 10_000)
    is_clock = (cells % 1 == 0) & (digits % 100 < 60) & (digits % 10_000 < 6000)
    is_clock &= (
        (digits >= 0)
        & (digits <= 240_000)
        & (largest >= 100 or bool(re.search("(?i)h(ou)?r", name)))
    )
    return np.where(
        is_clock, digits // 10_000 * 3600 + digits // 100 % 100 * 60 + digits % 100, np.nan
    )


def _sort_of(name: str, cells: ColumnCells, format: str | None, is_named: bool) -> Sort | None:
    """Say what a column holds. Numbers are times only under a name that says so."""
    sample, is_numbers = spread_sample(cells), isinstance(cells, np.ndarray)
    if is_numbers and not (is_named or _CLOCK_NAME.search(name)):
        return None
    try:
        times = read_times(sample, format)
        is_date, local = np.isfinite(times.seconds) & (times.counts != "steps"), times.local
    except AmbiguousDatesError:
        written = WrittenTimes(sample)
        is_date, local = written.is_date, written.clocks
    if is_date.mean() > 0.5:
        return "instants" if (local[is_date] % DAY).any() else "days"
    is_clock = (
        np.isfinite(_clock_seconds(name, sample))
        if is_numbers or sample.type == pa.string()
        else is_date
    )
    if is_clock.mean() > (0.99 if is_numbers else 0.5) and (
        is_named or not _DURATION_NAME.search(name)
    ):
        return "clocks"
    return "steps" if is_numbers else None


def _named_columns(network: Network, names: str) -> list[str | None]:
    whole = spelling_of(names, network.edge_columns)
    return (
        [whole]
        if whole
        else [spelling_of(name.strip(), network.edge_columns) for name in names.split(",", 1)]
    )


def _time_columns(network: Network, options: ReadOptions, length: Length) -> list[str]:
    """Choose the column of times, or the columns of dates and of clocks."""
    columns = network.edge_columns
    asked = _named_columns(network, options.chosen("time") or "\0")
    if options.time and not all(asked):
        network.edge_column(options.time, " to take the times from")
    named = [name for name in asked if name and all(asked)]
    if len(named) == 2 or (named and length.in_steps):
        return named
    usual_names = ("step", *TIME_NAMES) if length.in_steps else (*TIME_NAMES, "step")
    usual = [name for wanted in usual_names if (name := spelling_of(wanted, columns))]
    sorts = {
        name: _sort_of(name, cells, network.time_format, name in (*named, *usual))
        for name, cells in columns.items()
    }

    def only(sort: Sort) -> str | None:
        alike = [name for name in columns if sorts[name] == sort]
        preferred = [name for name in (*named, *usual) if name in alike] or alike
        if len(preferred) > 1 and preferred is alike:
            raise InputError(
                f"{network.name}: say which of the columns {listed(alike)} holds the times, with "
                f"--time"
            )
        return next(iter(preferred), None)

    wanted: Sort | None = sorts[named[0]] if named else None
    if length.in_steps or (named and wanted not in ("days", "clocks")):
        chosen = named or usual[:1]
    elif not named and any(sorts[name] == "instants" for name in usual):
        chosen = [only("instants")]  # type: ignore[list-item]
    elif (
        "days" in sorts.values()
        and "clocks" in sorts.values()
        and (length.size < DAY or wanted == "clocks" or [*sorts.values()].count("clocks") == 1)
    ):
        chosen = [only("days"), only("clocks")]  # type: ignore[list-item]
    elif named or (length.size >= DAY and any(sorts[name] == "days" for name in usual)):
        chosen = named or [only("days")]  # type: ignore[list-item]
    else:
        chosen = [name for name in [only("instants") or only("days"), *usual] if name][:1]
    if not chosen:
        raise InputError(
            f"{network.name}: found no column of times; if one of {listed(columns, 30)} holds "
            f"them, name it with --time"
        )
    return chosen


def has_times(network: Network, options: ReadOptions) -> bool:
    """Say whether any column is named as times, or holds dates."""
    return bool(options.chosen("time")) or any(
        plain_name(name) in (*TIME_NAMES, "step")
        or _sort_of(name, cells, None, False) in ("instants", "days")
        for name, cells in network.edge_columns.items()
    )


def edge_times(network: Network, options: ReadOptions, length: Length) -> EdgeTimes:
    """Read the time of every edge, for windows or spans of this length, or name a bad one."""
    name, *clock = _time_columns(network, options, length)
    cells = network.edge_columns[name]
    if length.in_steps:
        steps = (
            cells
            if isinstance(cells, np.ndarray)
            else pd.to_numeric(texts(cells).to_pandas(), errors="coerce").to_numpy(float)
        )
        network.refuse_rows(~(np.abs(steps) < 1e15), name, "the number of a step")
        return EdgeTimes([name], Times.without_zone(steps, counts="steps"))
    times = network.times(name, must_fit=options.time_format is not None)
    network.refuse_rows(np.isnan(times.seconds), name, times.wanted)
    if times.counts == "steps":
        times = _as_elapsed_seconds(network.name, name, times.seconds, length)
    if clock:
        times = _with_clock(network, times, clock[0])
    elif (
        length.size < DAY
        and len(pd.unique(spread_sample(times.seconds))) > 2
        and not (times.local % DAY).any()
    ):
        raise InputError(
            f"{network.name}: the column {name!r} holds dates with no time of day; name a column "
            f"of "
            "clock times too, as in --time DATE,CLOCK, or use a length of whole days"
        )
    has_zone = ~np.isnan(times.offsets)
    most_have = 2 * has_zone.sum() >= len(has_zone)
    network.refuse_rows(
        has_zone != most_have,
        [name, *clock][-1],
        f"a time {'with' if most_have else 'without'} a zone, like the others",
    )
    return EdgeTimes([name, *clock], times)


def _with_clock(network: Network, days: Times, name: str) -> Times:
    cells = network.edge_columns[name]
    clocks = _clock_seconds(name, cells if isinstance(cells, np.ndarray) else texts(cells))
    network.refuse_rows(np.isnan(clocks), name, "a time of day, such as 14:30:00")
    offsets = days.offsets
    if isinstance(cells, pa.Array) and matches(spread_sample(texts(cells)), "[Z+-]").any():
        offsets = WrittenTimes(cells).offsets
    return days._replace(
        seconds=days.local // DAY * DAY + clocks - np.nan_to_num(offsets), offsets=offsets
    )


def _as_elapsed_seconds(place: str, name: str, numbers: Array, length: Length) -> Times:
    """Take numbers that are no dates for seconds only if they run on from about zero."""
    first, last = numbers.min(), numbers.max()
    if (
        _STEP_NAME.search(name)
        or abs(first) > (last - first) / 10
        or last - first < 5 * length.size
    ):
        raise InputError(
            f"{place}: the column {name!r} holds {first:,.0f} to {last:,.0f}, which are no dates; "
            f"for "
            "windows of so many steps say --window 1step, or say how they are written with "
            "--time-format, such as %s for seconds"
        )
    return read_times(numbers, "%s", must_fit=True)


def span_of(network: Network, named: str | None = None) -> Length | None:
    """Estimate from a sample the time that the edges cover, if a column plainly holds it."""
    given = [plain_name(part) for part in (named, *named.split(","))] if named else []
    usual = (*given, *TIME_NAMES, "step")
    for name in sorted(
        network.edge_columns, key=lambda n: (plain_name(n) not in given, plain_name(n) not in usual)
    ):
        cells, is_named = network.edge_columns[name], plain_name(name) in usual
        sort = _sort_of(name, cells, network.time_format, is_named)
        if sort not in ("instants", "days") and not (is_named and sort == "steps"):
            continue
        with suppress(AmbiguousDatesError):
            seconds = read_times(spread_sample(cells, _SPAN_SAMPLE), network.time_format).seconds
            # A stray time must not stretch it.
            first, last = np.nanquantile(seconds, [0.005, 0.995])
            return Length(round(last - first) + (DAY if sort == "days" else 1), sort == "steps")
    return None

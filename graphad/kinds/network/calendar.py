"""The local clock of a stream of edges, which cuts it into windows and spells its times."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphad.errors import InputError, SettingError, listed
from graphad.readers.graphs.edge_times import edge_times
from graphad.readers.graphs.network import Network
from graphad.readers.lengths import Length
from graphad.readers.source import ReadOptions, Source
from graphad.readers.times import DAY, AmbiguousDatesError, Times, read_times, spell_times
from graphad.support.arrays import Array

HOUR, WEEK = 3600, 7 * DAY
# 1970 began on a Thursday.
FIRST_MONDAY = 4 * DAY
# Beyond these years pandas knows no zone's rules.
_ZONED_SECONDS = (-9e9, 9e9)


@dataclass(frozen=True)
class Calendar:
    """A named ``zone``, or else the ``offsets`` from UTC that hold between its ``changes``.

    With neither, times are as the clock showed them, or are counted ``in_steps``.
    """

    zone: str | None = None
    changes: tuple[int, ...] = ()
    offsets: tuple[int, ...] = ()
    in_steps: bool = False

    @staticmethod
    def of(times: Times, zone: str | None) -> "Calendar":
        """Follow the zone that is named, or else the times' own, or UTC if they have several."""
        if times.counts == "steps":
            return Calendar(in_steps=True)
        if zone := zone or times.zone:
            try:
                pd.Timestamp(0, tz=zone)
            except (KeyError, ValueError, OSError):
                raise SettingError(
                    f"there is no time zone {zone!r}; name one such as Europe/Berlin or +01:00"
                ) from None
            return Calendar(zone)
        if np.isnan(times.offsets[0]):
            return Calendar()
        if not np.ptp(times.offsets):
            return Calendar(offsets=(int(times.offsets[0]),))
        order = np.argsort(times.seconds, kind="stable")
        seconds, offsets = (
            times.seconds[order].astype(np.int64),
            times.offsets[order].astype(np.int64),
        )
        after = np.flatnonzero(np.diff(offsets)) + 1
        if np.ptp(offsets) > HOUR or (np.diff(seconds[after]) < 4 * WEEK).any():
            return Calendar(offsets=(0,))
        # Clocks change early on a Sunday, which may be well before the next edge.
        sundays = (seconds[after] + offsets[after] - 3 * DAY) // WEEK * WEEK + 3 * DAY + 2 * HOUR
        sundays -= np.minimum(offsets[after - 1], offsets[after])
        is_between = (seconds[after - 1] < sundays) & (sundays <= seconds[after])
        changes = np.where(
            is_between, sundays, np.maximum(seconds[after] // HOUR * HOUR, seconds[after - 1] + 1)
        )
        return Calendar(None, tuple(changes.tolist()), tuple(offsets[[0, *after]].tolist()))

    @property
    def has_zone(self) -> bool:
        return bool(self.zone or self.offsets)

    def offsets_at(self, seconds: Array) -> Array:
        if not self.zone:
            return np.array(self.offsets or (0,))[np.searchsorted(self.changes, seconds, "right")]
        rows, quarters = pd.factorize(seconds.clip(*_ZONED_SECONDS).astype(np.int64) // 900 * 900)
        local = pd.to_datetime(quarters, unit="s", utc=True).tz_convert(self.zone).tz_localize(None)
        return (local.as_unit("s").asi8 - quarters)[rows]

    def local(self, seconds: Array) -> Array:
        return seconds + self.offsets_at(seconds)

    def from_local(self, local: Array) -> Array:
        """Return the first moment at which the clock showed each time, or passed it."""
        early = local - self.offsets_at(local - DAY)
        late = local - self.offsets_at(early)
        return np.where(self.local(late) == local, late, early)

    def seconds_of(self, times: Times) -> Array:
        """Place times on this calendar. One with no zone is taken as local."""
        seconds = np.floor(np.nan_to_num(times.seconds)).astype(np.int64)
        if not self.has_zone:
            return seconds + np.nan_to_num(times.offsets).astype(np.int64)
        is_local = np.isnan(times.offsets)
        return np.where(is_local, self.from_local(seconds), seconds) if is_local.any() else seconds

    def window_starts(self, seconds: Array, length: int) -> Array:
        """Count windows from a Monday's midnight if they are whole weeks, and else from 1970's."""
        origin = 0 if length % WEEK or self.in_steps else FIRST_MONDAY
        passed = ((local := self.local(seconds)) - origin) % length
        # The hour that a change of the clocks repeats is two windows, but a longer one stretches.
        return (
            seconds - passed
            if length <= HOUR or not self.has_zone
            else self.from_local(local - passed)
        )

    def spell(self, seconds: Array) -> list[str]:
        if self.in_steps:
            return list(map(str, seconds.tolist()))
        offsets = self.offsets_at(seconds)
        endings = {
            offset: _spell_offset(offset) if self.has_zone else ""
            for offset in set(offsets.tolist())
        }
        return [
            text + endings[offset]
            for text, offset in zip(
                spell_times(seconds + offsets).tolist(), offsets.tolist(), strict=True
            )
        ]

    def respell(self, cells: pa.Array, format: str | None) -> pa.Array:
        """Spell times as ``spell`` does, and leave other cells as they are."""
        if self.in_steps:
            return cells
        try:
            times = read_times(cells, format)
        except AmbiguousDatesError as error:
            raise InputError(
                f"{str(error).partition(';')[0]}; write it as YYYY-MM-DD HH:MM"
            ) from None
        spelled = pa.array(self.spell(self.seconds_of(times)), pa.string())
        return pc.if_else(np.isnan(times.seconds) | (times.counts == "steps"), cells, spelled)

    def describe(self) -> str:
        return self.zone or ("UTC" if self.offsets == (0,) else "their own zone")


def _spell_offset(offset: int) -> str:
    hours, minutes = divmod(abs(offset) // 60, 60)
    return f"{'-' if offset < 0 else '+'}{hours:02}:{minutes:02}" if offset else "Z"


class Timeline(NamedTuple):
    """When each edge of a network happened, and the columns that said so."""

    seconds: Array
    calendar: Calendar
    columns: list[str]
    format: str | None

    @staticmethod
    def of(network: Network, options: ReadOptions, length: Length, source: Source) -> "Timeline":
        """Read the times, and add to ``source`` what is worth saying and remembering of them."""
        columns, times = edge_times(network, options, length)
        calendar = Calendar.of(times, options.chosen("time_zone"))
        seconds = calendar.seconds_of(times)
        remembered = {
            "time": ",".join(columns),
            "time_format": times.format,
            "time_zone": calendar.zone,
        }
        source.read_options |= {name: value for name, value in remembered.items() if value}
        first, last = calendar.spell(np.array([seconds.min(), seconds.max()]))
        counts = f", as {times.counts}" if times.counts else ""
        zone = f", in {calendar.describe()}" if calendar.has_zone else ""
        source.facts.append(f"times: {first} to {last}, from {listed(columns)}{counts}{zone}")
        return Timeline(seconds, calendar, columns, times.format or network.time_format)

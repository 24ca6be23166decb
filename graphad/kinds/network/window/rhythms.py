"""What the calendar and the recent past lead one to expect of a window.

A series is the square root of a count in each window: all events, or one party's. Its value is
compared with the median of its analogues: the nearest windows at the same point of the week.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from graphad.kinds.network.calendar import WEEK
from graphad.readers.times import DAY
from graphad.support.arrays import Array

_ANALOGUES, _FEW_ANALOGUES, _RECENT_DAYS = 8, 3, 5
_MOST_GROWTH = 8
FOREVER = 2**62


class Visible(NamedTuple):
    """For each window, the history that it may see: times under ``before``, or from ``after``."""

    before: Array
    after: Array

    @staticmethod
    def all_but(times: Array) -> "Visible":
        return Visible(times, times + 1)

    def meets(self, first: Array, last: Array) -> Array:
        """Say whether something that happened at both of these times can be seen."""
        return (first < self.before) | (last >= self.after)

    def take(self, rows: Any) -> "Visible":
        return Visible(self.before[rows], self.after[rows])


class Expected(NamedTuple):
    """For each window and series, the usual value and the range that some rhythm accounts for.

    ``basis`` says, for each window, which of ``BASES`` its analogues share with it.
    """

    low: Array
    usual: Array
    high: Array
    basis: Array


BASES = ("week", "sort of day", "day", "nothing")


class _Analogues(NamedTuple):
    positions: Array
    counts: Array


def _medians(values: Array, analogues: _Analogues) -> tuple[Array, Array]:
    """Return the lower and the upper median of each series over each window's analogues."""
    padded = np.vstack([values, np.full((1, values.shape[1]), np.nan, values.dtype)])
    taken = np.sort(padded[analogues.positions], axis=1)
    counts = (~np.isnan(taken)).sum(1, keepdims=True)
    lower, upper = (
        np.take_along_axis(taken, at.clip(min=0), 1)[:, 0]
        for at in ((counts - 1) // 2, counts // 2)
    )
    return lower, upper


@dataclass(frozen=True)
class Rhythms:
    """The ``values`` of each series in the windows of a history, or NaN where one is not known.

    ``times`` holds each window's start on the local clock, in order. The first series is the total.
    """

    times: Array
    values: Array
    length: int

    def _phase(self, times: Array, cycle: str) -> Array:
        """Number the times so that those at the same point of a cycle share a number."""
        days = (times // DAY).astype("M8[D]")
        if cycle in ("month", "month's end"):
            first = days.astype("M8[M]") + (cycle == "month's end")
            return times - first.astype("M8[s]").astype(np.int64)
        if cycle == "sort of day":
            return 2 * self._phase(times, "day") + (np.is_busday(days) | (self.length > DAY))
        seconds = {"week": WEEK, "fortnight": 2 * WEEK, "day": DAY, "nothing": 1}[cycle]
        return times % math.lcm(self.length, seconds) // self.length

    @cached_property
    def _sorted_by_phase(self) -> dict[str, Array]:
        size, cycles = len(self.times), (*BASES, "fortnight", "month", "month's end")
        return {
            c: np.sort(self._phase(self.times, c) * (size + 1) + np.arange(size)) for c in cycles
        }

    def _analogues(self, times: Array, visible: Visible, cycle: str, most: int) -> _Analogues:
        """Find the nearest visible windows at the same point of a cycle. -1 stands for none."""
        codes, step, phases = (
            self._sorted_by_phase[cycle],
            len(self.times) + 1,
            self._phase(times, cycle),
        )
        before, after = (
            np.searchsorted(codes, phases * step + np.searchsorted(self.times, end))[:, None]
            for end in visible
        )
        places = np.hstack([before - 1 - np.arange(most), after + np.arange(most)])
        near = codes[places.clip(0, len(codes) - 1)]
        is_valid = (places >= 0) & (places < len(codes)) & (near // step == phases[:, None])
        gaps = np.where(is_valid, np.abs(self.times[near % step] - times[:, None]), np.inf)
        nearest = np.argsort(gaps, axis=1, kind="stable")[:, :most]
        positions = np.take_along_axis(np.where(is_valid, near % step, -1), nearest, 1)
        return _Analogues(positions, (positions >= 0).sum(1))

    def _usual(self, times: Array, visible: Visible) -> tuple[Array, Array, Array]:
        """Return the usual values, the finest cycle with enough analogues, and their age."""
        choices = [self._analogues(times, visible, cycle, _ANALOGUES) for cycle in BASES]
        is_enough = [
            choice.counts >= least for choice, least in zip(choices, (3, 2, 2, 0), strict=True)
        ]
        basis = np.argmax(is_enough, 0)
        chosen = _Analogues(
            *(np.array(parts)[basis, np.arange(len(times))] for parts in zip(*choices, strict=True))
        )
        ages = ((times[:, None] - self.times[chosen.positions]) * (chosen.positions >= 0)).sum(1)
        return np.mean(_medians(self.values, chosen), 0), basis, ages / chosen.counts.clip(min=1)

    @cached_property
    def _residuals(self) -> Array:
        return self.values - self._usual(self.times, Visible.all_but(self.times))[0]

    @cached_property
    def growth(self) -> float:
        """How fast the logarithm of the total's root rises in a second."""
        past = Visible(self.times, np.full(len(self.times), FOREVER))
        for cycle in ("week", "day", "nothing"):
            earlier = self._analogues(self.times, past, cycle, 1).positions[:, 0]
            rises = np.where(earlier >= 0, self.values[:, 0] - self.values[earlier, 0], np.nan)
            if np.isfinite(rises).mean() > 0.4:
                # A few wild windows must not make a trend.
                offsets = np.abs(rises - np.nanmedian(rises))
                is_used = offsets <= np.nanquantile(offsets, 0.95)
                then, now = self.values[earlier, 0][is_used], self.values[is_used, 0]
                gap = np.median((self.times - self.times[earlier])[is_used])
                return float(np.log(now.sum() / then.sum()) / max(gap, 1))
        return 0.0

    def expected(self, times: Array, visible: Visible) -> Expected:
        usual, basis, ages = self._usual(times, visible)
        lower, upper = _medians(
            self.values, self._analogues(times, visible, "week", _FEW_ANALOGUES)
        )
        lows, highs = [usual, upper], [usual, lower]
        # What stood out a fortnight or a month before, such as a payday, may do so again.
        for cycle in ("fortnight", "month", "month's end"):
            lower, upper = _medians(
                self._residuals, self._analogues(times, visible, cycle, _FEW_ANALOGUES)
            )
            lows.append(usual + upper)
            highs.append(usual + lower)
        # A change that has lasted for days is the new normal.
        recent = self._analogues(times, visible, "day", _RECENT_DAYS)
        shift = np.mean(_medians(self._residuals, recent), 0) * (recent.counts > 2)[:, None]
        lately, trend = usual + shift, grown(usual, self.growth * ages)
        low, high = np.fmin.reduce([*lows, lately, trend]), np.fmax.reduce([*highs, lately, trend])
        # A history of weekdays cannot say that a weekend is too quiet.
        low[(basis == BASES.index("day")) & ~np.is_busday((times // DAY).astype("M8[D]"))] = 0
        return Expected(low, usual, high, basis)

    def outlook(self) -> "Outlook":
        """Sum up what is expected of the next fortnight, so that no window need be kept."""
        n_windows = math.lcm(self.length, 2 * WEEK) // self.length
        times = self.times[-1] + self.length * (1 + np.arange(min(n_windows, 50_000)))
        expected = self.expected(times, Visible.all_but(times))
        return Outlook(int(times[0]), self.length, self.growth, expected)


def grown(values: Array, log_factors: Array) -> Array:
    most = np.log(_MOST_GROWTH) / 2
    return values * np.exp(log_factors.clip(-most, most)).astype(values.dtype)[:, None]


class Outlook(NamedTuple):
    """What is expected of the windows of one cycle from ``start``, and so of every later one."""

    start: int
    length: int
    growth: float
    cycle: Expected

    def expected(self, times: Array) -> Expected:
        laps, places = np.divmod((times - self.start) // self.length, len(self.cycle.basis))
        low, usual, high, basis = (part[places] for part in self.cycle)
        logs = self.growth * laps * len(self.cycle.basis) * self.length
        low, high = (
            np.fmin(low, grown(low, logs)),
            np.fmax(high, grown(high, logs)),
        )
        return Expected(low, usual, high, basis)

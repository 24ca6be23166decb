"""A network's edges in order of time, and what happened between whom in each window."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from graphad.errors import GraphadWarning
from graphad.features.amounts import Amount
from graphad.kinds.network.base import node_keys, oriented, pair_keys
from graphad.kinds.network.calendar import HOUR, WEEK, Calendar, Timeline
from graphad.readers.graphs.network import Network
from graphad.readers.lengths import Length
from graphad.readers.times import DAY
from graphad.support.arrays import Array, members_of, offsets_of
from graphad.support.limits import MAX_EMPTY_WINDOWS
from graphad.support.text import counted

_LONG_GAP_WINDOWS, _LONG_GAP_SECONDS = 1_000, 31 * DAY


def _with_empty_windows(starts: Array, calendar: Calendar, length: Length, name: str) -> Array:
    """Add the windows between these, but not across a gap that must be a slip or a break."""
    gaps = np.diff(starts)
    sizes = (gaps / length.size).round().astype(np.int64) - 1
    is_long = (sizes > _LONG_GAP_WINDOWS) & (gaps > _LONG_GAP_SECONDS)
    is_long |= (
        (sizes > 10) & (gaps > (0 if length.in_steps else WEEK)) & (2 * gaps > gaps[~is_long].sum())
    )
    order = np.argsort(sizes, kind="stable")
    is_long[order] |= (sizes * ~is_long)[order].cumsum() > MAX_EMPTY_WINDOWS
    if is_long.any():
        first, last = calendar.spell(starts[gaps.argmax() :][:2])
        others = (
            f", nor in {counted(is_long.sum() - 1, 'shorter gaps')}" if is_long.sum() > 1 else ""
        )
        message = (
            f"{name}: there is no edge between the windows {first} and {last}, and so long a gap "
            f"gets no rows{others}"
        )
        warnings.warn(message, GraphadWarning, stacklevel=2)
    sizes = np.where(is_long, 0, sizes.clip(min=0))
    counts = np.arange(sizes.sum()) - np.repeat(offsets_of(sizes)[:-1], sizes) + 1
    # From the middle of each, since a change of the clocks moves their starts.
    middles = np.repeat(starts[:-1], sizes) + counts * length.size + length.size // 2
    return np.union1d(starts, calendar.window_starts(middles, length.size))


@dataclass(eq=False)
class Stream:
    """A network's edges by window: window w has the edges ``rows[offsets[w]:offsets[w + 1]]``."""

    network: Network
    length: Length
    timeline: Timeline
    starts: Array
    offsets: Array
    rows: Array

    @staticmethod
    def of(network: Network, timeline: Timeline, length: Length) -> "Stream":
        owners, busy = pd.factorize(
            timeline.calendar.window_starts(timeline.seconds, length.size), sort=True
        )
        starts = _with_empty_windows(busy, timeline.calendar, length, network.name)
        owners = np.searchsorted(starts, busy)[owners]
        offsets, rows = (
            offsets_of(np.bincount(owners, minlength=len(starts))),
            np.argsort(owners, kind="stable"),
        )
        return Stream(network, length, timeline, starts, offsets, rows)

    @cached_property
    def local_starts(self) -> Array:
        """When each window starts on the local clock. A step is taken for an hour."""
        return self.starts * HOUR if self.length.in_steps else self.calendar.local(self.starts)

    @cached_property
    def sizes(self) -> Array:
        """The rows of each window."""
        return np.diff(self.offsets)

    def phases(self, rows: Array, windows: Array) -> Array:
        """Say how far through these windows the edges of these rows lie, from 0 to 1."""
        return (self.timeline.seconds[rows] - self.starts[windows]) / self.length.size

    @cached_property
    def covered(self) -> tuple[float, float]:
        """How far through its first window the stream starts, and through its last it ends."""
        ends = [np.array([at]) for at in (0, len(self) - 1)]
        first, last = (self.phases(self.rows_of(window), window) for window in ends)
        return float(first.min()), float(last.max())

    @cached_property
    def parties(self) -> dict[object, dict[str, pd.DataFrame]]:
        """Hold the parties of every window, by how they were counted."""
        return {}

    @property
    def calendar(self) -> Calendar:
        return self.timeline.calendar

    def respell(self, times: pa.Array) -> pa.Array:
        """Spell times as the ids of windows are."""
        return self.calendar.respell(times, self.timeline.format)

    def __len__(self) -> int:
        return len(self.starts)

    @cached_property
    def keys(self) -> Array:
        return node_keys(self.network)

    def rows_of(self, windows: Array) -> Array:
        return self.rows[members_of(self.offsets, windows)]

    def pairs(self, windows: Array, directed: bool, amounts: Sequence[Amount]) -> pd.DataFrame:
        """Make a row for each ``window``, by position, and each ``source`` and ``target`` in it.

        It has their ``key``, their ``events``, and by position the total of each amount.
        """
        rows = self.rows_of(windows)
        sources, targets = self.network.edges[rows].T
        if not directed:
            sources, targets = oriented(self.keys, sources, targets)
        columns: dict[Any, Array] = {
            "window": np.repeat(
                np.arange(len(windows)), self.offsets[windows + 1] - self.offsets[windows]
            ),
            "source": sources,
            "target": targets,
            "events": self.network.events(rows),
        }
        numbers = {
            at: amount.numbers(self.network)[rows] * columns["events"]
            for at, amount in enumerate(amounts)
        }
        table = pd.DataFrame({**columns, **numbers})
        pairs = table.groupby(["window", "source", "target"], as_index=False).sum()
        return pairs.assign(key=pair_keys(self.keys, pairs["source"], pairs["target"]))

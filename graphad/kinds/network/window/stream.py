"""A network's edges in order of time, and what happened between whom in each window."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from graphad.features.amounts import Amount
from graphad.kinds.network.calendar import Calendar, Timeline
from graphad.readers.graphs.network import Network
from graphad.readers.lengths import Length
from graphad.support.arrays import Array, members_of, offsets_of, shuffled


@dataclass(eq=False)
class Stream:
    """``starts`` is in seconds, and window w has the edges ``rows[offsets[w]:offsets[w + 1]]``."""

    network: Network
    length: Length
    timeline: Timeline
    starts: Array
    offsets: Array
    rows: Array

    @staticmethod
    def of(network: Network, timeline: Timeline, length: Length) -> "Stream":
        owners, starts = pd.factorize(
            timeline.calendar.window_starts(timeline.seconds, length.size), sort=True
        )
        offsets, rows = offsets_of(np.bincount(owners)), np.argsort(owners, kind="stable")
        return Stream(network, length, timeline, starts, offsets, rows)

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
        """A hash of each node's id, by which a model knows it in any file. Never change this."""
        keys = pd.util.hash_array(self.network.ids.to_numpy(zero_copy_only=False), categorize=False)
        sides = self.network.is_target
        return keys.view(np.int64) + (0 if sides is None else sides)

    def owners(self) -> Array:
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))

    def rows_of(self, windows: Array) -> Array:
        return self.rows[members_of(self.offsets, windows)]

    def pairs(self, windows: Array, directed: bool, amounts: Sequence[Amount]) -> pd.DataFrame:
        """A row for each ``window``, by position, and each ``source`` and ``target`` in it.

        It has their ``key``, their ``events``, and by position the total of each amount.
        """
        rows = self.rows_of(windows)
        sources, targets = self.network.edges[rows].T
        if not directed:
            is_back = self.keys[sources] > self.keys[targets]
            sources, targets = (
                np.where(is_back, targets, sources),
                np.where(is_back, sources, targets),
            )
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
        return pairs.assign(key=shuffled(self.keys[pairs["source"]]) + self.keys[pairs["target"]])

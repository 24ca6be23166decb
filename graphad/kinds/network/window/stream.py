"""A network's edges in order of time, and what happened between whom in each window."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphad.errors import InputError, listed
from graphad.features.amounts import Amount
from graphad.readers.graphs.network import Network
from graphad.readers.graphs.times import read_times, window_starts
from graphad.readers.source import ReadOptions
from graphad.readers.tables.names import TIME_NAMES
from graphad.support.arrays import Array, members_of, offsets_of, shuffled
from graphad.support.text import spelling_of

_CELLS_LOOKED_AT = 50


def time_column(network: Network, options: ReadOptions) -> str:
    """The one that is named, or else has a usual name, or else is the only one of dates."""
    if options.time:
        return network.edge_column(options.time, " to take the times from")[0]
    columns = network.edge_columns
    names = filter(None, (options.remembered.get("time"), *TIME_NAMES))
    usual = [found for name in names if (found := spelling_of(name, columns))]
    dated = [
        name
        for name, cells in columns.items()
        if isinstance(cells, pa.Array)
        and np.isfinite(read_times(cells[:_CELLS_LOOKED_AT]).seconds).mean() > 0.5
    ]
    if not usual and len(dated) != 1:
        raise InputError(
            f"{network.name}: say which of the columns {listed(dated or columns, 30)} holds the "
            "times, with --time"
        )
    return next(
        name
        for name in (
            *(n for n in usual if n in dated or not isinstance(columns[n], pa.Array)),
            *usual,
            *dated,
        )
    )


def _with_dates_and_clocks_joined(network: Network, time: str) -> Network:
    """Logs often have the day in one column, and the time of day in another."""

    def all_match(cells: Any, pattern: str) -> bool:
        is_text = isinstance(cells, pa.Array) and cells.type == pa.string()
        return (
            is_text and pc.match_substring_regex(cells[:_CELLS_LOOKED_AT], pattern).false_count == 0
        )

    columns = dict(network.edge_columns)
    days, clocks = (
        [name for name, cells in columns.items() if all_match(cells, pattern)]
        for pattern in (r"^\d{4}-\d\d-\d\d$", r"^\d\d?:\d\d")
    )
    if not len(days) == len(clocks) == 1 or time not in (*days, *clocks):
        return network
    joined = pc.binary_join_element_wise(columns.pop(days[0]), columns.pop(clocks[0]), " ")
    return replace(network, edge_columns=columns | {time: joined})


@dataclass(eq=False)
class Stream:
    """``starts`` is in seconds, and window w has the edges ``rows[offsets[w]:offsets[w + 1]]``."""

    network: Network
    length: int
    is_utc: bool
    starts: Array
    offsets: Array
    rows: Array
    time_column: str

    @staticmethod
    def of(network: Network, time: str, length: int, label: str | None) -> "Stream":
        network = _with_dates_and_clocks_joined(network, time)
        times = read_times(network.edge_columns[time])
        network.refuse_rows(np.isnan(times.seconds), time, times.wanted)
        owners, starts = pd.factorize(window_starts(times.seconds, length), sort=True)
        offsets, rows = offsets_of(np.bincount(owners)), np.argsort(owners, kind="stable")
        return Stream(
            network.without_edge_columns(time, label),
            length,
            times.is_utc,
            starts,
            offsets,
            rows,
            time,
        )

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

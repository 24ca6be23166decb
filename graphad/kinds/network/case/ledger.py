"""A network's edges in order of time, and sums over those that lie near each one."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from graphad.features.amounts import Amount
from graphad.kinds.network.base import node_keys
from graphad.kinds.network.calendar import Timeline
from graphad.readers.graphs.network import Network
from graphad.readers.lengths import Length
from graphad.support.arrays import Array, shuffled

SENT, RECEIVED = 0, 1
_LOW_BITS = 2**32 - 1
_TIE_BITS = 24


class _Index:
    """The edges in order of some owner, such as their source, and then of time."""

    def __init__(self, owners: Array) -> None:
        self.codes = np.sort(owners.astype(np.int64) << 32 | np.arange(len(owners)))
        self.order = (self.codes & _LOW_BITS).astype(np.int32)

    def places(self, asking: "_Index", positions: Array) -> Array:
        """Find for each edge where this position falls among those of its owner in ``asking``."""
        # In the asker's order the searches ascend, which is many times faster.
        wanted = asking.codes & ~_LOW_BITS | positions[asking.order]
        places = np.empty(len(wanted), np.int32)
        places[asking.order] = np.searchsorted(self.codes, wanted)
        return places

    def sums(self, values: Array, starts: Array, stops: Array) -> Array:
        totals = np.zeros(len(values) + 1)
        np.cumsum(values[self.order], dtype=np.float64, out=totals[1:])
        return (totals[stops] - totals[starts]).astype(np.float32)


@dataclass(eq=False)
class Ledger:
    """Edges in an order that depends on their content alone: by time, and then by a hash.

    Attributes
    ----------
    rows
        Where each edge stands in the network.
    ends
        The sources and the targets. Without direction, the end with the lower key comes first.
    span
        How close in time two edges must be to belong together. Without times, it is None.
    amounts
        NaN where one is blank, or for all if there is no ``amount``.
    """

    network: Network
    timeline: Timeline | None
    span: Length | None
    amount: Amount | None
    directed: bool
    keys: Array
    rows: Array
    hashes: Array
    ends: tuple[Array, Array]
    seconds: Array
    events: Array
    amounts: Array

    @staticmethod
    def of(
        network: Network,
        timeline: Timeline | None,
        span: Length | None,
        amount: Amount | None,
        directed: bool,
    ) -> "Ledger":
        keys, (sources, targets), size = node_keys(network), network.edges.T, len(network.edges)
        if not directed:
            is_back = keys[sources] > keys[targets]
            sources, targets = (
                np.where(is_back, targets, sources),
                np.where(is_back, sources, targets),
            )
        seconds = timeline.seconds if timeline else np.zeros(size, np.int64)
        amounts = amount.numbers(network) if amount else np.full(size, np.nan)
        hashes = shuffled(shuffled(keys)[sources] + keys[targets] + seconds)
        if amount:
            hashes = shuffled(hashes + amounts.astype(np.float32).view(np.int32))
        tie_bits = _TIE_BITS if timeline else 62
        rows = np.argsort(
            (seconds - seconds.min(initial=2**62)) << tie_bits | hashes & (2**tie_bits - 1)
        ).astype(np.int32)
        ends, events = (sources[rows], targets[rows]), network.events(rows).astype(np.float32)
        return Ledger(
            network,
            timeline,
            span,
            amount,
            directed,
            keys,
            rows,
            hashes[rows],
            ends,
            seconds[rows],
            events,
            amounts[rows],
        )

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def digest(self) -> int:
        """A hash of all the edges."""
        return int(self.hashes.sum())

    @cached_property
    def pairs(self) -> Array:
        """A number for each edge, which those between the same two ends share."""
        return pd.factorize(self.ends[0].astype(np.int64) << 32 | self.ends[1])[0].astype(np.int32)

    @cached_property
    def pair_keys(self) -> Array:
        """A hash of each pair, by which a model knows it in any file."""
        keys = np.empty(self.pairs.max() + 1, np.int64)
        keys[self.pairs] = shuffled(self.keys)[self.ends[0]] + self.keys[self.ends[1]]
        return keys

    @cached_property
    def _bounds(self) -> tuple[Array, Array]:
        """For each edge, the first that lies within a span of it, and the first after those."""
        size = self.span.size if self.span else 0
        return np.searchsorted(self.seconds, self.seconds - size), np.searchsorted(
            self.seconds, self.seconds + size, "right"
        )

    @cached_property
    def _indexes(self) -> list[_Index]:
        return [_Index(owners) for owners in (*self.ends, self.pairs)]

    @cached_property
    def _ranges(self) -> dict[tuple[int, int], list[Array]]:
        return {}

    def _near(self, asking: int, summed: int, values: Array) -> Array:
        index = self._indexes[summed]
        if (asking, summed) not in self._ranges:
            self._ranges[asking, summed] = [
                index.places(self._indexes[asking], at) for at in self._bounds
            ]
        return index.sums(values, *self._ranges[asking, summed])

    def near_all(self, values: Array) -> Array:
        """Sum over all the edges within a span of each."""
        totals = np.concatenate([[0], values.cumsum(dtype=np.float64)])
        return (totals[self._bounds[1]] - totals[self._bounds[0]]).astype(np.float32)

    def near_pair(self, values: Array) -> Array:
        """Sum over the edges of each edge's own pair that lie within a span of it."""
        return self._near(2, 2, values)

    def near_node(self, end: int, side: int, values: Array) -> Array:
        """Sum over what one end of each edge sent, or received, within a span of it.

        Without times, only the edge's own pair is near it.
        """
        if self.span is None:
            return self.near_pair(values) * (end == side)
        return self._near(end, side, values)

    def by_node(self, side: int, values: Array) -> Array:
        return np.bincount(self.ends[side], values, len(self.keys))

    def receipts_before(self, most: int) -> Iterator[tuple[Array, Array]]:
        """Yield edges, and for each one that its source received within a span before, latest first."""
        sent, received = self._indexes[:2]
        places = received.places(sent, np.searchsorted(self.seconds, self.seconds, "right"))
        firsts = received.places(sent, self._bounds[0])
        for back in range(1, most + 1):
            edges = np.flatnonzero(places - back >= firsts)
            yield edges, received.order[places[edges] - back]

    def forget_ranges(self) -> None:
        """Free the memory that only sums over near edges need."""
        for name in ("_bounds", "_indexes", "_ranges"):
            vars(self).pop(name, None)

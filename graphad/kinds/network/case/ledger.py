"""A network's edges in order of time, and sums over those that lie near each one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphad.features.amounts import Amount
from graphad.kinds.network.base import node_keys, oriented, pair_keys
from graphad.kinds.network.calendar import Timeline
from graphad.readers.graphs.network import Network
from graphad.readers.lengths import Length
from graphad.support.arrays import Array, distinct_hashes, shuffled
from graphad.support.compiling import compiled

SENT, RECEIVED = 0, 1
# Money is passed on if this much of one of the last few receipts leaves again.
_PASSED_SHARE, _RECEIPTS_LOOKED_AT = 0.88, 3
_TIE_BITS = 24
_EDGES_A_STRAY, _LONG_GAP_SPANS = 20, 3


@compiled(nogil=True)
def _sums_within(
    span: int, seconds: Array, askers: Array, owners: Array, values: Array, n_owners: int
) -> Array:
    """Sum for each edge the values, within a span of it, whose owner is that edge's asker."""
    totals, sums = np.zeros(n_owners), np.empty(len(values), np.float32)
    first = stop = 0
    for edge in range(len(values)):
        while stop < len(values) and seconds[stop] <= seconds[edge] + span:
            totals[owners[stop]] += values[stop]
            stop += 1
        while seconds[first] < seconds[edge] - span:
            totals[owners[first]] -= values[first]
            first += 1
        sums[edge] = totals[askers[edge]]
    return sums


@compiled(nogil=True)
def _totals(owners: Array, values: Array, totals: Array) -> Array:
    """Do as ``np.bincount`` does, which would first copy both arrays at twice their size."""
    for edge in range(len(values)):
        totals[owners[edge]] += values[edge]
    return totals


@compiled(nogil=True)
def _relays(
    span: int, seconds: Array, sources: Array, targets: Array, amounts: Array, n_nodes: int
) -> Array:
    is_relay = np.zeros(len(amounts), np.bool_)
    # Each node's latest receipts, the newest first.
    receipts = np.full((n_nodes, _RECEIPTS_LOOKED_AT), -1, np.int32)
    first = stop = 0
    for edge in range(len(amounts)):
        while stop < len(amounts) and seconds[stop] <= seconds[edge]:
            for place in range(_RECEIPTS_LOOKED_AT - 1, 0, -1):
                receipts[targets[stop], place] = receipts[targets[stop], place - 1]
            receipts[targets[stop], 0] = stop
            stop += 1
        while seconds[first] < seconds[edge] - span:
            first += 1
        for place in range(_RECEIPTS_LOOKED_AT):
            receipt = receipts[sources[edge], place]
            if receipt < first or receipt == edge:
                continue
            is_as_much = 0 < _PASSED_SHARE * amounts[receipt] <= amounts[edge] <= amounts[receipt]
            if is_as_much and sources[receipt] != targets[edge]:
                is_relay[edge] = is_relay[receipt] = True
    return is_relay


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
            sources, targets = oriented(keys, sources, targets)
        seconds = timeline.seconds if timeline else np.zeros(size, np.int64)
        amounts = amount.numbers(network) if amount else np.full(size, np.nan)
        hashes = shuffled(pair_keys(keys, sources, targets) + seconds)
        if amount:
            hashes = shuffled(hashes + amounts.astype(np.float32).view(np.int32))
        tie_bits = _TIE_BITS if timeline else 62
        rows = np.argsort(
            (seconds - seconds.min(initial=2**62)) << tie_bits | hashes & (2**tie_bits - 1)
        ).astype(np.int32)
        ends, events = (
            (sources[rows].astype(np.int32), targets[rows].astype(np.int32)),
            network.events(rows).astype(np.float32),
        )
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
    def end(self) -> int:
        """The time of the last edge, but for a few strays after a long gap."""
        first = len(self) - 1 - len(self) // _EDGES_A_STRAY
        gaps = np.flatnonzero(np.diff(self.seconds[first:]) > _LONG_GAP_SPANS * self._reach)
        return int(self.seconds[first + gaps[0] if len(gaps) else -1])

    @property
    def pairs(self) -> Array:
        """A number for each edge, which those between the same two ends share."""
        return self._pairs[1]

    @cached_property
    def _pairs(self) -> tuple[Array, Array]:
        return distinct_hashes(pair_keys(self.keys, *self.ends))

    @property
    def pair_keys(self) -> Array:
        """The ascending hashes of the pairs, by which a model knows them in any file."""
        return self._pairs[0]

    @property
    def _reach(self) -> int:
        return self.span.size if self.span else 0

    def near_all(self, values: Array) -> Array:
        """Sum over all the edges within a span of each."""
        everyone = np.zeros(len(self), np.int32)
        return _sums_within(
            self._reach, self.seconds, everyone, everyone, values.astype(np.float32), 1
        )

    @cached_property
    def near_pair(self) -> Array:
        """The events of each edge's own pair within a span of it."""
        return self._near_pair(self.events)

    def _near_pair(self, values: Array) -> Array:
        return _sums_within(
            self._reach, self.seconds, self.pairs, self.pairs, values, len(self.pair_keys)
        )

    def near_node(self, end: int, side: int, values: Array) -> Array:
        """Sum over what one end of each edge sent, or received, within a span of it.

        Without times, only the edge's own pair is near it.
        """
        if self.span is None:
            return self._near_pair(values) * (end == side)
        return _sums_within(
            self._reach, self.seconds, self.ends[end], self.ends[side], values, len(self.keys)
        )

    def by_node(self, side: int, values: Array) -> Array:
        return _totals(self.ends[side], values, np.zeros(len(self.keys)))

    def by_pair(self, values: Array) -> Array:
        return _totals(self.pairs, values, np.zeros(len(self.pair_keys)))

    def relays(self) -> Array:
        """Mark the edges that pass a fresh receipt on to a third party, and those receipts."""
        return _relays(self._reach, self.seconds, *self.ends, self.amounts, len(self.keys))

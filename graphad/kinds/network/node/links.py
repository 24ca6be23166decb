"""What a network's edges say about each node: its shape, and what it sends and receives."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy

from graphad.features.amounts import Amount
from graphad.graphs.arcs import Arcs
from graphad.graphs.sampled import PackedNodes
from graphad.graphs.topology import neighbour_sums, square_counts, triangle_counts
from graphad.model.adapter import Adapter, Remarks
from graphad.readers.graphs.network import Network
from graphad.support.arrays import Array, shuffled

# A mean counts this many usual edges beside a node's own, so that one odd edge proves little.
_USUAL_EDGES = 3
_BUSIEST_SHARED_NEIGHBOUR = 300


class Shape(NamedTuple):
    """``cycles`` are triangles, or in a bipartite network squares."""

    starts: Array
    sources: Array
    degrees: Array
    cycles: Array
    clustering: Array
    neighbour_degrees: Array
    loops: Array

    @property
    def cohesion(self) -> Array:
        """High only where a node's neighbours are both many and linked to each other."""
        return self.clustering * self.cycles / np.maximum(self.degrees, 1)

    def neighbour_means(self, rows: Array) -> Array:
        links = (np.ones(len(self.sources)), self.sources, self.starts)
        return (
            scipy.sparse.csr_array(links, (len(rows),) * 2)
            @ rows
            / np.maximum(self.degrees, 1)[:, None]
        )


def _shape_of(network: Network) -> Shape:
    arcs = Arcs.from_edges(network.edges, len(network), trace=False)
    degrees, (tails, heads) = np.diff(arcs.starts), network.edges.T
    if network.is_target is None:
        cycles, pairs = triangle_counts(arcs.starts, arcs.sources), degrees * (degrees - 1)
    else:
        cycles, paths = square_counts(arcs.starts, arcs.sources, _BUSIEST_SHARED_NEIGHBOUR)
        pairs = paths * (degrees - 1)
    logs = neighbour_sums(arcs.starts, arcs.sources, np.log1p(degrees)) / np.maximum(degrees, 1)
    loops = np.bincount(tails[tails == heads], minlength=len(network))
    clustering = 2 * cycles / np.maximum(pairs, 1)
    return Shape(arcs.starts, arcs.sources, degrees, cycles, clustering, logs, loops)


@dataclass
class Flow:
    """The edges as seen from one end. ``rows`` gives each one's row in the network."""

    network: Network
    owners: Array
    others: Array
    rows: Array | slice

    def per_node(self, values: Array | None = None) -> Array:
        return np.bincount(self.owners, values, len(self.network))

    def _largest_with_one_partner(self, values: Array) -> tuple[Array, Array]:
        """The size of each node's largest total with one partner, and how many partners it has."""
        totals = scipy.sparse.coo_array(
            (values, (self.owners, self.others)), (len(self.network),) * 2
        ).tocsr()
        partners, largest = np.diff(totals.indptr), np.zeros(len(self.network))
        if totals.nnz:
            starts = totals.indptr[:-1][partners > 0]
            largest[partners > 0] = np.maximum.reduceat(np.abs(totals.data), starts)
        return largest, partners

    @cached_property
    def counts(self) -> dict[str, Array]:
        events = np.array(self.network.events(self.rows))
        repeats, partners = self._largest_with_one_partner(events)
        return {"events": self.per_node(events), "partners": partners, "repeats": repeats}

    def amounts(self, amount: Amount) -> dict[str, Array]:
        """``mean`` is NaN without an edge, and ``deviation`` is the mean on the model's scale."""
        numbers = amount.numbers(self.network)[self.rows]
        events = self.network.events(self.rows) * ~np.isnan(numbers)
        known, filled = self.per_node(events), np.nan_to_num(numbers) * events
        return {
            "mean": self.per_node(filled) / np.where(known > 0, known, np.nan),
            "deviation": self.per_node(amount.deviations(numbers) * events)
            / (known + _USUAL_EDGES),
            "largest": self._largest_with_one_partner(filled)[0],
            "blanks": self.per_node(np.isnan(numbers)),
        }

    @cached_property
    def _by_owner(self) -> "scipy.sparse.csr_array":
        positions = np.arange(len(self.owners))
        size = (len(self.network), len(positions))
        return scipy.sparse.coo_array(
            (np.ones(len(positions), bool), (self.owners, positions)), size
        ).tocsr()

    def edges_of(self, node: int, amounts: Sequence[Amount]) -> pd.DataFrame:
        """The ``row``, ``other`` end and ``events`` of each, and by position its total amounts."""
        own = self._by_owner.indices[slice(*self._by_owner.indptr[node : node + 2])]
        rows = own if isinstance(self.rows, slice) else self.rows[own]
        columns: dict[Any, Array] = {
            "row": rows,
            "other": self.others[own],
            "events": self.network.events(rows),
        }
        numbers = {
            at: amount.numbers(self.network)[rows] * columns["events"]
            for at, amount in enumerate(amounts)
        }
        return pd.DataFrame({**columns, **numbers})


class Measured(NamedTuple):
    """Every node of a network. ``facts`` holds the numbers that statements quote."""

    packed: PackedNodes
    facts: dict[str, Array]
    remarks: Remarks
    remarked: Array


class NodeNetwork(Network):
    """A network that caches its measures, since each block of its nodes needs them."""

    @staticmethod
    def of(network: Network) -> "NodeNetwork":
        return NodeNetwork(**{part.name: getattr(network, part.name) for part in fields(Network)})

    @cached_property
    def shape(self) -> Shape:
        return _shape_of(self)

    @cached_property
    def measured(self) -> dict[Adapter[PackedNodes], Measured]:
        """Hold the nodes as the latest adapter measured them."""
        return {}

    @cached_property
    def _flows(self) -> dict[tuple[object, ...], list[Flow]]:
        return {}

    def flows(self, directed: bool, amounts: Sequence[Amount]) -> list[Flow]:
        """Return what is sent and what is received, or without direction one flow of both."""
        key = (directed, *(amount.title for amount in amounts))
        if key not in self._flows:
            self._flows[key] = _flows_of(self, directed, amounts)
        return self._flows[key]


def _flows_of(network: Network, directed: bool, amounts: Sequence[Amount]) -> list[Flow]:
    tails, heads = map(np.ascontiguousarray, network.edges.T)
    rows: Array | slice = slice(None)
    if directed:
        return [Flow(network, tails, heads, rows), Flow(network, heads, tails, rows)]
    if not _lists_both_ways(network, amounts):
        proper = np.flatnonzero(tails != heads).astype(np.int32)
        rows = np.concatenate([np.arange(len(tails), dtype=np.int32), proper])
        tails, heads = np.r_[tails, heads[proper]], np.r_[heads, tails[proper]]
    return [Flow(network, tails, heads, rows)]


def _lists_both_ways(network: Network, amounts: Sequence[Amount]) -> bool:
    """Matrices, DGL and PyG hold each undirected edge twice, and that is no repeat."""
    (tails, heads), n_nodes = network.edges.T, len(network)
    if (np.bincount(tails, minlength=n_nodes) != np.bincount(heads, minlength=n_nodes)).any():
        return False
    values = np.zeros(len(tails), np.int64)
    for numbers in (network.events(), *(amount.numbers(network) for amount in amounts)):
        values = shuffled(values + np.nan_to_num(numbers).view(np.int64))
    forward, back = (
        shuffled((a.astype(np.int64) << 32 | b) + values).sum()
        for a, b in ((tails, heads), (heads, tails))
    )
    return bool(forward == back)

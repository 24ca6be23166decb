"""Grow cases from the surprising edges of a ledger."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import scipy

from graphad.kinds.network.case.habits import Habits
from graphad.kinds.network.case.ledger import Ledger
from graphad.kinds.network.case.levels import levels, plain_knots, value_at
from graphad.kinds.network.case.surprise import Judge, Surprises
from graphad.readers.graphs.network import Network
from graphad.support.arrays import Array, members_of, offsets_of, shuffled

# This share of the edges may be in a case, or in a small network up to so many of them.
_CANDIDATE_SHARE, _FEW_CANDIDATES, _MOST_CANDIDATE_SHARE = 0.013, 300, 0.3
_LEAST_SURPRISE = 1.0
# Two edges join at an account only if it would have so surprising an edge by chance this seldom.
_CHANCE = 0.1
# The core of a case is the members with an edge of this share of this quantile of its excesses.
_STRONG_SHARE, _TYPICAL_QUANTILE = 0.58, 0.8
# The weakest cases are dropped, down to one for so many edges, but no fewer than this.
_EDGES_A_CASE, _FEWEST_CASES = 1_000, 200


@dataclass(eq=False)
class Cases:
    """A ledger's cases: case c has the ``edges`` at ``offsets[c]:offsets[c + 1]``, by time.

    Attributes
    ----------
    surprises
        Of those edges.
    norms, values
        What the edges were judged by, and what each edge of the ledger adds to the habits.
    """

    ledger: Ledger
    edges: Array
    offsets: Array
    surprises: Surprises
    norms: Mapping[str, Array]
    values: Mapping[str, Array]

    @staticmethod
    def of(
        ledger: Ledger, habits: Habits | None = None, norms: Mapping[str, Array] | None = None
    ) -> "Cases":
        """Find the cases, against a model's habits and norms or else against the ledger's own."""
        judge = Judge(ledger, habits, norms or {})
        surprises = judge.surprises()
        totals, share = (
            surprises.total,
            np.clip(_FEW_CANDIDATES / len(ledger), _CANDIDATE_SHARE, _MOST_CANDIDATE_SHARE),
        )
        knots = judge.norm("totals", lambda: plain_knots(totals[judge.sample], 0.5))
        floor = judge.norm("floor", lambda: max(value_at(-np.log(share), knots), _LEAST_SURPRISE))
        edges = np.flatnonzero((totals > floor + 1e-4) & (ledger.ends[0] != ledger.ends[1]))
        can_join = (
            surprises.traffic[edges] * np.exp(-levels(totals[edges], knots))[:, None] < _CHANCE
        )
        is_kept = ~_swept_in(ledger, edges, _groups(ledger, edges, can_join), totals[edges] - floor)
        is_kept |= (surprises.relay[edges] > 0) | (surprises.amount[edges] > floor + 1)
        edges = edges[is_kept]
        owners = _groups(ledger, edges, can_join[is_kept])
        strengths = np.bincount(owners, totals[edges] - floor)
        most = max(len(ledger) // _EDGES_A_CASE, _FEWEST_CASES)
        weakest = judge.norm(
            "weakest", lambda: np.sort(strengths)[-most - 1] if len(strengths) > most else 0
        )
        is_kept = strengths[owners] > weakest + 1e-4
        edges, owners = edges[is_kept], owners[is_kept]
        if habits is None and len(edges):
            edges, owners = _with_runners_up(ledger, totals, edges, owners)
        # Numbered by their first edges, and so in order of time.
        owners = pd.factorize(owners)[0]
        edges = edges[np.argsort(owners, kind="stable")]
        return Cases(
            ledger,
            edges,
            offsets_of(np.bincount(owners)),
            surprises.take(edges),
            judge.norms,
            judge.values,
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def network(self) -> Network:
        return self.ledger.network

    @cached_property
    def hashes(self) -> Array:
        """A hash of each case's edges."""
        return shuffled(np.add.reduceat(self.ledger.hashes[self.edges], self.offsets[:-1]))

    @property
    def ids(self) -> list[str]:
        return [f"case-{number & 0xFFFF_FFFF_FFFF:012x}" for number in self.hashes.tolist()]

    def table(self, positions: Array) -> pd.DataFrame:
        """Make a row for each edge of these cases, each of which is known by its position here."""
        members, ledger = members_of(self.offsets, positions), self.ledger
        edges, surprises = self.edges[members], self.surprises.take(members)
        columns = {
            "case": np.repeat(np.arange(len(positions)), np.diff(self.offsets)[positions]),
            "row": ledger.rows[edges],
            "source": ledger.ends[0][edges],
            "target": ledger.ends[1][edges],
            "seconds": ledger.seconds[edges],
            "events": ledger.events[edges].astype(float),
            "amount": ledger.amounts[edges],
            "excess": (surprises.total - self.norms["floor"]).clip(min=1e-4),
            "for_amount": surprises.amount,
            "for_burst": surprises.burst,
            "is_new": surprises.is_new,
            "usual": surprises.usual,
        }
        return pd.DataFrame(columns)


def _groups(ledger: Ledger, edges: Array, can_join: Array) -> Array:
    """Number the groups of edges that meet within a span at an account, or repeat a pair."""
    positions, ends = np.nonzero(can_join)
    nodes = np.column_stack([end[edges] for end in ledger.ends])[positions, ends]
    order = np.argsort(nodes, kind="stable")
    nodes, positions = nodes[order], positions[order]
    is_link = nodes[1:] == nodes[:-1]
    if ledger.span:
        is_link &= np.diff(ledger.seconds[edges[positions]]) <= ledger.span.size
    _, firsts, pairs = np.unique(ledger.pairs[edges], return_index=True, return_inverse=True)
    tails = np.concatenate([positions[1:][is_link], np.arange(len(edges))])
    heads = np.concatenate([positions[:-1][is_link], firsts[pairs]])
    links = scipy.sparse.coo_array((np.ones(len(tails), bool), (tails, heads)), (len(edges),) * 2)
    return scipy.sparse.csgraph.connected_components(links, directed=False)[1]


def _swept_in(ledger: Ledger, edges: Array, owners: Array, excesses: Array) -> Array:
    """Mark the weak edges that lead out of a case's core: what its members did besides."""
    members = owners.astype(np.int64)[:, None] << 32 | np.column_stack(
        [end[edges] for end in ledger.ends]
    )
    typical = (
        pd.Series(excesses)
        .groupby(owners)
        .quantile(_TYPICAL_QUANTILE, interpolation="lower")
        .to_numpy()
    )
    is_strong = excesses >= _STRONG_SHARE * typical[owners]
    return np.logical_not(np.isin(members, members[is_strong]).all(1))


def _with_runners_up(
    ledger: Ledger, totals: Array, edges: Array, owners: Array
) -> tuple[Array, Array]:
    """Add the next most surprising edges as cases of their own, if there are too few to rank."""
    lacking = _FEWEST_CASES - len(np.unique(owners))
    if lacking <= 0:
        return edges, owners
    members = np.concatenate([end[edges] for end in ledger.ends])
    is_inside = np.isin(ledger.ends[0], members) & np.isin(ledger.ends[1], members)
    others = np.flatnonzero(~is_inside & (ledger.ends[0] != ledger.ends[1]))
    others = others[np.argsort(-totals[others].round(4), kind="stable")]
    # Copies of one row would make cases with one id.
    others = others[~pd.Index(ledger.hashes[others]).duplicated()][:lacking]
    edges, owners = (
        np.concatenate([edges, others]),
        np.concatenate([owners, -1 - np.arange(len(others))]),
    )
    order = np.argsort(edges)
    return edges[order], owners[order]

"""How surprising each edge is for the accounts that made it, and for their peers.

Each part of the surprise is in nats: ``-log`` of the share of like edges that go as far.
"""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from graphad.features.amounts import Amount
from graphad.graphs.arcs import Arcs
from graphad.graphs.topology import square_counts, triangle_counts
from graphad.kinds.network.case.habits import Background, Habits
from graphad.kinds.network.case.ledger import RECEIVED, SENT, Ledger
from graphad.kinds.network.case.levels import level_knots, levels, plain_knots, value_at
from graphad.support.arrays import Array

# An account's role is a band of its events at other times, and of the share that it received.
_EVENT_BANDS, _SHARE_BANDS = (0.05, 3.5, 15.5, 63.5, 255.5, 4095.5), (0.05, 0.75, 0.97)
N_ROLES = (len(_EVENT_BANDS) + 1) * (len(_SHARE_BANDS) + 1)
# An account's own mean counts beside this many edges at its peers', and a role's beside this many.
_PEER_EDGES, _ROLE_EDGES = 3, 20
# In deviations: no one amount moves an account's mean by more.
_MOST_PULL = 2.5
_LEAST_SPREAD, _MOST_DEVIATION = 0.15, 14
# A small amount is less of a sign than a large one.
_SMALL_AMOUNT_DISCOUNT = 1.5
# A count may vary by this squared share of its mean, beyond a Poisson count's noise.
_DISPERSION = 0.05
# So that a burst at both ends outranks the ordinary edges that one end's burst sweeps in.
_MOST_BURST = 8
_MOST_RELAY = 4
# A rush is this many deviations, and so many new accounts with one at once halve each other's.
_RUSH, _CROWD = 3, 30
_BUSIEST_SHARED_NEIGHBOUR = 300
_MOST_SAMPLED = 300_000
_ROUTINE_LEVEL = 1.5
_RUN = 2**15


class Surprises(NamedTuple):
    """For each edge, the parts of its surprise, and what it was set against.

    Attributes
    ----------
    burst
        Of new partners at its two ends, or of its own pair. Without times, it is how close-knit
        both ends' neighbours are.
    relay
        For passing on an amount that was just received, or for being that receipt.
    usual
        The amount that was expected, on the logarithmic scale.
    traffic
        How many edges its source and its target would usually have within a span of it.
    """

    amount: Array
    burst: Array
    relay: Array
    is_new: Array
    usual: Array
    traffic: Array

    @property
    def total(self) -> Array:
        return self.amount + self.burst + self.relay

    def take(self, edges: Array | slice) -> "Surprises":
        return Surprises(*(part[edges] for part in self))


def _shrunk_means(groups: Array, values: Array, weights: Array, priors: Array) -> Array:
    totals, counts = (
        np.bincount(groups, column, len(priors)) for column in (values * weights, weights)
    )
    return (totals + _ROLE_EDGES * priors) / (counts + _ROLE_EDGES)


def _excess(counts: Array, expected: Array) -> Array:
    """Measure in standard deviations how far counts, less each edge itself, exceed their means."""
    excess, of_whole = np.empty(len(counts)), _steadied(np.arange(_RUN, dtype=counts.dtype))
    # In runs that stay in the processor's cache. Counts are mostly small whole numbers.
    for run in (slice(first, first + _RUN) for first in range(0, len(counts), _RUN)):
        others = (counts[run] - 1).clip(min=0)
        whole = others.clip(max=_RUN - 1).astype(np.int32)
        seen = of_whole[whole] if (whole == others).all() else _steadied(others)
        excess[run] = 2 / np.sqrt(_DISPERSION) * (seen - _steadied(expected[run]))
    return excess


def _steadied(counts: Array) -> Array:
    """Put counts on the scale on which their noise is the same at any size."""
    return np.arcsinh(np.sqrt(_DISPERSION * (counts + 3 / 8)))


def _band(values: Array, bounds: Sequence[float]) -> Array:
    """Count the bounds that each value reaches, which for so few beats ``np.digitize``."""
    return sum((values >= np.float64(bound) for bound in bounds), np.zeros(len(values), np.int16))


class Judge:
    """A judge of one ledger's edges. It learns each of the ``norms`` that it is not given."""

    def __init__(self, ledger: Ledger, habits: Habits | None, norms: Mapping[str, Array]) -> None:
        self.ledger, self.background, self.norms = ledger, Background(ledger, habits), dict(norms)
        self.values = self.background.values
        self.sample = np.flatnonzero(ledger.hashes % (len(ledger) // _MOST_SAMPLED + 1) == 0)

    def norm(self, name: str, learn: Callable[[], Any]) -> Array:
        if name not in self.norms:
            self.norms[name] = np.asarray(learn(), np.float64)
        return self.norms[name]

    def surprises(self) -> Surprises:
        # Two threads work at once. Each learns norms and adds values under names of its own.
        with ThreadPoolExecutor(1) as beside:
            of_pair = beside.submit(self.background.of_pair)
            roles, events = zip(*map(self._roles, (SENT, RECEIVED)), strict=True)
            earlier = of_pair.result()
            is_new = earlier < 0.05
            of_amounts = beside.submit(self._of_amounts, roles, is_new)
            if self.ledger.span is None:
                burst, traffic = self._cohesion(), np.column_stack(events)
            else:
                burst, traffic = self._bursts(roles, events, earlier, is_new)
            amount, relay, usual = of_amounts.result()
        self.norms, self.values = (
            dict(sorted(self.norms.items())),
            dict(sorted(self.values.items())),
        )
        return Surprises(amount, burst, relay, is_new, usual, traffic)

    def _of_amounts(self, roles: Sequence[Array], is_new: Array) -> tuple[Array, Array, Array]:
        """Return the surprise at each amount and at its being passed on, and the usual amount."""
        ledger, nothing = self.ledger, np.zeros(len(self.ledger), np.float32)
        if not ledger.amount:
            return nothing, nothing, nothing
        amount, usual = self._amounts(roles, is_new)
        return amount, self._relays() if ledger.span and ledger.directed else nothing, usual

    def _bursts(
        self, roles: Sequence[Array], events: Sequence[Array], earlier: Array, is_new: Array
    ) -> tuple[Array, Array]:
        """Return the surprise at each edge's bursts, and the usual traffic at its ends."""
        ledger, exposure = self.ledger, self.background.exposure()
        self.values["new"] = ledger.events * is_new
        at_ends = np.add(*(self._burst(end, roles[end], exposure) for end in (SENT, RECEIVED)))
        excess = _excess(ledger.near_pair, (earlier + 0.5) * exposure)
        knots = self.norm("pair bursts", lambda: level_knots(excess[self.sample], 0.2))
        of_pair = np.minimum(levels(excess, knots), excess.clip(min=0) ** 2 / 2)
        traffic = np.column_stack([(count + 1) * exposure for count in events])
        return np.maximum(at_ends * is_new, of_pair), traffic

    def _roles(self, end: int) -> tuple[Array, Array]:
        """Return the role of one end of each edge, and its events at other times."""
        sent, received = (
            self.background.of_node(end, side, "events").clip(min=0) for side in (SENT, RECEIVED)
        )
        events = sent + received
        shares = _band((received + 0.5) / (events + 1), _SHARE_BANDS) * self.ledger.directed
        return _band(events, _EVENT_BANDS) * (len(_SHARE_BANDS) + 1) + shares, events

    def _amounts(self, roles: Sequence[Array], is_new: Array) -> tuple[Array, Array]:
        """Set each amount against those between like roles, and then against each end's own."""
        ledger, sample = self.ledger, self.sample
        logs = cast(Amount, ledger.amount).logged(ledger.amounts).astype(np.float32)
        weights = self.values["priced"] = ledger.events * ~np.isnan(logs)
        logs, cells = np.nan_to_num(logs), (roles[SENT] * N_ROLES + roles[RECEIVED]) * 2 + is_new

        def cell_means(values: Array) -> Array:
            chosen = values[sample], weights[sample]
            overall = _shrunk_means(0 * sample, *chosen, np.array([np.median(chosen[0])]))
            by_target = _shrunk_means(
                cells[sample] % (2 * N_ROLES), *chosen, overall.repeat(2 * N_ROLES)
            )
            return _shrunk_means(cells[sample], *chosen, np.tile(by_target, N_ROLES))

        def cell_spreads(offsets: Array) -> Array:
            # By the mean distance, which a few far amounts move little.
            return (1.25 * cell_means(np.abs(offsets))).clip(min=_LEAST_SPREAD)

        offsets = logs - self.norm("means", lambda: cell_means(logs)).astype(np.float32)[cells]
        reach = (
            _MOST_PULL
            * self.norm("first spreads", lambda: cell_spreads(offsets)).astype(np.float32)[cells]
        )
        # With no blank amount, the sums of the events serve again.
        counted = (
            "priced" if self.background.habits or (weights != ledger.events).any() else "events"
        )
        for end in (RECEIVED, SENT):
            self.values[f"pull {end}"] = offsets.clip(-reach, reach) * weights
            count = self.background.of_end(end, counted)
            offsets = offsets - self.background.of_end(end, f"pull {end}") / (count + _PEER_EDGES)
        deviations = (
            offsets / self.norm("spreads", lambda: cell_spreads(offsets)).astype(np.float32)[cells]
        )
        known = deviations[sample][weights[sample] > 0]
        large = levels(deviations, self.norm("large", lambda: plain_knots(known, 0.15)))
        small = levels(-deviations, self.norm("small", lambda: plain_knots(-known, 0.15)))
        # In a small network a few wild amounts stretch the tail that they are ranked by.
        large = np.maximum(large, (deviations.clip(0, _MOST_DEVIATION) ** 2 / 5).astype(np.float32))
        return np.maximum(large, small - _SMALL_AMOUNT_DISCOUNT) * (weights > 0), logs - offsets

    def _burst(self, end: int, roles: Array, exposure: Array) -> Array:
        """Measure one end's rush of new partners, against its own rate and its peers' rushes."""
        ledger, new = self.ledger, self.values["new"]
        counts, all_counts = (self.background.near_end(end, name) for name in ("new", "events"))
        rate, all_rate = (
            self.background.of_end(end, name).clip(min=0) + 1 for name in ("new", "events")
        )
        # More new partners in place of old ones make no rush.
        excess = np.minimum(
            _excess(counts, rate * exposure), _excess(all_counts, all_rate * exposure) + 2
        )
        sample = self.sample[new[self.sample] > 0]

        def knots_by_role() -> list[Array]:
            def of(chosen: Array) -> Array:
                # Each burst counts once, however many edges it has.
                return level_knots(excess[chosen], 0.2, 1 / counts[chosen])

            groups = [sample[roles[sample] == role] for role in range(N_ROLES)]
            of_all = of(sample)
            return [
                of(group) if len(np.unique(ledger.ends[end][group])) >= _ROLE_EDGES else of_all
                for group in groups
            ]

        knots, found = self.norm(f"bursts {end}", knots_by_role), np.zeros(len(ledger), np.float32)
        raised = np.flatnonzero((excess > 0) & (new > 0))
        for role in np.unique(roles[raised]):
            chosen = raised[roles[raised] == role]
            # Where a role often has rushes, as a landlord's has, even its greatest is no news.
            routine = np.log1p(max(value_at(_ROUTINE_LEVEL, knots[role]), 0) ** 2)
            found[chosen] = np.minimum(
                levels(excess[chosen], knots[role]) - routine, excess[chosen] ** 2 / 2
            )
        # Many new accounts with a rush at once are one event, such as the first rent day.
        is_unknown = roles <= len(_SHARE_BANDS)
        crowd = ledger.near_all((is_unknown & (excess > _RUSH)) * new / counts.clip(min=1))
        return found.clip(0, _MOST_BURST) / (1 + (is_unknown * crowd / _CROWD) ** 2)

    def _relays(self) -> Array:
        is_relay = self.ledger.relays()
        share = self.norm("relays", lambda: (is_relay.sum() + 1) / (len(is_relay) + 1))
        return (is_relay * min(-np.log(share), _MOST_RELAY)).astype(np.float32)

    def _cohesion(self) -> Array:
        """Measure how close-knit the neighbours of both ends are, in triangles or in squares."""
        ledger = self.ledger
        arcs = Arcs.from_edges(np.column_stack(ledger.ends), len(ledger.keys), trace=False)
        degrees = np.diff(arcs.starts).astype(np.float64)
        squares, paths = square_counts(arcs.starts, arcs.sources, _BUSIEST_SHARED_NEIGHBOUR)
        counted = {
            "triangles": (triangle_counts(arcs.starts, arcs.sources), degrees),
            "squares": (squares, paths),
        }
        found = []
        for name, (cycles, ways) in counted.items():
            cohesion = np.log1p(2 * cycles**2 / (ways * (degrees - 1) * degrees).clip(min=1))
            of_edges = np.minimum(*(cohesion[end] for end in ledger.ends))
            found.append(
                levels(of_edges, self.norm(name, partial(level_knots, cohesion[degrees > 0], 0.05)))
            )
        return np.max(found, 0)

"""What each account and pair does at other times: the background that an edge is judged against."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np
import pandas as pd

from graphad.kinds.network.case.ledger import RECEIVED, SENT, Ledger
from graphad.support.arrays import Array, positions_in

_HALF_LIFE_SPANS, _FORGOTTEN = 20, 0.1
_PERIODS_A_SPAN = 24


@dataclass(frozen=True)
class Habits:
    """Sums over a history, under the hashes of ids.

    Attributes
    ----------
    nodes, sums
        The ascending keys, and by name what each has sent and received, in two columns.
    pairs, pair_events
        The ascending keys of pairs, and their events.
    end, digest
        The time of the last edge, and the hash of the ledger that it began with.
    periods
        The ascending numbers of the short periods that had an edge, which tell a late file from
        one that was added before.
    """

    nodes: Array
    sums: Mapping[str, Array]
    pairs: Array
    pair_events: Array
    end: int
    digest: int
    periods: Array

    @staticmethod
    def of(
        ledger: Ledger, values: Mapping[str, Array], earlier: "Habits | None" = None
    ) -> "Habits":
        """Sum these values of each edge. Any ``earlier`` habits fade by the time that is added."""
        sums = {
            name: np.column_stack([ledger.by_node(side, column) for side in (SENT, RECEIVED)])
            for name, column in values.items()
        }
        nodes, pairs, pair_events = (
            ledger.keys,
            ledger.pair_keys,
            ledger.by_pair(values["events"]),
        )
        end, periods = ledger.end, pd.unique(_periods(ledger)[ledger.seconds <= ledger.end])
        if earlier is not None:
            factor = _fading(ledger, values["events"] > 0)
            sums = {
                name: np.vstack([factor * earlier.sums[name], table])
                for name, table in sums.items()
            }
            nodes, pairs = (
                np.concatenate([earlier.nodes, nodes]),
                np.concatenate([earlier.pairs, pairs]),
            )
            pair_events, end = (
                np.concatenate([factor * earlier.pair_events, pair_events]),
                max(end, earlier.end),
            )
            periods = np.union1d(periods, earlier.periods)
            pairs, pair_slots = np.unique(pairs, return_inverse=True)
            pair_events = np.bincount(pair_slots, pair_events)
        nodes, node_slots = np.unique(nodes, return_inverse=True)
        sums = {
            name: np.column_stack([np.bincount(node_slots, side) for side in table.T]).astype(
                np.float32
            )
            for name, table in sums.items()
        }
        is_kept = pair_events >= _FORGOTTEN
        return Habits(
            nodes,
            sums,
            pairs[is_kept],
            pair_events[is_kept].astype(np.float32),
            end,
            earlier.digest if earlier else ledger.digest,
            periods,
        )

    def new_shares(self, ledger: Ledger) -> Array:
        """Say how much of each edge is not in these habits yet, as in a file that has grown."""
        if ledger.span:
            is_new = (ledger.seconds > self.end) | ~np.isin(_periods(ledger), self.periods)
            return is_new & (ledger.seconds <= ledger.end)
        slots = positions_in(self.pairs, ledger.pair_keys)
        held, events = (
            self.pair_events[slots] * (slots >= 0),
            ledger.by_pair(ledger.events),
        )
        return (1 - held / np.maximum(events, held).clip(min=_FORGOTTEN))[ledger.pairs]

    def arrays(self) -> dict[str, Array]:
        arrays = {name: np.asarray(part) for name, part in vars(self).items() if name != "sums"}
        return arrays | {f"sums.{name}": table for name, table in self.sums.items()}

    @staticmethod
    def from_arrays(arrays: Mapping[str, Array]) -> "Habits":
        sums = {
            name.removeprefix("sums."): table
            for name, table in arrays.items()
            if name.startswith("sums.")
        }
        return Habits(
            arrays["nodes"],
            sums,
            arrays["pairs"],
            arrays["pair_events"],
            int(arrays["end"]),
            int(arrays["digest"]),
            arrays.get("periods", np.zeros(0, np.int64)),
        )


def _periods(ledger: Ledger) -> Array:
    return ledger.seconds // max(ledger.span.size // _PERIODS_A_SPAN if ledger.span else 1, 1)


def _fading(ledger: Ledger, is_added: Array) -> float:
    """Say how much of a history stays as these edges join it. A gap counts as one span at most."""
    if ledger.span is None:
        return 1
    spans = np.diff(ledger.seconds[is_added]) / ledger.span.size
    return 0.5 ** (spans.clip(max=1).sum() / _HALF_LIFE_SPANS)


class Background:
    """For each edge of a ledger, the ``habits`` of a model, or else all edges over a span away.

    ``values`` holds, by name, what each edge of the ledger adds to the sums of its ends.
    """

    def __init__(self, ledger: Ledger, habits: Habits | None) -> None:
        self.ledger, self.habits, self.values = ledger, habits, {"events": ledger.events}
        self._near: dict[tuple[int, int, str], Array] = {}
        self._totals: dict[tuple[int, str], Array] = {}
        self._slots = positions_in(habits.nodes, ledger.keys) if habits else ledger.keys[:0]

    def near(self, end: int, side: int, name: str) -> Array:
        """Sum what one end of each edge sent, or received, within a span of it."""
        if (end, side, name) not in self._near:
            self._near[end, side, name] = self.ledger.near_node(end, side, self.values[name])
        return self._near[end, side, name]

    def of_node(self, end: int, side: int, name: str) -> Array:
        """Sum what one end of each edge sent, or received, in its background."""
        ledger = self.ledger
        if self.habits is not None:
            return (self.habits.sums[name][self._slots, side] * (self._slots >= 0))[
                ledger.ends[end]
            ]
        if (side, name) not in self._totals:
            self._totals[side, name] = ledger.by_node(side, self.values[name]).astype(np.float32)
        return self._totals[side, name][ledger.ends[end]] - self.near(end, side, name)

    def sides(self, end: int) -> list[int]:
        """Choose what a source sent, or what a target received. Without direction, choose both."""
        return [end] if self.ledger.directed else [SENT, RECEIVED]

    def of_end(self, end: int, name: str) -> Array:
        return reduce(add, (self.of_node(end, side, name) for side in self.sides(end)))

    def near_end(self, end: int, name: str) -> Array:
        return reduce(add, (self.near(end, side, name) for side in self.sides(end)))

    def of_pair(self) -> Array:
        ledger = self.ledger
        if self.habits is not None:
            slots = positions_in(self.habits.pairs, ledger.pair_keys)
            return (self.habits.pair_events[slots] * (slots >= 0))[ledger.pairs]
        return ledger.by_pair(ledger.events).astype(np.float32)[ledger.pairs] - ledger.near_pair

    def exposure(self) -> Array:
        """Say how many events lie within a span of each edge, for each one in its background."""
        near = self.ledger.near_all(self.ledger.events)
        total = (
            self.habits.sums["events"][:, SENT].sum()
            if self.habits
            else self.ledger.events.sum() - near
        )
        return near / np.maximum(total, near / 2)

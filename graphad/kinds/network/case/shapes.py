"""The shape of each case: who passes money on, who lies on a cycle, and how dense it is."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy

from graphad.kinds.network.case.ledger import Ledger
from graphad.support.arrays import Array

MEASURES = ("edges", "passed_on", "cycle", "density")
N_MEMBER_COLUMNS = 7
# An account passes money on if it sends this share of what it received.
_PASSED_SHARES = (0.8, 1.05)
_DENSE_PAIRS_A_NODE, _FAN = 1.8, 3


def _extremes(pick: np.ufunc, owners: Array, values: Array, n_owners: int) -> Array:
    """Pick the least or greatest of each owner's values, or NaN where it has none."""
    found = np.full(n_owners, np.nan)
    pick.at(found, owners, values.astype(float))
    return found


class Shapes:
    """The members and pairs of some cases, from the table of their edges.

    Attributes
    ----------
    edges
        With the positions among the members of each edge's ``tail`` and ``head``.
    members
        A row for each account of each case, in order of case and then of first appearance.
    pairs
        A row for each source and target of each case.
    """

    def __init__(self, edges: pd.DataFrame, ledger: Ledger) -> None:
        self.ledger, self.size = ledger, int(edges["case"].iloc[-1]) + 1
        numbers, codes = pd.factorize(
            (
                edges["case"].to_numpy()[:, None] << 32 | edges[["source", "target"]].to_numpy()
            ).ravel()
        )
        self.edges = edges.assign(
            tail=numbers[::2], head=numbers[1::2], value=edges["amount"].fillna(0) * edges["events"]
        )
        self.pairs = self._pairs()
        self.members = pd.DataFrame(
            {"case": codes >> 32, "node": codes & (2**32 - 1)}
            | self._flows("tail", "out", len(codes))
            | self._flows("head", "in", len(codes))
        )
        self.members["passes_on"] = self._passes_on()
        self.members["cycle"] = self._cycles()

    def _pairs(self) -> pd.DataFrame:
        edges = {name: column.to_numpy() for name, column in self.edges.items()}
        _, firsts, pairs = np.unique(
            edges["tail"] << 32 | edges["head"], return_index=True, return_inverse=True
        )
        return pd.DataFrame(
            {name: edges[name][firsts] for name in ("tail", "head", "case")}
            | {name: np.bincount(pairs, edges[name]) for name in ("events", "value")}
            | {"excess": _extremes(np.fmax, pairs, edges["excess"], len(firsts))}
            | {"total_excess": np.bincount(pairs, edges["excess"])}
        )

    def _flows(self, end: str, side: str, n_members: int) -> dict[str, Array]:
        """Sum up the edges that have each member at this end."""
        members, seconds = self.edges[end].to_numpy(), self.edges["seconds"].to_numpy()
        return {
            f"{side}_value": np.bincount(members, self.edges["value"], n_members),
            f"{side}_first": _extremes(np.fmin, members, seconds, n_members),
            f"{side}_last": _extremes(np.fmax, members, seconds, n_members),
            f"{side}_partners": np.bincount(self.pairs[end], minlength=n_members),
        }

    def _passes_on(self) -> Array:
        members, (least, most) = self.members, _PASSED_SHARES
        is_later = (members["in_first"] <= members["out_first"]) & (
            members["in_last"] <= members["out_last"]
        )
        is_same_money = members["out_value"].between(
            least * members["in_value"], most * members["in_value"]
        )
        can_tell = self.ledger.directed and self.ledger.span is not None
        return (is_later & is_same_money).to_numpy() & can_tell

    def _cycles(self) -> Array:
        """Number the sets of three or more members that all reach each other. Others get -1."""
        size, (tails, heads) = len(self.members), self.pairs[["tail", "head"]].to_numpy().T
        # Paying each other back is no cycle.
        is_one_way = ~np.isin(tails * size + heads, heads * size + tails) & self.ledger.directed
        links = scipy.sparse.coo_array(
            (np.ones(is_one_way.sum(), bool), (tails[is_one_way], heads[is_one_way])), (size, size)
        )
        sets = scipy.sparse.csgraph.connected_components(links, connection="strong")[1]
        return np.where(np.bincount(sets)[sets] > 2, sets, -1)

    def per_case(self, table: pd.DataFrame, values: Any = None) -> Array:
        return np.bincount(table["case"], values, self.size)

    @cached_property
    def n_nodes(self) -> Array:
        return self.per_case(self.members)

    @cached_property
    def n_links(self) -> Array:
        """The pairs of each case, whichever way they run."""
        ends = np.sort(self.pairs[["tail", "head"]].to_numpy(), 1)
        return self.per_case(self.pairs, ~pd.DataFrame(ends).duplicated())

    @cached_property
    def in_time_order(self) -> Array:
        """Mark the members of cycles round which all but the first received before they sent."""
        members = self.members
        early = (
            (members["out_first"] < members["in_first"]).groupby(members["cycle"]).transform("sum")
        )
        return ((members["cycle"] >= 0) & (early <= 1)).to_numpy() & (self.ledger.span is not None)

    def measures(self) -> Array:
        """Return a column for each of the ``MEASURES``."""
        members, pairs = self.members, self.pairs
        # A pair's repeats add ever less.
        evidence = pairs["excess"] * (1 + np.log(pairs["total_excess"] / pairs["excess"]) / 2)
        columns = [
            self.per_case(pairs, evidence),
            self.per_case(members, members["passes_on"]) * (1 if self.ledger.amount else 0.5),
            self.per_case(members, (members["cycle"] >= 0) * (1 + self.in_time_order) / 2),
            self.n_links - self.n_nodes + 1,
        ]
        return np.column_stack(columns)

    def member_columns(self) -> Array:
        """Describe each member for the encoder."""
        members, amount = self.members, self.ledger.amount
        flows = members[["out_value", "in_value"]].to_numpy()
        excesses = sum(
            np.bincount(self.pairs[end], self.pairs["excess"], len(members))
            for end in ("tail", "head")
        )
        partners = members[["out_partners", "in_partners"]].to_numpy()
        logs = amount.logged(flows) / 4 if amount else flows
        return np.column_stack(
            [
                np.log1p(partners),
                logs,
                np.log1p(excesses),
                members["passes_on"],
                members["cycle"] >= 0,
            ]
        )

    def patterns(self) -> Array:
        members, n_nodes, n_links = self.members, self.n_nodes, self.n_links
        n_in, n_out = (
            members.groupby("case")[f"{side}_partners"].max().to_numpy() for side in ("in", "out")
        )
        if not self.ledger.directed:
            n_in, n_out = (
                0 * n_in,
                (members["in_partners"] + members["out_partners"])
                .groupby(members["case"])
                .max()
                .to_numpy(),
            )
        rules = {
            "single": self.per_case(self.edges, self.edges["events"]) <= 1,
            "burst": n_links == 1,
            "dense_block": (n_links >= _DENSE_PAIRS_A_NODE * n_nodes)
            | ((n_nodes > 3) & (2 * n_links == n_nodes * (n_nodes - 1))),
            "cycle": 2 * self.per_case(members, members["cycle"] >= 0) >= n_nodes,
            "pass_through": 3 * self.per_case(members, members["passes_on"]) >= n_nodes,
            "fan_in": (n_in >= np.maximum(n_out, _FAN)) & (2 * n_in >= n_links),
            "fan_out": (n_out >= _FAN) & (2 * n_out >= n_links),
        }
        return np.select(list(rules.values()), list(rules), "other")

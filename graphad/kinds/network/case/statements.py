"""Explain a case by counts, amounts and times that can be checked against its edges."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from graphad.kinds.network.base import event_noun
from graphad.kinds.network.case.adapter import CaseAdapter, shapes_of
from graphad.kinds.network.case.growing import Cases
from graphad.kinds.network.case.ledger import Ledger
from graphad.kinds.network.packed import MeasuredGraphs
from graphad.kinds.shared.explanation import Explanation, Subject
from graphad.kinds.shared.statements import Fact, add_facts, add_neighbours, most_unusual
from graphad.model.model import Model
from graphad.readers.lengths import Length
from graphad.support.arrays import Array
from graphad.support.text import counted, spell_number

# In nats: where an ordinary amount or count ends.
_NOTABLE = 3


class Case:
    """One case with its members and pairs, which is all that its statements and pictures need."""

    def __init__(self, cases: Cases, position: int) -> None:
        self.ledger, self.shapes = cases.ledger, shapes_of(cases, np.array([position]))
        self.edges, self.members = self.shapes.edges, self.shapes.members
        self.names = cases.network.names(self.members["node"])
        self.noun = event_noun(cases.network)

    @cached_property
    def excesses(self) -> Array:
        """The surprise of each member's edges."""
        return np.sum(
            [
                np.bincount(self.edges[end], self.edges["excess"], len(self.members))
                for end in ("tail", "head")
            ],
            0,
        )

    def during(self, edges: pd.DataFrame) -> str:
        """Say how long these edges took, such as ' in 11 hours', if they have times."""
        span, seconds = self.ledger.span, int(np.ptp(edges["seconds"]))
        if span is None or len(edges) == 1:
            return ""
        return f" in {Length(seconds, span.in_steps).roughly()}" if seconds else " at one time"

    def worth(self, edges: pd.DataFrame) -> str:
        amount = self.ledger.amount
        return (
            f", with a total {amount.title} of {spell_number(edges['value'].sum())}"
            if amount
            else ""
        )

    def rounds(self, edges: pd.DataFrame) -> list[pd.DataFrame]:
        """Split edges wherever their first pair acts again."""
        is_first = (edges[["tail", "head"]] == edges[["tail", "head"]].iloc[0]).all(axis=1)
        return [part for _, part in edges.groupby(is_first.cumsum())]


def _cycle_facts(case: Case) -> Iterator[Fact]:
    cycles = case.members["cycle"]
    if cycles.max() < 0:
        return
    members = np.flatnonzero(cycles == cycles[cycles >= 0].mode()[0])
    edges = case.edges[case.edges["tail"].isin(members) & case.edges["head"].isin(members)]
    if (
        len(edges[["tail", "head"]].drop_duplicates()) > len(members)
        or not case.shapes.in_time_order[members[0]]
    ):
        yield (
            f"{len(members):,} accounts each reach all the others, by "
            f"{counted(edges['events'].sum(), case.noun)}{case.during(edges)}",
            ("cycle",),
        )
        return
    first = case.rounds(edges)[0]
    n_rounds = edges.groupby(["tail", "head"]).size().min()
    what = (
        spell_number(first["amount"].iloc[0]) if case.ledger.amount else f"a chain of {case.noun}"
    )
    again = f", and it went round {n_rounds:,} times in all" if n_rounds > 1 else ""
    yield (
        f"{what} from {case.names[first['tail'].iloc[0]]} went round {len(members):,} "
        f"accounts{case.during(first)}{again}",
        ("cycle", "passed_on", "sphere", "edges"),
    )


def _passing_facts(case: Case) -> Iterator[Fact]:
    passers = case.members[case.members["passes_on"]]
    if passers.empty:
        return
    who = case.names[passers.index[0]] if len(passers) == 1 else f"{len(passers):,} accounts"
    got, sent = passers[["in_value", "out_value"]].sum()
    wait = Length(
        int((passers["out_last"] - passers["in_last"]).max()),
        bool(case.ledger.span and case.ledger.span.in_steps),
    )
    what = (
        f"received {spell_number(got)} and passed on {spell_number(sent)}"
        if case.ledger.amount
        else "received, and then sent on"
    )
    yield (
        f"{who} {what}, within {wait.roughly()} of the last receipt",
        ("passed_on", "edges")
        if 4 * passers["in_partners"].sum() >= len(case.shapes.pairs)
        else ("passed_on",),
    )


def _burst_facts(case: Case) -> Iterator[Fact]:
    sides = [("sent", "to", ["tail"]), ("received", "from", ["head"])]
    if not case.ledger.directed:
        sides = [("had", "with", ["tail", "head"])]
    for verb, preposition, ends in sides:
        partners = np.bincount(case.shapes.pairs[ends].to_numpy().ravel())
        member = int(partners.argmax())
        edges = case.edges[(case.edges[ends] == member).any(axis=1)]
        if partners[member] > 2:
            other = counted(partners[member], "accounts")
        elif "tail" in ends and len(case.shapes.pairs) == 1:
            other = case.names[1 - member]
        else:
            continue
        text = (
            f"{case.names[member]} {verb} {counted(edges['events'].sum(), case.noun)} "
            f"{preposition} {other}{case.during(edges)}{case.worth(edges)}"
        )
        yield text, ("edges",) if edges["for_burst"].mean() > _NOTABLE / 2 else ()


def _other_amounts(ledger: Ledger, edge: pd.Series, source: str, target: str) -> str:
    """Give the median of what else the edge's source sent in the file, and its target received."""
    medians = []
    for ends, end, phrase in zip(
        ledger.ends, ("source", "target"), (f"from {source}", f"to {target}"), strict=True
    ):
        own = np.flatnonzero(ends == int(edge[end]))
        amounts = pd.Series(ledger.amounts[own[ledger.rows[own] != edge["row"]]]).dropna()
        if len(amounts):
            medians.append(f"{spell_number(amounts.median())} {phrase}")
    return f" (in this file, the others' median is {' and '.join(medians)})" if medians else ""


def _amount_facts(case: Case) -> Iterator[Fact]:
    if (amount := case.ledger.amount) is None or case.edges["amount"].isna().all():
        return
    odd = case.edges[case.edges["for_amount"] > _NOTABLE]
    edge = case.edges.loc[case.edges["for_amount"].idxmax()]
    source, target = (case.names[int(edge[end])] for end in ("tail", "head"))
    usual = float(f"{np.sinh(edge['usual']) * amount.unit:.2g}")
    text = (
        f"the {amount.title} from {source} to {target} was {spell_number(edge['amount'])}, where "
        f"about {spell_number(usual)} was expected of the two and their like"
    )
    if len(odd) and case.ledger.directed:
        text += _other_amounts(case.ledger, edge, source, target)
    if len(odd) > 1:
        text += f"; {len(odd):,} of its {len(case.edges):,} edges are far from usual"
    yield text, ("edges",) if len(odd) else ()


def _whole_facts(case: Case) -> Iterator[Fact]:
    shapes, edges = case.shapes, case.edges
    n_nodes, n_links = len(case.members), int(shapes.n_links[0])
    if n_links > 1:
        text = (
            f"{n_nodes:,} accounts have {counted(edges['events'].sum(), case.noun)} in {n_links:,} "
            f"pairs{case.during(edges)}{case.worth(edges)}"
        )
        if is_dense := n_links > n_nodes:
            text += f"; {n_nodes - 1:,} pairs would link them all"
        yield text, ("density", "sphere", "edges") if is_dense else ()
    if case.ledger.span:
        n_new, n_pairs = (
            int(edges.groupby(["tail", "head"])["is_new"].any().sum()),
            len(shapes.pairs),
        )
        if n_new:
            pairs = "this pair has" if n_pairs == 1 else f"{n_new:,} of its {n_pairs:,} pairs have"
            yield f"{pairs} no edge in the history that it is judged against", ()


def explain(
    model: Model[CaseAdapter], subject: Subject[MeasuredGraphs], explanation: Explanation
) -> None:
    case = Case(*subject.sample)
    explanation.node_scores = case.excesses
    explanation.top_nodes = [case.names[at] for at in most_unusual(case.excesses)]
    sorts = (_cycle_facts, _passing_facts, _burst_facts, _amount_facts, _whole_facts)
    add_facts(explanation, [fact for sort in sorts for fact in sort(case)])
    add_neighbours(explanation, model.memory.overview, subject)

"""Explain a node's score by counts and amounts that can be checked against the edge table."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from graphad.graphs.sampled import PackedNodes
from graphad.kinds.network.base import event_noun
from graphad.kinds.network.node.adapter import NodeAdapter
from graphad.kinds.network.node.attributes import cells_of
from graphad.kinds.network.node.links import NodeNetwork
from graphad.kinds.shared.explanation import Explanation, Subject
from graphad.kinds.shared.statements import Fact, add_facts, add_neighbours
from graphad.model.model import Model
from graphad.support.text import as_text, counted, spell_number

_MOST_ATTRIBUTES, _MOST_NEIGHBOURS_READ = 3, 5_000
# Where an ordinary fact ends: as a ratio to the typical one, and in deviations of an amount.
_NOTABLE_RATIO, _NOTABLE_DEVIATION = 2, 0.5


@dataclass
class Account:
    """One node with its edges, which is all that its statements and its picture need."""

    adapter: NodeAdapter
    network: NodeNetwork
    node: int

    @cached_property
    def edges(self) -> list[pd.DataFrame]:
        """Those that it sends and those that it receives, or all of them in one table."""
        flows = self.network.flows(self.adapter.directed, self.adapter.amounts)
        return [flow.edges_of(self.node, self.adapter.amounts) for flow in flows]

    @cached_property
    def partners(self) -> pd.Series:
        """How notable its dealings with each other node are, the most notable first."""
        edges = pd.concat(self.edges).query("other != @self.node")
        weights = np.log(edges.groupby("other")["events"].sum().clip(lower=1))
        for at, amount in enumerate(self.adapter.amounts):
            totals = edges.groupby("other")[at].sum()
            weights += np.abs(amount.deviations(totals.to_numpy()))
        names = self.network.names(weights.index)
        return weights.iloc[np.lexsort((names, -weights.to_numpy().round(9)))]

    def fact(self, name: str) -> float:
        return float(self.adapter.measured(self.network).facts[name][self.node])

    def typical(self, name: str) -> str:
        return f"the typical node, {spell_number(self.adapter.typical[name])}"

    def wording(self, side: int) -> tuple[str, str]:
        """The verb for its edges on one side, and the preposition for their other end."""
        if self.network.is_target is not None:
            side = int(self.network.is_target[self.node])
        elif not self.adapter.directed:
            return "has", "with"
        return (("sent", "to"), ("received", "from"))[side]

    def name(self, node: Any) -> str:
        return self.network.names([node])[0]


def _mean_fact(account: Account, side: int, at: int) -> str:
    amount = account.adapter.amounts[at]
    total, count = account.edges[side].dropna(subset=[at])[[at, "events"]].sum()
    verb, name, edges = account.wording(side)[0], amount.title, counted(count, "edges")
    if amount.category is not None:
        return (
            f"{verb} {edges}, {total / count:.0%} of them with {amount.title}; the typical node, "
            f"{account.adapter.typical[f'mean {side} {at}']:.0%}"
        )
    if amount.quantity == "date":
        typical = amount.spell_time(account.adapter.typical[f"mean {side} {at}"])
        return (
            f"{verb} {edges} with mean {amount.column} {amount.spell_time(total / count)}; "
            f"the typical node, {typical}"
        )
    has_plural = name.isalpha() and name.islower() and len(name) > 3 and name[-1] not in "sy"
    what = f"{counted(count, name + 's')} with mean" if has_plural else f"{edges} with mean {name}"
    return (
        f"{verb} {what} {spell_number(total / count)} (total {spell_number(total)}); "
        + account.typical(f"mean {side} {at}")
    )


def _total_fact(account: Account, side: int, at: int) -> str:
    pairs = account.edges[side].groupby("other")[[at, "events"]].sum()
    other, (verb, preposition) = pairs[at].abs().idxmax(), account.wording(side)
    events = counted(pairs["events"][other], event_noun(account.network))
    return (
        f"{verb} {events} {preposition} {account.name(other)}, with a total "
        f"{account.adapter.amounts[at].title} of {spell_number(pairs[at][other])}; "
        f"the typical node's largest is "
        f"{spell_number(account.adapter.typical[f'largest {side} {at}'])}"
    )


def _amount_facts(account: Account) -> Iterator[Fact]:
    sizes, totals = {}, {}
    for side, edges in enumerate(account.edges):
        for at, amount in enumerate(account.adapter.amounts):
            if edges[at].notna().any():
                sizes[side, at] = abs(account.fact(f"deviation {side} {at}"))
                if amount.quantity != "date":
                    totals[side, at] = account.fact(f"largest {side} {at}") / amount.unit
    for subject in sorted(sizes, key=lambda subject: -sizes[subject])[:2]:
        yield (
            _mean_fact(account, *subject),
            ("amounts",) * (sizes[subject] >= max(max(sizes.values()) / 2, _NOTABLE_DEVIATION)),
        )
    if totals:
        side, at = max(totals, key=totals.__getitem__)
        name = f"largest {side} {at}"
        yield (
            _total_fact(account, side, at),
            _if_notable(["total"], account.fact(name) / (account.adapter.typical[name] or 1)),
        )


def _if_notable(terms: list[str], ratio: float) -> tuple[str, ...]:
    """Let a fact account for these terms only if it is far from the typical one."""
    return tuple(terms) if ratio >= _NOTABLE_RATIO else ()


def _count_facts(account: Account) -> Iterator[Fact]:
    noun, typical = event_noun(account.network), account.adapter.typical
    for side, edges in enumerate(account.edges):
        verb, preposition = account.wording(side)
        ratio = (account.fact(f"partners {side}") + 1) / (typical[f"partners {side}"] + 1)
        yield (
            f"{verb} {counted(edges['events'].sum(), noun)} {preposition} "
            f"{counted(account.fact(f'partners {side}'), 'nodes')}; "
            f"the typical node, {counted(typical[f'events {side}'], noun)} {preposition} "
            f"{counted(typical[f'partners {side}'], 'nodes')}",
            _if_notable(["shape", "sphere"], max(ratio, 1 / ratio)),
        )
        if account.fact(f"repeats {side}") > max(typical[f"repeats {side}"], 1):
            pairs = edges.groupby("other")["events"].sum()
            yield (
                f"{verb} {counted(pairs.max(), noun)} {preposition} {account.name(pairs.idxmax())} "
                f"alone; the typical node's most is {spell_number(typical[f'repeats {side}'])}",
                _if_notable(["repeats"], pairs.max() / max(typical[f"repeats {side}"], 1)),
            )


def _shape_facts(account: Account) -> Iterator[Fact]:
    shape, degree = account.network.shape, account.fact("degrees")
    if loops := shape.loops[account.node]:
        yield f"has {counted(loops, 'edges')} to itself", ("shape", "sphere")
    if not degree:
        yield f"has no edge to another node; {account.typical('degrees')}", ("shape", "sphere")
        return
    yield from _count_facts(account)
    others = shape.sources[slice(*shape.starts[account.node : account.node + 2])]
    busiest = others[shape.degrees[others].argmax()]
    yield (
        f"its busiest neighbour, {account.name(busiest)}, is linked to "
        f"{counted(shape.degrees[busiest], 'nodes')}; a typical node's neighbours, to about "
        f"{account.adapter.typical['neighbour_degrees']:,.0f}",
        (),
    )
    if cycles := account.fact("cycles"):
        pairs = degree * (degree - 1) / 2
        text = f"{cycles:,.0f} of the {pairs:,.0f} pairs of its neighbours are linked to each other"
        text += f"; for the typical node, {account.adapter.typical['clustering']:.0%}"
        if account.adapter.bipartite:
            text = f"it shares a pair of neighbours with another node {counted(cycles, 'times')}"
            text += f"; {account.typical('cycles')}"
        yield (
            text,
            _if_notable(
                ["cohesion", "sphere"], (cycles + 1) / (account.adapter.typical["cycles"] + 1)
            ),
        )


def _attribute_facts(account: Account) -> Iterator[Fact]:
    columns, others = (
        account.adapter.attributes.columns,
        account.partners.index[:_MOST_NEIGHBOURS_READ],
    )
    nodes, oddness, contrasts = np.r_[account.node, others].astype(np.int64), [], []
    cells = [values.take(nodes) for values in cells_of(account.network, [c.name for c in columns])]
    for column, values in zip(columns, cells, strict=True):
        own, *theirs = column.encode(values).features
        is_usual = column.kind == "category" and own[:-1].sum() == 1
        oddness.append(0 if is_usual else 3 if column.kind == "category" else abs(own[0]))
        contrasts.append(np.linalg.norm(own - np.mean(theirs, 0)) if theirs else 0)

    def start(at: int) -> str:
        text = as_text(cells[at].tolist()[0])[:40]
        if (
            columns[at].kind == "number"
            and len(text) > 8
            and np.isfinite(number := columns[at].numbers(cells[at])[0])
        ):
            text = spell_number(number)
        return f"{columns[at].name} is {text or 'missing'}"

    for at in np.argsort(np.array(oddness), kind="stable")[::-1][:_MOST_ATTRIBUTES]:
        if oddness[at] > max(2, max(oddness) / 2):
            yield (
                f"{start(at)} (usual: {columns[at].usual_range})",
                ("attributes", "isolation", "sphere"),
            )
    for at in np.argsort(np.array(contrasts), kind="stable")[::-1][:_MOST_ATTRIBUTES]:
        if contrasts[at] <= max(1, max(contrasts) / 2):
            break
        if columns[at].kind == "category":
            own, *theirs = cells[at].tolist()
            beside = f"{theirs.count(own):,} of its {counted(len(theirs), 'neighbours')} have that"
        else:
            mean = pd.Series(columns[at].numbers(cells[at])[1:]).mean()
            spelled = "missing" if np.isnan(mean) else columns[at].spell(mean)
            beside = f"its neighbours' mean is {spelled}"
        yield f"{start(at)}, and {beside}", ("contrast", "affinity")


def explain(
    model: Model[NodeAdapter], subject: Subject[PackedNodes], explanation: Explanation
) -> None:
    account = Account(model.adapter, *subject.sample)
    explanation.node_scores = account.partners.to_numpy()
    explanation.top_nodes = [*account.network.names(account.partners.index[:3])]
    add_facts(
        explanation, [*_amount_facts(account), *_shape_facts(account), *_attribute_facts(account)]
    )
    add_neighbours(explanation, model.memory.overview, subject)

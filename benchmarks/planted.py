"""Seeded graphs and networks with one small thing wrong, which no public suite tests."""

import random
from collections.abc import Callable

import networkx as nx
import numpy as np
import pandas as pd

Change = Callable[[nx.Graph, random.Random], object]


def sparse_graph(rng: random.Random) -> nx.Graph:
    size = rng.randint(30, 60)
    return nx.gnm_random_graph(size, 3 * size // 2, seed=rng)


def with_a_clique(graph: nx.Graph, rng: random.Random) -> tuple[nx.Graph, set[int]]:
    """Also return the clique's nodes and their neighbours."""
    members = rng.sample(list(graph), rng.randint(4, 6))
    graph.add_edges_from(nx.complete_graph(members).edges)
    return graph, {other for member in members for other in graph[member]}


def _add_a_hub(graph: nx.Graph, rng: random.Random) -> None:
    graph.add_edges_from((0, other) for other in rng.sample(range(1, len(graph)), 15))


def _raise_an_amount(graph: nx.Graph, rng: random.Random) -> None:
    graph.edges[rng.choice(list(graph.edges))]["amount"] = 2_000


CHANGES: dict[str, Change] = {
    "clique": with_a_clique,
    "hub": _add_a_hub,
    "amount": _raise_an_amount,
}


def graphs(change: str, n_normal: int, n_changed: int) -> list[nx.Graph]:
    """Make normal graphs, and then changed ones. Edges have amounts if those are to change."""
    rng = random.Random(0)
    made = [sparse_graph(rng) for _ in range(n_normal + n_changed)]
    for graph in made if change == "amount" else ():
        nx.set_edge_attributes(
            graph, {e: rng.lognormvariate(4, 0.6) for e in graph.edges}, "amount"
        )
    for graph in made[n_normal:]:
        CHANGES[change](graph, rng)
    return made


def payments(change: str, n_accounts: int = 2_000) -> tuple[pd.DataFrame, set[str]]:
    """Make random payments with a few ``rings``, ``repeats`` or ``totals``, and name their ends."""
    rng = np.random.default_rng(0)
    activity = rng.lognormal(0, 0.8, n_accounts)
    ends = rng.choice(n_accounts, (8 * n_accounts, 2), p=activity / activity.sum())
    amounts, groups = rng.lognormal(4, 0.8, len(ends)), rng.permutation(n_accounts)[:24]
    if change == "rings":
        added = [(a, b) for ring in groups.reshape(4, 6) for a in ring for b in ring if a < b]
    else:
        added = np.repeat(groups.reshape(-1, 2), 25 if change == "repeats" else 1, 0).tolist()
    sizes = rng.lognormal(9 if change == "totals" else 4, 0.5, len(added))
    table = pd.DataFrame([*ends.tolist(), *added], columns=["source", "target"])
    return table.assign(amount=np.append(amounts, sizes).round(2)), set(map(str, groups))

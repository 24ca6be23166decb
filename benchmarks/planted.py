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


ACCOUNT_CHANGES = ("rings", "hubs", "loners", "attributes", "repeats", "totals")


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


def payments(change: str, n_accounts: int) -> tuple[pd.DataFrame, pd.DataFrame, list[int]]:
    """Make random payments and their accounts, and name the accounts that were changed.

    Each account pays a few partners of its own. The ``change`` is one of ``ACCOUNT_CHANGES``.
    """
    rng = np.random.default_rng(0)
    activity, partners = (
        rng.lognormal(0, 0.4, n_accounts),
        rng.integers(n_accounts, size=(n_accounts, 5)),
    )
    payers = rng.choice(n_accounts, 12 * n_accounts, p=activity / activity.sum())
    ends = np.column_stack([payers, partners[payers, rng.integers(5, size=len(payers))]])
    amounts, odd = rng.lognormal(4, 0.8, len(ends)), rng.permutation(n_accounts)[:8]
    nodes = pd.DataFrame({"id": range(n_accounts)})
    added: list[tuple[int, int]] = []
    if change == "attributes":
        nodes[["age", "balance", "logins"]] = rng.normal(40, 8, (n_accounts, 3))
        nodes.loc[odd, "age"] += 8 * rng.uniform(5, 10, len(odd))
    elif change in ("rings", "loners"):
        is_kept = ~np.isin(ends, odd).any(1)
        ends, amounts = ends[is_kept], amounts[is_kept]
        added = [(a, b) for a in odd for b in odd if a < b and change == "rings"]
    elif change == "hubs":
        added = [(hub, other) for hub in odd for other in rng.choice(n_accounts, 100)]
    else:
        added = np.repeat(odd.reshape(-1, 2), 25 if change == "repeats" else 1, 0).tolist()
    sizes = rng.lognormal(9 if change == "totals" else 4, 0.8, len(added))
    edges = pd.DataFrame([*ends.tolist(), *added], columns=["source", "target"])
    return edges.assign(amount=np.append(amounts, sizes).round(2)), nodes, odd.tolist()

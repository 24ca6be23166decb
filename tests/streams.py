"""Generated networks and streams, and ways to plant anomalies in them."""

from functools import cache

import numpy as np
import pandas as pd

import graphad


def transfers(hours=120, seed=0, start="2025-03-03", accounts=200, per_hour=25):
    """Each account pays its own few partners, the same ones whatever the seed."""
    partners = (
        np.arange(accounts)[:, None] + np.random.default_rng(0).integers(1, accounts, (accounts, 4))
    ) % accounts
    rng, size = np.random.default_rng(seed + 1), hours * per_hour
    payers = rng.integers(accounts, size=size)
    return pd.DataFrame(
        {
            "time": pd.Timestamp(start)
            + pd.to_timedelta(np.sort(rng.integers(hours * 3600, size=size)), "s"),
            "source": [f"a{number}" for number in payers],
            "target": [f"a{number}" for number in partners[payers, rng.integers(4, size=size)]],
            "amount": rng.lognormal(4, 0.5, size).round(2),
        }
    )


def with_rows(edges, pairs, time="2025-03-05 10:30", amount=55.0):
    added = pd.DataFrame(pairs, columns=["source", "target"])
    return pd.concat(
        [edges, added.assign(time=pd.Timestamp(time), amount=amount)], ignore_index=True
    )


def ring(size):
    return [(f"r{a}", f"r{b}") for a in range(size) for b in range(a)]


def shuffled(frame):
    return frame.sample(frac=1, random_state=0).reset_index(drop=True)


def by_id(table):
    return table.set_index("id").anomaly_score.sort_index()


@cache
def planted_nodes():
    """Normal accounts, then one that pays a fortune again and again, and one of a clique."""
    edges = with_rows(transfers(), [("rich", "a199")] * 80, amount=90_000.0)
    edges = with_rows(edges, ring(14) * 9, amount=0.01)
    names = [*(f"a{number}" for number in range(200)), "rich", *(f"r{n}" for n in range(14))]
    nodes = pd.DataFrame(np.random.default_rng(0).normal(size=(len(names), 3)), columns=[*"xyz"])
    nodes.loc[200, ["x", "y", "z"]] = 9
    data = graphad.read(edges, nodes=nodes.assign(id=names), per="node")
    return list(data[:170]), [data[200], data[201]]


@cache
def planted_windows():
    """Normal hours, then one with a flood from a stranger, and one with a fortune in it."""
    flood = [("stranger", f"a{number % 90}") for number in range(900)]
    edges = with_rows(transfers(172), flood, "2025-03-10 02:30")
    edges = with_rows(
        edges,
        [("a1", "a2")] * 300 + [(f"a{n}", "a2") for n in range(3, 150)],
        "2025-03-10 03:30",
        90_000.0,
    )
    records = list(graphad.read(edges, window="1h"))
    return records[:170], records[170:]

"""Who acts in each window: its pairs, sources and targets, with their counts and amounts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from graphad.features.amounts import Amount
from graphad.kinds.network.window.history import Surprise
from graphad.kinds.network.window.stream import Stream
from graphad.support.arrays import Array, members_of, offsets_of, shuffled

# By sort, a row for each party in each ``window``, with its ``key``, ``size`` and log ``level``.
Parties = dict[str, pd.DataFrame]
PARTY_COLUMNS = 32


def parties_of(
    stream: Stream, windows: Array, directed: bool, keep_repeats: bool, amounts: Sequence[Amount]
) -> Parties:
    """Count the parties of these windows, each of which is then known by its position here."""
    key = (directed, keep_repeats, *amounts)
    if key not in stream.parties:
        stream.parties.clear()
        stream.parties[key] = _all_parties(stream, directed, keep_repeats, amounts)
    parties = {}
    for sort, rows in stream.parties[key].items():
        starts, ends = (
            np.searchsorted(rows["window"].to_numpy(), windows + step) for step in (0, 1)
        )
        members = members_of(np.column_stack([starts, ends]).ravel(), 2 * np.arange(len(windows)))
        parties[sort] = rows.iloc[members].assign(
            window=np.repeat(np.arange(len(windows)), ends - starts)
        )
    return parties


def _all_parties(
    stream: Stream, directed: bool, keep_repeats: bool, amounts: Sequence[Amount]
) -> Parties:
    pairs = stream.pairs(np.arange(len(stream)), directed, amounts)
    pairs["size"] = pairs["events"] if keep_repeats else 1.0
    ends, parties = pairs[["window", "source", "target", "size"]], {"pair": pairs}
    if not directed:
        back = ends.query("source != target").rename(
            columns={"source": "target", "target": "source"}
        )
        ends = pd.concat([ends, back])
    for end, fan in (("source", "fan_out"), ("target", "fan_in")):
        nodes = ends.groupby(["window", end])["size"].agg(size="sum", partners="size").reset_index()
        parties[end] = nodes.assign(key=stream.keys[nodes[end]])
        parties[fan] = parties[end].assign(size=nodes["partners"])
    parties = {sort: rows.assign(level=np.log1p(rows["size"])) for sort, rows in parties.items()}
    for at, amount in enumerate(amounts):
        parties[f"amount {at}"] = pairs.assign(
            size=pairs[at], level=amount.logged(pairs[at].to_numpy())
        )
    return parties


def sums_by_window(rows: pd.DataFrame, values: Any, n_windows: int) -> Array:
    return np.bincount(rows["window"], values, n_windows)


def greatest_by_window(rows: pd.DataFrame, values: Array, n_windows: int) -> Array:
    """Return the greatest value in each window, or 0 for an empty one."""
    sizes, greatest = sums_by_window(rows, None, n_windows), np.zeros(n_windows)
    greatest[sizes > 0] = np.maximum.reduceat(values, offsets_of(sizes)[:-1][sizes > 0])
    return greatest


def content_hashes_of(parties: Parties, starts: Array) -> Array:
    hashes, pairs = shuffled(starts).copy(), parties["pair"]
    for sort, rows in parties.items():
        if sort == "pair" or sort.startswith("amount"):
            levels = np.rint(rows["level"].to_numpy() * 1e6).astype(np.int64)
            np.add.at(
                hashes, pairs["window"].to_numpy(), shuffled(pairs["key"].to_numpy() + levels)
            )
    return hashes


def log_counts(parties: Parties, n_windows: int) -> Array:
    """Return the logarithms of each window's events, pairs, sources, targets and busiest pair."""
    pairs = parties["pair"]
    counts = [sums_by_window(pairs, pairs["size"], n_windows)]
    counts += [
        sums_by_window(parties[sort], None, n_windows) for sort in ("pair", "source", "target")
    ]
    return np.log1p([*counts, greatest_by_window(pairs, pairs["size"].to_numpy(), n_windows)]).T


def busy_parties(parties: Parties, surprises: dict[str, Surprise], n_windows: int) -> Array:
    """Hash who surges most in each window into a few columns, so that verdicts can tell."""
    found = np.zeros((n_windows, PARTY_COLUMNS))
    for sort in ("pair", "source", "target"):
        rows, surges = parties[sort], surprises[sort].surge.round(6)
        is_top = surges == greatest_by_window(rows, surges, n_windows)[rows["window"]]
        top = rows[is_top].assign(surge=surges[is_top]).sort_values("key").groupby("window").tail(1)
        bits = shuffled(top["key"].to_numpy())[:, None] >> np.arange(PARTY_COLUMNS) & 1
        found[top["window"]] += (2 * bits - 1) * top["surge"].clip(lower=0).to_numpy()[:, None] / 10
    return found

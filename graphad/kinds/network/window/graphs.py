"""The graph of a window: its most surprising pairs."""

import numpy as np
import pandas as pd

from graphad.graphs.packed import PackedGraphs
from graphad.graphs.structure import N_STRUCTURE_FEATURES
from graphad.kinds.network.packed import plain_graphs
from graphad.kinds.network.window.history import Surprise
from graphad.support.arrays import Array, positions_in

NODE_DIM = N_STRUCTURE_FEATURES + 4
_MOST_PAIRS, _TIE = 64, 1e-4


def most_surprising(pairs: pd.DataFrame, surprise: Surprise, most: int) -> Array:
    """Return the positions of up to so many pairs of each window, by window and then by rank."""
    order = np.lexsort((pairs["key"], -surprise.weight, pairs["window"]))
    owners = pairs["window"].to_numpy()[order]
    return order[np.arange(len(order)) - np.searchsorted(owners, owners) < most]


def surprising_graphs(
    pairs: pd.DataFrame, surprise: Surprise, keys: Array, directed: bool, floors: Array
) -> PackedGraphs:
    """Make a graph of each window's pairs that are more surprising than its floor.

    A window that has none gets one lone node.
    """
    is_above = surprise.weight > floors[pairs["window"]] + _TIE
    pairs, surprise = pairs[is_above], Surprise(*(part[is_above] for part in surprise))
    chosen = most_surprising(pairs, surprise, _MOST_PAIRS)
    owners, ends = (
        pairs["window"].to_numpy()[chosen],
        pairs[["source", "target"]].to_numpy()[chosen],
    )
    # Numbered by first mention, which follows the surprise and so no order of the input.
    mentions = (owners[:, None] * len(keys) + ends).ravel()
    lone = np.setdiff1d(np.arange(len(floors)), owners) * len(keys)
    nodes = pd.unique(np.concatenate([mentions, lone]))
    nodes = nodes[np.argsort(nodes // len(keys), kind="stable")]
    edges = positions_in(nodes, mentions).reshape(-1, 2)
    sizes = pairs["size"].to_numpy()[chosen]
    sent, received = (np.bincount(end, sizes, len(nodes)) for end in edges.T)
    extremes = np.zeros((len(nodes), 2))
    for end in edges.T:
        np.maximum.at(
            extremes, end, np.column_stack([surprise.rarity[chosen] / 2, surprise.surge[chosen]])
        )
    flows = np.log1p([sent, received] if directed else [sent + received] * 2).T
    return plain_graphs(nodes // len(keys), edges, np.column_stack([flows, extremes]))

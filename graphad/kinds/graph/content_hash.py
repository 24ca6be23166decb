"""The content hash of a graph: its edges, and the values of the attributes that a model uses."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from graphad.features.columns import Column
from graphad.graphs.arcs import Arcs
from graphad.graphs.canonical import canonical_hashes
from graphad.graphs.packed import PackedGraphs
from graphad.readers.graphs.collection import Graphs
from graphad.support.arrays import Array, mixed, row_hashes, shuffled
from graphad.support.text import spelling_of


def attribute_hashes(graphs: Graphs, side: str, columns: Sequence[Column]) -> Array:
    """Hash the values of each node, or of each edge."""
    present, hashes = graphs.attributes(side), np.zeros(graphs.counts(side).sum(), np.int64)
    for column in columns:
        name = spelling_of(column.name, present)
        values = np.full(len(hashes), np.nan) if name is None else present[name]
        hashes = mixed(hashes, column.hashes(values))
    return hashes


def graph_content_hashes(
    packed: PackedGraphs,
    edges: Array,
    arcs: Arcs,
    hashes: dict[str, Array],
    is_one_way: Array,
) -> Array:
    """Hash each graph. ``hashes`` holds the ``attribute_hashes`` of each side."""
    node_hashes, edge_hashes = hashes["node"], hashes["edge"]
    is_loop = edges[:, 0] == edges[:, 1]
    loops = _set_hashes(edges[is_loop, 0], edge_hashes[is_loop], len(node_hashes))
    arc_labels = np.zeros(len(arcs.sources), np.int64)
    if packed.arcs:
        listings = mixed(edge_hashes[arcs.edge_of], arcs.forward & is_one_way[arcs.edge_of])
        arc_labels = _set_hashes(arcs.arc_of, listings, len(arc_labels))
        # The features add how often each edge is repeated, where that counts.
        arc_labels += shuffled(row_hashes(packed.arcs.features)) if len(arc_labels) else 0
    return canonical_hashes(
        packed.node_offsets, packed.starts, packed.sources, mixed(node_hashes, loops), arc_labels
    )


def _set_hashes(owners: Array, members: Array, n_owners: int) -> Array:
    """Hash the distinct members of each owner, in no order."""
    first = ~pd.Index(mixed(members, owners)).duplicated()
    hashes = np.zeros(n_owners, np.int64)
    np.add.at(hashes, owners[first], shuffled(members[first] + 1))
    return hashes

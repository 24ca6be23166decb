"""A graph among the arrays of a NumPy, MATLAB or MatrixMarket file."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from graphad.errors import InputError, listed
from graphad.readers.graphs.objects import from_pyg, from_sparse, is_sparse
from graphad.readers.graphs.ogb import feature_columns
from graphad.readers.records import Graph
from graphad.support.limits import MAX_IN_MEMORY_BYTES

_EDGES = ("edge_index", "network", "homo", "adj", "adjacency", "a")
_FEATURES, _LABELS = ("x", "attributes", "features", "feat"), ("y", "label", "labels", "gnd")


def edge_array_name(arrays: dict[str, Any]) -> str | None:
    """Names are in lower case."""
    return next(
        (
            name
            for name in _EDGES
            if name in arrays
            and (
                name == "edge_index"
                or is_sparse(arrays[name])
                or (name != "a" and np.ndim(arrays[name]) == 2)
            )
        ),
        None,
    )


def graph_of_arrays(
    arrays: dict[str, Any], edges: str, is_bipartite: bool
) -> tuple[Graph, list[str]]:
    """Also return the names of the arrays that went into it."""
    from scipy.sparse import coo_array  # Slow to import, and most jobs never need it.

    own = [next((name for name in names if name in arrays), None) for names in (_FEATURES, _LABELS)]
    features, labels = (None if name is None else dense(arrays[name]) for name in own)
    if edges == "edge_index":
        found = SimpleNamespace(
            edge_index=arrays[edges], x=features, y=labels, edge_attr=arrays.get("edge_attr")
        )
        return from_pyg(found), [edges, "edge_attr", *filter(None, own)]
    matrix = coo_array(arrays[edges])
    graph = from_sparse(matrix, is_bipartite)
    for name, size in zip(
        own,
        (None if features is None else len(features), None if labels is None else labels.size),
        strict=True,
    ):
        if size not in (None, graph.n_nodes):
            raise InputError(
                f"{listed([name])} is for {size:,} nodes, and {edges!r} for {graph.n_nodes:,}"
            )
    graph = replace(
        graph,
        node_columns=feature_columns("x", features),
        columns_are_features=features is not None,
        node_labels=None if labels is None else labels.ravel(),
    )
    return graph, [edges, *filter(None, own)]


def dense(array: Any) -> Any:
    if not is_sparse(array):
        return np.asarray(array)
    if np.prod(array.shape, dtype=float) * 8 > MAX_IN_MEMORY_BYTES:
        raise InputError(
            f"a sparse matrix of shape {array.shape} is past the limit of 2 GiB when dense"
        )
    return array.toarray()

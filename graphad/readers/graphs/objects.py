"""``Graph`` samples from NetworkX, DGL, PyG, SciPy and OGB objects, which are left as they were."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from graphad.errors import InputError
from graphad.readers.graphs.network import check_size
from graphad.readers.graphs.ogb import feature_columns, from_ogb
from graphad.readers.records import Graph, Record
from graphad.support.arrays import Array
from graphad.support.text import as_text


def attribute_columns(rows: Sequence[Mapping[Any, Any]]) -> dict[str, Array]:
    """Turn attributes by item into attributes by name. A vector becomes several columns."""
    columns: dict[str, Array] = {}
    for position, attributes in enumerate(rows):
        for key, value in attributes.items():
            entries = {str(key): value}
            if isinstance(value, list | tuple) or getattr(value, "ndim", False):
                items = value.tolist() if hasattr(value, "tolist") else value
                entries = {f"{key}_{index}": item for index, item in enumerate(items)}
            for name, entry in entries.items():
                if name not in columns:
                    columns[name] = np.full(len(rows), None)
                columns[name][position] = entry
    return columns


def from_networkx(graph: Any) -> Graph:
    positions = {node: position for position, node in enumerate(graph)}
    links = list(graph.edges(data=True))
    # GraphML states defaults once, and NetworkX leaves them on the graph.
    node_default, edge_default = (graph.graph.get(f"{s}_default", {}) for s in ("node", "edge"))
    return Graph(
        len(positions),
        np.array([(positions[u], positions[v]) for u, v, _ in links], np.int32).reshape(-1, 2),
        attribute_columns([node_default | found for _, found in graph.nodes(data=True)]),
        attribute_columns([edge_default | found for _, _, found in links]),
        [str(node) for node in graph],
        directed=graph.is_directed(),
    )


def from_dgl(graph: Any) -> Graph:
    """Whole-number features are categories. Names that start with ``_`` are DGL's own."""
    sides: list[dict[str, Array]] = [{}, {}]
    for columns, features in zip(sides, (graph.ndata, graph.edata), strict=True):
        for name, values in features.items():
            if not name.startswith("_"):
                columns |= feature_columns(name, values.detach().cpu().numpy())
    categorical = frozenset(n for side in sides for n, v in side.items() if v.dtype.kind in "iub")
    edges = np.stack([end.cpu().numpy() for end in graph.edges()], 1)
    return Graph(graph.num_nodes(), edges, sides[0], sides[1], None, categorical, True)


def from_pyg(data: Any) -> Graph:
    """From the attributes of a ``Data``, so that PyG need not be installed."""

    def array(name: str) -> Any:
        value: Any = getattr(data, name, None)
        if hasattr(value, "detach"):
            return value.detach().cpu().to_dense().numpy()
        return None if value is None else np.asarray(value)

    edges, features, classes = array("edge_index").reshape(2, -1).T, array("x"), array("y")
    n_nodes = getattr(data, "num_nodes", None)
    if n_nodes is None:
        n_nodes = edges.max(initial=-1) + 1 if features is None else len(features)
    if len(edges) and not 0 <= edges.min() <= edges.max() < n_nodes:
        raise InputError(f"a graph of {n_nodes} nodes has an edge to a node that it lacks")
    nodes, links = feature_columns("x", features), dict[str, Array]()
    for name in ("edge_attr", "edge_weight", "time"):
        if (values := array(name)) is not None and len(values) == len(edges):
            links |= feature_columns(name, values)
    categorical = frozenset(n for n, v in nodes.items() if v.dtype.kind in "iub")
    labels = classes.ravel() if classes is not None and classes.size == n_nodes else None
    return Graph(int(n_nodes), edges, nodes, links, None, categorical, True, node_labels=labels)


def from_sparse(matrix: Any, is_bipartite: bool) -> Graph:
    """Rows are sources and columns are targets. Entries other than 1 become ``weight``."""
    if matrix.ndim != 2 or not (is_bipartite or matrix.shape[0] == matrix.shape[1]):
        raise InputError(
            f"a sparse matrix of edges is square, and this one has the shape {matrix.shape}; "
            "if its rows and columns are different things, set bipartite"
        )
    check_size("the matrix", max(matrix.shape), matrix.nnz)
    entries = matrix.tocsr(copy=True).tocoo()
    entries.eliminate_zeros()
    weights = {} if (entries.data == 1).all() else {"weight": entries.data.astype(np.float64)}
    return Graph(max(matrix.shape), np.column_stack([entries.row, entries.col]), {}, weights)


def with_sides_apart(graph: Graph) -> Graph:
    """Make two nodes of one that is both a source and a target, and name them for their sides."""
    sends, receives = (np.bincount(ends, minlength=graph.n_nodes) > 0 for ends in graph.edges.T)
    if not len(both := np.flatnonzero(sends & receives)):
        return graph
    if not graph.directed:
        raise InputError(
            "--bipartite cannot tell sources from targets where edges have no direction"
        )
    ids = list(map(str, range(graph.n_nodes) if graph.node_ids is None else graph.node_ids))
    numbers, copied = np.arange(graph.n_nodes), np.r_[: graph.n_nodes, both]
    numbers[both] = graph.n_nodes + np.arange(len(both))
    is_source = np.r_[sends | ~receives, np.zeros(len(both), bool)]
    return replace(
        graph,
        n_nodes=len(copied),
        edges=np.column_stack([graph.edges[:, 0], numbers[graph.edges[:, 1]]]),
        node_columns={name: values[copied] for name, values in graph.node_columns.items()},
        node_ids=[
            f"{'source' if own else 'target'} {ids[at]}"
            for at, own in zip(copied, is_source, strict=True)
        ],
    )


def is_sparse(item: Any) -> bool:
    return hasattr(item, "tocoo")


def is_pyg(item: Any) -> bool:
    return getattr(item, "edge_index", None) is not None and not hasattr(item, "iloc")


def is_dgl(item: Any) -> bool:
    return hasattr(item, "batch_num_nodes")


def is_graph_object(item: Any) -> bool:
    is_networkx = hasattr(item, "is_directed") and hasattr(item, "adj")
    is_ogb = isinstance(item, Mapping) and "edge_index" in item
    return (
        is_networkx
        or is_ogb
        or isinstance(item, Graph)
        or is_dgl(item)
        or is_pyg(item)
        or is_sparse(item)
    )


def record_of_graph(name: str, item: Any, label_key: str | None = None) -> Record:
    if isinstance(item, Graph):
        return Record(name, item)
    if not is_graph_object(item):
        return Record(name, error=f"expected a NetworkX or DGL graph, not {item!r:.60}")
    if isinstance(item, Mapping):
        return Record(name, from_ogb(item))
    if is_sparse(item):
        return Record(name, from_sparse(item, is_bipartite=False))
    if is_pyg(item):
        return Record(name, from_pyg(item))
    if not is_dgl(item):
        label = as_text(item.graph.get(label_key or "label")) or None
        return Record(name, from_networkx(item), label)
    if not item.is_homogeneous or item.batch_size > 1:
        return Record(name, error="a DGL graph must be one graph, with one type of node and edge")
    return Record(name, from_dgl(item))


def to_networkx(graph: Graph) -> Any:
    """The graph undirected and with repeats merged, as detectors see it by default."""
    import networkx as nx  # Slow to import, and most jobs never need it.

    def attributes(columns: Mapping[str, Array], index: int) -> dict[str, Any]:
        return {name: values[index] for name, values in columns.items()}

    made = nx.Graph()
    made.add_nodes_from((i, attributes(graph.node_columns, i)) for i in range(graph.n_nodes))
    edges = enumerate(graph.edges.tolist())
    made.add_edges_from((*ends, attributes(graph.edge_columns, i)) for i, ends in edges)
    return made

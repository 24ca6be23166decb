"""``Graph`` samples from NetworkX, DGL and OGB objects, which are left as they were."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from graphad.arrays import Array
from graphad.readers.graphs.ogb import feature_columns, from_ogb
from graphad.records import Graph, Record, as_text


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


def is_dgl(item: Any) -> bool:
    return hasattr(item, "batch_num_nodes")


def is_graph_object(item: Any) -> bool:
    is_networkx = hasattr(item, "is_directed") and hasattr(item, "adj")
    is_ogb = isinstance(item, Mapping) and "edge_index" in item
    return is_networkx or is_ogb or isinstance(item, Graph) or is_dgl(item)


def record_of_graph(name: str, item: Any, label_key: str | None = None) -> Record:
    if isinstance(item, Graph):
        return Record(name, item)
    if not is_graph_object(item):
        return Record(name, error=f"expected a NetworkX or DGL graph, not {item!r:.60}")
    if isinstance(item, Mapping):
        return Record(name, from_ogb(item))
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

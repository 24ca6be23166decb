"""Draw a graph with its unusual nodes marked."""

from itertools import repeat

import numpy as np
import pandas as pd

from graphad.kinds.graph.adapter import GraphAdapter
from graphad.kinds.graph.statements import node_names, odd_values
from graphad.kinds.shared.diagram import draw_diagram
from graphad.kinds.shared.explanation import Explanation
from graphad.kinds.shared.shading import shades
from graphad.kinds.shared.wording import Illustration, Sheet
from graphad.model.model import Model
from graphad.readers.records import Graph
from graphad.support.arrays import Array
from graphad.support.text import spelling_of

MOST_DRAWN_NODES = 150
MOST_EXPORTED_EDGES = 20_000
_MOST_HUBS, _HUB_DEGREE = 2, 4


def illustrate(model: Model[GraphAdapter], graph: Graph, explanation: Explanation) -> Illustration:
    adapter = model.adapter
    odd = [
        (column.name, at) for side, column, at, _ in odd_values(graph, adapter) if side == "edge"
    ]
    amount = spelling_of(odd[0][0], graph.edge_columns) if odd else _amount_column(graph, adapter)
    noun = "nodes" if graph.n_nodes > 1 else "node"
    caption = f"{graph.n_nodes:,} {noun}, the odd ones marked"
    if graph.n_nodes > MOST_DRAWN_NODES:
        caption += "; only the part around the oddest is drawn"
    if amount:
        caption += f"; lines show their total {amount}"
    picture = draw_graph(graph, explanation, adapter.directed, amount, odd[0][1] if odd else None)
    return Illustration(
        [(picture, caption)],
        size=graph.n_nodes,
        exports={"edges.csv": _edges(graph, explanation.id, adapter)},
    )


def _amount_column(graph: Graph, adapter: GraphAdapter) -> str | None:
    """Name the first edge attribute of numbers that the model uses."""
    names = (column.name for column in adapter.columns["edge"] if column.kind == "number")
    return next(filter(None, (spelling_of(name, graph.edge_columns) for name in names)), None)


def _edges(graph: Graph, name: str, adapter: GraphAdapter) -> Sheet | None:
    if len(graph.edges) > MOST_EXPORTED_EDGES:
        return None
    ends = np.array(node_names(graph), object)[graph.edges].T
    rows = zip(repeat(name), *ends, *graph.edge_columns.values())
    used = {spelling_of(column.name, graph.edge_columns) for column in adapter.columns["edge"]}
    unused = set(graph.edge_columns) - used
    return Sheet(["group", "source", "target", *graph.edge_columns], list(rows), unused)


def _around(graph: Graph, scores: Array) -> Array:
    """Mark the nodes to draw: all, or in a large graph those nearest to the oddest one."""
    kept = np.full(graph.n_nodes, graph.n_nodes <= MOST_DRAWN_NODES)
    kept[scores.argmax()] = True
    while room := MOST_DRAWN_NODES - kept.sum():
        reached = np.unique(graph.edges[kept[graph.edges].any(1)])
        reached = reached[~kept[reached]]
        if not len(reached):
            break
        kept[reached[np.argsort(-scores[reached])[:room]]] = True
    return kept


def draw_graph(
    graph: Graph,
    explanation: Explanation,
    directed: bool,
    amount: str | None,
    odd_row: int | None = None,
) -> str:
    """Return SVG text. ``odd_row`` is an edge whose amount the text names."""
    kept = _around(graph, explanation.node_scores)
    if odd_row is not None:
        kept[graph.edges[odd_row]] = True
    nodes, is_drawn = np.flatnonzero(kept), kept[graph.edges].all(1)
    edges, listings = np.unique(
        (kept.cumsum() - 1)[graph.edges[is_drawn]], axis=0, return_inverse=True
    )
    names = np.array(node_names(graph), object)[nodes]
    shading = shades(explanation.node_scores)[nodes]
    is_top = np.array([str(name) in explanation.top_nodes for name in names])
    degrees = np.bincount(graph.edges.ravel(), minlength=graph.n_nodes)[nodes]
    hubs = np.argsort(-degrees, kind="stable")[:_MOST_HUBS]
    is_named = is_top.copy()
    is_named[hubs[degrees[hubs] >= _HUB_DEGREE]] = True
    totals = None
    if amount and len(edges):
        values = pd.to_numeric(graph.edge_columns[amount][is_drawn], errors="coerce")
        totals = np.bincount(listings.ravel(), np.nan_to_num(values))
    shown = {at: str(names[at]) for at in np.flatnonzero(is_named).tolist()}
    odd_edge = None
    if odd_row is not None:
        odd_edge = int(listings.ravel()[np.asarray(is_drawn)[:odd_row].sum()])
        shown |= {at: str(names[at]) for at in edges[odd_edge].tolist()}
    return draw_diagram(
        edges, shown, is_top, shading, totals, directed and graph.directed, odd_edge=odd_edge
    )

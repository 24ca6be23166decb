"""Draw a graph with its unusual nodes marked."""

import textwrap
from itertools import repeat
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from graphad.arrays import Array
from graphad.kinds.columns import Column, spell_number
from graphad.kinds.graph.statements import node_names
from graphad.kinds.shading import HEIGHT, WIDTH, shades
from graphad.model.explanation import Explanation
from graphad.model.kind import Illustration, Sheet
from graphad.readers.graphs.objects import to_networkx
from graphad.records import Graph, spelling_of

MOST_DRAWN_NODES = 150
_MOST_DRAWN_EDGES, MOST_EXPORTED_EDGES = 2_000, 20_000
_MOST_AMOUNTS, _MOST_HUBS, _HUB_DEGREE = 40, 2, 4
_LABEL_WIDTH, _LABEL_ROOM = 24, (38, 13)
_TEXT = {"font_size": 11, "font_family": "sans-serif", "stroke": "white", "paint_order": "stroke"}


def illustrate(graph: Graph, found: Explanation, adapter: Any) -> Illustration:
    amount = _amount_column(graph, adapter)
    caption = f"{graph.n_nodes:,} node{'s' * (graph.n_nodes > 1)}, the odd ones marked"
    caption += "; only the part around the oddest is drawn" * (graph.n_nodes > MOST_DRAWN_NODES)
    caption += f"; edges show their total {amount}" * bool(amount)
    picture = draw_graph(graph, found, adapter.directed, amount)
    return Illustration(
        [(picture, caption)], size=graph.n_nodes, exports={"edges.csv": _edges(graph, found.id)}
    )


def _amount_column(graph: Graph, adapter: Any) -> str | None:
    """The first edge attribute that holds numbers, and for choice one that the model uses."""
    columns = graph.edge_columns
    used = filter(None, (spelling_of(column.name, columns) for column in adapter.columns["edge"]))
    names = (name for name in (*used, *columns) if name not in graph.categorical)
    return next(
        (name for name in names if Column.learn(name, columns[name]).kind == "number"), None
    )


def _edges(graph: Graph, name: str) -> Sheet | None:
    if len(graph.edges) > MOST_EXPORTED_EDGES:
        return None
    ends = np.array(node_names(graph), object)[graph.edges].T
    rows = zip(repeat(name), *ends, *graph.edge_columns.values())
    return Sheet(["group", "source", "target", *graph.edge_columns], list(rows))


def _around(graph: Graph, scores: Array) -> Array:
    """A mask of the nodes nearest to the oddest one, in a graph too large to draw whole."""
    kept = np.full(graph.n_nodes, graph.n_nodes <= MOST_DRAWN_NODES)
    kept[scores.argmax()] = True
    while room := MOST_DRAWN_NODES - kept.sum():
        reached = np.unique(graph.edges[kept[graph.edges].any(1)])
        if not len(reached := reached[~kept[reached]]):
            break
        kept[reached[np.argsort(-scores[reached])[:room]]] = True
    return kept


def _add(parent: Any, tag: str, **attributes: Any) -> Any:
    spelled = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
    return ElementTree.SubElement(parent, tag, spelled)


def _label(svg: Any, text: str, x: float, y: float, **style: Any) -> None:
    """A long text wraps, and one near a side leans inward, so that none is cut off."""
    lines = textwrap.wrap("".join(filter(str.isprintable, text)), _LABEL_WIDTH)
    anchor = ("start", "middle", "end")[int(3 * x / (WIDTH + 1))]
    top = max(y - 12 * len(lines), 0)
    label = _add(svg, "text", y=top, text_anchor=anchor, stroke_width=3, **_TEXT, **style)
    for line in lines:
        _add(label, "tspan", x=x, dy=12).text = line


def _draw_amounts(
    svg: Any, middles: Array, totals: Array, interest: Array, taken: list[Array]
) -> None:
    """The largest at the odd nodes come first, and any that would cover a label is left out."""
    for at in np.lexsort((-np.abs(totals), ~interest))[:_MOST_AMOUNTS]:
        if not any((np.abs(middles[at] - place) < _LABEL_ROOM).all() for place in taken):
            _label(svg, spell_number(totals[at]), *middles[at].round(1), fill="#2166ac")
            taken.append(middles[at])


def _places(n_nodes: int, edges: Array) -> Array:
    import networkx as nx  # Slow to import, and most jobs never need it.

    graph = nx.Graph(to_networkx(Graph(n_nodes, edges, directed=False)))
    layout = nx.spring_layout(graph, seed=0)
    if n_nodes > 2 and nx.is_connected(graph):
        # Springs crowd a dense part into a knot, and this opens it.
        layout = nx.kamada_kawai_layout(graph, pos=layout)
    places = np.array([layout[node] for node in range(n_nodes)])
    low, high = places.min(0), places.max(0)
    shares = (places - (low + high) / 2) / (high - low).clip(min=1)
    return (shares * (WIDTH - 60, HEIGHT - 56) + (WIDTH / 2, HEIGHT / 2)).round(1)


def draw_graph(graph: Graph, found: Explanation, directed: bool, amount: str | None) -> str:
    kept = _around(graph, found.node_scores)
    nodes, is_drawn = np.flatnonzero(kept), kept[graph.edges].all(1)
    edges, listings = np.unique(
        (kept.cumsum() - 1)[graph.edges[is_drawn]], axis=0, return_inverse=True
    )
    places = _places(len(nodes), edges)
    size = {"width": str(WIDTH), "height": str(HEIGHT), "viewBox": f"0 0 {WIDTH} {HEIGHT}"}
    svg = ElementTree.Element("svg", size, xmlns="http://www.w3.org/2000/svg")
    arrow = _add(
        svg, "marker", id="to", refX=12, refY=3, markerWidth=7, markerHeight=6, orient="auto"
    )
    _add(arrow, "path", d="M0 0L7 3L0 6z", fill="#7b8794")
    head = "url(#to)" if directed and graph.directed else "none"
    lines, is_loop = _add(svg, "g", stroke="#b5bec8", marker_end=head), edges[:, 0] == edges[:, 1]
    for (x1, y1), (x2, y2) in places[edges[~is_loop][:_MOST_DRAWN_EDGES]].tolist():
        _add(lines, "line", x1=x1, y1=y1, x2=x2, y2=y2)
    for x, y in places[edges[is_loop, 0]].tolist():
        _add(lines, "ellipse", cx=x, cy=y + 9, rx=7, ry=9, fill="none")
    names, shading = np.array(node_names(graph), object)[nodes], shades(found.node_scores)[nodes]
    is_top = np.array([str(name) in found.top_nodes for name in names])
    for at in np.argsort(shading):
        colour = "#d6402b" if is_top[at] else "#f2a07b" if shading[at] > 0.25 else "#7b8794"
        x, y = places[at]
        _add(svg, "circle", cx=x, cy=y, r=6 if is_top[at] else 3.5, fill=colour, stroke="white")
    degrees = np.bincount(graph.edges.ravel(), minlength=graph.n_nodes)[nodes]
    hubs = [
        at for at in np.argsort(-degrees, kind="stable")[:_MOST_HUBS] if degrees[at] >= _HUB_DEGREE
    ]
    for at in (named := np.union1d(np.flatnonzero(is_top), np.array(hubs, int))):
        _label(svg, str(names[at]), places[at, 0], places[at, 1] - 9)
    if amount and len(edges):
        values = pd.to_numeric(graph.edge_columns[amount][is_drawn], errors="coerce")
        totals = np.bincount(listings.ravel(), np.nan_to_num(values))
        # Nearer its target, so that the amounts of an edge and its reverse do not overlap.
        middles = np.average(places[edges], 1, (0.4, 0.6)) + np.outer(is_loop, (0, 26))
        _draw_amounts(svg, middles, totals, is_top[edges].any(1), list(places[named] - (0, 9)))
    return ElementTree.tostring(svg, "unicode")

"""Draw a graph with its unusual nodes marked."""

from typing import Any
from xml.etree import ElementTree

import numpy as np

from graphad.arrays import Array
from graphad.kinds.graph.statements import node_names
from graphad.kinds.shading import HEIGHT, WIDTH, shades
from graphad.model.explanation import Explanation
from graphad.model.kind import Illustration
from graphad.readers.graphs.objects import to_networkx
from graphad.records import Graph

MOST_DRAWN_NODES = 150
_MOST_DRAWN_EDGES = 2_000
_LABEL_STYLE = {"font_size": 12, "font_family": "sans-serif", "text_example": "middle"}


def illustrate(graph: Graph, found: Explanation, directed: bool) -> Illustration:
    part = "; only the part around the oddest is drawn" * (graph.n_nodes > MOST_DRAWN_NODES)
    caption = f"{graph.n_nodes:,} nodes, the odd ones marked{part}"
    return Illustration([(draw_graph(graph, found, directed), caption)], size=graph.n_nodes)


def _around(graph: Graph, scores: Array) -> Graph:
    """The nodes nearest to the oddest one, in a graph too large to draw whole."""
    kept = np.zeros(graph.n_nodes, bool)
    kept[scores.argmax()] = True
    while room := MOST_DRAWN_NODES - kept.sum():
        reached = np.unique(graph.edges[kept[graph.edges].any(1)])
        if not len(reached := reached[~kept[reached]]):
            break
        kept[reached[np.argsort(-scores[reached])[:room]]] = True
    edges = (np.cumsum(kept) - 1)[graph.edges[kept[graph.edges].all(1)]]
    return Graph(int(kept.sum()), edges, node_ids=np.flatnonzero(kept))


def draw_graph(graph: Graph, found: Explanation, directed: bool) -> str:
    import networkx as nx  # Slow to import, and most jobs never need it.

    is_small = graph.n_nodes <= MOST_DRAWN_NODES
    part = Graph(graph.n_nodes, graph.edges) if is_small else _around(graph, found.node_scores)
    part.edges = np.unique(part.edges, axis=0)
    layout = nx.spring_layout(to_networkx(part), seed=0)
    places = np.array([layout[node] for node in range(part.n_nodes)])
    places = (places * (WIDTH / 2 - 40, HEIGHT / 2 - 20) + (WIDTH / 2, HEIGHT / 2)).round(1)
    size = {"width": str(WIDTH), "height": str(HEIGHT), "viewBox": f"0 0 {WIDTH} {HEIGHT}"}
    svg = ElementTree.Element("svg", size, xmlns="http://www.w3.org/2000/svg")

    def add(parent: Any, tag: str, **attributes: Any) -> Any:
        spelled = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
        return ElementTree.SubElement(parent, tag, spelled)

    arrow = add(
        svg, "marker", id="to", refX=12, refY=3, markerWidth=7, markerHeight=6, orient="auto"
    )
    add(arrow, "path", d="M0 0L7 3L0 6z", fill="#7b8794")
    lines = add(
        svg, "g", stroke="#b5bec8", marker_end="url(#to)" if directed and graph.directed else "none"
    )
    for (x1, y1), (x2, y2) in places[part.edges[:_MOST_DRAWN_EDGES]].tolist():
        add(lines, "line", x1=x1, y1=y1, x2=x2, y2=y2)
    names, shading = node_names(graph), shades(found.node_scores)
    for (x, y), node in sorted(
        zip(places.tolist(), node_names(part), strict=True), key=lambda p: shading[p[1]]
    ):
        is_top = str(names[node]) in found.top_nodes
        colour = "#d6402b" if is_top else "#f2a07b" if shading[node] > 0.25 else "#7b8794"
        add(svg, "circle", cx=x, cy=y, r=6 if is_top else 3.5, fill=colour, stroke="white")
        if is_top:
            label = add(svg, "text", x=x, y=y - 9, **_LABEL_STYLE)
            label.text = "".join(filter(str.isprintable, str(names[node])))[:20]
    return ElementTree.tostring(svg, "unicode")

"""Draw as SVG a small graph with its names and amounts, or the timeline of its edges."""

import textwrap
from collections.abc import Sequence
from typing import Any
from xml.etree import ElementTree

import numpy as np

from graphad.kinds.shared.shading import HEIGHT, WIDTH
from graphad.readers.graphs.objects import to_networkx
from graphad.readers.records import Graph
from graphad.support.arrays import Array
from graphad.support.text import spell_number

_MOST_DRAWN_EDGES, _MOST_AMOUNTS = 2_000, 40
_LABEL_WIDTH, _LABEL_ROOM = 24, (38, 13)
_TEXT = {"font_size": 11, "font_family": "sans-serif", "stroke": "white", "paint_order": "stroke"}


def _canvas() -> Any:
    size = {"width": str(WIDTH), "height": str(HEIGHT), "viewBox": f"0 0 {WIDTH} {HEIGHT}"}
    return ElementTree.Element("svg", size, xmlns="http://www.w3.org/2000/svg")


def _add(parent: Any, tag: str, **attributes: Any) -> Any:
    spelled = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
    return ElementTree.SubElement(parent, tag, spelled)


def _label(svg: Any, text: str, x: float, y: float, **style: Any) -> None:
    """Add a label. A long one wraps and one near a side leans inward, so that none is cut off."""
    lines = textwrap.wrap("".join(filter(str.isprintable, text)), _LABEL_WIDTH)
    anchor = ("start", "middle", "end")[int(3 * x / (WIDTH + 1))]
    top = max(y - 12 * len(lines), 0)
    label = _add(svg, "text", y=top, text_anchor=anchor, stroke_width=3, **_TEXT, **style)
    for line in lines:
        _add(label, "tspan", x=x, dy=12).text = line


def _draw_amounts(
    svg: Any, middles: Array, totals: Array, interest: Array, taken: list[Array]
) -> None:
    """Write the edges' totals beside them.

    The largest at the odd nodes come first, and any that would cover a label is left out.
    """
    for at in np.lexsort((-np.abs(totals), ~interest))[:_MOST_AMOUNTS]:
        if not any((np.abs(middles[at] - place) < _LABEL_ROOM).all() for place in taken):
            _label(svg, spell_number(totals[at]), *middles[at].round(1), fill="#2166ac")
            taken.append(middles[at])


def _spring_layout(n_nodes: int, edges: Array) -> Array:
    import networkx as nx  # Slow to import, and most jobs never need it.

    graph = nx.Graph(to_networkx(Graph(n_nodes, edges, directed=False)))
    layout = nx.spring_layout(graph, seed=0)
    if n_nodes > 2 and nx.is_connected(graph):
        # Springs crowd a dense part into a knot, and this opens it.
        layout = nx.kamada_kawai_layout(graph, pos=layout)
    places = np.array([layout[node] for node in range(n_nodes)])
    low, high = places.min(0), places.max(0)
    return (places - (low + high) / 2) / (high - low).clip(min=1)


def draw_diagram(
    edges: Array,
    names: dict[int, str],
    is_top: Array,
    shading: Array,
    totals: Array | None,
    directed: bool,
    layout: Array | None = None,
    faint: Sequence[tuple[int, int]] = (),
    odd_edge: int | None = None,
) -> str:
    """Return the graph as SVG text.

    ``edges`` are distinct. ``layout`` places each node within a square of side 1 around 0.
    ``odd_edge`` is the position of one that the text names, which is red and always has its total.
    """
    shares = _spring_layout(len(is_top), edges) if layout is None else layout
    places = (shares * (WIDTH - 60, HEIGHT - 56) + (WIDTH / 2, HEIGHT / 2)).round(1)
    svg = _canvas()
    arrow = _add(
        svg, "marker", id="to", refX=12, refY=3, markerWidth=7, markerHeight=6, orient="auto"
    )
    _add(arrow, "path", d="M0 0L7 3L0 6z", fill="#7b8794")
    head = "url(#to)" if directed else "none"
    for (x1, y1), (x2, y2) in places[np.array(faint, int)].tolist():
        _add(svg, "line", x1=x1, y1=y1, x2=x2, y2=y2, stroke="#d5dae0", stroke_dasharray="3 2")
    lines, is_loop = _add(svg, "g", stroke="#b5bec8", marker_end=head), edges[:, 0] == edges[:, 1]
    for (x1, y1), (x2, y2) in places[edges[~is_loop][:_MOST_DRAWN_EDGES]].tolist():
        _add(lines, "line", x1=x1, y1=y1, x2=x2, y2=y2)
    for x, y in places[edges[is_loop, 0]].tolist():
        _add(lines, "ellipse", cx=x, cy=y + 9, rx=7, ry=9, fill="none")
    if odd_edge is not None:
        (x1, y1), (x2, y2) = places[edges[odd_edge]].tolist()
        _add(svg, "line", x1=x1, y1=y1, x2=x2, y2=y2, stroke="#d6402b", stroke_width=2)
    for at in np.argsort(shading):
        colour = "#d6402b" if is_top[at] else "#f2a07b" if shading[at] > 0.25 else "#7b8794"
        x, y = places[at]
        _add(svg, "circle", cx=x, cy=y, r=6 if is_top[at] else 3.5, fill=colour, stroke="white")
    for at, name in names.items():
        _label(svg, name, places[at, 0], places[at, 1] - 9)
    if totals is not None:
        # Nearer its target, so that the amounts of an edge and its reverse do not overlap.
        middles = np.average(places[edges], 1, (0.4, 0.6)) + np.outer(is_loop, (0, 26))
        taken = list(places[[*names]] - (0, 9))
        if odd_edge is not None:
            _label(svg, spell_number(totals[odd_edge]), *middles[odd_edge].round(1), fill="#c2341f")
            taken.append(middles[odd_edge])
        _draw_amounts(svg, middles, totals, is_top[edges].max(1), taken)
    return ElementTree.tostring(svg, "unicode")


def draw_timeline(times: Array, heights: Array, first: str, last: str) -> str:
    """Return SVG text with a stem for each event. ``first`` and ``last`` spell the outer times."""
    svg, (left, right, top, bottom) = _canvas(), (20, WIDTH - 20, 34, HEIGHT - 40)
    low, high = min(heights.min(), 0), max(heights.max(), 0)
    across = np.interp(times, [times.min(), max(times.max(), times.min() + 1)], [left, right])
    ground, *tips = np.interp([0, *heights], [low, max(high, low + 1e-9)], [bottom, top]).round(1)
    _add(svg, "line", x1=left, y1=ground, x2=right, y2=ground, stroke="#b5bec8")
    for x, y in zip(across.round(1), tips, strict=True):
        _add(svg, "line", x1=x, y1=ground, x2=x, y2=y, stroke="#2166ac", stroke_opacity=0.5)
        _add(svg, "circle", cx=x, cy=y, r=2.5, fill="#2166ac")
    for at in {int(np.abs(heights).argmax()), 0}:
        if not at or abs(across[at] - across[0]) > 2 * _LABEL_ROOM[0]:
            _label(svg, spell_number(heights[at]), across[at], tips[at] - 6, fill="#2166ac")
    for text, x in ((first, left), (last, right)):
        _label(svg, text[:19].replace("T", " "), x, bottom + 22)
    return ElementTree.tostring(svg, "unicode")

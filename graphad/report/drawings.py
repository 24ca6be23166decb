"""Pictures of single records, with their unusual parts shaded."""

import base64
import io
from typing import Any
from xml.etree import ElementTree

import networkx as nx
import numpy as np
from PIL import Image
from rdkit import Chem, rdBase

from graphad.datasets.graph_objects import to_networkx
from graphad.errors import GraphadError
from graphad.explaining.explanation import Explanation
from graphad.explaining.graphs import node_names
from graphad.inputs.chemistry import parse
from graphad.inputs.pictures import decode
from graphad.records import Array, Graph

WIDTH, HEIGHT = 360, 260
MOST_DRAWN_NODES = 150
MOST_DRAWN_ATOMS = 300
_MOST_DRAWN_EDGES = 2_000
_IMAGE_SIDE = 224


def data_address(content: str | bytes) -> str:
    """SVG text or PNG bytes for an ``img`` element, in which nothing can run."""
    media, raw = ("svg+xml", content.encode()) if isinstance(content, str) else ("png", content)
    return f"data:image/{media};base64,{base64.b64encode(raw).decode()}"


def shades(scores: Array) -> Array:
    """From 0 at the record's median to 1 at its top. A record that is odd all over gets some."""
    known = np.nan_to_num(scores, nan=np.nanmin(scores))
    span = known.max() - np.nanmedian(scores)
    if span <= 1e-9:
        return 0.4 * (known >= known.max() - 1e-9) * np.isfinite(scores)
    return ((known - np.nanmedian(scores)) / span).clip(0, 1) ** 2


def draw_molecule(sample: Any, found: Explanation | None = None, png: bool = False) -> Any:
    """Return SVG text, or PNG bytes; None for a molecule too large to make out."""
    try:
        from rdkit.Chem.Draw import rdMolDraw2D
    except ImportError as error:
        raise GraphadError(
            f"RDKit cannot draw here ({error}); on Debian, install libxrender1 and libxext6"
        ) from None
    with rdBase.BlockLogs():
        molecule = parse(sample)
        if molecule.GetNumAtoms() > MOST_DRAWN_ATOMS:
            return None
        molecule.RemoveAllConformers()
        colours = {}
        if found is not None:
            for index, shade in enumerate(shades(found.node_scores).tolist()):
                if shade > 0.12:
                    colours[index] = (1.0, 0.92 - 0.5 * shade, 0.8 - 0.45 * shade)
            for top in found.top_nodes:
                molecule.GetAtomWithIdx(top).SetProp("atomNote", str(top))
        canvas = (rdMolDraw2D.MolDraw2DCairo if png else rdMolDraw2D.MolDraw2DSVG)(WIDTH, HEIGHT)
        canvas.drawOptions().highlightRadius = 0.45
        canvas.drawOptions().annotationFontScale = 0.7
        canvas.drawOptions().fixedBondLength = 32
        rdMolDraw2D.PrepareAndDrawMolecule(
            canvas,
            Chem.Mol(molecule),
            highlightAtoms=list(colours),
            highlightAtomColors=colours,
            highlightBonds=[],
        )
    canvas.FinishDrawing()
    return canvas.GetDrawingText()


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
            label = add(
                svg,
                "text",
                x=x,
                y=y - 9,
                font_size=12,
                font_family="sans-serif",
                text_anchor="middle",
            )
            label.text = "".join(filter(str.isprintable, str(names[node])))[:20]
    return ElementTree.tostring(svg, "unicode")


def png(picture: Image.Image) -> bytes:
    picture.save(stream := io.BytesIO(), "PNG")
    return stream.getvalue()


def draw_image(sample: Any, heat: Array | None = None) -> bytes:
    picture = decode(sample).resize((_IMAGE_SIDE, _IMAGE_SIDE), Image.Resampling.BICUBIC)
    if heat is not None:
        strength = Image.fromarray((170 * heat.clip(0) / max(heat.max(), 1e-9)).astype(np.uint8))
        red = Image.new("RGB", picture.size, "#ff2a00")
        picture = Image.composite(
            red, picture, strength.resize(picture.size, Image.Resampling.BILINEAR)
        )
    return png(picture)

"""The formats that NetworkX reads, held to the nodes and edges that each file declares."""

import io
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any
from xml.etree import ElementTree

from graphad.errors import InputError, RecordError, listed
from graphad.readers.blocks import blocks_of
from graphad.readers.graphs.comments import comment_lines
from graphad.readers.graphs.objects import record_of_graph
from graphad.readers.records import Record
from graphad.readers.source import ReadOptions, Source
from graphad.readers.streams import InputFile
from graphad.support.limits import MAX_NETWORK_NODES, MAX_NODES
from graphad.support.text import as_text

# Each graph of a file is built on demand, so that a broken one costs only its own row.
Builders = list[tuple[Any, Callable[[], Any]]]
_FAULTS = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    SyntaxError,
    RecursionError,
    StopIteration,
    NameError,
    OverflowError,
)
_TITLES = {
    "graphml": "GraphML",
    "gml": "GML",
    "gexf": "GEXF",
    "pajek": "Pajek",
    "graph6": "graph6",
    "adjlist": "as an adjacency list",
}
_TRAILING_COMMENT = re.compile(r"\s+#(\s.*)?$")
# Text, which stays as it is, and numbers that other programs spell as NetworkX does not read them.
_GML_TOKENS = re.compile(
    r'"[^"]*"|(?<=\s)([+-]?\d+)([eE][+-]?\d+)\b|(?<=\w\s)(?i:([+-]?)(nan|inf)(?:inity)?)(?=[\s\]])|\bmultigraph\s+\d'
)


def check_nodes(graph: Any, declared: list[Any]) -> Any:
    """Refuse a graph whose nodes are not those declared, which NetworkX would let pass."""
    if len(set(declared)) < len(declared):
        raise RecordError("two nodes have the same id")
    if declared and (invented := set(graph) - set(declared)):
        raise RecordError(
            f"edges lead to {listed(sorted(map(str, invented)), 4)}, which are not among its nodes"
        )
    return graph


def _graphml(file: InputFile, nx: Any, most_nodes: int) -> Builders:
    reader = nx.readwrite.graphml.GraphMLReader(force_multigraph=True)
    root, space = ElementTree.fromstring(file.content().lstrip()), f"{{{reader.NS_GRAPHML}}}"
    for element in root.iter():
        if not element.tag.startswith("{"):
            element.tag = space + element.tag
        if element.text and element.text.strip():
            element.text = element.text.strip()
    keys, defaults = reader.find_graphml_keys(root)

    def build(element: Any) -> Any:
        holders = element.iterfind(f".//{space}graph/..")
        if any(h is not element and h.get("yfiles.foldertype") != "group" for h in holders):
            raise RecordError("it has nested graphs, inside its nodes; save it flattened")
        declared = [node.get("id") for node in element.iter(f"{space}node")]
        return check_nodes(reader.make_graph(element, keys, defaults), declared)

    return [(graph.get("id"), partial(build, graph)) for graph in root.findall(f"{space}graph")]


def _gexf(file: InputFile, nx: Any, most_nodes: int) -> Builders:
    content = file.content().lstrip()
    graph = nx.read_gexf(io.BytesIO(content))
    for node, attributes in graph.nodes(data=True):
        attributes.pop("viz", None)
        # Here a label is what is shown, and no class.
        if attributes.get("label") in (node, None):
            attributes.pop("label", None)
    for *_, attributes in graph.edges(data=True):
        attributes.pop("id", None)
    declared = [node.get("id") for node in ElementTree.fromstring(content).iterfind(".//{*}node")]
    return [(None, partial(check_nodes, graph, declared))]


def _gml_token(match: re.Match[str]) -> str:
    if match[1]:
        return f"{match[1]}.0{match[2]}"
    if match[4]:
        return "NAN" if match[4].lower() == "nan" else f"{match[3] or '+'}INF"
    return match[0] if match[0][0] == '"' else ""


def _gml(file: InputFile, nx: Any, most_nodes: int) -> Builders:
    text = _GML_TOKENS.sub(_gml_token, file.whole_text())
    graph = nx.parse_gml(
        re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1), label=None
    )
    names = nx.get_node_attributes(graph, "label")
    if len(set(map(str, names.values()))) == len(graph):
        for _, attributes in graph.nodes(data=True):
            del attributes["label"]
        graph = nx.relabel_nodes(graph, {node: str(name) for node, name in names.items()})
    return [(None, lambda: graph)]


def _pajek(file: InputFile, nx: Any, most_nodes: int) -> Builders:
    """Read a Pajek file a section of links at a time, as NetworkX takes only one."""
    text = "\n".join(
        line for line in map(str.strip, file.whole_text().splitlines()) if line[:1] not in ("", "%")
    )
    sections = [
        part.splitlines()
        for part in re.split(r"(?m)^(?=\*)", text)
        if part and not part.lower().startswith("*network")
    ]
    (title, *vertices), *links = sections
    if title.lower().split()[0] != "*vertices":
        raise ValueError("it does not start with *Vertices")
    if (count := int(title.split()[1])) > most_nodes:
        raise ValueError(f"it has {count:,} vertices, and the limit is {most_nodes:,}")
    # igraph lists no vertices where they have no names.
    start = [f"*vertices {count}", *(vertices or (f"{n} {n}" for n in range(1, count + 1)))]
    marks = [mark.lower().split()[0] for mark, *_ in links]
    if unknown := set(marks) - {"*edges", "*arcs", "*edgeslist", "*arcslist", "*matrix"}:
        raise ValueError(
            f"it has {listed(sorted(unknown))}; save the network alone, as a .net file"
        )
    pieces = []
    for mark, (_, *lines) in zip(marks, links, strict=True):
        if mark.endswith("list"):
            lines = [
                f"{u} {v}" for u, v in nx.parse_adjlist(lines, create_using=nx.MultiDiGraph).edges()
            ]
        if lines:
            pieces.append(nx.parse_pajek([*start, mark.removesuffix("list"), *lines]))
    graph, *others = pieces or [nx.parse_pajek([*start, "*edges"])]
    if any(other.is_directed() != graph.is_directed() for other in others):
        graph, *others = map(nx.MultiDiGraph, pieces)
    for other in others:
        graph.add_edges_from(other.edges(data=True))
    for _, attributes in graph.nodes(data=True):
        for name in ("id", "x", "y", "shape"):
            attributes.pop(name, None)
    if len(graph) != count:
        raise ValueError(f"it declares {count:,} vertices, but names {len(graph):,} distinct ones")
    return [(None, lambda: graph)]


def _graph6(file: InputFile, nx: Any, most_nodes: int) -> Builders:
    def build(line: bytes) -> Any:
        digits = [code - 63 for code in line.removeprefix(b":")[:8]]
        if (n_nodes := nx.readwrite.graph6.data_to_n(digits)[0]) > most_nodes:
            raise RecordError(f"the graph has {n_nodes:,} nodes; the limit is {most_nodes:,}")
        return (nx.from_sparse6_bytes if line.startswith(b":") else nx.from_graph6_bytes)(line)

    lines = re.sub(rb">>(graph|sparse)6<<", b"", file.content()).split()
    return [(None, partial(build, line)) for line in lines]


def _adjacency_list(file: InputFile, nx: Any, most_nodes: int) -> Builders:
    written = [line.strip() for line in file.whole_text().split("\n")]
    comments = comment_lines(written, "#")
    lines = [line for at, line in enumerate(written) if line and at not in comments]
    # NetworkX cuts a line at any comment mark, so it is given one that no line holds.
    options = {"comments": "\n", "create_using": nx.MultiDiGraph}
    lines = [line if line.endswith("}") else _TRAILING_COMMENT.sub("", line) for line in lines]
    if any(line.endswith("}") for line in lines):
        graph = nx.parse_multiline_adjlist(iter(lines), **options)
    else:
        delimiter = next((mark for mark in "\t," if any(mark in line for line in lines)), None)
        graph = nx.parse_adjlist(lines, delimiter=delimiter, **options)
    return [(None, lambda: graph)]


PARSERS = {
    "graphml": _graphml,
    "gml": _gml,
    "gexf": _gexf,
    "pajek": _pajek,
    "graph6": _graph6,
    "adjlist": _adjacency_list,
}


def read_network_file(file: InputFile, options: ReadOptions, format: str) -> Source:
    import networkx as nx  # Slow to import, and most jobs never need it.

    # A file can declare any number of nodes in one short line.
    most_nodes = MAX_NETWORK_NODES if options.part else MAX_NODES
    try:
        return graph_source(file, PARSERS[format](file, nx, most_nodes), options)
    except InputError:
        raise
    except (*_FAULTS, nx.NetworkXException) as error:
        raise InputError(
            f"{file.name}: not valid {_TITLES[format]}: {str(error) or 'it is cut short'}"
        ) from None


def graph_source(file: InputFile, builders: Builders, options: ReadOptions) -> Source:
    import networkx as nx

    def records() -> Iterator[Record]:
        for position, (name, build) in enumerate(builders, 1):
            try:
                graph = build()
                name = name or graph.graph.get(options.id_column or "id") or graph.graph.get("name")
                record = record_of_graph(
                    as_text(name) or str(position), graph, options.label_column
                )
                kept = {key: as_text(graph.graph.get(key)) for key in options.keep if key != "*"}
                record = replace(record, fields=kept or None)
            except (*_FAULTS, nx.NetworkXException) as error:
                cause = (
                    str(error)
                    if isinstance(error, RecordError)
                    else f"not a valid graph: {error!r}"
                )
                record = Record(name or str(position), error=cause)
            yield record

    return Source(file.name, "graphs", blocks_of(records()), total=len(builders))

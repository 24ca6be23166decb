"""GraphML, GML and node-link JSON, through NetworkX."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
from xml.etree import ElementTree

from graphad.errors import InputError
from graphad.readers.blocks import blocks_of
from graphad.readers.graphs.objects import record_of_graph
from graphad.readers.source import ReadOptions, Source
from graphad.readers.streams import InputFile
from graphad.records import Record, as_text

# Each graph of a file is built on demand, so that a broken one costs only its own row.
Builders = list[tuple[Any, Callable[[], Any]]]
_FAULTS = (ValueError, KeyError, TypeError, AttributeError, IndexError, SyntaxError, RecursionError)


def _graphml(file: InputFile, nx: Any) -> Builders:
    reader = nx.readwrite.graphml.GraphMLReader(force_multigraph=True)
    root = ElementTree.fromstring(file.content().lstrip())
    for element in root.iter():
        if not element.tag.startswith("{"):
            element.tag = f"{{{reader.NS_GRAPHML}}}{element.tag}"
    keys, defaults = reader.find_graphml_keys(root)
    graphs = root.findall(f"{{{reader.NS_GRAPHML}}}graph")
    return [
        (graph.get("id"), partial(reader.make_graph, graph, keys, defaults)) for graph in graphs
    ]


def _gml(file: InputFile, nx: Any) -> Builders:
    graph = nx.parse_gml(file.content().decode(file.encoding, "backslashreplace"), label=None)
    names = nx.get_node_attributes(graph, "label")
    if len(set(map(str, names.values()))) == len(graph):
        for _, attributes in graph.nodes(data=True):
            del attributes["label"]
        graph = nx.relabel_nodes(graph, {node: str(name) for node, name in names.items()})
    return [(None, lambda: graph)]


def _node_link(file: InputFile, nx: Any) -> Builders:
    text = file.content().decode(file.encoding, "backslashreplace")
    if file.suffix in (".jsonl", ".ndjson"):
        found = [json.loads(line) for line in text.split("\n") if line.strip()]
    else:
        found = json.loads(text)
    if isinstance(found, dict):
        found = [found] if "nodes" in found else found.get("graphs")
    if not isinstance(found, list):
        raise ValueError("expected node-link data, with 'nodes' and 'links' or 'edges'")

    def build(data: Any) -> Any:
        return nx.node_link_graph(data, edges="links" if "links" in data else "edges")

    return [(None, partial(build, data)) for data in found]


PARSERS = {"graphml": _graphml, "gml": _gml, "json": _node_link}


def read_network_file(file: InputFile, options: ReadOptions, format: str) -> Source:
    import networkx as nx  # Slow to import, and most jobs never need it.

    faults = (*_FAULTS, LookupError, nx.NetworkXException)
    try:
        builders = PARSERS[format](file, nx)
    except InputError:
        raise
    except faults as error:
        raise InputError(f"{file.name}: not valid {format.upper()}: {error}") from None

    def records() -> Iterator[Record]:
        for position, (name, build) in enumerate(builders, 1):
            try:
                graph = build()
                name = name or graph.graph.get(options.id_column or "id") or graph.graph.get("name")
                record = record_of_graph(
                    as_text(name) or str(position), graph, options.label_column
                )
                record.fields = {
                    key: as_text(graph.graph.get(key)) for key in options.keep if key != "*"
                } or None
            except faults as error:
                record = Record(name or str(position), error=f"not a valid graph: {error!r}")
            yield record

    return Source(file.name, "graphs", blocks_of(records()), total=len(builders))

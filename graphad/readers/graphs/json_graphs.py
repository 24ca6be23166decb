"""JSON: graphs as NetworkX, D3 and Cytoscape write them, told apart from a list of rows."""

import json
from functools import partial
from typing import Any

from graphad.errors import InputError
from graphad.readers.graphs.network_files import check_nodes, graph_source
from graphad.readers.source import ReadOptions, Source
from graphad.readers.streams import InputFile

_ENDS = ("source", "target")


def json_values(file: InputFile) -> Any:
    """Read one JSON value, or a list of those on the lines of a file."""
    text = file.whole_text()
    try:
        if file.suffix in (".jsonl", ".ndjson") or "}\n{" in text:
            return [json.loads(line) for line in text.split("\n") if line.strip()]
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file.name}: not valid JSON: {error}") from None


def is_graph_data(value: Any) -> bool:
    return isinstance(value, dict) and (isinstance(value.get("nodes"), list) or "elements" in value)


def is_list_of_rows(found: Any) -> bool:
    return isinstance(found, list) and all(
        isinstance(v, dict) and not is_graph_data(v) for v in found
    )


def _with_ids(data: dict[str, Any], key: str) -> dict[str, Any]:
    """Give each node an id. Links may name nodes by id, name, label or position."""
    nodes = [node if isinstance(node, dict) else {"id": node} for node in data["nodes"]]
    ends = {_hashable(link[end]) for link in data[key] for end in _ENDS}
    labels = [_hashable(node.get("label")) for node in nodes]
    has_names = any("id" in node or "name" in node for node in nodes)
    if (
        not has_names
        and len(set(labels)) == len(labels)
        and ends <= set(labels)
        and None not in labels
    ):
        nodes = [
            {"id" if name == "label" else name: v for name, v in node.items()} for node in nodes
        ]
    ids = [_hashable(node.get("id", node.get("name", at))) for at, node in enumerate(nodes)]
    if any("id" not in node for node in nodes) and len(set(ids)) < len(ids):
        ids = list(range(len(nodes)))
    names = [_hashable(node.get("name")) for node in nodes]
    ways = [ids, list(range(len(nodes))), list(map(str, ids)), names, labels]
    if any("id" not in node for node in nodes):
        ways.insert(0, ways[1])
    way = next((w for w in ways if ends <= set(w) and len(set(w)) == len(w)), ids)
    meant = dict(zip(way, ids, strict=True))
    links = [
        link | {e: meant.get(_hashable(link[e]), link[e]) for e in _ENDS} for link in data[key]
    ]
    return data | {
        "nodes": [node | {"id": own} for node, own in zip(nodes, ids, strict=True)],
        key: links,
    }


def _hashable(value: Any) -> Any:
    return tuple(map(_hashable, value)) if isinstance(value, list) else value


def graph_of(data: Any) -> Any:
    import networkx as nx  # Slow to import, and most jobs never need it.

    if "elements" in data:
        nodes, edges = (
            [item["data"] for item in data["elements"].get(n, [])] for n in ("nodes", "edges")
        )
        nodes = [node | {"id": node.get("value", node["id"])} for node in nodes]
        data = {"directed": data.get("directed", False), "nodes": nodes, "edges": edges}
    if "adjacency" in data:
        return check_nodes(nx.adjacency_graph(data), [node["id"] for node in data["nodes"]])
    data = _with_ids(data, key := "links" if "links" in data else "edges")
    graph = nx.node_link_graph(data | {"multigraph": True}, edges=key)
    return check_nodes(graph, [node["id"] for node in data["nodes"]])


def graphs_from_json(file: InputFile, found: Any, options: ReadOptions) -> Source:
    if isinstance(found, dict):
        found = [found] if is_graph_data(found) else found.get("graphs")
    if not isinstance(found, list) or not any(map(is_graph_data, found)):
        raise InputError(
            f"{file.name}: this JSON is neither node-link data, with 'nodes' and 'links' or "
            "'edges', nor a list of rows, which pandas writes with orient='records'"
        )
    return graph_source(file, [(None, partial(graph_of, data)) for data in found], options)

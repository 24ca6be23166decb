"""Explain a graph's score by its odd nodes, and by facts that can be checked by hand."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphad.explaining.explanation import Explanation, most_unusual
from graphad.explaining.reference import Reference
from graphad.inputs.graphs import GraphAdapter
from graphad.inputs.packed import PackedGraphs
from graphad.inputs.topology import triangle_counts
from graphad.records import Array, Graph

_NODE_FACTS = {
    "degree": "is linked to {:,} others",
    "in_degree": "receives from {:,} others",
    "out_degree": "sends to {:,} others",
    "triangles": "is part of {:,} triangles",
}


def _node_facts(packed: PackedGraphs, directed: bool) -> dict[str, Array]:
    facts = {"degree": np.diff(packed.starts)}
    if directed and packed.arcs is not None:
        # An arc's first two features say whether an edge runs with it and against it.
        targets = np.repeat(np.arange(len(facts["degree"])), facts["degree"])
        for column, name in enumerate(("in_degree", "out_degree")):
            runs = packed.arcs.features[packed.arcs.rows, column] > 0
            facts[name] = np.bincount(targets[runs], minlength=len(facts["degree"]))
    return facts | {"triangles": triangle_counts(packed.starts, packed.sources)}


def _sizes(packed: PackedGraphs) -> dict[str, Array]:
    return {"nodes": np.diff(packed.node_offsets), "edges": np.diff(packed.arc_offsets) // 2}


def training_extremes(packed: PackedGraphs, adapter: GraphAdapter) -> dict[str, Any]:
    facts = _node_facts(packed, adapter.directed) | _sizes(packed)
    return {name: [int(values.min()), int(values.max())] for name, values in facts.items()}


def node_names(graph: Graph) -> Sequence[Any]:
    return range(graph.n_nodes) if graph.node_ids is None else list(graph.node_ids)


def explain_graph(
    found: Explanation,
    graph: Graph,
    packed: PackedGraphs,
    reference: Reference,
    adapter: GraphAdapter,
) -> None:
    names = node_names(graph)
    found.top_nodes = [str(names[node]) for node in most_unusual(found.node_scores, 5)]
    found._say(f"the most unusual nodes: {', '.join(map(str, found.top_nodes))}", True)
    facts = _node_facts(packed, adapter.directed)
    told_apart = any(
        facts[n].max() > reference.extremes[n][1] for n in facts if n.endswith("_degree")
    )
    for name, values in facts.items():
        node, most = int(values.argmax()), reference.extremes[name][1]
        if values[node] > most and not (name == "degree" and told_apart):
            fact = _NODE_FACTS[name].format(values[node])
            found._say(f"node {names[node]} {fact}; the most in training was {most:,}", False)
    for name, (size,) in _sizes(packed).items():
        fewest, most = reference.extremes[name]
        if not fewest <= size <= most:
            found._say(f"it has {size:,} {name}; training graphs had {fewest:,} to {most:,}", False)
    for side, columns in (("node", graph.node_columns), ("edge", graph.edge_columns)):
        for column in adapter.columns[side]:
            if not column.usual or not len(values := columns.get(column.name, np.zeros(0))):
                continue
            numbers, (low, high) = column.numbers(values), column.usual
            excess = np.nan_to_num(np.maximum(low - numbers, numbers - high))
            if excess[at := int(excess.argmax())] > (high - low) / 2:
                ends = [at] if side == "node" else graph.edges[at]
                found._say(
                    f"{side} {' to '.join(str(names[end]) for end in ends)} has {column.name} "
                    f"{column.spell(numbers[at])}; usual in training: {column.usual_range}",
                    False,
                )

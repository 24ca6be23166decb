"""Explain a graph's score by its odd nodes, and by facts that can be checked by hand."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import scipy

from graphad.features.columns import Column
from graphad.graphs.packed import PackedGraphs
from graphad.graphs.structure import N_STRUCTURE_FEATURES
from graphad.graphs.topology import triangle_counts
from graphad.kinds.graph.adapter import GraphAdapter
from graphad.kinds.shared.explanation import Explanation, Subject
from graphad.kinds.shared.statements import add_neighbours, most_unusual, say
from graphad.model.model import Model
from graphad.readers.records import Graph
from graphad.support.arrays import Array
from graphad.support.text import spelling_of

_NODE_FACTS = {
    "degree": "is linked to {:,} others",
    "in_degree": "receives from {:,} others",
    "out_degree": "sends to {:,} others",
    "triangles": "is part of {:,} triangles",
    "repeats": "has one edge that is listed {:,} times",
}


def _node_facts(packed: PackedGraphs, adapter: GraphAdapter) -> dict[str, Array]:
    facts = {"degree": np.diff(packed.starts)}
    triangles = {"triangles": triangle_counts(packed.starts, packed.sources)}
    if packed.arcs is None:
        return facts | triangles
    targets = np.repeat(np.arange(len(facts["degree"])), facts["degree"])
    if adapter.keep_repeats:
        repeats = np.expm1(packed.arcs.features[packed.arcs.rows, 2 * adapter.directed])
        facts["repeats"] = np.zeros_like(facts["degree"])
        np.maximum.at(facts["repeats"], targets, repeats.round().astype(np.int64) + 1)
    if adapter.directed:
        # An arc's first two features say whether an edge runs with it and against it.
        for column, name in enumerate(("in_degree", "out_degree")):
            runs = packed.arcs.features[packed.arcs.rows, column] > 0
            facts[name] = np.bincount(targets[runs], minlength=len(facts["degree"]))
    return facts | triangles


def _sizes(packed: PackedGraphs) -> dict[str, Array]:
    nodes, edges = np.diff(packed.node_offsets), np.diff(packed.arc_offsets) // 2
    owners = np.repeat(np.arange(len(nodes)), nodes)
    links = (np.ones(len(packed.sources), bool), packed.sources, packed.starts)
    parts = scipy.sparse.csgraph.connected_components(
        scipy.sparse.csr_array(links, shape=(len(owners),) * 2), directed=False
    )[1]
    pieces = np.bincount(owners[np.unique(parts, return_index=True)[1]], minlength=len(nodes))
    has_loop = packed.nodes.features[packed.nodes.rows, N_STRUCTURE_FEATURES] > 0
    return {
        "nodes": nodes,
        "edges": edges,
        "separate pieces": pieces,
        "independent cycles": edges - nodes + pieces,
        "self-loops": np.bincount(owners[has_loop], minlength=len(nodes)),
    }


def training_extremes(packed: PackedGraphs, adapter: GraphAdapter) -> dict[str, Any]:
    facts = _node_facts(packed, adapter) | _sizes(packed)
    return {name: [int(values.min()), int(values.max())] for name, values in facts.items()}


def node_names(graph: Graph) -> Sequence[Any]:
    return range(graph.n_nodes) if graph.node_ids is None else list(graph.node_ids)


def odd_values(graph: Graph, adapter: GraphAdapter) -> Iterator[tuple[str, Column, int, float]]:
    """Yield, for each column with a far value, its side, that position and that value."""
    for side, columns in (("node", graph.node_columns), ("edge", graph.edge_columns)):
        for column in adapter.columns[side]:
            values = columns.get(spelling_of(column.name, columns) or "", np.zeros(0))
            if not column.usual or not len(values):
                continue
            numbers, (low, high) = column.numbers(values), column.usual
            excess = np.nan_to_num(np.maximum(low - numbers, numbers - high))
            at = int(excess.argmax())
            if excess[at] > (high - low) / 2 or numbers[at] < 0 <= low:
                yield side, column, at, numbers[at]


def explain(
    model: Model[GraphAdapter], subject: Subject[PackedGraphs], explanation: Explanation
) -> None:
    graph, packed = subject.sample, subject.packed
    overview, adapter = model.memory.overview, model.adapter
    names = node_names(graph)
    node_scores = model.head.node_scores(subject.encoding, subject.left_out)
    explanation.node_scores = node_scores.cpu().numpy()
    explanation.top_nodes = [str(names[node]) for node in most_unusual(explanation.node_scores, 5)]
    say(
        explanation,
        f"the most unusual nodes: {', '.join(map(str, explanation.top_nodes))}",
        causes_score=True,
    )
    facts = _node_facts(packed, adapter)
    is_said_by_direction = any(
        facts[n].max() > overview.extremes[n][1] for n in facts if n.endswith("_degree")
    )
    for name, values in facts.items():
        node, most = int(values.argmax()), overview.extremes[name][1]
        if values[node] > most and not (name == "degree" and is_said_by_direction):
            fact = _NODE_FACTS[name].format(values[node])
            say(
                explanation,
                f"node {names[node]} {fact}; the most in {subject.known} graphs was {most:,}",
                causes_score=False,
            )
    for name, (size,) in _sizes(packed).items():
        fewest, most = overview.extremes[name]
        if not fewest <= size <= most:
            noun = name.removesuffix("s") if size == 1 else name
            usual = " to ".join(dict.fromkeys(f"{count:,}" for count in (fewest, most)))
            say(
                explanation,
                f"it has {size:,} {noun}; {subject.known} graphs had {usual}",
                causes_score=False,
            )
    for side, column, at, number in odd_values(graph, adapter):
        ends = [at] if side == "node" else graph.edges[at]
        place = " to ".join(str(names[end]) for end in ends)
        text = (
            f"{side} {place} has {column.name} {column.spell(number)}; usual: {column.usual_range}"
        )
        say(explanation, text, causes_score=False)
    add_neighbours(explanation, overview, subject)

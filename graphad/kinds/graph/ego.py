"""The ego networks of a large graph, one record for each node."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from graphad.arrays import offsets_of
from graphad.errors import InputError, SettingError
from graphad.graphs.arcs import Arcs
from graphad.graphs.topology import gather_runs
from graphad.readers.blocks import blocks_of
from graphad.readers.graphs.edge_tables import NO_GROUP
from graphad.readers.graphs.labels import label_name
from graphad.readers.source import ReadOptions, Source
from graphad.records import Graph, Record, as_text


def ego_networks(source: Source, radius: int, options: ReadOptions) -> Source:
    """Cut up every graph, unless it is an ego network already."""
    if not isinstance(radius, int) or radius < 1:
        raise SettingError(f"ego_radius must be a whole number from 1, not {radius!r}")
    blocks = list(source.blocks)
    wholes = [record for block in blocks for record in block]
    if any(whole.sample and whole.sample.is_ego for whole in wholes):
        return replace(source, blocks=blocks)
    for whole in wholes:
        if whole.error or not whole.sample.n_nodes:
            raise InputError(f"{source.name}: {whole.error or 'the graph has no nodes'}")
    labelled = [_with_labels(source.name, whole.sample, options) for whole in wholes]
    records = (
        record
        for whole, own in zip(wholes, labelled, strict=True)
        for record in _egos(*own, radius, f"{whole.id}/" if len(wholes) > 1 else "")
    )
    facts = [fact for fact in source.facts if fact != NO_GROUP]
    facts.append(f"records: each node with all that lie within {radius} edges of it")
    total = sum(whole.sample.n_nodes for whole in wholes)
    return Source(
        source.name, "graphs", blocks_of(records), facts, total=total, reading=source.reading
    )


def _with_labels(name: str, graph: Graph, options: ReadOptions) -> tuple[Graph, list[Any]]:
    """A node's label is its record's. In TU sets it is a feature, unless it is named."""
    is_feature = graph.columns_are_features and not options.chosen("label_column")
    if is_feature or not (column := label_name(name, graph.node_columns, options)):
        labels = graph.node_labels
    else:
        labels = graph.node_columns[column]
        # Otherwise it stays, since an older model may have been asked to use it.
        if options.chosen("label_column"):
            graph = replace(
                graph, node_columns={n: v for n, v in graph.node_columns.items() if n != column}
            )
    return graph, [None] * graph.n_nodes if labels is None else [as_text(v) or None for v in labels]


def _egos(graph: Graph, labels: list[Any], radius: int, prefix: str) -> Iterator[Record]:
    arcs = Arcs.from_edges(graph.edges, graph.n_nodes, trace=False)
    # Each edge is filed under its quieter end, so that a hub does not slow all its neighbours.
    degrees = np.diff(arcs.starts)
    quieter = np.where(np.less(*degrees[graph.edges].T), *graph.edges.T)
    filed, starts = (
        np.argsort(quieter, kind="stable"),
        offsets_of(np.bincount(quieter, minlength=graph.n_nodes)),
    )
    ids = np.arange(graph.n_nodes) if graph.node_ids is None else np.asarray(graph.node_ids)
    positions = np.full(graph.n_nodes, -1, np.int32)
    for centre in range(graph.n_nodes):
        members = frontier = np.array([centre])
        positions[centre] = 0
        for _ in range(min(radius, graph.n_nodes)):
            reached = np.unique(gather_runs(arcs.sources, arcs.starts, frontier, 0 * frontier))
            frontier = reached[positions[reached] < 0].astype(np.int64)
            positions[frontier] = len(members) + np.arange(len(frontier))
            members = np.concatenate([members, frontier])
        links = np.sort(gather_runs(filed, starts, members, 0 * members))
        links = links[(positions[graph.edges[links]] >= 0).all(1)]
        ego = replace(
            graph,
            n_nodes=len(members),
            edges=positions[graph.edges[links]],
            node_columns={name: values[members] for name, values in graph.node_columns.items()},
            edge_columns={name: values[links] for name, values in graph.edge_columns.items()},
            node_ids=ids[members],
            is_ego=True,
        )
        positions[members] = -1
        yield Record(f"{prefix}{ids[centre]}", ego, labels[centre])

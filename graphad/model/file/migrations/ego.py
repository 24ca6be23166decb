"""Read input for a model that was trained with ``--ego-radius``."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from graphad.errors import InputError
from graphad.graphs.arcs import Arcs
from graphad.graphs.topology import gather_runs
from graphad.kinds.graph import GraphKind
from graphad.readers.blocks import blocks_of
from graphad.readers.records import Graph, Record
from graphad.readers.source import ReadOptions, Source
from graphad.support.arrays import offsets_of


class Ego(Graph):
    """A node, which comes first, with all that lie within some edges of it."""


class EgoKind(GraphKind):
    """A kind that cuts each graph into the ego networks of its nodes, unless it is one already."""

    def records(self, source: Source, options: ReadOptions) -> Source:
        source = super().records(source, options)
        blocks = list(source.blocks)
        wholes = [record for block in blocks for record in block]
        if any(isinstance(whole.sample, Ego) for whole in wholes):
            return replace(source, blocks=blocks)
        for whole in wholes:
            if whole.error or not whole.sample.n_nodes:
                raise InputError(f"{source.name}: {whole.error or 'the graph has no nodes'}")
        radius = options.remembered["ego_radius"]
        records = (
            record
            for whole in wholes
            for record in _egos(whole.sample, radius, f"{whole.id}/" if len(wholes) > 1 else "")
        )
        facts = [*source.facts, f"records: each node with all that lie within {radius} edges of it"]
        total = sum(whole.sample.n_nodes for whole in wholes)
        return Source(source.name, "graphs", blocks_of(records), facts, total=total)


def _egos(graph: Graph, radius: int, prefix: str) -> Iterator[Record]:
    arcs = Arcs.from_edges(graph.edges, graph.n_nodes, trace=False)
    # Each edge is filed under its quieter end, so that a hub does not slow all its neighbours.
    degrees = np.diff(arcs.starts)
    quieter = np.where(np.less(*degrees[graph.edges].T), *graph.edges.T)
    filed = np.argsort(quieter, kind="stable")
    starts = offsets_of(np.bincount(quieter, minlength=graph.n_nodes))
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
        ego = Ego(
            n_nodes=len(members),
            edges=positions[graph.edges[links]],
            node_columns={name: values[members] for name, values in graph.node_columns.items()},
            edge_columns={name: values[links] for name, values in graph.edge_columns.items()},
            node_ids=ids[members],
            categorical=graph.categorical,
            columns_are_features=graph.columns_are_features,
            directed=graph.directed,
        )
        positions[members] = -1
        yield Record(f"{prefix}{ids[centre]}", ego)

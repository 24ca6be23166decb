"""Whole graphs, or the ego networks of a large one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from graphad.arrays import Array
from graphad.kinds import gin
from graphad.kinds.graph import drawing, recipe, statements
from graphad.kinds.graph.adapter import GraphAdapter
from graphad.kinds.graph.ego import ego_networks
from graphad.model.explanation import Explanation
from graphad.model.kind import Illustration, Kind
from graphad.model.model import Model
from graphad.model.privacy import least_count
from graphad.model.reference import Reference
from graphad.model.settings import Values
from graphad.model.training_set import TrainingSet
from graphad.readers.blocks import Block
from graphad.readers.graphs.collection import Graphs
from graphad.readers.graphs.objects import to_networkx, with_sides_apart
from graphad.readers.source import ReadOptions, Source


class GraphKind(Kind):
    name, plural, family, size_noun = "graph", "graphs", "graphs", "nodes"
    settings, meanings = recipe.GraphSettings, recipe.MEANINGS
    baselines, usual_baselines = gin.BASELINES, ("wl-knn", "size")
    idle_rules = (gin.IDLE_WITH_OWN_ENCODER, gin.IDLE_PRETRAINING, gin.IDLE_TRAINING)
    recipe = staticmethod(recipe.recipe)
    explain = staticmethod(statements.explain)

    def records(self, source: Source, options: ReadOptions) -> Source:
        if options.chosen("bipartite"):
            facts = [fact for fact in source.facts if "--bipartite" not in fact]
            source = replace(source, blocks=map(_with_sides_apart, source.blocks), facts=facts)
        radius = options.chosen("ego_radius")
        return ego_networks(source, radius, options) if radius else source

    def adapter(self, settings: Values) -> GraphAdapter:
        wanted = {side: settings[f"{side}_features"] for side in ("node", "edge")}
        return GraphAdapter(
            settings["directed"], settings["keep_repeats"], wanted, least_count(settings)
        )

    def likeness(self, settings: Values) -> dict[str, float]:
        return {"substructures": 1, "size": 0.4, "extreme_amounts": 0.5, "projected": 0.5}

    def reference(
        self, model: Model, training: TrainingSet, examples: Array, fitted: Array
    ) -> Reference:
        usual = training.packed.take(
            examples if model.settings["dirty"] else np.union1d(examples, fitted)
        )
        extremes = statements.training_extremes(usual, model.adapter)
        return replace(model.reference, extremes=extremes)

    def illustrate(self, model: Model, sample: Any, found: Explanation) -> Illustration:
        return drawing.illustrate(sample, found, model.adapter)

    def plain(self, samples: Sequence[Any], adapter: Any) -> list[Any]:
        return list(map(to_networkx, samples))

    def structural(self, samples: Sequence[Any]) -> Graphs:
        graphs = Graphs.of(samples)
        nodes, edges = (
            {name: values for name, values in columns.items() if name in graphs.categorical}
            for columns in (graphs.node_columns, graphs.edge_columns)
        )
        return replace(graphs, node_columns=nodes, edge_columns=edges)


def _with_sides_apart(block: Block) -> Block:
    return replace(block, samples=[graph and with_sides_apart(graph) for graph in block.samples])

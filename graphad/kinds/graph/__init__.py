"""Whole graphs."""

from dataclasses import replace
from typing import cast

import numpy as np

from graphad.graphs.packed import PackedGraphs
from graphad.kinds.base import Kind
from graphad.kinds.graph import recipe, statements
from graphad.kinds.graph.adapter import GraphAdapter
from graphad.kinds.graph.wording import WORDING
from graphad.kinds.shared import gin
from graphad.kinds.shared.explanation import Explanation as Explanation
from graphad.kinds.shared.wording import Illustration as Illustration
from graphad.model.memory.overview import Overview
from graphad.model.model import Model as Model
from graphad.model.privacy import least_count
from graphad.model.settings import Values
from graphad.model.training_set import TrainingSet
from graphad.readers.blocks import Block
from graphad.readers.graphs.collection import Graphs as Graphs
from graphad.readers.graphs.objects import to_networkx as to_networkx
from graphad.readers.graphs.objects import with_sides_apart
from graphad.readers.source import ReadOptions, Source
from graphad.support.arrays import Array


class GraphKind(Kind):
    name, plural, family = "graph", "graphs", "graphs"
    settings, wording = recipe.GraphSettings, WORDING
    idle_rules = (gin.IDLE_WITH_OWN_ENCODER, gin.IDLE_PRETRAINING, gin.IDLE_TRAINING)
    suspect_share = 0.15
    recipe = staticmethod(recipe.recipe)

    def records(self, source: Source, options: ReadOptions) -> Source:
        if not options.chosen("bipartite"):
            return source
        findings = replace(source.findings, shared_ids=None)
        return replace(source, blocks=map(_with_sides_apart, source.blocks), findings=findings)

    def adapter(self, settings: Values) -> GraphAdapter:
        wanted = {side: settings[f"{side}_features"] for side in ("node", "edge")}
        return GraphAdapter(
            settings["directed"], settings["keep_repeats"], wanted, least_count(settings)
        )

    def likeness(self, settings: Values) -> dict[str, float]:
        return {"substructures": 1, "size": 0.4, "extreme_amounts": 0.5, "compact": 0.5}

    def overview(
        self,
        overview: Overview,
        training: TrainingSet[PackedGraphs],
        cited: Array,
        fitted: Array,
        settings: Values,
    ) -> Overview:
        usual = training.packed.take(cited if settings["dirty"] else np.union1d(cited, fitted))
        extremes = statements.training_extremes(usual, cast(GraphAdapter, training.adapter))
        return replace(overview, extremes=extremes)


def _with_sides_apart(block: Block) -> Block:
    return replace(block, samples=[graph and with_sides_apart(graph) for graph in block.samples])

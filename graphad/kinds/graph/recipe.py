"""The settings, network and score for graphs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from graphad.kinds import gin
from graphad.model.recipe import WIDE, Plan, Recipe, Terms, Weights, shaped, usual_steps, weighted
from graphad.model.settings import Values

MEANINGS = {
    "size": "few {known} graphs have this many nodes with this many edges",
    "bulk": "it is far larger or smaller than most {known} graphs",
    "isolation": "its shape sets it apart from nearly all the others",
    "foreign_parts": "its substructures set it apart from nearly all the others",
    "fingerprint": "its set of substructures differs from those of the nearest {known} graphs",
    "rare_neighbourhood": "it has a neighbourhood that is rare in {known} graphs",
    "odd_node": "one node's surroundings are unlike any common in {known} graphs",
    "odd_amount": "one node has amounts or counts unlike those in {known} graphs",
    "extreme_amounts": "its extreme amounts or counts are beyond those of nearly all the others",
}
_RATE, _OWN_RATE = 3e-4, 3e-3
EVIDENCE: Terms = {
    "sphere": {"type": "sphere"},
    "fingerprint": {"type": "fingerprints", "radius": 2, "k": 1, "bits": 8192, "counts": True},
    "size": {"type": "spheres", "view": "size", "k": WIDE, "whiten": [2, 2], "least_spread": 0.2},
}
# By benchmarks/weights.py.
_CLEAN: Weights = {"sphere": (1, None), "fingerprint": (1, None)}
_DIRTY: Weights = {"sphere": (1, None), "fingerprint": (1, None), "size": (1, None)}


@dataclass(kw_only=True, eq=False, repr=False)
class GraphSettings(gin.WholeGraphSettings):
    directed: bool = False
    keep_repeats: bool = False
    node_features: Sequence[str] | None = None
    edge_features: Sequence[str] | None = None


def recipe(settings: Values, adapter: Any) -> Recipe:
    names = ("node_dim", "edge_dim", "amount_columns")
    widths, labels = {name: getattr(adapter, name) for name in names}, adapter.label_columns
    plan = Plan((32, 3, None), usual_steps(settings, gin.INFOGRAPH_STEPS), _RATE)
    if settings["preset"] or settings["encoder"] is not None:
        encoder = gin.narrow_encoder(settings, [at for own in labels for at in own], **widths)
        plan = gin.PAPER_PLAN if settings["preset"] else replace(plan, learning_rate=_OWN_RATE)
    else:
        encoder = shaped("graph", mutual_information=settings["mutual_information"], **widths)
        if labels:
            encoder |= {"label_columns": labels[0], "held_back": adapter.node_amount_columns}
    terms = weighted(EVIDENCE, _DIRTY if settings["dirty"] else _CLEAN)
    return Recipe(encoder, terms, plan, suspect_share=0.1)

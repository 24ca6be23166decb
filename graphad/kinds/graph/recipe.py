"""The settings, network and score for graphs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from graphad.kinds import gin
from graphad.model.recipe import Plan, Recipe, Terms, Weights, shaped, usual_steps, weighted
from graphad.model.settings import Values

MEANINGS = {
    "sphere": "it has parts, amounts or a size that {known} graphs hardly have",
    "fingerprint": "its set of substructures differs from those of the nearest {known} graphs",
    "rare_neighbourhood": "it has a neighbourhood that is rare in {known} graphs",
    "odd_amount": "one node has amounts or counts unlike those in {known} graphs",
    # Only models of formats 1 and 2 have these terms.
    "size": "few {known} graphs have this many nodes with this many edges",
    "bulk": "it is far larger or smaller than most {known} graphs",
    "isolation": "its shape sets it apart from nearly all the others",
    "foreign_parts": "its substructures set it apart from nearly all the others",
    "odd_node": "one node's surroundings are unlike any common in {known} graphs",
    "extreme_amounts": "its extreme amounts or counts are beyond those of nearly all the others",
}
_OWN_ENCODER_RATE = 3e-3
# By benchmarks/weights.py.
_CLEAN: Weights = {
    "sphere": (1, None),
    "fingerprint": (1, None),
    "rare_neighbourhood": (1, None),
    "embedding": (2, 2),
    "odd_amount": (2, 3),
}
_DIRTY: Weights = {
    "sphere": (1, None),
    "fingerprint": (0.5, None),
    "embedding": (0.5, None),
    "odd_amount": (2, 1),
}


@dataclass(kw_only=True, eq=False, repr=False)
class GraphSettings(gin.WholeGraphSettings):
    directed: bool = False
    keep_repeats: bool = False
    node_features: Sequence[str] | None = None
    edge_features: Sequence[str] | None = None


def evidence(adapter: Any, dirty: bool) -> Terms:
    """List what can be measured of the graphs that this adapter packs."""
    k = 3 if dirty else 1
    found: Terms = {
        "sphere": {"type": "sphere"},
        "embedding": {"type": "spheres", "view": "compact", "k": 3},
        "fingerprint": {"type": "fingerprints", "radius": 2, "k": k, "bits": 8192, "counts": True},
        "rare_neighbourhood": {"type": "rarity", "radius": 3},
    }
    if adapter.amount_columns:
        found["odd_amount"] = {
            "type": "node_reading",
            "view": "amount_deviation",
            "least_spread": 0.2,
        }
    return found


def recipe(settings: Values, adapter: Any) -> Recipe:
    names = ("node_dim", "edge_dim", "amount_columns")
    widths, labels = {name: getattr(adapter, name) for name in names}, adapter.label_columns
    plan = Plan((32, 3, None), usual_steps(settings, gin.INFOGRAPH_STEPS))
    if settings["preset"] or settings["encoder"] is not None:
        encoder = gin.narrow_encoder(settings, [at for own in labels for at in own], **widths)
        plan = (
            gin.PAPER_PLAN if settings["preset"] else replace(plan, learning_rate=_OWN_ENCODER_RATE)
        )
    else:
        encoder = shaped("graph", mutual_information=settings["mutual_information"], **widths)
        if labels:
            encoder |= {"label_columns": labels[0], "held_back": adapter.node_amount_columns}
    terms = weighted(evidence(adapter, settings["dirty"]), _DIRTY if settings["dirty"] else _CLEAN)
    if not settings["keep_reference"]:
        # Most such neighbourhoods are one graph's alone, so their counts would be a list of graphs.
        terms.pop("rare_neighbourhood", None)
    return Recipe(encoder, terms, plan, suspect_share=0.15)

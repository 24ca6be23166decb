"""The settings, network and score for graphs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from graphad.kinds.graph.adapter import GraphAdapter
from graphad.kinds.shared import gin
from graphad.model.recipe import Plan, Recipe, Terms, Weights, shaped, usual_steps, weighted
from graphad.model.settings import Values

_OWN_ENCODER_RATE = 3e-3
# By benchmarks/weights.py.
CLEAN_WEIGHTS: Weights = {
    "sphere": (1, None),
    "fingerprint": (1, None),
    "rare_neighbourhood": (1, None),
    "embedding": (2, 2),
    "odd_amount": (2, 3),
}
DIRTY_WEIGHTS: Weights = {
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


def evidence(adapter: GraphAdapter, dirty: bool) -> Terms:
    """List what can be measured of the graphs that this adapter packs."""
    k = 3 if dirty else 1
    terms: Terms = {
        "sphere": {"type": "sphere"},
        "embedding": {"type": "knn", "view": "compact", "k": 3},
        "fingerprint": {"type": "fingerprints", "radius": 2, "k": k, "bits": 8192, "counts": True},
        "rare_neighbourhood": {"type": "rarity", "radius": 3},
    }
    if adapter.amount_columns:
        terms["odd_amount"] = {
            "type": "node_measure",
            "view": "amount_deviation",
            "least_spread": 0.2,
        }
    return terms


def recipe(settings: Values, adapter: GraphAdapter) -> Recipe:
    names = ("node_dim", "edge_dim", "amount_columns")
    widths, labels = {name: getattr(adapter, name) for name in names}, adapter.label_columns
    plan = Plan((32, 3, None), usual_steps(settings, gin.INFOGRAPH_STEPS))
    if settings["preset"] or settings["encoder"] is not None:
        label_columns = [at for columns in labels for at in columns]
        encoder = gin.narrow_encoder(settings, label_columns, **widths)
        plan = (
            gin.PAPER_PLAN if settings["preset"] else replace(plan, learning_rate=_OWN_ENCODER_RATE)
        )
    else:
        encoder = shaped("graph", mutual_information=settings["mutual_information"], **widths)
        if labels:
            encoder |= {"label_columns": labels[0], "held_back": adapter.node_amount_columns}
    terms = weighted(
        evidence(adapter, settings["dirty"]), DIRTY_WEIGHTS if settings["dirty"] else CLEAN_WEIGHTS
    )
    if not settings["keep_reference"]:
        # Most such neighbourhoods are one graph's alone, so their counts would be a list of graphs.
        terms.pop("rare_neighbourhood", None)
    return Recipe(encoder, terms, plan)

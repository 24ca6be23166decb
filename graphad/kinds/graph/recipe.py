"""The settings, network and score for graphs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from graphad.kinds import gin
from graphad.model.recipe import Plan, Recipe, term
from graphad.model.settings import Values

MEANINGS = {
    "size": "few training records have this many nodes with this many edges",
    "fingerprint": "its set of substructures differs from every training record's",
    "rare_neighbourhood": "it has a neighbourhood that is rare in training",
    "odd_node": "one node's surroundings are unlike any common in training",
    "odd_amount": "one node has amounts or counts unlike those in training",
}


@dataclass(kw_only=True, eq=False, repr=False)
class GraphSettings(gin.GINSettings):
    directed: bool = False
    keep_repeats: bool = False
    node_features: Sequence[str] | None = None
    edge_features: Sequence[str] | None = None


def recipe(settings: Values, adapter: Any) -> Recipe:
    outlying = term("node_spheres", 1, max_examples=2048, beyond=2)
    terms = {
        "embedding": term("spheres", 1, view="projected", k=3, own_radii=True),
        "odd_node": outlying | {"view": "first_layer", "radius": 1},
        "fingerprint": term("fingerprints", 4, radius=2, k=1, bits=8192, counts=True),
        "rare_neighbourhood": term("rarity", 3, radius=3),
        "size": term("spheres", 1, view="size", k=5, whiten=[2, 2]),
    }
    if adapter.amount_columns:
        terms["odd_amount"] = outlying | {"view": "amounts", "radius": 0}
    shape = {name: getattr(adapter, name) for name in ("node_dim", "edge_dim", "amount_columns")}
    encoder = gin.encoder(settings, "mean", **shape)
    return Recipe(encoder, terms, Plan((32, 3, 96), (200, 0, 0)), gin.PAPER_PLAN)

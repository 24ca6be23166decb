"""The settings, network and score for graphs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from graphad.kinds import gin
from graphad.model.recipe import WIDE, Plan, Recipe, Terms, term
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


@dataclass(kw_only=True, eq=False, repr=False)
class GraphSettings(gin.WholeGraphSettings):
    directed: bool = False
    keep_repeats: bool = False
    node_features: Sequence[str] | None = None
    edge_features: Sequence[str] | None = None


def _wide_terms(has_amounts: bool) -> Terms:
    """What changes when the nearest examples may be anomalies themselves."""
    terms = {
        "fingerprint": term("fingerprints", 4, radius=2, k=3, bits=8192, counts=True),
        "rare_neighbourhood": term("rarity", 1, radius=3),
        "size": term("spheres", 1.25, view="size", k=WIDE, whiten=[2, 2], least_spread=0.2),
        "bulk": term("spheres", 1, view="counts", k=WIDE, whiten=[2, 2], least_spread=0.2),
        "isolation": term("spheres", 1, view="projected", k=WIDE, beyond=2),
        "foreign_parts": term("fingerprints", 1, radius=1, k=WIDE, bits=1024, beyond=2),
    }
    if has_amounts:
        terms["extreme_amounts"] = term("spheres", 2, view="extreme_amounts", k=WIDE, beyond=2)
    return terms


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
    if settings["dirty"]:
        terms |= _wide_terms(bool(adapter.amount_columns))
    shape = {name: getattr(adapter, name) for name in ("node_dim", "edge_dim", "amount_columns")}
    encoder = gin.encoder(settings, "mean", **shape)
    return Recipe(encoder, terms, Plan((32, 3, 96), (200, 0, 0)), gin.PAPER_PLAN, 0.05)

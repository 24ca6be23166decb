"""The defaults for each kind of data and method. Nothing here is special to a data set."""

from dataclasses import dataclass, field
from typing import Any

Terms = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Recipe:
    """``steps`` bounds pretraining, the DOHSC warm-up of DO2HSC, and the boundary's main stage."""

    settings: dict[str, Any]
    steps: dict[str, int] = field(default_factory=dict)


def _recipe(pretraining: int, warmup: int = 0, main: int = 0, **settings: Any) -> Recipe:
    shared = {"learning_rate": 3e-3, "batch_size": 64, "boundary_weight": 0.0}
    return Recipe(shared | settings, {"pretraining": pretraining, "warmup": warmup, "main": main})


_PAPER_GRAPH = _recipe(
    100,
    25,
    150,
    hidden_dim=16,
    layers=4,
    projection_dim=32,
    boundary_weight=0.01,
    learning_rate=1e-3,
)
_PAPER_TABLE = _recipe(
    300,
    50,
    150,
    hidden_dim=64,
    layers=2,
    projection_dim=32,
    boundary_weight=1.0,
    learning_rate=1e-3,
    batch_size=128,
)
_PAPER_IMAGE = _recipe(
    200, 25, 75, hidden_dim=16, layers=3, projection_dim=32, boundary_weight=1.0, learning_rate=1e-3
)

# By kind of input: the recipe of multisphere, then that of the paper's two methods.
RECIPES = {
    "molecule": (_recipe(600, hidden_dim=32, layers=3, projection_dim=64), _PAPER_GRAPH),
    "graph": (_recipe(200, hidden_dim=32, layers=3, projection_dim=64), _PAPER_GRAPH),
    "table": (
        _recipe(600, hidden_dim=64, layers=2, projection_dim=32, batch_size=128),
        _PAPER_TABLE,
    ),
    "backbone": (
        _recipe(600, hidden_dim=256, layers=1, projection_dim=128),
        _recipe(
            300,
            25,
            75,
            hidden_dim=256,
            layers=1,
            projection_dim=128,
            boundary_weight=1.0,
            learning_rate=1e-3,
        ),
    ),
    "image": (_recipe(900, hidden_dim=16, layers=3, projection_dim=64), _PAPER_IMAGE),
}


def _term(type: str, weight: float, **options: Any) -> dict[str, Any]:
    return {"type": type, "weight": weight, **options}


def molecule_terms(trained: bool, mutual_information: bool) -> Terms:
    terms = {
        "embedding": _term("spheres", 1, view="projected", k=5, angular=True),
        "size": _term("spheres", 1, view="size", k=10, whiten=[2, 2]),
        "fingerprint": _term("fingerprints", 1, radius=2, k=3, bits=2048),
        "small_fingerprint": _term("fingerprints", 1, radius=1, k=3, bits=1024),
        "rare_fragment": _term("rarity", 2, radius=1),
        "odd_atom": _term("node_spheres", 0.01, view="first_layer", radius=1, max_anchors=4096),
    }
    if trained:
        terms["misplaced_atom"] = _term("node_reading", 1, view="swap_chance")
    if trained and mutual_information:
        terms["incoherence"] = _term("node_reading", 1, view="disagreement", reduction="mean")
    return terms


def graph_terms(node_width: int, has_amounts: bool) -> Terms:
    terms = {
        "embedding": _term("spheres", 1, view="projected", k=5),
        "size": _term("spheres", 1, view="size", k=10, whiten=[2, 2]),
        "fingerprint": _term("fingerprints", 3, radius=2, k=1, bits=8192, counts=True),
        "rare_neighbourhood": _term("rarity", 3, radius=3),
        "odd_node": _term(
            "node_spheres", 1, view="first_layer", radius=1, max_anchors=2048, beyond=2
        ),
    }
    if has_amounts:
        terms["odd_amount"] = _term(
            "node_spheres", 1, view="amounts", radius=0, max_anchors=2048, beyond=2
        )
    return terms


def table_terms(width: int, trained: bool) -> Terms:
    return {
        "embedding": _term("spheres", 1, view="projected", k=2),
        "columns": _term("spheres", 1, view="inputs", k=2),
    }


def image_terms(trained: bool) -> Terms:
    terms = {
        "embedding": _term("spheres", 1, view="projected", k=2, angular=True),
        "edges": _term("spheres", 1, view="gradients", k=2),
    }
    if trained:
        terms["pose"] = _term("reading", 1, view="pose_error")
    return terms


def backbone_terms(width: int) -> Terms:
    return table_terms(width, True)

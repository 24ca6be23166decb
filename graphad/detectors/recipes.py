"""The defaults for each kind of data and method. Nothing here is special to a data set."""

from dataclasses import dataclass
from typing import Any

Terms = dict[str, dict[str, Any]]
_STAGES = ("pretraining", "warmup", "main")


@dataclass(frozen=True)
class Recipe:
    """``steps`` bounds pretraining, the DOHSC warm-up of DO2HSC, and the boundary's main stage."""

    settings: dict[str, Any]
    steps: dict[str, int]


def _recipe(steps: tuple[int, int, int], **settings: Any) -> Recipe:
    shared = {"learning_rate": 3e-3, "batch_size": 64, "boundary_weight": 0.0}
    return Recipe(shared | settings, dict(zip(_STAGES, steps, strict=True)))


def _shape(hidden_dim: int, layers: int, projection_dim: int) -> dict[str, int]:
    return {"hidden_dim": hidden_dim, "layers": layers, "projection_dim": projection_dim}


MULTISPHERE_RECIPES = {
    "molecule": _recipe((600, 0, 0), **_shape(32, 2, 32)),
    "graph": _recipe((200, 0, 0), **_shape(32, 3, 96)),
    "table": _recipe((600, 0, 0), **_shape(64, 2, 32), batch_size=128),
    "image": _recipe((900, 0, 0), **_shape(16, 3, 64)),
    "backbone": _recipe((600, 0, 0), **_shape(256, 1, 128)),
}
_BOUNDARY = {"learning_rate": 1e-3, "boundary_weight": 1.0}
PAPER_RECIPES = {
    "molecule": _recipe((100, 25, 150), **_BOUNDARY, **_shape(16, 4, 64)),
    "graph": _recipe((100, 25, 150), **_BOUNDARY, **_shape(16, 4, 64)),
    "table": _recipe((300, 50, 150), **_BOUNDARY, **_shape(64, 2, 64), batch_size=128),
    "image": _recipe((200, 25, 75), **_BOUNDARY, **_shape(16, 3, 64)),
    "backbone": _recipe((300, 25, 75), **_BOUNDARY, **_shape(256, 1, 128)),
}
# DO2HSC's score is lowest in the middle of its shell. Distances are skewed, so only a thin shell
# has its middle where typical records lie.
NU = {"dohsc": 0.01, "do2hsc": 0.25}


def _term(type: str, weight: float, **options: Any) -> dict[str, Any]:
    return {"type": type, "weight": weight, **options}


def molecule_terms(trained: bool, mutual_information: bool) -> Terms:
    terms = {
        "embedding": _term("spheres", 0.5, view="projected", k=5, angular=True),
        "odd_atom": _term("node_spheres", 0.5, view="first_layer", radius=1, max_anchors=4096),
        "fingerprint": _term("fingerprints", 4, radius=2, k=3, bits=1024),
        "rare_fragment": _term("rarity", 2, radius=1),
    }
    if trained:
        terms["misplaced_atom"] = _term("node_reading", 1, view="swap_chance")
    if trained and mutual_information:
        terms["incoherence"] = _term("node_reading", 1.5, view="disagreement", reduction="mean")
    return terms


def graph_terms(has_amounts: bool) -> Terms:
    outlying = {"type": "node_spheres", "weight": 1, "max_anchors": 2048, "beyond": 2}
    terms = {
        "embedding": _term("spheres", 1, view="projected", k=3, own_radii=True),
        "odd_node": outlying | {"view": "first_layer", "radius": 1},
        "fingerprint": _term("fingerprints", 4, radius=2, k=1, bits=8192, counts=True),
        "rare_neighbourhood": _term("rarity", 3, radius=3),
        "size": _term("spheres", 1, view="size", k=5, whiten=[2, 2]),
    }
    if has_amounts:
        terms["odd_amount"] = outlying | {"view": "amounts", "radius": 0}
    return terms


def table_terms(trained: bool) -> Terms:
    terms = {
        "embedding": _term("spheres", 0.5, view="projected", k=2),
        "columns": _term("spheres", 4, view="inputs", k=2, rescale=True),
    }
    if trained:
        terms["relations"] = _term("reading", 0.5, view="rebuilding_error")
    return terms


def image_terms(trained: bool) -> Terms:
    terms = {
        "embedding": _term("spheres", 0.5, view="projected", k=2),
        "edges": _term("spheres", 2, view="gradients", k=2),
        "pixels": _term("spheres", 1.5, view="pixels", k=2),
    }
    if trained:
        terms["pose"] = _term("reading", 2, view="pose_error")
    return terms


def backbone_terms() -> Terms:
    return {
        "embedding": _term("spheres", 1, view="projected", k=2),
        "features": _term("spheres", 1, view="inputs", k=10),
    }

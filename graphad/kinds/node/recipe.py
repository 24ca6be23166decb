"""The settings, network and score for the nodes of one network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from graphad.errors import SettingError
from graphad.graphs.sampled import FAN_OUTS
from graphad.kinds.gin import INFOGRAPH_STEPS
from graphad.kinds.networks import NetworkSettings
from graphad.model.recipe import WIDE, Plan, Recipe, Terms, Weights, shaped, usual_steps, weighted
from graphad.model.settings import Values

MEANINGS = {
    "sphere": "its counts, amounts or attributes are such as {known} nodes hardly have",
    "shape": "its place in the network is unlike that of most {known} nodes",
    "cohesion": "its neighbours are unusually close-knit",
    "amounts": "the amounts on its edges are unlike those of most {known} nodes",
    "repeats": "it is linked to one other node unusually often",
    "total": "its total with one other node is unusually large",
    "contrast": "its attributes lie far from its neighbours'",
    "affinity": "it has little in common with its neighbours",
    # Only models of format 2 have these terms.
    "attributes": "its attributes lie far from those of the nearest {known} nodes",
    "isolation": "its attributes set it apart from nearly all the others",
    "embedding": "with its neighbours, it lies far from the nearest {known} nodes",
}
BASELINES: dict[str, dict[str, Any]] = {
    "degree": {},
    "oddball": {},
    "iforest": {},
    "lof": {},
    "knn": {"k": 5},
}
_LAYERS = 1
# By benchmarks/weights.py.
_WEIGHTS: Weights = {
    "sphere": (1, None),
    "amounts": (2, None),
    "total": (4, 2),
    "repeats": (4, 1),
    "contrast": (2, None),
    "affinity": (1, None),
    "shape": (0.5, None),
    "cohesion": (0.5, None),
}


@dataclass(kw_only=True, eq=False, repr=False)
class NodeSettings(NetworkSettings):
    directed: bool = False
    node_features: Sequence[str] | None = None


def depth(settings: Values) -> int:
    layers = settings["layers"] or _LAYERS
    if layers > len(FAN_OUTS):
        raise SettingError(f"layers must be at most {len(FAN_OUTS)} for nodes, not {layers}")
    return int(layers)


def evidence(adapter: Any) -> Terms:
    """List what can be measured of the nodes that this adapter packs."""
    width, n_attributes = adapter.views["shape"][1], adapter.attributes.width
    wide: dict[str, Any] = {"type": "spheres", "k": WIDE, "most_examples": 256}
    found: Terms = {
        "sphere": {"type": "sphere", "least_spread": 0.1},
        "shape": wide | {"view": "shape", "whiten": [width, width], "least_spread": 0.15},
        "cohesion": {"type": "reading", "view": "cohesion", "least_spread": 0.06},
    }
    if adapter.keep_repeats:
        found["repeats"] = {"type": "reading", "view": "most_repeats", "least_spread": 0.3}
    if adapter.amounts:
        found["amounts"] = wide | {"view": "amounts", "least_spread": 0.05}
        found["total"] = {"type": "reading", "view": "total", "least_spread": 0.4}
    if n_attributes:
        found["contrast"] = {"type": "reading", "view": "contrast", "least_spread": 0.1}
    if n_attributes > 2:
        found["affinity"] = {"type": "reading", "view": "affinity", "least_spread": 0.03}
    return {name: term | {"by_rank": True, "doubled_past": 5} for name, term in found.items()}


def recipe(settings: Values, adapter: Any) -> Recipe:
    encoder = shaped("node", node_dim=adapter.views["affinity"] + 1, measures=adapter.views)
    encoder["mutual_information"] = settings["mutual_information"]
    plan = Plan((16, _LAYERS, None), usual_steps(settings, INFOGRAPH_STEPS), batch_size=128)
    return Recipe(encoder, weighted(evidence(adapter), _WEIGHTS), plan, suspect_share=0.02)

"""The settings, network and score for the nodes of one network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from graphad.errors import SettingError
from graphad.graphs.sampled import FAN_OUTS
from graphad.kinds.network.base import NetworkSettings
from graphad.kinds.network.node.adapter import NodeAdapter
from graphad.kinds.shared.gin import INFOGRAPH_STEPS
from graphad.model.recipe import WIDE, Plan, Recipe, Terms, Weights, shaped, usual_steps, weighted
from graphad.model.settings import Values

_LAYERS = 1
# By benchmarks/weights.py.
WEIGHTS: Weights = {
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


def evidence(adapter: NodeAdapter) -> Terms:
    """List what can be measured of the nodes that this adapter packs."""
    width, n_attributes = adapter.views["shape"][1], adapter.attributes.width
    wide: dict[str, Any] = {"type": "knn", "k": WIDE, "max_reference": 256}
    found: Terms = {
        "sphere": {"type": "sphere", "least_spread": 0.1},
        "shape": wide | {"view": "shape", "whiten": [width, width], "least_spread": 0.15},
        "cohesion": {"type": "measure", "view": "cohesion", "least_spread": 0.06},
    }
    if adapter.keep_repeats:
        found["repeats"] = {"type": "measure", "view": "most_repeats", "least_spread": 0.3}
    if adapter.amounts:
        found["amounts"] = wide | {"view": "amounts", "least_spread": 0.05}
        found["total"] = {"type": "measure", "view": "total", "least_spread": 0.4}
    if n_attributes:
        found["contrast"] = {"type": "measure", "view": "contrast", "least_spread": 0.1}
    if n_attributes > 2:
        found["affinity"] = {"type": "measure", "view": "affinity", "least_spread": 0.03}
    return {name: term | {"by_rank": True, "doubled_past": 5} for name, term in found.items()}


def _peers(adapter: NodeAdapter) -> dict[str, Any]:
    """Say which measures make up a node's role. They are logarithms or standard deviations."""
    views = adapter.views
    n_structural, n_linked = views["shape"][1], views["repeats"][1]
    weights = [1, 0.5] + [1] * (n_structural - 2) + [0.6] * (n_linked - n_structural) + [1, 0.3]
    return {
        "columns": [*range(n_linked), views["cohesion"], views["total"]],
        "weights": weights,
        "n_structural": n_structural,
        "side": n_structural - 1 if adapter.bipartite else None,
    }


def recipe(settings: Values, adapter: NodeAdapter) -> Recipe:
    encoder = shaped("node", node_dim=adapter.views["affinity"] + 1, measures=adapter.views)
    encoder["mutual_information"] = settings["mutual_information"]
    plan = Plan((16, _LAYERS, None), usual_steps(settings, INFOGRAPH_STEPS), batch_size=128)
    return Recipe(encoder, weighted(evidence(adapter), WEIGHTS), plan, peers=_peers(adapter))

"""The settings, network and score for time windows."""

from dataclasses import dataclass
from typing import Any

from graphad.kinds.network.base import NetworkSettings
from graphad.kinds.network.window.adapter import WindowAdapter
from graphad.kinds.network.window.graphs import NODE_DIM
from graphad.kinds.shared import gin
from graphad.model.recipe import Plan, Recipe, Terms, Weights, shaped, usual_steps, weighted
from graphad.model.settings import Values

# For each measure, the smallest change that may count for as much as a step in its rank.
_LEAST_SPREADS = {
    **dict.fromkeys(("volume", "surge", "lull", "fan"), 0.5),
    "new_source": 1,
    **dict.fromkeys(("busy_pair", "busy_target"), 0.2),
    "amounts": 0.3,
}
# By benchmarks/weights.py, with ``surge`` and ``fan`` added. They hardly change a ranking, but take
# a sweep, or a regular party at the wrong time, past the threshold.
WEIGHTS: Weights = {
    "sphere": (1, None),
    "volume": (4, None),
    "lull": (1, None),
    "surge": (1, 3),
    "new_source": (4, None),
    "busy_pair": (2, None),
    "busy_target": (1, None),
    "fan": (1, 3),
    "amounts": (2, 2),
}
# Windows that repeat exactly differ by a hair, as each is left out of its own history.
_MARGIN = 0.05


@dataclass(kw_only=True, eq=False, repr=False)
class WindowSettings(NetworkSettings):
    directed: bool = True
    window: Any = None
    time: str | None = None


def evidence(adapter: WindowAdapter) -> Terms:
    """List what can be measured of the windows that this adapter packs."""
    found: Terms = {"sphere": {"type": "sphere", "least_spread": 0.3}}
    for name, spread in _LEAST_SPREADS.items():
        if name != "amounts" or adapter.amounts:
            found[name] = {"type": "measure", "view": name, "least_spread": spread}
    return {name: term | {"by_rank": True, "doubled_past": 4} for name, term in found.items()}


def recipe(settings: Values, adapter: WindowAdapter) -> Recipe:
    views = adapter.views
    encoder = shaped(
        "graph", node_dim=NODE_DIM, edge_dim=0, measures=views, folded=[*range(*views["surprises"])]
    )
    encoder["mutual_information"] = settings["mutual_information"]
    plan = Plan((16, 2, None), usual_steps(settings, gin.INFOGRAPH_STEPS), batch_size=32)
    return Recipe(encoder, weighted(evidence(adapter), WEIGHTS), plan, margin=_MARGIN)

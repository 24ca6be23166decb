"""The settings, network and score for time windows."""

from dataclasses import dataclass
from typing import Any

from graphad.kinds.network.base import NetworkSettings
from graphad.kinds.network.window.adapter import WindowAdapter
from graphad.kinds.network.window.packed import NODE_DIM
from graphad.kinds.shared import gin
from graphad.model.recipe import WIDE, Plan, Recipe, shaped, usual_steps
from graphad.model.settings import Values


@dataclass(kw_only=True, eq=False, repr=False)
class WindowSettings(NetworkSettings):
    directed: bool = True
    window: Any = None
    time: str | None = None


def recipe(settings: Values, adapter: WindowAdapter) -> Recipe:
    def measure(name: str, weight: float, least_spread: float, **options: Any) -> dict[str, Any]:
        return {name: ranked("measure", weight, view=name, least_spread=least_spread, **options)}

    def ranked(type: str, weight: float, **options: Any) -> dict[str, Any]:
        return {"type": type, "weight": weight, "by_rank": True, "doubled_past": 4, **options}

    # Sources weigh most, as they are the ones that act. The terms with ``beyond`` vary much in
    # ordinary windows, and speak only when they are far out.
    terms = {
        "sphere": ranked("sphere", 0.25, least_spread=0.1),
        "volume": ranked("knn", 1, view="volume", k=WIDE, least_spread=0.15, beyond=3),
        **measure("new_source", 2, 1),
        **measure("busy_source", 1, 0.2),
        **measure("busy_pair", 1, 0.2),
        **measure("fan_out", 0.5, 1),
        **measure("busy_target", 0.25, 0.2),
        **measure("fan_in", 0.75, 1, beyond=3),
        **measure("new_target", 1, 1, beyond=3),
        **measure("new_pair", 1, 1, beyond=3),
        **measure("burst", 1.5, 0.4, beyond=3),
        **measure("strangers", 2, 0.4, beyond=3),
        **measure("time_of_day", 1.5, 0.4, beyond=3),
        **(measure("amounts", 2, 0.3, beyond=2) if adapter.amounts else {}),
    }
    views = adapter.views
    folded = [*range(*views["volume"]), *range(*views["surprises"])]
    encoder = shaped("graph", node_dim=NODE_DIM, edge_dim=0, measures=views, folded=folded)
    encoder["mutual_information"] = settings["mutual_information"]
    plan = Plan((16, 2, None), usual_steps(settings, gin.INFOGRAPH_STEPS), batch_size=32)
    return Recipe(encoder, terms, plan)

"""The settings, network and score for time windows."""

from dataclasses import dataclass
from typing import Any

from graphad.kinds import gin
from graphad.kinds.networks import NetworkSettings
from graphad.kinds.window.packed import NODE_DIM
from graphad.model.recipe import WIDE, Plan, Recipe, shaped, usual_steps
from graphad.model.settings import Values

MEANINGS = {
    "new_source": "a source that is seldom seen is busy",
    "busy_source": "a source is far busier than usual",
    "fan_out": "a source reaches unusually many targets",
    "new_target": "a target that is seldom seen is busy",
    "busy_target": "a target is far busier than usual",
    "fan_in": "a target is reached by unusually many sources",
    "new_pair": "a pair that is seldom seen is busy",
    "busy_pair": "a pair is far busier than usual",
    "burst": "a pair is far outside its own usual range",
    "strangers": "many of its pairs are seldom seen together",
    "time_of_day": "it is unusually busy or quiet for its time",
    "amounts": "a pair's total is far outside its usual range",
    "volume": "its numbers of events, pairs and nodes are unlike those of most {known} windows",
    "sphere": "its surprising pairs and its counts are, together, unlike those of {known} windows",
    # Only models of format 2 have this term.
    "embedding": "the graph of its surprising pairs is unlike those of {known} windows",
}
BASELINES: dict[str, dict[str, Any]] = {"count": {}, "iforest": {}, "lof": {}, "knn": {"k": 5}}


@dataclass(kw_only=True, eq=False, repr=False)
class WindowSettings(NetworkSettings):
    directed: bool = True
    window: Any = None
    time: str | None = None


def recipe(settings: Values, adapter: Any) -> Recipe:
    def reading(name: str, weight: float, least_spread: float, **options: Any) -> dict[str, Any]:
        return {name: ranked("reading", weight, view=name, least_spread=least_spread, **options)}

    def ranked(type: str, weight: float, **options: Any) -> dict[str, Any]:
        return {"type": type, "weight": weight, "by_rank": True, "doubled_past": 4, **options}

    # Sources weigh most, as they are the ones that act. The terms with ``beyond`` vary much in
    # ordinary windows, and speak only when they are far out.
    terms = {
        "sphere": ranked("sphere", 0.25, least_spread=0.1),
        "volume": ranked("spheres", 1, view="volume", k=WIDE, least_spread=0.15, beyond=3),
        **reading("new_source", 2, 1),
        **reading("busy_source", 1, 0.2),
        **reading("busy_pair", 1, 0.2),
        **reading("fan_out", 0.5, 1),
        **reading("busy_target", 0.25, 0.2),
        **reading("fan_in", 0.75, 1, beyond=3),
        **reading("new_target", 1, 1, beyond=3),
        **reading("new_pair", 1, 1, beyond=3),
        **reading("burst", 1.5, 0.4, beyond=3),
        **reading("strangers", 2, 0.4, beyond=3),
        **reading("time_of_day", 1.5, 0.4, beyond=3),
        **(reading("amounts", 2, 0.3, beyond=2) if adapter.amounts else {}),
    }
    views = adapter.views
    folded = [*range(*views["volume"]), *range(*views["surprises"])]
    encoder = shaped("graph", node_dim=NODE_DIM, edge_dim=0, measures=views, folded=folded)
    encoder["mutual_information"] = settings["mutual_information"]
    plan = Plan((16, 2, None), usual_steps(settings, gin.INFOGRAPH_STEPS), batch_size=32)
    return Recipe(encoder, terms, plan, suspect_share=0.1)

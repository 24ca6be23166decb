"""The settings, network and score for cases."""

from dataclasses import dataclass
from typing import Any

from graphad.graphs.structure import N_STRUCTURE_FEATURES
from graphad.kinds.network.base import NetworkSettings
from graphad.kinds.network.case.adapter import CaseAdapter
from graphad.kinds.network.case.shapes import MEASURES, N_MEMBER_COLUMNS
from graphad.kinds.shared.gin import INFOGRAPH_STEPS
from graphad.model.recipe import Plan, Recipe, Terms, Weights, shaped, usual_steps, weighted
from graphad.model.settings import Values

# By trials on both generators of benchmarks/cases.py.
WEIGHTS: Weights = {
    "sphere": (1, None),
    "edges": (3, None),
    "passed_on": (1, None),
    "cycle": (1, None),
    "density": (1, None),
}
# Real cases come in every strength, and leave no gap to find before them.
_TAIL_REACH = 2
# One case in a hundred would score this by chance, were the terms independent. Where most cases
# are only there to rank against, their own scores would set a far lower limit.
_LEAST_LIMIT = 12


@dataclass(kw_only=True, eq=False, repr=False)
class CaseSettings(NetworkSettings):
    directed: bool = True
    span: Any = None
    time: str | None = None


def recipe(settings: Values, adapter: CaseAdapter) -> Recipe:
    evidence: Terms = {"sphere": {"type": "sphere", "least_spread": 0.3, "by_rank": True}}
    evidence |= {
        name: {
            "type": "measure",
            "view": name,
            "least_spread": 1,
            "by_rank": True,
        }
        for name in MEASURES
    }
    views = adapter.views
    encoder = shaped(
        "graph",
        node_dim=N_STRUCTURE_FEATURES + N_MEMBER_COLUMNS,
        edge_dim=0,
        measures=views,
        folded=[*range(*views["shape"])],
    )
    encoder["mutual_information"] = settings["mutual_information"]
    plan = Plan((16, 2, None), usual_steps(settings, INFOGRAPH_STEPS), batch_size=32)
    return Recipe(
        encoder, weighted(evidence, WEIGHTS), plan, tail_reach=_TAIL_REACH, least_limit=_LEAST_LIMIT
    )

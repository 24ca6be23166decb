"""The settings, network and score for the nodes of one network."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from graphad.errors import SettingError
from graphad.graphs.sampled import FAN_OUTS
from graphad.kinds.networks import NetworkSettings
from graphad.model.recipe import DEFAULT_METHOD, WIDE, Plan, Recipe, term
from graphad.model.settings import Values

MEANINGS = {
    "shape": "its place in the network is unlike that of most {known} nodes",
    "cohesion": "its neighbours are unusually close-knit",
    "amounts": "the amounts on its edges are unlike those of most {known} nodes",
    "repeats": "it is linked to one other node unusually often",
    "total": "its total with one other node is unusually large",
    "attributes": "its attributes lie far from those of the nearest {known} nodes",
    "isolation": "its attributes set it apart from nearly all the others",
    "contrast": "its attributes lie far from its neighbours'",
    "affinity": "it has little in common with its neighbours",
    "embedding": "with its neighbours, it lies far from the nearest {known} nodes",
}
BASELINES: dict[str, dict[str, Any]] = {
    "degree": {},
    "oddball": {},
    "iforest": {},
    "lof": {},
    "knn": {"k": 5},
}
_DEFAULT, _PAPER = Plan((16, 1, 24), (150, 0, 0), 128), Plan((16, 2, 32), (100, 25, 150), 128)


@dataclass(kw_only=True, eq=False, repr=False)
class NodeSettings(NetworkSettings):
    directed: bool = False
    node_features: Sequence[str] | None = None


def depth(settings: Values) -> int:
    layers = (
        settings["layers"]
        or (_DEFAULT if settings["method"] == DEFAULT_METHOD else _PAPER).shape[1]
    )
    if layers > len(FAN_OUTS):
        raise SettingError(f"layers must be at most {len(FAN_OUTS)} for nodes, not {layers}")
    return int(layers)


def recipe(settings: Values, adapter: Any) -> Recipe:
    views, width = adapter.views, adapter.views["shape"][1]
    reading = partial(term, "reading", by_rank=True, doubled_past=5)
    near = partial(term, "spheres", by_rank=True, doubled_past=5, k=5, most_examples=2048)
    wide = partial(near, k=WIDE, most_examples=256)
    terms = {
        "embedding": near(0.6, view="projected", least_spread=0.1),
        "shape": wide(0.8, view="shape", whiten=[width, width], least_spread=0.15),
        "cohesion": reading(1, view="cohesion", least_spread=0.06),
    }
    if adapter.keep_repeats:
        terms["repeats"] = reading(1.5, view="most_repeats", least_spread=0.3, beyond=2)
    if adapter.amounts:
        terms["amounts"] = wide(3, view="amounts", least_spread=0.05)
        terms["total"] = reading(1.5, view="total", least_spread=0.4, beyond=2)
    if adapter.attributes.width:
        terms["attributes"] = near(0.6, view="attributes", least_spread=0.1)
        terms["isolation"] = wide(1, view="attributes", least_spread=0.1, beyond=2.5)
        terms["contrast"] = reading(1, view="contrast", least_spread=0.1)
    if adapter.attributes.width > 2:
        terms["affinity"] = reading(1.3, view="affinity", least_spread=0.03)
    encoder = {
        "type": "sampled_gin",
        "node_dim": views["affinity"] + 1,
        "mutual_information": settings["mutual_information"],
        "measures": views,
    }
    return Recipe(encoder, terms, _DEFAULT, _PAPER, 0.02)

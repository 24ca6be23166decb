"""The settings, network and score for rows of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from graphad.model.recipe import WIDE, Plan, Recipe, term
from graphad.model.settings import Settings, Values

MEANINGS = {
    "columns": "its values lie far from those of the nearest {known} rows",
    "isolation": "its values set it apart from nearly all the others",
    "relations": "its values break the usual relations between columns",
}


@dataclass(kw_only=True, eq=False, repr=False)
class TableSettings(Settings):
    features: Sequence[str] | None = None
    ignore: Sequence[str] | None = None


def recipe(settings: Values, adapter: Any) -> Recipe:
    terms = {
        "embedding": term("spheres", 0.5, view="projected", k=2),
        "columns": term("spheres", 4, view="inputs", k=2, rescale=True),
    }
    if settings["dirty"]:
        scaled = term("spheres", 2, view="inputs", rescale=True, logarithmic=True)
        terms = {
            "embedding": term("spheres", 0.5, view="projected", k=2, logarithmic=True),
            "columns": scaled | {"k": 10},
            "isolation": scaled | {"k": WIDE, "weight": 1.5},
        }
    elif settings["epochs"] != 0:
        terms["relations"] = term("reading", 0.5, view="rebuilding_error")
    encoder = {"type": "mlp", "input_dim": adapter.width, "odd": settings["method"] == "do2hsc"}
    plans = Plan((64, 2, 32), (600, 0, 0), 128), Plan((64, 2, 64), (300, 50, 150), 128)
    return Recipe(encoder, terms, *plans)

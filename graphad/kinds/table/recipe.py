"""The settings, network and score for rows of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from graphad.kinds.dense import row_recipe
from graphad.model.recipe import WIDE, Recipe, Terms, Weights, weighted
from graphad.model.settings import Settings, Values

MEANINGS = {
    "columns": "its values lie far from those of the nearest {known} rows",
    "isolation": "its values set it apart from nearly all the others",
    "relations": "its values break the usual relations between columns",
}
EVIDENCE: Terms = {
    "sphere": {"type": "sphere"},
    "columns": {"type": "spheres", "view": "inputs", "k": 2, "rescale": True},
    "isolation": {"type": "spheres", "view": "inputs", "k": WIDE, "rescale": True},
}
# By benchmarks/weights.py.
_CLEAN: Weights = {"sphere": (1, None), "columns": (1, None)}
_DIRTY: Weights = {"sphere": (1, None), "isolation": (1, None)}


@dataclass(kw_only=True, eq=False, repr=False)
class TableSettings(Settings):
    features: Sequence[str] | None = None
    ignore: Sequence[str] | None = None


def recipe(settings: Values, adapter: Any) -> Recipe:
    terms = weighted(EVIDENCE, _DIRTY if settings["dirty"] else _CLEAN)
    return row_recipe(settings, adapter.width, terms)

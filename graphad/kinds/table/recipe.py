"""The settings, network and score for rows of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from graphad.kinds.dense import row_recipe
from graphad.model.recipe import WIDE, Recipe, Terms, Weights, weighted
from graphad.model.settings import Settings, Values

MEANINGS = {
    "sphere": "it has values, or a mix of them, that {known} rows hardly have",
    "columns": "its values lie far from those of the nearest {known} rows",
    "isolation": "its values set it apart from nearly all the others",
    # Only models of formats 1 and 2 have this term.
    "relations": "its values break the usual relations between columns",
}
# By benchmarks/weights.py.
_CLEAN: Weights = {"sphere": (1, None), "columns": (1, None)}
_DIRTY: Weights = {"sphere": (1, None), "columns": (2, None), "isolation": (2, None)}


@dataclass(kw_only=True, eq=False, repr=False)
class TableSettings(Settings):
    features: Sequence[str] | None = None
    ignore: Sequence[str] | None = None


def evidence(dirty: bool) -> Terms:
    """In a pile the nearest rows may be anomalies too, so more of them are looked at."""
    near: dict[str, Any] = {
        "type": "spheres",
        "view": "inputs",
        "rescale": True,
        "logarithmic": dirty,
    }
    found: Terms = {"sphere": {"type": "sphere"}, "columns": near | {"k": 10 if dirty else 2}}
    return found | {"isolation": near | {"k": WIDE}} if dirty else found


def recipe(settings: Values, adapter: Any) -> Recipe:
    terms = weighted(evidence(settings["dirty"]), _DIRTY if settings["dirty"] else _CLEAN)
    return row_recipe(settings, adapter.width, terms)

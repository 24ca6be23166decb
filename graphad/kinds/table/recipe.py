"""The settings, network and score for rows of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from graphad.kinds.shared.dense import row_recipe
from graphad.kinds.table.adapter import TableAdapter
from graphad.model.recipe import WIDE, Recipe, Terms, Weights, weighted
from graphad.model.settings import Settings, Values

# By benchmarks/weights.py.
CLEAN_WEIGHTS: Weights = {"sphere": (1, None), "columns": (1, None)}
DIRTY_WEIGHTS: Weights = {"sphere": (1, None), "columns": (2, None), "isolation": (2, None)}


@dataclass(kw_only=True, eq=False, repr=False)
class TableSettings(Settings):
    features: Sequence[str] | None = None
    ignore: Sequence[str] | None = None


def evidence(dirty: bool) -> Terms:
    """List what can be measured of rows.

    In a pile the nearest rows may be anomalies too, so more of them are looked at.
    """
    near: dict[str, Any] = {
        "type": "knn",
        "view": "inputs",
        "rescale": True,
        "logarithmic": dirty,
    }
    terms: Terms = {"sphere": {"type": "sphere"}, "columns": near | {"k": 10 if dirty else 2}}
    return terms | {"isolation": near | {"k": WIDE}} if dirty else terms


def recipe(settings: Values, adapter: TableAdapter) -> Recipe:
    terms = weighted(
        evidence(settings["dirty"]), DIRTY_WEIGHTS if settings["dirty"] else CLEAN_WEIGHTS
    )
    return row_recipe(settings, adapter.width, terms)

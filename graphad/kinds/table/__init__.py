"""Rows of a table."""

from typing import Any

from graphad.arrays import Array
from graphad.kinds.dense import ARRAY_BASELINES
from graphad.kinds.table import drawing, recipe, statements
from graphad.kinds.table.adapter import TableAdapter
from graphad.model.kind import Kind
from graphad.model.privacy import least_count
from graphad.model.settings import Values

_MOST_COLUMNS_KEPT = 512


class TableKind(Kind):
    name, plural, family = "table", "table rows", "table rows"
    settings, meanings = recipe.TableSettings, recipe.MEANINGS
    baselines, usual_baselines = ARRAY_BASELINES | {"knn": {"k": 5}}, ("knn", "iforest")
    piles_are_whole = True
    # The corners of a grid of ratings lie past the normal limit, and a wild row much further.
    wild_reach = 3
    setting_hint = "if these rows are edges, name their --source, --target and --group"
    recipe = staticmethod(recipe.recipe)
    explain = staticmethod(statements.explain)
    illustrate = staticmethod(drawing.illustrate)

    def points(self, model: Any, packed: Any) -> Array:
        return (
            packed.values
            if packed.values.shape[1] <= _MOST_COLUMNS_KEPT
            else super().points(model, packed)
        )

    def is_compact(self, model: Any, packed: Any) -> bool:
        return packed.values.shape[1] > _MOST_COLUMNS_KEPT and super().is_compact(model, packed)

    def adapter(self, settings: Values) -> TableAdapter:
        wanted, unwanted = settings["features"] or [], settings["ignore"] or []
        return TableAdapter(wanted, unwanted, settings["dirty"], least_count(settings))

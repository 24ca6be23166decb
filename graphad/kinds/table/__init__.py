"""Rows of a table."""

from graphad.kinds.base import Kind
from graphad.kinds.shared.dense import PackedArrays
from graphad.kinds.table import recipe
from graphad.kinds.table.adapter import TableAdapter
from graphad.kinds.table.wording import WORDING
from graphad.model.embedder import Embedder
from graphad.model.model import Model
from graphad.model.privacy import least_count
from graphad.model.settings import Values
from graphad.support.arrays import Array

_MOST_COLUMNS_KEPT = 512


class TableKind(Kind):
    name, plural, family = "table", "table rows", "table rows"
    settings, wording = recipe.TableSettings, WORDING
    # The corners of a grid of ratings lie past the normal limit, and a wild row much further.
    wild_reach = 3
    recipe = staticmethod(recipe.recipe)

    def points(self, embedder: Embedder, packed: PackedArrays) -> Array:
        if packed.values.shape[1] > _MOST_COLUMNS_KEPT:
            return super().points(embedder, packed)
        return packed.values

    def unit_distance(self, model: Model[TableAdapter], points: Array) -> float:
        if model.adapter.width > _MOST_COLUMNS_KEPT:
            return super().unit_distance(model, points)
        return points.shape[1] ** 0.5

    def adapter(self, settings: Values) -> TableAdapter:
        wanted, unwanted = settings["features"] or [], settings["ignore"] or []
        return TableAdapter(wanted, unwanted, settings["dirty"], least_count(settings))

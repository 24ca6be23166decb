"""Rows of a table."""

from graphad.kinds.dense import ARRAY_BASELINES
from graphad.kinds.table import drawing, recipe, statements
from graphad.kinds.table.adapter import TableAdapter
from graphad.model.kind import Kind
from graphad.model.settings import Values


class TableKind(Kind):
    name, plural, family = "table", "table rows", "table rows"
    settings, meanings = recipe.TableSettings, recipe.MEANINGS
    baselines, usual_baselines = ARRAY_BASELINES | {"knn": {"k": 5}}, ("knn", "iforest")
    piles_are_whole = True
    setting_hint = "if these rows are edges, name their --source, --target and --group"
    recipe = staticmethod(recipe.recipe)
    explain = staticmethod(statements.explain)
    illustrate = staticmethod(drawing.illustrate)

    def adapter(self, settings: Values) -> TableAdapter:
        return TableAdapter(settings["features"] or [], settings["ignore"] or [], settings["dirty"])

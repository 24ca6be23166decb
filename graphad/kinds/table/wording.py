"""What explanations and reports say about a table row."""

from graphad.kinds.shared.wording import Wording
from graphad.kinds.table.drawing import illustrate
from graphad.kinds.table.statements import explain

_MEANINGS = {
    "sphere": "it has values, or a mix of them, that {known} rows hardly have",
    "columns": "its values lie far from those of the nearest {known} rows",
    "isolation": "its values set it apart from nearly all the others",
}

WORDING = Wording(
    explain,
    illustrate,
    _MEANINGS,
    setting_hint="if these rows are edges, name their --source, --target and --group",
)

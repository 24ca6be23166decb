"""Explain a row's score by how far it falls when one column is given a usual value."""

from collections.abc import Callable

import numpy as np

from graphad.explaining.explanation import Explanation
from graphad.inputs.columns import Column, as_text
from graphad.inputs.tables import TableAdapter
from graphad.records import Array, Row, offsets_of

_MOST_TRIALS = 8
_NOTABLE_SHARE = 0.25


def _usual_features(column: Column) -> Array:
    if column.kind == "category":
        return np.eye(column.width)[: min(len(column.categories), 4 * _MOST_TRIALS)]
    low, high = column.usual or [0, 0]
    values = np.append(np.linspace(low, high, _MOST_TRIALS - 1), column.median)
    return ((values - column.centre) / (column.scale or np.inf))[:, None]


def _is_usual(column: Column, cell: Array) -> bool:
    if column.kind == "category":
        return not column.encode(cell).features[0, -1]
    return bool(column.usual) and column.usual[0] <= column.numbers(cell)[0] <= column.usual[1]


def explain_row(
    found: Explanation,
    row: Row,
    features: Array,
    score: Callable[[Array], Array],
    adapter: TableAdapter,
) -> None:
    starts, trials = offsets_of([column.width for column in adapter.columns]), []
    for column, start in zip(adapter.columns, starts, strict=False):
        usual = _usual_features(column)
        trials.append(np.tile(features, (len(usual), 1)))
        trials[-1][:, start : start + column.width] = usual
    lowest = np.minimum.reduceat(
        score(np.concatenate(trials)), offsets_of(list(map(len, trials)))[:-1]
    )
    found.node_scores = falls = np.maximum(found.anomaly_score - lowest, 0)
    cells = adapter.cells([row])
    for at in np.argsort(-falls, kind="stable")[:3].tolist():
        if falls[at] > _NOTABLE_SHARE * falls.max():
            column = adapter.columns[at]
            found.top_nodes.append(column.name)
            remedy = "a usual value"
            if _is_usual(column, cells[at]):
                remedy = "that is odd only beside its other values, and another"
            found._say(
                f"{column.name} is {as_text(cells[at][0])[:40] or 'missing'} (usual: "
                f"{column.usual_range}); {remedy} would lower the score by {falls[at]:.3g}",
                True,
            )

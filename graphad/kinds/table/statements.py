"""Explain a row's score by how far it falls when one column is given a usual value."""

from typing import Any

import numpy as np

from graphad.arrays import Array, offsets_of
from graphad.kinds.columns import Column
from graphad.kinds.dense import PackedArrays
from graphad.model.explanation import Case, Explanation
from graphad.records import as_text

_MOST_TRIALS = 8
_NOTABLE_SHARE = 0.25


def _usual_features(column: Column) -> Array:
    if column.kind == "category":
        return column.slots[:-1][column.slots.diagonal()[:-1] == 1][: 4 * _MOST_TRIALS]
    low, high = column.usual or [0, 0]
    values = np.append(np.linspace(low, high, _MOST_TRIALS - 1), column.median)
    return column.standardised(values)[:, None]


def _is_usual(column: Column, cell: Array) -> bool:
    if column.kind == "category":
        return column.encode(cell).features[0, :-1].sum() == 1
    return bool(column.usual) and column.usual[0] <= column.numbers(cell)[0] <= column.usual[1]


def explain(model: Any, case: Case, found: Explanation) -> None:
    def score(rows: Array) -> Array:
        own = None if case.identities is None else np.repeat(case.identities, len(rows))
        return model.scores(PackedArrays(rows.astype(np.float32)), own)

    adapter, features = model.adapter, case.packed.values[0]
    starts, trials = offsets_of([column.width for column in adapter.columns]), []
    for column, start in zip(adapter.columns, starts, strict=False):
        usual = _usual_features(column)
        trials.append(np.tile(features, (len(usual), 1)))
        trials[-1][:, start : start + column.width] = usual
    lowest = np.minimum.reduceat(
        score(np.concatenate(trials)), offsets_of(list(map(len, trials)))[:-1]
    )
    found.node_scores = falls = np.maximum(found.anomaly_score - lowest, 0)
    cells = adapter.cells([case.sample])
    for at in np.argsort(-falls, kind="stable")[:3].tolist():
        if falls[at] > _NOTABLE_SHARE * falls.max():
            column = adapter.columns[at]
            found.top_nodes.append(column.name)
            remedy = "a usual value"
            if _is_usual(column, cells[at]):
                remedy = "that is odd only beside its other values, and another"
            found._say(
                f"{column.name} is {as_text(cells[at].tolist()[0])[:40] or 'missing'} (usual: "
                f"{column.usual_range}); {remedy} would lower the score by {falls[at]:.3g}",
                True,
            )
    found._add_neighbours(model.reference, case)

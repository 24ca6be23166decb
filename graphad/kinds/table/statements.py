"""Explain a row's score by how far it falls when one column is given a usual value."""

from collections.abc import Callable

import numpy as np

from graphad.features.columns import Column
from graphad.kinds.shared.dense import PackedArrays
from graphad.kinds.shared.explanation import Explanation, Subject
from graphad.kinds.shared.statements import add_neighbours, say
from graphad.kinds.table.adapter import TableAdapter
from graphad.model.model import Model
from graphad.support.arrays import Array, offsets_of
from graphad.support.text import as_text

_MOST_TRIALS = 8
_NOTABLE_SHARE = 0.25
_LOWER = "lower the score by"


def _usual_features(column: Column) -> Array:
    if column.kind == "category":
        usual = column.slots[:-1][column.slots.diagonal()[:-1] == 1]
        return usual[: 4 * _MOST_TRIALS] if len(usual) else column.slots
    low, high = column.usual or [0, 0]
    values = np.append(np.linspace(low, high, _MOST_TRIALS - 1), column.median)
    return column.standardised(values)[:, None]


def _is_usual(column: Column, cell: Array) -> bool:
    if column.kind == "category":
        return column.encode(cell).features[0, :-1].sum() == 1
    return bool(column.usual) and column.usual[0] <= column.numbers(cell)[0] <= column.usual[1]


def _falls_alone(features: Array, columns: list[Column], score: Callable[[Array], Array]) -> Array:
    """Measure how far the score falls when one column is given the best of its usual values."""
    starts, trials = offsets_of([column.width for column in columns]), []
    for column, start in zip(columns, starts, strict=False):
        usual = _usual_features(column)
        trials.append(np.tile(features, (len(usual), 1)))
        trials[-1][:, start : start + column.width] = usual
    scores = score(np.concatenate([*trials, features[None]]))
    lowest = np.minimum.reduceat(scores[:-1], offsets_of(list(map(len, trials)))[:-1])
    return np.maximum(scores[-1] - lowest, 0)


def _falls_together(
    features: Array, donor: Array, columns: list[Column], score: Callable[[Array], Array]
) -> Array:
    """Share out the fall to a normal row's score, by trading each column both ways between them.

    Where related columns are off together, mending one breaks their relation and helps nothing.
    """
    owners = np.repeat(np.arange(len(columns)), [column.width for column in columns])
    traded = owners == np.arange(-1, len(columns))[:, None]
    mended, spoiled = (
        score(np.where(traded, *pair)) for pair in ((donor, features), (features, donor))
    )
    shares = np.maximum(mended[0] - mended[1:] + spoiled[1:] - spoiled[0], 0)
    return shares / (shares.sum() or 1) * max(mended[0] - spoiled[0], 0)


def _normal_row(model: Model[TableAdapter], features: Array) -> Array:
    """Return the nearest row of the reference set, or one of medians if the model kept none."""
    reference = model.memory.reference_sample
    if not isinstance(reference, PackedArrays):
        return np.concatenate([_usual_features(column)[-1] for column in model.adapter.columns])
    distances = np.linalg.norm(reference.values - features, axis=1)
    return reference.values[np.where(distances > 0, distances, np.inf).argmin()]


def explain(
    model: Model[TableAdapter], subject: Subject[PackedArrays], explanation: Explanation
) -> None:
    def score(rows: Array) -> Array:
        hashes = subject.content_hashes
        left_out = None if hashes is None else np.repeat(hashes, len(rows))
        return model.scores(PackedArrays(rows.astype(np.float32)), left_out)

    columns, features = model.adapter.columns, subject.packed.values[0]
    alone = _falls_alone(features, columns, score)
    together = _falls_together(features, _normal_row(model, features), columns, score)
    is_joint = alone.max() < together.sum() / 2
    explanation.node_scores = falls = together if is_joint else alone
    cells = model.adapter.cells([subject.sample])
    for at in np.argsort(-falls, kind="stable")[:3].tolist():
        if falls[at] > _NOTABLE_SHARE * falls.max():
            explanation.top_nodes.append(columns[at].name)
            remedy = f"a usual value would {_LOWER}"
            if is_joint:
                remedy = "the score comes from several columns together, and its share is"
            elif _is_usual(columns[at], cells[at]):
                remedy = f"that is odd only beside its other values, and another would {_LOWER}"
            value = as_text(cells[at].tolist()[0])[:40] or "missing"
            fact = f"{columns[at].name} is {value} (usual: {columns[at].usual_range})"
            say(explanation, f"{fact}; {remedy} {falls[at]:.3g}", causes_score=True)
    add_neighbours(explanation, model.memory.overview, subject)

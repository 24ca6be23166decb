"""Show the columns that add most to a row's score."""

from typing import Any

from graphad.kinds.shared.explanation import Explanation
from graphad.kinds.shared.wording import Illustration, Sheet
from graphad.kinds.table.adapter import TableAdapter
from graphad.model.model import Model
from graphad.readers.tables.rows import Rows
from graphad.support.text import as_text

_MOST_BARS, _MOST_VALUES = 5, 60


def illustrate(model: Model[TableAdapter], sample: Any, explanation: Explanation) -> Illustration:
    # Two columns may account for the same part, so their falls are scaled to the score.
    falls = explanation.node_scores
    shares = falls * min(max(explanation.anomaly_score, 0) / (falls.sum() or 1), 1)
    named = zip((column.name for column in model.adapter.columns), shares.tolist(), strict=True)
    largest = sorted(named, key=lambda pair: -pair[1])[:_MOST_BARS]
    names = sample.columns or [f"x{at}" for at in range(len(sample.values))]
    positions = list(model.adapter.positions(Rows.of([sample])))
    row = Sheet(
        ["id", *names],
        [[explanation.id, *sample.values]],
        set(names).difference(names[at] for at in positions),
    )
    values = [
        (names[at], as_text(sample.values[at])[:40] or "missing") for at in positions[:_MOST_VALUES]
    ]
    return Illustration(
        bars=[bar for bar in largest if bar[1] > 0], exports={"rows.csv": row}, values=values
    )

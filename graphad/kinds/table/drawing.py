"""Show the columns that add most to a row's score."""

from typing import Any

from graphad.kinds.shared.explanation import Explanation
from graphad.kinds.shared.wording import Illustration, Sheet
from graphad.kinds.table.adapter import TableAdapter
from graphad.model.model import Model
from graphad.readers.tables.rows import Rows


def illustrate(model: Model[TableAdapter], sample: Any, explanation: Explanation) -> Illustration:
    named = zip(
        (c.name for c in model.adapter.columns), explanation.node_scores.tolist(), strict=True
    )
    largest = sorted(named, key=lambda pair: -pair[1])[:5]
    names = sample.columns or [f"x{at}" for at in range(len(sample.values))]
    used = [names[at] for at in model.adapter.positions(Rows.of([sample]))]
    row = Sheet(["id", *names], [[explanation.id, *sample.values]], set(names).difference(used))
    return Illustration(bars=[bar for bar in largest if bar[1] > 0], exports={"rows.csv": row})

"""Show the columns that add most to a row's score."""

from typing import Any

from graphad.model.explanation import Explanation
from graphad.model.kind import Illustration, Sheet
from graphad.readers.tables.rows import Rows


def illustrate(model: Any, sample: Any, found: Explanation) -> Illustration:
    named = zip((c.name for c in model.adapter.columns), found.node_scores.tolist(), strict=True)
    largest = sorted(named, key=lambda pair: -pair[1])[:5]
    names = sample.columns or [f"x{at}" for at in range(len(sample.values))]
    used = [names[at] for at in model.adapter.positions(Rows.of([sample]))]
    row = Sheet(["id", *names], [[found.id, *sample.values]], set(names).difference(used))
    return Illustration(bars=[bar for bar in largest if bar[1] > 0], exports={"rows.csv": row})

"""Show the columns that add most to a row's score."""

from typing import Any

from graphad.model.explanation import Explanation
from graphad.model.kind import Illustration


def illustrate(model: Any, sample: Any, found: Explanation) -> Illustration:
    named = zip((c.name for c in model.adapter.columns), found.node_scores.tolist(), strict=True)
    largest = sorted(named, key=lambda pair: -pair[1])[:5]
    return Illustration(bars=[(name, fall / largest[0][1]) for name, fall in largest if fall > 0])

"""Draw a window's most surprising pairs, from sources on the left to targets on the right."""

from typing import Any

import numpy as np
import pandas as pd

from graphad.kinds.network.base import edge_sheet
from graphad.kinds.network.window.adapter import WindowAdapter
from graphad.kinds.network.window.statements import Window
from graphad.kinds.shared.diagram import draw_diagram
from graphad.kinds.shared.explanation import Explanation
from graphad.kinds.shared.wording import Illustration
from graphad.model.model import Model

_MOST_DRAWN = 7


def illustrate(model: Model[WindowAdapter], sample: Any, explanation: Explanation) -> Illustration:
    window, (stream, position) = Window(model.adapter, *sample), sample
    pairs = window.parties["pair"]
    if pairs.empty:
        return Illustration([], size=0)
    drawn = pairs.iloc[window.top_pairs(_MOST_DRAWN, explanation.parts)]
    (tails, sources), (heads, targets) = (pd.factorize(drawn[end]) for end in ("source", "target"))
    layout = [
        (side, (at + 0.5) / len(nodes) - 0.5)
        for side, nodes in ((-0.5, sources), (0.5, targets))
        for at in range(len(nodes))
    ]
    # Where the cause is the count of the whole window, no pair is to blame.
    of_pairs = max(explanation.parts, key=explanation.parts.__getitem__) not in ("volume", "lull")
    is_top = np.isin(np.arange(len(layout)), [0, len(sources)]) & of_pairs
    amounts = [at for at, amount in enumerate(model.adapter.amounts) if amount.adds_up]
    picture = draw_diagram(
        np.column_stack([tails, heads + len(sources)]),
        dict(enumerate(stream.network.names([*sources, *targets]))),
        is_top,
        is_top * 1.0,
        drawn[[*amounts, "size"][0]].to_numpy(),
        model.adapter.directed,
        np.array(layout),
        odd_edge=0 if of_pairs else None,
    )
    numbers = f"total {model.adapter.amounts[amounts[0]].column}" if amounts else window.noun
    caption = (
        f"the {len(drawn)} most surprising of its {len(pairs):,} pairs; lines show their {numbers}"
    )
    rows = stream.rows_of(np.array([position]))
    sheet = edge_sheet(stream.network, rows, explanation.id, model.adapter.amounts, stream.timeline)
    size = len(np.unique(pairs[["source", "target"]]))
    return Illustration([(picture, caption)], size=size, exports={"edges.csv": sheet})

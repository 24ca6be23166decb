"""Draw a node among its most notable neighbours."""

from typing import Any

import numpy as np
import pandas as pd

from graphad.kinds.network.base import edge_sheet, event_noun
from graphad.kinds.network.node.adapter import NodeAdapter
from graphad.kinds.network.node.statements import Account
from graphad.kinds.shared.diagram import draw_diagram
from graphad.kinds.shared.explanation import Explanation
from graphad.kinds.shared.wording import Illustration
from graphad.model.model import Model

_MOST_DRAWN = 10


def illustrate(model: Model[NodeAdapter], sample: Any, explanation: Explanation) -> Illustration:
    account = Account(model.adapter, *sample)
    network, degree = account.network, len(account.partners)
    nodes = pd.Index([account.node, *account.partners.index[:_MOST_DRAWN]])
    amounts = [at for at, amount in enumerate(model.adapter.amounts) if amount.adds_up]
    totals: dict[tuple[int, int], float] = {}
    for side, edges in enumerate(account.edges):
        drawn = edges[edges["other"].isin(nodes)].groupby("other")[[*amounts, "events"][0]].sum()
        for other, total in zip(nodes.get_indexer(drawn.index).tolist(), drawn, strict=True):
            totals[(other, 0) if account.wording(side)[0] == "received" else (0, other)] = total
    turns = 2 * np.pi * (np.arange(len(nodes) - 1) + 0.25) / max(len(nodes) - 1, 1)
    is_centre = np.arange(len(nodes)) == 0
    picture = draw_diagram(
        np.array([*totals], int).reshape(-1, 2),
        dict(enumerate(network.names(nodes))),
        is_centre,
        is_centre * 1.0,
        np.array([*totals.values()]) if amounts or max(totals.values(), default=0) > 1 else None,
        account.wording(0)[0] != "has",
        np.vstack([[0, 0], np.column_stack([np.cos(turns), np.sin(turns)]) / 2]),
        _among(account, nodes),
    )
    caption = f"with its {degree:,} neighbour{'s' * (degree != 1)}"
    if degree > _MOST_DRAWN:
        caption = f"with the {_MOST_DRAWN} most notable of its {degree:,} neighbours"
    if amounts:
        caption += f"; lines show their total {model.adapter.amounts[amounts[0]].column}"
    elif max(totals.values(), default=0) > 1:
        caption += f"; numbers count {event_noun(network)}"
    rows = np.unique(pd.concat(account.edges)["row"])
    exports = {"edges.csv": edge_sheet(network, rows, explanation.id, model.adapter.amounts)}
    return Illustration([(picture, caption)], size=degree, exports=exports)  # type: ignore[arg-type]


def _among(account: Account, nodes: pd.Index) -> list[tuple[int, int]]:
    """The links between the neighbours that are drawn."""
    shape = account.network.shape
    return [
        (at, other)
        for at, node in enumerate(nodes)
        for other in nodes.get_indexer(
            shape.sources[slice(*shape.starts[node : node + 2])]
        ).tolist()
        if 0 < at < other
    ]

"""Draw a case: its members with their amounts, and a timeline of its edges."""

from typing import Any

import numpy as np
import pandas as pd

from graphad.kinds.network.base import MOST_EXPORTED_EDGES, edge_sheet
from graphad.kinds.network.calendar import Calendar
from graphad.kinds.network.case.adapter import CaseAdapter
from graphad.kinds.network.case.statements import Case
from graphad.kinds.shared.diagram import draw_diagram, draw_timeline
from graphad.kinds.shared.explanation import Explanation
from graphad.kinds.shared.wording import Illustration
from graphad.model.model import Model
from graphad.support.arrays import Array

_MOST_DRAWN, _MOST_NAMED = 60, 14


def _circle(size: int) -> Array:
    turns = 2 * np.pi * np.arange(size) / size
    return np.column_stack([np.sin(turns), -np.cos(turns)]) / 2


def _in_columns(pairs: Array, size: int) -> Array:
    """Put pure senders on the left, pure receivers on the right, and the others between."""
    sends, receives = (np.isin(np.arange(size), end) for end in pairs.T)
    columns = pd.Series(receives.astype(float) - sends)
    rows = (columns.groupby(columns).cumcount() + 0.5) / columns.groupby(columns).transform("size")
    return np.column_stack([columns / 2, rows - 0.5])


def _diagram(case: Case) -> tuple[str, str]:
    kept = np.sort(np.argsort(-case.excesses, kind="stable")[:_MOST_DRAWN])
    pairs = case.shapes.pairs
    pairs = pairs[pairs["tail"].isin(kept) & pairs["head"].isin(kept)]
    ends, excesses = np.searchsorted(kept, pairs[["tail", "head"]].to_numpy()), case.excesses[kept]
    columns = _in_columns(ends, len(kept))
    layout: Array | None = columns
    if case.shapes.patterns()[0] == "cycle" or (columns[:, 0] == 0).mean() > 0.9:
        layout = _circle(len(kept))
    elif (columns[:, 0] == 0).sum() > 1 and (columns[ends, 0] == 0).all(1).any():
        layout = None
    named = np.argsort(-excesses, kind="stable")[:_MOST_NAMED]
    amount = case.ledger.amount
    totals = pairs["value"] if amount else pairs["events"] if pairs["events"].max() > 1 else None
    picture = draw_diagram(
        ends,
        {int(at): case.names[kept[at]] for at in named},
        excesses >= 0.8 * excesses.max(),
        excesses / excesses.max(),
        None if totals is None else totals.to_numpy(),
        case.ledger.directed,
        layout,
    )
    size = len(case.members)
    caption = f"{len(kept)} of its {size:,} members" if len(kept) < size else f"its {size} members"
    return picture, caption + (
        ""
        if totals is None
        else f"; lines show their {f'total {amount.column}' if amount else case.noun}"
    )


def _timeline(case: Case, calendar: Calendar) -> tuple[str, str]:
    edges, amount = case.edges[:MOST_EXPORTED_EDGES], case.ledger.amount
    heights = edges["amount" if amount else "events"].fillna(0).to_numpy()
    first, last = calendar.spell(edges["seconds"].to_numpy()[[0, -1]])
    title = amount.column if amount else case.noun
    return draw_timeline(
        edges["seconds"].to_numpy(), heights, first, last
    ), f"when each edge happened, and its {title}"


def illustrate(model: Model[CaseAdapter], sample: Any, explanation: Explanation) -> Illustration:
    case = Case(*sample)
    ledger, pictures = case.ledger, [_diagram(case)]
    if ledger.timeline and len(case.edges) > 1:
        pictures.append(_timeline(case, ledger.timeline.calendar))
    amounts = [ledger.amount] if ledger.amount else []
    sheet = edge_sheet(
        ledger.network.without_edge_columns(*(ledger.timeline.columns if ledger.timeline else ())),
        case.edges["row"].to_numpy(),
        explanation.id,
        amounts,
        ledger.timeline,
    )
    return Illustration(
        [*pictures],
        notation={"members": ", ".join(case.names[:MOST_EXPORTED_EDGES])},
        series=case.shapes.patterns()[0],
        size=len(case.members),
        exports={"edges.csv": sheet},
    )

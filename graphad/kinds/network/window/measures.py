"""Sum up the surprises of a window's parties in a few measures."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from graphad.kinds.network.calendar import HOUR, WEEK
from graphad.kinds.network.window.history import History, Surprise
from graphad.kinds.network.window.parties import Parties, greatest_by_window, sums_by_window
from graphad.kinds.network.window.past import Past, Windows
from graphad.readers.times import DAY
from graphad.support.arrays import Array

# Each measure is the greatest, over the parties of some sorts in a window, of one sort of surprise.
Measures = Mapping[str, tuple[Sequence[str], str]]
MEASURES: Measures = {
    "new_source": (("source",), "novelty"),
    "busy_pair": (("pair",), "surge"),
    "busy_target": (("target",), "surge"),
    "fan": (("fan_out", "fan_in"), "deviation"),
}
_USUAL_DEVIATION, _SELDOM = 2, np.log(5)
# A node is on schedule if this share of its events are in pairs that are.
_SCHEDULED_SHARE = 0.8


def _is_same_occasion(times: Array, others: Array, length: int) -> Array:
    """Say whether two windows lie whole weeks apart, or on the same day of different months."""
    slack, gaps = (length if length <= HOUR else 0), np.abs(times - others)
    days = [(moments // DAY).astype("M8[D]") for moments in (times, others)]
    is_same = (gaps + slack) % WEEK <= 2 * slack
    for shift in np.array([0, 1], "m8[D]"):
        # With the shift, the last day of a month is the first of the next.
        first, second = (day + shift - (day + shift).astype("M8[M]") for day in days)
        is_same |= (first == second) & (gaps > WEEK)
    return is_same & (gaps > DAY)


def _scheduled_pairs(past: Past, windows: Windows, surprise: Surprise) -> Array:
    """Mark the pairs that do what they did on like occasions, such as a payday."""
    # A pair that is in most windows is at the same point of the week by chance.
    is_candidate = (
        (surprise.seen > 0) & (surprise.rarity > _SELDOM) & (surprise.deviation < _USUAL_DEVIATION)
    )
    rows, length = windows.parties["pair"][is_candidate], past.length
    times, spans = (
        windows.times[rows["window"]],
        past.histories["pair"].spans_of(rows["key"].to_numpy()).T,
    )
    is_daily = (np.abs(times - spans) + length) % DAY <= 2 * length
    is_daily = is_daily.all(0) & (surprise.seen[is_candidate] > 2) & (length <= HOUR)
    is_scheduled = is_candidate.copy()
    is_scheduled[is_candidate] = is_daily | np.any(
        [_is_same_occasion(times, end, length) for end in spans], 0
    )
    return is_scheduled


def _scheduled_nodes(windows: Windows, scheduled: pd.DataFrame, end: str) -> Array:
    ends, nodes = [end] if windows.directed else ["source", "target"], windows.parties[end]
    sizes = pd.concat(
        scheduled.set_index(["window", name])["size"].rename_axis(["window", end]) for name in ends
    )
    totals = (
        sizes.groupby(level=[0, 1])
        .sum()
        .reindex(pd.MultiIndex.from_frame(nodes[["window", end]]), fill_value=0)
    )
    return totals.to_numpy() >= _SCHEDULED_SHARE * nodes["size"].to_numpy()


def unexpected(past: Past, windows: Windows) -> dict[str, Surprise]:
    """Judge each party, less what a schedule accounts for."""
    surprises, parties = past.surprises(windows, hides=True), windows.parties
    excused = {"pair": _scheduled_pairs(past, windows, surprises["pair"])}
    for end, fan in (("source", "fan_out"), ("target", "fan_in")):
        excused[end] = excused[fan] = _scheduled_nodes(
            windows, parties["pair"][excused["pair"]], end
        )
    return surprises | {
        sort: surprises[sort].excusing(marks, past.histories[sort].priors[2])
        for sort, marks in excused.items()
    }


def greatest_surprises(
    measures: Measures, parties: Parties, surprises: dict[str, Surprise], size: int
) -> list[Array]:
    return [
        np.max(
            [
                greatest_by_window(parties[sort], getattr(surprises[sort], name), size)
                for sort in sorts
            ]
            or [np.zeros(size)],
            0,
        )
        for sorts, name in measures.values()
    ]


def oddest_amount(parties: Parties) -> Measures:
    return {"amounts": ([sort for sort in parties if sort.startswith("amount")], "distance")}


def strangeness(pairs: pd.DataFrame, surprise: Surprise, history: History, size: int) -> Array:
    """Measure how much more seldom each window's pairs are seen than most pairs are."""
    excesses = sums_by_window(pairs, surprise.rarity - history.priors[2], size)
    return excesses / np.sqrt(sums_by_window(pairs, None, size).clip(min=1))

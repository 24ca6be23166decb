"""The numbers on a network's edges: which to use, and on what scale."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from graphad.arrays import Array
from graphad.errors import InputError, listed
from graphad.kinds.columns import read_numbers
from graphad.readers.graphs.labels import as_texts
from graphad.readers.graphs.network import Network
from graphad.readers.tables.names import TIME_NAMES, USUAL_NAMES, is_index_name
from graphad.records import is_id_name, plain_name

_NOT_AMOUNTS = {*TIME_NAMES, *USUAL_NAMES["label_column"], *USUAL_NAMES["group"], "key"}
_LAST_WORDS_OF_OTHERS = re.compile(
    r"time|timestamp|date|day|month|year|hour|step|at|port|code|zip|mcc|number|no|label|(tx|txn)?id"
)
_READABLE_SHARE = 0.5
_MOST_CATEGORIES = 12
_LARGEST, _LEAST_SPREAD = 1e100, 0.1
_CELLS_LOOKED_AT = 2_000


@dataclass(frozen=True)
class Amount:
    """A column of numbers, or with ``category`` whether a column of text has that value.

    Amounts have long tails, so they are compared as logarithms past ``unit``. ``centre`` and
    ``spread`` are on that scale.
    """

    column: str
    category: str | None = None
    unit: float = 1.0
    centre: float = 0.0
    spread: float = 1.0

    @property
    def title(self) -> str:
        return self.column if self.category is None else f"{self.column} {self.category!r}"

    def numbers(self, network: Network) -> Array:
        """One for each edge, and NaN for a blank."""
        if (key := f"numbers of {self.title}") not in network.worked_out:
            name, cells = network.edge_column(self.column, ", which the model was trained with")
            if self.category is None:
                found = numbers_in(network, name)
            else:
                found = np.asarray(as_texts(cells).to_pandas() == self.category, np.float64)
            network.worked_out[key] = found
        return network.worked_out[key]

    def logged(self, numbers: Array) -> Array:
        return np.arcsinh(numbers / self.unit)

    def deviations(self, numbers: Array) -> Array:
        return np.nan_to_num((self.logged(numbers) - self.centre) / self.spread)

    def fitted_to(self, numbers: Array, events: Array) -> "Amount":
        # Grouped and sorted, so that no sum depends on how the rows are ordered or merged.
        counts = pd.Series(events).groupby(numbers).sum()
        if counts.empty:
            return self
        sizes = counts.groupby(np.abs(counts.index)).sum().drop(0, errors="ignore").cumsum()
        unit = float((sizes >= 0.1 * sizes.iloc[-1]).idxmax()) if len(sizes) else 1.0
        logs = np.arcsinh(counts.index.to_numpy() / unit)
        centre = float(np.average(logs, weights=counts))
        spread = float(np.sqrt(np.average((logs - centre) ** 2, weights=counts)))
        return Amount(self.column, self.category, unit, centre, max(spread, _LEAST_SPREAD))


def numbers_in(network: Network, name: str) -> Array:
    numbers, is_blank = read_numbers(network.edge_columns[name], dates=False)
    network.refuse_rows(
        ~(np.abs(numbers) < _LARGEST) & ~is_blank, name, f"a finite number under {_LARGEST:g}"
    )
    return numbers


def _holds_numbers(cells: Any) -> bool:
    if isinstance(cells, pa.Array) and pa.types.is_timestamp(cells.type):
        return False
    if isinstance(cells, pa.Array):
        cells = cells.take(np.arange(0, len(cells), len(cells) // _CELLS_LOOKED_AT + 1))
    numbers, is_blank = read_numbers(cells, dates=False)
    return not is_blank.all() and (~np.isnan(numbers[~is_blank])).mean() >= _READABLE_SHARE


def _is_amount(name: str, network: Network) -> bool:
    """A column of 0 and 1 is a mark, and often the very label that is sought."""
    cells, words = network.edge_columns[name], re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name) or [""]
    if plain_name(name) in _NOT_AMOUNTS or _LAST_WORDS_OF_OTHERS.fullmatch(words[-1].lower()):
        return False
    is_mark = (
        isinstance(cells, np.ndarray) and not ((cells > 1) | (cells < 0) | (cells % 1 > 0)).any()
    )
    return not (is_mark or is_id_name(name) or is_index_name(name)) and _holds_numbers(cells)


def learn_amounts(
    wanted: Sequence[str] | None, rows: Sequence[tuple[Network, Any]]
) -> list[Amount]:
    """From some rows of each network. By default, every column of numbers but times and codes."""
    first, amounts = rows[0][0], []
    if wanted is None:
        wanted = [name for name in first.edge_columns if _is_amount(name, first)]
    for name, cells in dict(map(first.edge_column, wanted)).items():
        if _holds_numbers(cells):
            amounts.append(Amount(name))
            continue
        counts = pd.concat(
            pd.Series(as_texts(network.edge_column(name)[1]).to_pandas().to_numpy()[chosen])
            for network, chosen in rows
        ).value_counts()
        if counts.empty:
            raise InputError(f"{first.name}: the edge column {name!r} has no values")
        commonest = counts.sort_index().sort_values(ascending=False, kind="stable")
        amounts += [Amount(name, category) for category in commonest.index[:_MOST_CATEGORIES]]
    events = np.concatenate([network.events(chosen) for network, chosen in rows])
    return [
        amount.fitted_to(
            np.concatenate([amount.numbers(net)[chosen] for net, chosen in rows]), events
        )
        for amount in amounts
    ]


def unused_columns(amounts: Sequence[Amount], network: Network) -> list[str]:
    used = {plain_name(amount.column) for amount in amounts}
    return [name for name in network.edge_columns if plain_name(name) not in used]


def describe_amounts(amounts: Sequence[Amount], unused: Sequence[str]) -> list[str]:
    used = [*dict.fromkeys(amount.column for amount in amounts)]
    return [f"edge columns used: {listed(used)}"] * bool(used) + [
        f"edge columns not used: {listed(unused)} (name them in --edge-features to use them)"
    ] * bool(unused)

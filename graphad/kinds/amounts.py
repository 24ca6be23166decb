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
from graphad.readers.tables.header import TIME_NAMES, USUAL_NAMES
from graphad.records import is_id_name, plain_name

_NOT_AMOUNTS = {*TIME_NAMES, *USUAL_NAMES["label_column"], *USUAL_NAMES["group"], "key"}
_NAME_OF_A_TIME_OR_CODE = re.compile(
    r"(?i)(.*[ _.-])?(time|timestamp|date|day|month|year|hour|step|at|port|code|zip|isfraud|fraud)"
)
_READABLE_SHARE = 0.9
_MOST_CATEGORIES = 12
_LARGEST, _LEAST_SPREAD = 1e100, 0.1
_CELLS_LOOKED_AT = 2_000


@dataclass(frozen=True)
class Amount:
    """A column of numbers, or with ``category`` whether a column of text has that value.

    Amounts have long tails, so they are compared as logarithms past ``unit``. ``centre`` and
    ``spread`` are on that scale, and ``median`` is on the column's own.
    """

    column: str
    category: str | None = None
    unit: float = 1.0
    centre: float = 0.0
    spread: float = 1.0
    median: float = 0.0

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

    def fitted_to(self, numbers: Array) -> "Amount":
        # Sorted, so that no sum depends on the order of the rows.
        if not len(numbers := np.sort(numbers[~np.isnan(numbers)])):
            return self
        sizes = np.abs(numbers[numbers != 0])
        unit = float(np.quantile(sizes, 0.1)) if len(sizes) else 1.0
        logs, median = np.arcsinh(numbers / unit), float(np.median(numbers))
        spread = max(float(logs.std()), _LEAST_SPREAD)
        return Amount(self.column, self.category, unit, float(logs.mean()), spread, median)


def numbers_in(network: Network, name: str) -> Array:
    numbers, is_blank = read_numbers(network.edge_columns[name], dates=False)
    network.refuse_rows(~(np.abs(numbers) < _LARGEST) & ~is_blank, name, "a finite number")
    return numbers


def _holds_numbers(cells: Any) -> bool:
    if isinstance(cells, pa.Array) and pa.types.is_timestamp(cells.type):
        return False
    if isinstance(cells, pa.Array):
        cells = cells.take(np.arange(0, len(cells), len(cells) // _CELLS_LOOKED_AT + 1))
    numbers, is_blank = read_numbers(cells, dates=False)
    return not is_blank.all() and (~np.isnan(numbers[~is_blank])).mean() >= _READABLE_SHARE


def _is_amount(name: str, network: Network) -> bool:
    is_other = plain_name(name) in _NOT_AMOUNTS or _NAME_OF_A_TIME_OR_CODE.fullmatch(name)
    return not (is_other or is_id_name(name)) and _holds_numbers(network.edge_columns[name])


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
    return [
        amount.fitted_to(np.concatenate([amount.numbers(net)[chosen] for net, chosen in rows]))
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

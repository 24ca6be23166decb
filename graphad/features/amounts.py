"""The numbers on a network's edges: which to use, and on what scale."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from graphad.errors import InputError, listed
from graphad.features.choice import (
    holds_times,
    reason_to_leave_out,
    warn_of_unread_numbers,
)
from graphad.features.columns import Column
from graphad.features.values import Quantity, read_numbers, sort_of_time
from graphad.model.privacy import category_names
from graphad.readers.graphs.labels import as_texts
from graphad.readers.graphs.network import Network
from graphad.readers.tables.cells import ColumnCells, spread_sample
from graphad.readers.tables.names import TIME_NAMES, USUAL_NAMES, is_index_name
from graphad.readers.times import DAY, spell_times
from graphad.support.arrays import Array
from graphad.support.text import is_id_name, plain_name

_NOT_AMOUNTS = {*TIME_NAMES, *USUAL_NAMES["label_column"], *USUAL_NAMES["group"], "key"}
_LAST_WORDS_OF_OTHERS = re.compile(
    r"time|timestamp|date|day|month|year|hour|step|at|port|code|zip|mcc|number|no|label|(tx|txn)?id"
    r"|p|(s|d|src|dst|dest|source|destination|local|remote)(port|pt)|[sd]pt|proto(col)?|vlan|asn|flags"
    r"|status|type|postcode|zipcode|iban|account|acct|phone|ref(erence)?"
)
_READABLE_SHARE = 0.5
_MOST_CATEGORIES = 12
_LARGEST, _LEAST_SPREAD = 1e100, 0.1
_CELLS_LOOKED_AT = 2_000


@dataclass(frozen=True)
class Amount:
    """A column of numbers, or with ``category`` whether a column of text has that value.

    Amounts have long tails, so they are compared as logarithms past ``unit``. ``centre`` and
    ``spread`` are on that scale. Durations are in seconds, and dates in days from ``origin``,
    which is in epoch seconds.
    """

    column: str
    category: str | None = None
    unit: float = 1.0
    centre: float = 0.0
    spread: float = 1.0
    quantity: Quantity = "number"
    origin: int = 0
    # How many records had to have the category for it to be kept.
    least_count: int = 1

    @property
    def title(self) -> str:
        if self.quantity == "date":
            return f"{self.column} (days from {self.spell_time(0)})"
        if self.quantity == "duration":
            return f"{self.column} (seconds)"
        return self.column if self.category is None else f"{self.column} {self.category!r}"

    @property
    def adds_up(self) -> bool:
        """Whether its total over several edges is an amount too."""
        return self.category is None and self.quantity != "date"

    def numbers(self, network: Network) -> Array:
        """Return the number of each edge, or NaN for a blank."""
        key = (self.column, self.category, self.quantity, self.origin)
        if key not in network.parsed_columns:
            name, cells = network.edge_column(self.column, ", which the model was trained with")
            if self.category is not None:
                numbers = np.asarray(as_texts(cells).to_pandas() == self.category, np.float64)
            elif self.quantity == "date":
                numbers = (_epoch_seconds(network, name) - self.origin) / DAY
            else:
                numbers = numbers_in(network, name, self.quantity)
            network.parsed_columns[key] = numbers
        return network.parsed_columns[key]

    def spell_time(self, days: float) -> str:
        return str(spell_times(np.array([self.origin + round(days * DAY)]))[0])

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
        if self.quantity == "date" and len(sizes):
            # Time has no long tail, so nearly all of it lies in the linear part of the scale.
            unit = float((sizes >= 0.9 * sizes.iloc[-1]).idxmax())
        logs = np.arcsinh(counts.index.to_numpy() / unit)
        centre = float(np.average(logs, weights=counts))
        spread = float(np.sqrt(np.average((logs - centre) ** 2, weights=counts)))
        return replace(self, unit=unit, centre=centre, spread=max(spread, _LEAST_SPREAD))


def numbers_in(network: Network, name: str, quantity: Quantity = "number") -> Array:
    numbers, is_blank = read_numbers(network.edge_columns[name], quantity)
    wanted = f"a finite number under {_LARGEST:g}"
    if quantity == "duration":
        wanted = "a duration as H:MM:SS"
    network.refuse_rows(~(np.abs(numbers) < _LARGEST) & ~is_blank, name, wanted)
    return numbers


def _epoch_seconds(network: Network, name: str) -> Array:
    times, cells = network.times(name), network.edge_columns[name]
    is_bad = np.isnan(times.seconds)
    if is_bad.any():
        is_bad[is_bad] = ~read_numbers(cells.take(np.flatnonzero(is_bad)))[1]
    network.refuse_rows(is_bad, name, times.wanted)
    return times.seconds


def _sample(cells: ColumnCells) -> ColumnCells:
    """Take evenly spaced cells of a column of text, which is slow to read whole."""
    if isinstance(cells, np.ndarray) and cells.dtype != object:
        return cells
    return spread_sample(cells, _CELLS_LOOKED_AT)


def _quantity(name: str, cells: ColumnCells) -> Quantity | None:
    """Say what a column holds, where epoch times count as dates. None is for text, or nothing."""
    numbers, is_blank = read_numbers(cells := _sample(cells))
    if is_blank.all():
        return None
    if (~np.isnan(numbers[~is_blank])).mean() < _READABLE_SHARE:
        return sort_of_time(cells, is_blank, _READABLE_SHARE)
    # Edges come in any order, so epoch times are told by their range alone.
    numbers = numbers[~np.isnan(numbers)]
    numbers = np.sort(numbers[:: len(numbers) // _CELLS_LOOKED_AT + 1])
    return "date" if holds_times(Column.learn(name, numbers), numbers) else "number"


def is_amount(name: str, cells: ColumnCells) -> bool:
    """Whether an edge column is used by default: numbers or durations, but no times or codes."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name) or [""]
    if plain_name(name) in _NOT_AMOUNTS or is_id_name(name) or is_index_name(name):
        return False
    quantity = _quantity(name, cells)
    if quantity == "duration":
        # A wait_time is an amount, unless it is written as a clock is, like a start_time.
        is_clock = all(re.match(r"\d\d:|$", str(cell)) for cell in _sample(cells).tolist())
        return not (is_clock and _LAST_WORDS_OF_OTHERS.fullmatch(words[-1].lower()))
    if (
        quantity != "number"
        or "port" in map(str.lower, words)
        or _LAST_WORDS_OF_OTHERS.fullmatch(words[-1].lower())
    ):
        return False
    # A column of 0 and 1 is a mark, and often the very label that is sought.
    numbers = read_numbers(_sample(cells))[0]
    return bool(((numbers > 1) | (numbers < 0) | (numbers % 1 > 0)).any())


def is_worth_naming(name: str, cells: ColumnCells) -> bool:
    """Whether to suggest an unused column. Times, labels, ids and free text would mislead."""
    if plain_name(name) in _NOT_AMOUNTS or is_id_name(name) or is_index_name(name):
        return False
    cells = spread_sample(cells, _CELLS_LOOKED_AT)
    is_time = _quantity(name, cells) == "date"
    return not is_time and reason_to_leave_out(Column.learn(name, cells), cells) is None


def _category_amounts(
    name: str, rows: Sequence[tuple[Network, Any]], least_count: int, owners: Array | None
) -> list[Amount]:
    texts = pd.concat(
        pd.Series(as_texts(network.edge_column(name)[1]).to_pandas().to_numpy()[chosen])
        for network, chosen in rows
    )
    counts = texts.value_counts().sort_index()
    if counts.empty:
        raise InputError(f"{rows[0][0].name}: the edge column {name!r} has no values")
    if least_count > 1:
        counts = counts[pd.Series(owners).groupby(texts.to_numpy()).nunique() >= least_count]
    if counts.empty:
        raise InputError(
            f"{rows[0][0].name}: no value of the edge column {name!r} is common enough to be kept "
            "under --no-reference; leave it out of --edge-features"
        )
    commonest = counts.sort_values(ascending=False, kind="stable").index[:_MOST_CATEGORIES]
    return [Amount(name, category, least_count=least_count) for category in commonest]


def learn_amounts(
    wanted: Sequence[str] | None,
    rows: Sequence[tuple[Network, Any]],
    least_count: int = 1,
    owners: Array | None = None,
) -> list[Amount]:
    """Learn from some rows of each network: the ``wanted`` columns, or else all the amounts.

    A category is kept only if ``least_count`` records have it. ``owners`` numbers each row's.
    """
    first, amounts = rows[0][0], []
    if wanted is None:
        wanted = [name for name, cells in first.edge_columns.items() if is_amount(name, cells)]
        for name, cells in first.edge_columns.items():
            if name not in wanted and isinstance(cells, pa.Array) and cells.type == pa.string():
                warn_of_unread_numbers(name, _sample(cells))
    for name, cells in dict(map(first.edge_column, wanted)).items():
        quantity = _quantity(name, cells)
        if quantity is None:
            warn_of_unread_numbers(name, _sample(cells))
            amounts += _category_amounts(name, rows, least_count, owners)
        elif quantity == "date":
            seconds = _epoch_seconds(first, name)[rows[0][1]]
            origin = int(np.nan_to_num(pd.Series(seconds).median()))
            amounts.append(Amount(name, quantity=quantity, origin=origin))
        else:
            amounts.append(Amount(name, quantity=quantity))
    events = np.concatenate([network.events(chosen) for network, chosen in rows])
    return [
        amount.fitted_to(
            np.concatenate([amount.numbers(net)[chosen] for net, chosen in rows]), events
        )
        for amount in amounts
    ]


def unused_columns(amounts: Sequence[Amount], network: Network) -> list[str]:
    """List the other columns that could be used."""
    used = {plain_name(amount.column) for amount in amounts}
    return [
        name
        for name, cells in network.edge_columns.items()
        if plain_name(name) not in used and is_worth_naming(name, cells)
    ]


def amount_summaries(amounts: Sequence[Amount]) -> list[str]:
    """Say what these amounts keep of the training data."""
    summaries = ["the scales of amounts"] if amounts else []
    if counts := [amount.least_count for amount in amounts if amount.category is not None]:
        summaries.append(f"for edges, {category_names(min(counts))}")
    return summaries


def describe_amounts(amounts: Sequence[Amount], unused: Sequence[str]) -> list[str]:
    lines = []
    if used := [*dict.fromkeys(amount.column for amount in amounts)]:
        lines.append(f"edge columns used: {listed(used)}")
    if unused:
        lines.append(
            f"edge columns not used: {listed(unused)} (name them in --edge-features to use them)"
        )
    return lines

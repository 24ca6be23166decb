"""Choose the attributes of graphs to use, and learn how to encode them."""

from collections.abc import Sequence

import numpy as np

from graphad.errors import InputError, listed
from graphad.features.amounts import is_amount, is_worth_naming
from graphad.features.choice import warn_of_unread_numbers
from graphad.features.columns import Column
from graphad.readers.graphs.collection import Graphs
from graphad.readers.ids import NODE_NAMES
from graphad.support.arrays import Array
from graphad.support.text import spelling_of


def matched(wanted: Sequence[str], present: list[str], side: str) -> list[str]:
    """Spell each name as the graphs do, or refuse graphs that lack one."""
    names = [spelling_of(name, present) for name in wanted]
    if absent := [name for name, match in zip(wanted, names, strict=True) if match is None]:
        raise InputError(
            f"the model needs the {side} attribute {listed(absent)} ({side} labels or "
            f"features), but these graphs have {listed(present)}; supply it, or train with "
            f"other --{side}-features"
        )
    return [name for name in names if name is not None]


def _is_used_by_default(name: str, values: Array, side: str) -> bool:
    """Say whether an attribute holds amounts, by the rule for the edges of one network."""
    if side == "node" and spelling_of(name, NODE_NAMES):
        return False
    if not is_amount(name, values):
        return False
    return values.dtype.kind == "f" or Column.learn(name, values).kind != "category"


def learn_attributes(
    graphs: Graphs,
    side: str,
    wanted: Sequence[str] | None,
    least_count: int,
) -> tuple[list[Column], list[str]]:
    """Return the columns to use, and the names of the others that could be used."""
    present = graphs.attributes(side)
    if not present and not wanted:
        return [], []
    owners = np.repeat(np.arange(len(graphs)), graphs.counts(side))
    if wanted is None:
        names = [
            name
            for name, values in present.items()
            if (side, name) in graphs.features or _is_used_by_default(name, values, side)
        ]
    else:
        names = matched(wanted, list(present), side)
    for name, values in present.items():
        if wanted is None and name not in names and values.dtype == object:
            warn_of_unread_numbers(name, values)
    learned = [
        Column.learn(name, present[name], name in graphs.categorical, least_count, owners)
        for name in names
    ]
    if wanted and (empty := [column.name for column in learned if column.kind == "empty"]):
        raise InputError(f"the {side} attribute {listed(empty)} has no values")
    unused = [
        name
        for name, values in present.items()
        if name not in names and is_worth_naming(name, values)
    ]
    return [column for column in learned if column.kind != "empty"], unused

"""A table held in memory, for readers whose records draw on rows from all over it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from graphad.errors import InputError
from graphad.readers.tables.cells import Cells, ColumnCells, as_values, is_numeric
from graphad.readers.tables.table import Table
from graphad.support.arrays import Array
from graphad.support.limits import MAX_NETWORK_EDGES


class WholeTable(NamedTuple):
    """Some columns as ``texts``, and some as ``values`` by name, with each row's line."""

    texts: dict[int, pa.Array]
    values: dict[str, ColumnCells]
    lines: Array
    faults: dict[int, str]

    @staticmethod
    def of(
        table: Table,
        as_text: Iterable[int | None],
        as_values_too: Iterable[int] = (),
        takes_faults: bool = False,
    ) -> "WholeTable":
        """Read every column that is not wanted as text as values.

        In a network one broken row would falsify others, so by default it stops all.
        """
        texts: dict[int, list[pa.Array]] = {at: [] for at in as_text if at is not None}
        others = {*range(len(table.header))} - texts.keys() | {*as_values_too}
        values: dict[int, list[ColumnCells]] = {at: [] for at in sorted(others)}
        lines, faults, count = [], dict[int, str](), 0
        for run in table.runs(on_two_threads=True):
            if run.faults and not takes_faults:
                raise InputError(f"{table.name}: {run.faults[min(run.faults)]}")
            faults |= {count + row: fault for row, fault in run.faults.items()}
            if (count := count + len(run)) > MAX_NETWORK_EDGES and not takes_faults:
                raise InputError(
                    f"{table.name}: the network has more than the limit of {MAX_NETWORK_EDGES:,} "
                    f"edges"
                )
            for at, parts in texts.items():
                parts.append(run.text(at))
            for at, parts in values.items():
                parts.append(_cells(table, run, at))
            lines.append(run.numbers.astype(np.uint32))
        if not lines:
            raise InputError(f"{table.name}: there are no records")
        return WholeTable(
            {at: pa.concat_arrays(texts.pop(at)) for at in list(texts)},
            {table.header[at]: _joined(values.pop(at)) for at in list(values)},
            np.concatenate(lines),
            faults,
        )


def _cells(table: Table, run: Cells, at: int) -> ColumnCells:
    if pa.types.is_timestamp(run.columns[at].type):
        return run.columns[at]
    is_numbers = is_numeric(run.columns[at]) or table.may_hold_numbers(at)
    return table.values(run, at) if is_numbers else run.text(at)


def _joined(parts: list[ColumnCells]) -> ColumnCells:
    whole = np.concatenate(parts) if isinstance(parts[0], np.ndarray) else pa.concat_arrays(parts)
    return whole if isinstance(whole, pa.Array) and whole.type != pa.string() else as_values(whole)

"""Say what was understood about some data."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from graphad.jobs.read import read
from graphad.jobs.run.outputs import check_outputs
from graphad.kinds import KINDS
from graphad.model.adapter import Adapter
from graphad.readers.blocks import Block
from graphad.readers.source import ReadOptions
from graphad.support.arrays import Array
from graphad.support.parallel import Workers
from graphad.support.text import counted

_MOST_SHOWN = 10
# A part's number of records, the sizes of the usable ones, and the errors of the others.
_Survey = tuple[int, dict[str, Array] | None, dict[int, str]]


def describe_input(given: Any, read_options: dict[str, Any]) -> list[str]:
    check_outputs(["-"], [given], ReadOptions(**read_options))
    data = read(given, **read_options)
    adapter, sizes, faults, start = data.default_adapter(), [], [], 0
    ids = data.block.about["id"]
    for count, own_sizes, errors in _surveyed(adapter, data.block):
        sizes += [own_sizes] if own_sizes is not None else []
        faults += [
            f"  record {start + at + 1} (id {ids[start + at].as_py()!r}): {fault}"
            for at, fault in sorted(errors.items())
        ]
        start += count
    lines = [f"{data.name}: {counted(len(data), KINDS[data.kind].plural)}", *data.facts]
    if sizes:
        lines += adapter.describe()
        for noun in sizes[0]:
            counts = np.concatenate([part[noun] for part in sizes])
            lines.append(f"{noun}: {counts.min():,} to {counts.max():,}, mean {counts.mean():,.2f}")
    splits = {name: len(positions) for name, positions in data.splits.items()}
    for title, by_name in (("labels", data.label_counts()), ("splits", splits)):
        if by_name:
            lines.append(f"{title}: {_spell_counts(by_name)}")
    return [*dict.fromkeys(lines), f"bad records: {len(faults):,}", *faults[:_MOST_SHOWN]]


def _surveyed(adapter: Adapter, block: Block) -> Iterator[_Survey]:
    """Pack a block a part at a time, on every core where the adapter allows."""

    def survey(part: Block) -> _Survey:
        chunk = adapter.pack_block(part)
        sizes = adapter.sizes(chunk.packed) if chunk.packed else None
        return len(part), sizes, chunk.remarks.errors

    workers = adapter.workers_among(Workers())
    return workers.map(survey, adapter.cut([block]), adapter.packing_cost * len(block))


def _spell_counts(counts: dict[str, int]) -> str:
    shown = ", ".join(f"{name!r} {count:,}" for name, count in [*counts.items()][:_MOST_SHOWN])
    more = len(counts) - _MOST_SHOWN
    return f"{shown} and {more:,} more" if more > 0 else shown

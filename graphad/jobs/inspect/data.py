"""Say what was understood about some data."""

from typing import Any

import numpy as np

from graphad.jobs.read import read
from graphad.jobs.run.outputs import check_outputs
from graphad.kinds import KINDS
from graphad.readers.source import ReadOptions
from graphad.support.text import counted

_MOST_SHOWN = 10


def describe_input(given: Any, read_options: dict[str, Any]) -> list[str]:
    check_outputs(["-"], [given], ReadOptions(**read_options))
    data = read(given, **read_options)
    adapter, sizes, faults = data.default_adapter(), [], []
    for chunk in adapter.pack_all(data.block):
        if chunk.packed:
            sizes.append(adapter.sizes(chunk.packed))
        ids = chunk.block.about["id"]
        faults += [
            f"  record {chunk.start + at + 1} (id {ids[at].as_py()!r}): {fault}"
            for at, fault in sorted(chunk.remarks.errors.items())
        ]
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


def _spell_counts(counts: dict[str, int]) -> str:
    shown = ", ".join(f"{name!r} {count:,}" for name, count in [*counts.items()][:_MOST_SHOWN])
    more = len(counts) - _MOST_SHOWN
    return f"{shown} and {more:,} more" if more > 0 else shown

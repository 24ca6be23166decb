"""What ``graphad inspect`` says about data."""

from typing import Any

import numpy as np

from graphad.datasets.dataset import read
from graphad.inputs.packed import PackedGraphs
from graphad.records import PLURALS

_MOST_SHOWN = 10


def describe_input(path: str, read_options: dict[str, Any]) -> list[str]:
    data = read(path, **read_options)
    sizes, faults, start = [], [], 0
    for chunk in data._adapter.chunks(data.records):
        packed, _, remarks = data._adapter.pack_records(chunk)
        if isinstance(packed, PackedGraphs):
            sizes.append([np.diff(packed.node_offsets), np.diff(packed.arc_offsets) // 2])
        faults += [
            f"  record {start + at + 1} (id {chunk[at].id!r}): {remarks.errors[at]}"
            for at in sorted(remarks.errors)
        ]
        start += len(chunk)
    lines = [f"{data.name}: {len(data):,} {PLURALS[data.kind]}", *data.facts]
    if len(faults) < len(data):
        lines += data._adapter.describe()
    if sizes:
        nouns = ("atoms", "bonds") if data.kind == "molecule" else ("nodes", "edges")
        for noun, counts in zip(nouns, np.concatenate(sizes, 1), strict=True):
            lines.append(f"{noun}: {counts.min():,} to {counts.max():,}, mean {counts.mean():,.2f}")
    for title, found in (
        ("labels", data.label_counts()),
        ("splits", {n: len(s) for n, s in data.splits.items()}),
    ):
        shown = [f"{name!r} {count:,}" for name, count in list(found.items())[:_MOST_SHOWN]]
        more = f" and {len(found) - _MOST_SHOWN:,} more" * (len(found) > _MOST_SHOWN)
        lines += [f"{title}: {', '.join(shown)}{more}"] * bool(found)
    return [*dict.fromkeys(lines), f"bad records: {len(faults):,}", *faults[:_MOST_SHOWN]]

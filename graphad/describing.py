"""What ``graphad inspect`` says about data."""

from typing import Any

import numpy as np

from graphad.dataset import block_of, plain_adapter
from graphad.kinds import KINDS
from graphad.reading import read

_MOST_SHOWN = 10


def describe_input(path: str, read_options: dict[str, Any]) -> list[str]:
    data = read(path, **read_options)
    adapter, sizes, faults = plain_adapter(data), [], []
    for chunk in adapter.pack_all(block_of(data)):
        sizes += [adapter.sizes(chunk.packed)] if chunk.packed else []
        ids = chunk.block.about["id"]
        faults += [
            f"  record {chunk.start + at + 1} (id {ids[at].as_py()!r}): {fault}"
            for at, fault in sorted(chunk.remarks.errors.items())
        ]
    noun = KINDS[data.kind].plural.removesuffix("s" * (len(data) == 1))
    lines = [f"{data.name}: {len(data):,} {noun}", *data.facts]
    lines += adapter.describe() if sizes else []
    for noun in sizes[0] if sizes else ():
        counts = np.concatenate([found[noun] for found in sizes])
        lines.append(f"{noun}: {counts.min():,} to {counts.max():,}, mean {counts.mean():,.2f}")
    for title, found in (
        ("labels", data.label_counts()),
        ("splits", {n: len(s) for n, s in data.splits.items()}),
    ):
        shown = [f"{name!r} {count:,}" for name, count in list(found.items())[:_MOST_SHOWN]]
        more = f" and {len(found) - _MOST_SHOWN:,} more" * (len(found) > _MOST_SHOWN)
        lines += [f"{title}: {', '.join(shown)}{more}"] * bool(found)
    return [*dict.fromkeys(lines), f"bad records: {len(faults):,}", *faults[:_MOST_SHOWN]]

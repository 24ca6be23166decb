"""``inspect``: say what was understood about some data, or what a model holds."""

from typing import Any

import numpy as np

from graphad.dataset import Dataset
from graphad.jobs.read import read
from graphad.jobs.run.outputs import check_outputs
from graphad.kinds import KINDS
from graphad.model.describing import describe
from graphad.model.file.archive import is_model_file
from graphad.model.file.loading import read_model_file
from graphad.readers.source import ReadOptions
from graphad.support.files import Location, is_path
from graphad.support.text import counted

_MOST_SHOWN = 10


def inspect(data: Any, **read_options: Any) -> list[str]:
    """Return the lines of ``graphad inspect``, for any input or for a model's file."""
    check_outputs(["-"], [data], ReadOptions(**read_options))
    if is_path(data) and is_model_file(data):
        return _describe_model(data)
    return _describe_input(read(data, **read_options))


def _describe_model(path: Location) -> list[str]:
    model, parameters = read_model_file(path)
    settings = ", ".join(f"{name}={v}" for name, v in model.settings.items() if v is not None)
    return [*describe(model, parameters["false_alarm_rate"]), f"settings: {settings}"]


def _describe_input(data: Dataset) -> list[str]:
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

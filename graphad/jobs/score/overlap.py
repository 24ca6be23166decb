"""Find a node or a window whose edges are in more than one of a run's files."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from graphad.jobs.results.table import Scored
from graphad.readers.graphs.network_files import PARSERS
from graphad.readers.signatures import BY_SUFFIX
from graphad.readers.streams import data_suffix

# A file of these holds a whole network, and may number its nodes as any other does.
_WHOLE_NETWORKS = (*PARSERS, "mat", "mtx", "npz")


def describe_overlap(
    chunks: Iterable[tuple[int, Scored]], paths: Sequence[Any], noun: str
) -> str | None:
    """Name the first record that two files share, as each would score only a piece of it."""
    first_file: dict[tuple[Any, ...], int] = {}
    for index, chunk in chunks:
        table = chunk.table
        if BY_SUFFIX.get(data_suffix(Path(paths[index]))) in _WHOLE_NETWORKS:
            continue
        keys = [table[name].to_pylist() for name in ("id", "side") if name in table.column_names]
        for key in zip(*keys, strict=True):
            if (earlier := first_file.setdefault(key, index)) != index:
                return (
                    f"the {noun} {key[0]!r} has edges in both {paths[earlier]} and {paths[index]}; "
                    "name a folder of the files to score them as one network, or score each in a "
                    "run of its own"
                )
    return None

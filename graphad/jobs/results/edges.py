"""The input rows of every case, which ``--edges`` writes."""

from collections.abc import Sequence

import pyarrow as pa

from graphad.errors import SettingError
from graphad.jobs.results.writers import check_format, write_tables
from graphad.kinds.base import Kind
from graphad.readers.blocks import Block
from graphad.support.files import Location


def check_edges(path: Location | None, kind: Kind) -> None:
    if path is not None and kind.name != "case":
        raise SettingError(f"--edges goes with --per case, and these records are {kind.plural}")
    check_format(path, "graphs")


def write_edges(kind: Kind, blocks: Sequence[Block], path: Location, verbatim: bool) -> None:
    tables = [kind.edge_rows(block) for block in blocks]
    empty = pa.table(dict.fromkeys(("case", "source", "target"), pa.array([], pa.string())))
    write_tables(
        [pa.concat_tables(tables or [empty], promote_options="permissive")], path, verbatim
    )

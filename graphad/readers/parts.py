"""A folder whose files are the parts of one table or one network, and not a record each."""

import re
from contextlib import suppress
from functools import partial
from pathlib import Path

from graphad.errors import InputError
from graphad.readers.blocks import blocks_of
from graphad.readers.formats import (
    check_nodes_were_used,
    family_of,
    is_edge_list,
    read_table,
    table_at,
    table_in,
)
from graphad.readers.graphs.edge_lists import read_edge_list
from graphad.readers.listing import in_natural_order, is_written_in_parts
from graphad.readers.signatures import BY_SUFFIX
from graphad.readers.source import Family, ReadOptions, Source
from graphad.readers.streams import InputFile, data_suffix
from graphad.readers.tables.header import stands_over_numbers
from graphad.readers.tables.joined import JoinedTable
from graphad.readers.tables.table import Table


def first_table(paths: list[Path], options: ReadOptions) -> Table | None:
    """The first file that can be read, or None unless it is a table."""
    for path in in_natural_order(paths):
        with suppress(InputError):
            file = InputFile(path, options.encoding)
            return None if is_edge_list(file, options) else table_in(file, options)
    return None


def folder_family(table: Table, options: ReadOptions) -> Family:
    """What a folder of tables like this one holds."""
    family = family_of(table, options)
    if family != "table rows" or options.family or options.format:
        return family
    # In a folder, a table that could be a list of edges is one.
    columns = [at for at in range(len(table.header)) if at not in table.index_columns]
    cells = [cell for at in columns[:2] for cell in table.sample(at)]
    has_fractions = any(re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*(e.*)?", cell) for cell in cells)
    is_named = table.has_header and (
        table.dialect.delimiter != " " or stands_over_numbers(table.header, table.head)
    )
    return "table rows" if has_fractions or (is_named and len(columns) > 2) else "graphs"


def read_parts(folder: Path, paths: list[Path], options: ReadOptions, name: str) -> Source | None:
    """Read the files as if they were one, or return None if each stands alone."""
    is_marked = is_written_in_parts(folder, paths)
    is_one_table = is_marked or options.family == "table rows"
    first = first_table(paths, options)
    if first is None and (options.part or is_marked) and _are_edge_lists(paths, options):
        files = (InputFile(path, options.encoding) for path in in_natural_order(paths))
        graph = read_edge_list(files, name, options, names_files=True)
        return Source(name, "graphs", blocks_of([graph]), total=1)
    if not is_one_table and (first is None or not _is_part(first, paths, options)):
        return None
    try:
        table = JoinedTable(name, folder, paths, partial(table_at, options=options))
    except InputError:
        # Libraries from several vendors have their own columns, and one may be unreadable.
        if first and not is_one_table and folder_family(first, options) == "molecules":
            return None
        raise
    source = read_table(table, table.options)
    check_nodes_were_used(source, options)
    source.fraction = table.fraction
    return source


def _are_edge_lists(paths: list[Path], options: ReadOptions) -> bool:
    """A short piece of a list may not show what it is, so the first speaks for those like it."""
    first = in_natural_order(paths)[0]
    is_alike = all(path.suffix == first.suffix for path in paths)
    return all(
        is_edge_list(InputFile(path, options.encoding), options)
        for path in ([first] if is_alike else paths)
    )


def _is_part(first: Table, paths: list[Path], options: ReadOptions) -> bool:
    family = folder_family(first, options)
    if options.part:
        return True
    if any(BY_SUFFIX.get(data_suffix(path), "json") not in ("json", "arff") for path in paths):
        # Among files of graphs, a table is one more.
        return False
    if family == "table rows":
        return True
    # Subfolders give their names as labels, and each may number its records from 1.
    if len({path.parent for path in paths}) > 1:
        return False
    return family == "molecules" or bool(options.group) or first.find("group") is not None

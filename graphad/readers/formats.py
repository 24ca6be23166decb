"""Tell a file's format and hand it to its reader."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from graphad.errors import InputError
from graphad.readers.arrays import array_source, read_arrays
from graphad.readers.blocks import Block, blocks_of
from graphad.readers.graphs.edge_lists import has_header, is_bare_edge_list, read_edge_list
from graphad.readers.graphs.edge_tables import has_endpoints, read_edge_table
from graphad.readers.graphs.json_graphs import graphs_from_json, is_list_of_rows, json_values
from graphad.readers.graphs.network_files import PARSERS, read_network_file
from graphad.readers.graphs.network_tables import read_network_table
from graphad.readers.ids import NODE_NAMES
from graphad.readers.images.batches import cifar_part, idx_part
from graphad.readers.listing import check_no_table_log, is_data
from graphad.readers.molecules.mol2 import read_mol2
from graphad.readers.molecules.sdf import read_sdf
from graphad.readers.molecules.smiles import find_smiles, read_molecule_table
from graphad.readers.signatures import WORKBOOK_STARTS, detect_format
from graphad.readers.source import Family, ReadOptions, Source
from graphad.readers.streams import InputFile, files_under, unpacked
from graphad.readers.tables.arff import arff_frame
from graphad.readers.tables.delimited import delimited_table
from graphad.readers.tables.features import read_feature_table
from graphad.readers.tables.joined import JoinedTable
from graphad.readers.tables.names import names_smiles
from graphad.readers.tables.table import EmptyTableError, Table
from graphad.readers.tables.typed import frame_table, parquet_table, workbook_table
from graphad.support.files import is_path
from graphad.support.text import is_id_name

# Formats that say what a table holds, rather than how it is stored.
_TABLE_FAMILIES: dict[str, Family] = {
    "smi": "molecules",
    "molecules": "molecules",
    "edges": "graphs",
    "table": "table rows",
}
_TABLE_FORMATS = ("csv", "tsv", "xlsx", "parquet", *_TABLE_FAMILIES)


def open_table(file: InputFile, options: ReadOptions) -> Table:
    if file.head.startswith(b"PAR1"):
        return parquet_table(file, options)
    if file.head.startswith(WORKBOOK_STARTS):
        return workbook_table(file, options)
    return delimited_table(file, options)


def family_of(table: Table, options: ReadOptions) -> Family:
    if options.part:
        return "graphs"
    if options.format in _TABLE_FAMILIES:
        return _TABLE_FAMILIES[options.format]
    if options.smiles_column or (table.header[0] == "smiles" and len(table.header) <= 2):
        return "molecules"
    if any((options.group, options.source, options.target)):
        return "graphs"
    if options.nodes is not None:
        return "graphs"
    if options.family and options.family != "images":
        return options.family
    # A library may say where each compound is from, and what it binds to.
    if has_endpoints(table) and not any(map(names_smiles, table.header)):
        return "graphs"
    return "table rows" if find_smiles(table, expected=False) is None else "molecules"


def read_table(table: Table, options: ReadOptions) -> Source:
    family = family_of(table, options)
    if family != "graphs":
        return read_molecule_table(table) if family == "molecules" else read_feature_table(table)
    if options.part and not options.chosen("group"):
        return read_network_table(table)
    if options.nodes is None or options.part:
        return read_edge_table(table)
    node_options = options.for_side_table(group=options.group)
    return read_edge_table(table, open_side_table(options.nodes, node_options))


def open_side_table(data: Any, options: ReadOptions) -> Table:
    """A table that goes with the input, such as that of its nodes."""
    if isinstance(data, pd.Series):
        data = data.to_frame(data.name or "label")
    if isinstance(data, pd.DataFrame):
        has_ids = any(is_id_name(str(name)) or name in NODE_NAMES for name in data.columns)
        if (
            data.index.name is None
            and not has_ids
            and not data.index.equals(pd.RangeIndex(len(data)))
        ):
            data = data.rename_axis("index")
        return frame_table(data, options)
    if not is_path(data):
        raise InputError(f"expected a table as a file or a DataFrame, not {data!r:.60}")
    if (folder := unpacked(Path(data).expanduser())).is_dir():
        check_no_table_log(folder, str(data))
        paths = [path for path in files_under(folder) if is_data(path, folder)]
        return JoinedTable(str(data), folder, paths, partial(table_at, options=options))
    return open_table(InputFile(Path(data).expanduser(), options.encoding), options)


def table_in(file: InputFile, options: ReadOptions) -> Table | None:
    """Open a file of any format that can hold a table. Return None if it holds something else."""
    format = options.format or detect_format(file)
    if format == "json":
        rows = json_values(file)
        # A file of JSON lines may have only one.
        rows = [rows] if isinstance(rows, dict) and "graphs" not in rows else rows
        return (
            _named_table(pd.DataFrame(rows, dtype=object), file, options)
            if is_list_of_rows(rows)
            else None
        )
    if format == "arff":
        return _named_table(arff_frame(file), file, options)
    if format == "edgelist" and (not _is_text(file) or has_header(file, options)):
        return open_table(file, replace(options, format="edges"))
    return open_table(file, options) if format in _TABLE_FORMATS else None


def table_at(path: Path, options: ReadOptions) -> Table:
    """Open one of the files of a table."""
    if not (file := InputFile(path, options.encoding)).head.strip():
        raise EmptyTableError(f"{file.name}: there are no records")
    if (options.format or detect_format(file)) == "edgelist":
        return open_table(file, replace(options, format="edges"))
    if (table := table_in(file, options)) is None:
        raise InputError(f"{file.name}: this is not a table, as the other files of its folder are")
    return table


def _read_table_file(file: InputFile, options: ReadOptions) -> Source:
    if _is_edge_list_by_content(file, options):
        return _read_edge_list(file, options)
    return read_table(open_table(file, options), options)


def _is_edge_list_by_content(file: InputFile, options: ReadOptions) -> bool:
    is_named = options.format or options.source or options.target or options.group
    return not is_named and _is_text(file) and is_bare_edge_list(file, options)


def is_edge_list(file: InputFile, options: ReadOptions) -> bool:
    """Whether a file, read alone, would be a list of edges with no header."""
    format = options.format or detect_format(file)
    if format == "edgelist" or (
        format in _TABLE_FORMATS and _is_edge_list_by_content(file, options)
    ):
        return _is_text(file) and not has_header(file, options)
    return False


def _is_text(file: InputFile) -> bool:
    return not file.head.startswith((b"PAR1", *WORKBOOK_STARTS))


def _read_edge_list(file: InputFile, options: ReadOptions) -> Source:
    if not _is_text(file) or has_header(file, options):
        options = replace(options, format="edges")
        return read_table(open_table(file, options), options)
    return Source(
        file.name, "graphs", blocks_of([read_edge_list([file], file.path.name, options)]), total=1
    )


def _read_json(file: InputFile, options: ReadOptions) -> Source:
    found = json_values(file)
    if is_list_of_rows(found):
        return _read_frame(pd.DataFrame(found, dtype=object), file, options)
    return graphs_from_json(file, found, options)


def _read_frame(frame: pd.DataFrame, file: InputFile, options: ReadOptions) -> Source:
    return read_table(_named_table(frame, file, options), options)


def _named_table(frame: pd.DataFrame, file: InputFile, options: ReadOptions) -> Table:
    table = frame_table(frame, options)
    table.name = file.name
    return table


def _read_image(file: InputFile, options: ReadOptions) -> Source:
    return Source(
        file.name, "images", [Block.of([file.path.name], [file.path.absolute()])], total=1
    )


READERS: dict[str, Callable[[InputFile, ReadOptions], Source]] = {
    **dict.fromkeys(_TABLE_FORMATS, _read_table_file),
    **{name: partial(read_network_file, format=name) for name in PARSERS},
    "json": _read_json,
    "mol2": read_mol2,
    "arff": lambda file, options: _read_frame(arff_frame(file), file, options),
    **{name: partial(read_arrays, format=name) for name in ("npy", "npz", "mat", "mtx")},
    "sdf": read_sdf,
    "edgelist": _read_edge_list,
    "images": _read_image,
    "idx": lambda file, _: array_source(file.name, [idx_part(file)]),
    "cifar": lambda file, _: array_source(file.name, [cifar_part(file)]),
}


def read_file(path: str | Path, options: ReadOptions, otherwise: str = "csv") -> Source:
    file = InputFile(path, options.encoding)
    source = READERS[options.format or detect_format(file, otherwise)](file, options)
    check_nodes_were_used(source, options)
    source.fraction = file.fraction
    return source


def check_nodes_were_used(source: Source, options: ReadOptions) -> None:
    is_used = options.part or source.findings.uses_node_table
    if options.nodes is not None and not is_used:
        raise InputError(
            f"{source.name}: --nodes goes with an edge table that has a header, or with --per node"
        )

"""Tell a file's format and hand it to its reader."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from graphad.errors import InputError
from graphad.files import is_path
from graphad.readers.arrays import array_source, read_arrays
from graphad.readers.blocks import Block, blocks_of
from graphad.readers.graphs.edge_lists import EDGE_LIST_SUFFIXES, names_endpoints, read_edge_list
from graphad.readers.graphs.edge_tables import NODE_NAMES, has_endpoints, read_edge_table
from graphad.readers.graphs.network_files import read_network_file
from graphad.readers.graphs.network_tables import read_network_table
from graphad.readers.images.batches import cifar_part, idx_part
from graphad.readers.molecules.sdf import read_sdf
from graphad.readers.molecules.smiles import find_smiles, read_molecule_table
from graphad.readers.source import Family, ReadOptions, Source
from graphad.readers.streams import InputFile
from graphad.readers.tables.delimited import delimited_table
from graphad.readers.tables.features import read_feature_table
from graphad.readers.tables.table import Table
from graphad.readers.tables.typed import frame_table, parquet_table, workbook_table
from graphad.records import is_id_name

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".ppm", ".pgm")
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# Formats that say what a table holds, rather than how it is stored.
_TABLE_FAMILIES: dict[str, Family] = {
    "smi": "molecules",
    "molecules": "molecules",
    "edges": "graphs",
    "table": "table rows",
}
_BY_SUFFIX = {
    **dict.fromkeys((".sdf", ".sd", ".mol"), "sdf"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys(EDGE_LIST_SUFFIXES, "edgelist"),
    **dict.fromkeys(IMAGE_SUFFIXES, "images"),
    **{f".{name}": name for name in ("graphml", "gml", "npy", "npz", "mat")},
    ".bin": "cifar",
}


def open_table(file: InputFile, options: ReadOptions) -> Table:
    if file.head.startswith(b"PAR1"):
        return parquet_table(file, options)
    if file.head.startswith(_WORKBOOK_STARTS):
        return workbook_table(file, options)
    return delimited_table(file, options)


def _family_of(table: Table, options: ReadOptions) -> Family:
    if options.part:
        return "graphs"
    if options.format in _TABLE_FAMILIES:
        return _TABLE_FAMILIES[options.format]
    if options.smiles_column or (table.header[0] == "smiles" and len(table.header) <= 2):
        return "molecules"
    if any((options.group, options.source, options.target, options.ego_radius)):
        return "graphs"
    if options.nodes is not None:
        return "graphs"
    if options.family and options.family != "images":
        return options.family
    if has_endpoints(table):
        return "graphs"
    return "table rows" if find_smiles(table, expected=False) is None else "molecules"


def read_table(table: Table, options: ReadOptions) -> Source:
    family = _family_of(table, options)
    if family != "graphs":
        return read_molecule_table(table) if family == "molecules" else read_feature_table(table)
    if options.part and not options.chosen("group"):
        return read_network_table(table)
    if options.nodes is None or options.part:
        return read_edge_table(table)
    node_options = ReadOptions(decimal=options.decimal, group=options.group, id_column="node")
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
    return open_table(InputFile(data), options)


def _read_table_file(file: InputFile, options: ReadOptions) -> Source:
    return read_table(open_table(file, options), options)


def _read_edge_list(file: InputFile, options: ReadOptions) -> Source:
    if file.head.startswith((b"PAR1", *_WORKBOOK_STARTS)) or names_endpoints(
        file.head_text, options.column_names
    ):
        return _read_table_file(file, replace(options, format="edges"))
    return Source(file.name, "graphs", blocks_of([read_edge_list(file, file.path.name)]), total=1)


def _read_image(file: InputFile, options: ReadOptions) -> Source:
    return Source(
        file.name, "images", [Block.of([file.path.name], [file.path.absolute()])], total=1
    )


READERS: dict[str, Callable[[InputFile, ReadOptions], Source]] = {
    **dict.fromkeys(("csv", "tsv", "xlsx", "parquet", *_TABLE_FAMILIES), _read_table_file),
    **{name: partial(read_network_file, format=name) for name in ("graphml", "gml", "json")},
    **{name: partial(read_arrays, format=name) for name in ("npy", "npz", "mat")},
    "sdf": read_sdf,
    "edgelist": _read_edge_list,
    "images": _read_image,
    "idx": lambda file, _: array_source(file.name, [idx_part(file)]),
    "cifar": lambda file, _: array_source(file.name, [cifar_part(file)]),
}


def detect_format(file: InputFile, otherwise: str = "csv") -> str:
    if b"graphad.json" in file.head[:64]:
        raise InputError(f"{file.name}: this is a model, where data was expected")
    if file.head[257:262] == b"ustar":
        raise InputError(f"{file.name}: this is a tar archive; unpack it first")
    if file.suffix in _BY_SUFFIX:
        return _BY_SUFFIX[file.suffix]
    if file.head.startswith(b"\0\0\x08"):
        return "idx"
    if file.suffix in (".csv", ".tsv") or file.head.startswith((b"PAR1", *_WORKBOOK_STARTS)):
        return otherwise
    if file.head.startswith(b"\x93NUMPY"):
        return "npy"
    if b"\nM  END" in file.head:
        return "sdf"
    if b"<graphml" in file.head[:2000]:
        return "graphml"
    return "json" if file.head.lstrip().startswith((b"{", b"[{")) else otherwise


def read_file(path: str | Path, options: ReadOptions, otherwise: str = "csv") -> Source:
    file = InputFile(path)
    source = READERS[options.format or detect_format(file, otherwise)](file, options)
    source.fraction = file.fraction
    return source

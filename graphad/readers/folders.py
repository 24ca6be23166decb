"""A folder: one TU or OGB data set, a table in parts, or files of images, graphs or molecules."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from graphad.errors import InputError, listed
from graphad.readers.arrays import array_source
from graphad.readers.blocks import Block, blocks_of
from graphad.readers.formats import family_of, read_file
from graphad.readers.graphs.ogb import is_ogb, read_ogb
from graphad.readers.graphs.tu import is_tu, read_tu
from graphad.readers.images.batches import batch_files, is_batch_file
from graphad.readers.listing import check_no_table_log, is_data, name_within
from graphad.readers.parts import first_table, read_parts
from graphad.readers.records import Record
from graphad.readers.signatures import BY_SUFFIX, IMAGE_SUFFIXES
from graphad.readers.source import Family, ReadOptions, Source
from graphad.readers.streams import data_suffix, files_under, is_hidden
from graphad.readers.tables.smiles_lines import SMILES_SUFFIXES
from graphad.readers.tables.table import Table
from graphad.support.files import is_path

FOLDER_FORMATS = ("tu", "ogb", "ogb-graphs")
_MOLECULE_SUFFIXES = (*SMILES_SUFFIXES, ".sdf", ".sd", ".mol", ".mol2")
_TABLE_SUFFIXES = (
    ".csv",
    ".tsv",
    ".txt",
    ".parquet",
    ".pq",
    ".parq",
    ".xlsx",
    ".xls",
    ".arff",
    ".jsonl",
    ".ndjson",
)
_GRAPH_FORMATS = ("edgelist", "graphml", "gml", "gexf", "json", "pajek", "graph6", "adjlist", "mtx")
_GRAPH_SUFFIXES = (
    *(s for s, name in BY_SUFFIX.items() if name in _GRAPH_FORMATS),
    ".net",
    *_TABLE_SUFFIXES,
    "",
)


def read_folder(folder: Path, options: ReadOptions, name: str) -> Source:
    if is_ogb(folder) or options.format in ("ogb", "ogb-graphs"):
        return read_ogb(folder, options, name)
    check_no_table_log(folder, name)
    everything = files_under(folder)
    if is_tu(everything) or options.format == "tu":
        return read_tu(name, everything)
    files = _data_files(everything, folder, options)
    if parts := batch_files(files):
        return array_source(name, parts)

    family, used = chosen_files(files, options)
    if not used:
        raise InputError(
            f"{name}: there are no records: no file here has a format that graphad reads"
        )
    if family == "molecules":
        tables = {path for path in files if data_suffix(path) in _TABLE_SUFFIXES} - {*used}
        used = sorted([*used, *(path for path in tables if _is_library(path, options))])
    facts = [f"files: {len(used):,} read, {len(everything) - len(used):,} skipped"]
    if skipped := sorted({*files} - {*used}):
        facts.append(f"skipped: {listed((name_within(path, folder) for path in skipped), 5)}")
    if family == "images":
        records = (
            Record(name_within(path, folder), path.absolute(), _label(path, folder))
            for path in used
        )
        return Source(name, family, blocks_of(records), facts, total=len(used))
    if not any(data_suffix(path) in _MOLECULE_SUFFIXES for path in used):
        if source := read_parts(folder, used, options, name):
            return replace(source, facts=[*facts, *source.facts])
        if not options.family and _holds_molecules(first_table(used, options)):
            family = "molecules"
    return Source(name, family, _each_file(used, folder, replace(options, family=family)), facts)


def _data_files(files: list[Path], folder: Path, options: ReadOptions) -> list[Path]:
    """Leave out documents, markers, and the tables that go with the input."""
    data = [path for path in files if is_data(path, folder)]
    for side_table in filter(is_path, (options.nodes, options.labels)):
        place = Path(side_table).expanduser().resolve()
        data = [path for path in data if not path.resolve().is_relative_to(place)]
    return data


def _holds_molecules(table: Table | None) -> bool:
    try:
        return table is not None and family_of(table, table.options) == "molecules"
    except InputError:
        # It has several columns of molecules, or lacks the named one. Reading it will say so.
        return True


def _is_library(path: Path, options: ReadOptions) -> bool:
    """Whether a table among files of molecules has more of them, and is not a run's results."""
    table = first_table([path], replace(options, family=None))
    return table is not None and "anomaly_score" not in table.header and _holds_molecules(table)


def chosen_files(files: list[Path], options: ReadOptions) -> tuple[Family, list[Path]]:
    """What the names of a folder's files suggest that it holds, and which of them are read."""

    def ending_in(suffixes: tuple[str, ...]) -> list[Path]:
        return [path for path in files if data_suffix(path) in suffixes]

    images, molecules, graphs = map(
        ending_in, (IMAGE_SUFFIXES, _MOLECULE_SUFFIXES, _GRAPH_SUFFIXES)
    )
    is_mostly_images = not options.family and len(images) >= max(len(molecules), len(graphs))
    if images and (options.family == "images" or (is_mostly_images and not options.part)):
        return "images", images
    if options.family in ("graphs", "table rows") and graphs:
        return options.family, graphs
    if molecules or "molecules" in (options.family, options.format):
        return "molecules", molecules or ending_in(_TABLE_SUFFIXES) or ending_in((".json", ""))
    return ("images", images) if images and not graphs else ("graphs", graphs)


def would_read(folder: Path, path: Path, options: ReadOptions) -> bool:
    """Whether a file, once written inside this folder, would be read with it or displace others."""
    if is_hidden(path.relative_to(folder)) or not is_data(path, folder):
        return False
    files = [file for file in files_under(folder) if is_data(file, folder)]
    if is_ogb(folder) or is_tu(files) or any(map(is_batch_file, files)):
        return is_batch_file(path) or path.name.lower().endswith((".csv.gz", ".txt"))
    return path in chosen_files([*files, path], options)[1]


def _label(path: Path, folder: Path) -> str | None:
    return name_within(path.parent, folder) if path.parent != folder else None


def _each_file(paths: list[Path], folder: Path, options: ReadOptions) -> Iterator[Block]:
    for path in paths:
        name, label = name_within(path, folder), _label(path, folder)
        try:
            source = read_file(path, options, "edgelist" if options.family == "graphs" else "csv")
            if source.family != options.family:
                raise InputError(f"the file holds no {options.family}")
        except InputError as error:
            yield Block.of([name], [None], [label], {0: str(error).removeprefix(f"{path}: ")})
            continue
        for block in source.blocks:
            is_graphs = source.family == "graphs"
            ids = [f"{name}:{own}" if is_graphs or own.isdigit() else own for own in block.ids]
            labels = block.about["label"].fill_null(label) if label else block.about["label"]
            yield block.changed(id=[name] if source.total == 1 else ids, label=labels)

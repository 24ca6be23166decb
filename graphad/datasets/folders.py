"""A folder: one TU or OGB data set, or a file for each image, graph or list of molecules."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from graphad.datasets.array_files import array_source, batch_files
from graphad.datasets.delimited import SMILES_SUFFIXES
from graphad.datasets.edge_lists import EDGE_LIST_SUFFIXES
from graphad.datasets.formats import IMAGE_SUFFIXES, read_file
from graphad.datasets.ogb_folders import is_ogb, read_ogb
from graphad.datasets.source import ReadOptions, Source
from graphad.datasets.streams import data_suffix, files_under
from graphad.datasets.tu import is_tu, read_tu
from graphad.errors import InputError
from graphad.records import Record

FOLDER_FORMATS = ("tu", "ogb", "ogb-graphs")
_MOLECULE_SUFFIXES = (*SMILES_SUFFIXES, ".sdf", ".sd", ".mol")
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".xlsx")
_GRAPH_SUFFIXES = (*EDGE_LIST_SUFFIXES, ".graphml", ".gml", ".json", *_TABLE_SUFFIXES, "")
_DOCUMENTS = ("readme", "license", "licence")


def read_folder(folder: Path, options: ReadOptions, name: str) -> Source:
    if is_ogb(folder) or options.format in ("ogb", "ogb-graphs"):
        return read_ogb(folder, options, name)
    everything = files_under(folder)
    files = [path for path in everything if not path.name.lower().startswith(_DOCUMENTS)]
    if is_tu(files) or options.format == "tu":
        return read_tu(name, files)
    if parts := batch_files(files):
        return array_source(name, parts)

    def ending_in(suffixes: tuple[str, ...]) -> list[Path]:
        return [path for path in files if data_suffix(path) in suffixes]

    images, molecules, graphs = map(
        ending_in, (IMAGE_SUFFIXES, _MOLECULE_SUFFIXES, _GRAPH_SUFFIXES)
    )
    if images and (options.kind == "image" or len(images) >= max(len(molecules), len(graphs))):
        records = (Record(_name(p, folder), p.absolute(), _label(p, folder)) for p in images)
        source, used = Source(name, "image", records, total=len(images)), images
    elif molecules or (graphs and (options.kind == "molecule" or options.format == "molecules")):
        used = molecules or ending_in(_TABLE_SUFFIXES)
        source = Source(
            name, "molecule", _each_file(used, folder, replace(options, kind="molecule"))
        )
    elif graphs:
        used = graphs
        source = Source(name, "graph", _each_file(used, folder, replace(options, kind="graph")))
    else:
        raise InputError(
            f"{name}: there are no records: no file here has a format that graphad reads"
        )
    source.facts.append(f"files: {len(used):,} read, {len(everything) - len(used):,} skipped")
    return source


def _name(path: Path, folder: Path) -> str:
    return path.relative_to(folder).as_posix().encode(errors="backslashreplace").decode()


def _label(path: Path, folder: Path) -> str | None:
    return _name(path.parent, folder) if path.parent != folder else None


def _each_file(paths: list[Path], folder: Path, options: ReadOptions) -> Iterator[Record]:
    for path in paths:
        name, label = _name(path, folder), _label(path, folder)
        try:
            source = read_file(path, options, "edgelist" if options.kind == "graph" else "csv")
            if source.kind != options.kind:
                raise InputError(f"the file holds no {options.kind}")
        except InputError as error:
            yield Record(name, None, label, str(error).removeprefix(f"{path}: "))
            continue
        for record in source.records:
            if source.total == 1:
                record.id = name
            elif source.kind == "graph" or record.id.isdigit():
                record.id = f"{name}:{record.id}"
            record.label = record.label or label
            yield record

"""A folder: one TU or OGB data set, or a file for each image, graph or list of molecules."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from graphad.errors import InputError, listed
from graphad.readers.arrays import array_source
from graphad.readers.blocks import Block, blocks_of
from graphad.readers.formats import read_file
from graphad.readers.graphs.ogb import is_ogb, read_ogb
from graphad.readers.graphs.tu import is_tu, read_tu
from graphad.readers.images.batches import batch_files, is_batch_file
from graphad.readers.signatures import BY_SUFFIX, IMAGE_SUFFIXES
from graphad.readers.source import Family, ReadOptions, Source
from graphad.readers.streams import data_suffix, files_under, is_hidden
from graphad.readers.tables.delimited import SMILES_SUFFIXES
from graphad.records import Record

FOLDER_FORMATS = ("tu", "ogb", "ogb-graphs")
_MOLECULE_SUFFIXES = (*SMILES_SUFFIXES, ".sdf", ".sd", ".mol", ".mol2")
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".xlsx")
_GRAPH_FORMATS = ("edgelist", "graphml", "gml", "gexf", "json", "pajek", "graph6", "adjlist", "mtx")
_GRAPH_SUFFIXES = (
    *(s for s, name in BY_SUFFIX.items() if name in _GRAPH_FORMATS),
    ".net",
    *_TABLE_SUFFIXES,
    "",
)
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

    family, used = chosen_files(files, options)
    if not used:
        raise InputError(
            f"{name}: there are no records: no file here has a format that graphad reads"
        )
    facts = [f"files: {len(used):,} read, {len(everything) - len(used):,} skipped"]
    if skipped := sorted({data_suffix(path) for path in {*files} - {*used}}):
        facts.append(f"the files that were skipped end in {listed(skipped)}")
    if family != "images":
        return Source(
            name, family, _each_file(used, folder, replace(options, family=family)), facts
        )
    records = (Record(_name(path, folder), path.absolute(), _label(path, folder)) for path in used)
    return Source(name, family, blocks_of(records), facts, total=len(used))


def chosen_files(files: list[Path], options: ReadOptions) -> tuple[Family, list[Path]]:
    """What a folder of separate files holds, and which of them are read."""

    def ending_in(suffixes: tuple[str, ...]) -> list[Path]:
        return [path for path in files if data_suffix(path) in suffixes]

    images, molecules, graphs = map(
        ending_in, (IMAGE_SUFFIXES, _MOLECULE_SUFFIXES, _GRAPH_SUFFIXES)
    )
    if images and (options.family == "images" or len(images) >= max(len(molecules), len(graphs))):
        return "images", images
    if molecules or "molecules" in (options.family, options.format):
        return "molecules", molecules or ending_in(_TABLE_SUFFIXES)
    return "graphs", graphs


def would_read(folder: Path, path: Path, options: ReadOptions) -> bool:
    """Whether a file, once written inside this folder, would be read with it or displace others."""
    if is_hidden(path.relative_to(folder)) or path.name.lower().startswith(_DOCUMENTS):
        return False
    files = [p for p in files_under(folder) if not p.name.lower().startswith(_DOCUMENTS)]
    if is_ogb(folder) or is_tu(files) or any(map(is_batch_file, files)):
        return is_batch_file(path) or path.name.lower().endswith((".csv.gz", ".txt"))
    return path in chosen_files([*files, path], options)[1]


def _name(path: Path, folder: Path) -> str:
    return path.relative_to(folder).as_posix().encode(errors="backslashreplace").decode()


def _label(path: Path, folder: Path) -> str | None:
    return _name(path.parent, folder) if path.parent != folder else None


def _each_file(paths: list[Path], folder: Path, options: ReadOptions) -> Iterator[Block]:
    for path in paths:
        name, label = _name(path, folder), _label(path, folder)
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

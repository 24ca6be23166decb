"""The one way in: anything that a user can name or pass becomes a ``Source``."""

import os
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from graphad.errors import GraphadWarning, InputError, SettingError, listed
from graphad.readers.blocks import only_rows
from graphad.readers.catalogue import fetch, is_catalogue_name
from graphad.readers.folders import FOLDER_FORMATS, read_folder
from graphad.readers.formats import READERS, read_file
from graphad.readers.graphs.tu import is_tu
from graphad.readers.objects import read_object
from graphad.readers.source import Family, ReadOptions, Source
from graphad.readers.streams import unpacked

FORMATS = (*READERS, *FOLDER_FORMATS)


def open_source(data: Any, options: ReadOptions) -> Source:
    if options.format not in (None, *FORMATS):
        raise SettingError(f"format must be one of {listed(FORMATS, 30)}, not {options.format!r}")
    check_parts(options)
    is_path = isinstance(data, str | os.PathLike)
    source = _open_path(os.fspath(data), options) if is_path else read_object(data, options)
    check_family(source, options.family)
    check_graph_options(source, options)
    if (group := options.remembered.get("group")) and source.findings.lacks_group:
        message = (
            f"{source.name}: in training the column {group!r} said which graph an edge is in. It "
            "is missing here, so all the edges are one graph; if they are not, name it with --group"
        )
        warnings.warn(message, GraphadWarning, stacklevel=2)
    source.read_options |= options.to_remember()
    return only_split(source, options.split) if options.split else source


def check_parts(options: ReadOptions) -> None:
    if options.per not in (None, "node", "window", "case"):
        raise SettingError(f"per must be 'node', 'window' or 'case', not {options.per!r}")
    for name, part in (("window", "window"), ("span", "case")):
        if getattr(options, name) and options.part != part:
            raise SettingError(
                f"--{name} is for {part}s, so it cannot go with --per {options.part}"
            )
    for name in ("time", "time_zone"):
        if getattr(options, name) and options.part not in ("window", "case"):
            raise SettingError(f"--{name.replace('_', '-')} goes with --window or --per case")
    for name in ("weight", "labels"):
        if not options.part and getattr(options, name) is not getattr(ReadOptions, name):
            raise SettingError(f"--{name} goes with --per or --window")


def check_graph_options(source: Source, options: ReadOptions) -> None:
    if options.bipartite and source.family != "graphs":
        raise InputError(f"{source.name}: --bipartite needs a graph, not {source.family}")


def check_family(source: Source, expected: Family | None) -> None:
    if expected and source.family != expected:
        raise InputError(f"{source.name} holds {source.family}, but the model expects {expected}")


def _open_path(name: str, options: ReadOptions) -> Source:
    path = fetch(name) if is_catalogue_name(name) else Path(name).expanduser()
    if name != "-" and not os.path.exists(path):
        hint = (
            "; pass SMILES in a list" if options.family == "molecules" and "." not in name else ""
        )
        raise InputError(f"{name[:200]}: there is no such file or folder{hint}")
    if name != "-" and (folder := unpacked(path)).is_dir():
        return read_folder(folder, options, name)
    if options.format in FOLDER_FORMATS or is_tu([path]) or name.endswith("_A.txt"):
        raise InputError(f"{name}: name the data set's folder, not one of its files")
    return read_file(path, options)


def only_split(source: Source, split: str) -> Source:
    if split not in source.splits:
        raise InputError(
            f"{source.name}: there is no split {split!r}; found {listed(source.splits)}"
        )
    chosen, facts = np.unique(source.splits[split]), [*source.facts, f"split: {split}"]
    return replace(
        source, blocks=only_rows(source.blocks, chosen), facts=facts, splits={}, total=len(chosen)
    )

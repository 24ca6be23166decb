"""The one way in: anything that a user can name or pass becomes a ``Source``."""

import os
from pathlib import Path
from typing import Any

from graphad.datasets.catalogue import fetch, is_catalogue_name
from graphad.datasets.ego import ego_networks
from graphad.datasets.folders import FOLDER_FORMATS, read_folder
from graphad.datasets.formats import READERS, read_file
from graphad.datasets.objects import read_object
from graphad.datasets.source import ReadOptions, Source
from graphad.datasets.streams import unpacked_folder
from graphad.datasets.tu import is_tu
from graphad.errors import InputError, SettingError, listed
from graphad.records import PLURALS, Kind

FORMATS = (*READERS, *FOLDER_FORMATS)


def open_source(data: Any, options: ReadOptions) -> Source:
    if options.format not in (None, *FORMATS):
        raise SettingError(f"format must be one of {listed(FORMATS, 30)}, not {options.format!r}")
    is_path = isinstance(data, str | os.PathLike)
    source = _open_path(os.fspath(data), options) if is_path else read_object(data, options)
    check_kind(source.name, source.kind, options.kind)
    # A model of ego networks cuts up a new large graph, but takes many small ones as they are.
    radius = options.ego_radius or (source.total == 1 and options.remembered.get("ego_radius"))
    if radius and source.kind != "graph":
        raise InputError(f"{source.name}: --ego-radius needs a graph, not {PLURALS[source.kind]}")
    if radius:
        source = ego_networks(source, radius)  # type: ignore[arg-type]
    return _only_split(source, options.split) if options.split else source


def check_kind(name: str, found: Kind, expected: Kind | None) -> None:
    if expected and found != expected:
        raise InputError(
            f"{name} holds {PLURALS[found]}, but the model expects {PLURALS[expected]}"
        )


def _open_path(name: str, options: ReadOptions) -> Source:
    path = fetch(name) if is_catalogue_name(name) else Path(name).expanduser()
    if name != "-" and not os.path.exists(path):
        hint = "; pass SMILES in a list" if options.kind == "molecule" and "." not in name else ""
        raise InputError(f"{name[:200]}: there is no such file or folder{hint}")
    if name != "-" and (folder := path if path.is_dir() else unpacked_folder(path)):
        return read_folder(folder, options, name)
    if options.format in FOLDER_FORMATS or is_tu([path]) or name.endswith("_A.txt"):
        raise InputError(f"{name}: name the data set's folder, not one of its files")
    return read_file(path, options)


def _only_split(source: Source, split: str) -> Source:
    if split not in source.splits:
        raise InputError(
            f"{source.name}: there is no split {split!r}; found {listed(source.splits)}"
        )
    chosen = set(source.splits[split].tolist())
    records = (record for index, record in enumerate(source.records) if index in chosen)
    return Source(
        source.name, source.kind, records, [*source.facts, f"split: {split}"], total=len(chosen)
    )

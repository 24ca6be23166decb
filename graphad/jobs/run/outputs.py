"""Make sure, before a job starts, that nothing it writes replaces a model or an input."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from graphad.dataset import Dataset
from graphad.errors import GraphadError, SettingError
from graphad.model.file.archive import is_model_file
from graphad.readers.folders import would_read
from graphad.readers.source import ReadOptions
from graphad.readers.streams import files_under
from graphad.support.files import check_is_not_input, check_writable, inode_of, is_device, is_path


def check_outputs(
    outputs: Iterable[Any], inputs: Iterable[Any], options: ReadOptions, model_output: Any = None
) -> None:
    """Refuse an output that would replace a model or an input, or be read as an input.

    Only ``model_output``, where a new model is saved, may replace a model. ``-`` is a standard
    stream, and an input that is not a file is passed over.
    """
    names = [
        item.name if isinstance(item, Dataset) else item
        for item in (*inputs, options.nodes, options.labels)
    ]
    sources = [Path(name).expanduser() for name in names if is_path(name)]
    results = [Path(output) for output in outputs if output is not None]
    targets = results if model_output is None else [*results, Path(model_output)]
    files = [target.resolve() for target in targets if not is_device(target)]
    if len(set(files)) < len(files):
        raise SettingError(f"{max(files, key=files.count)}: the outputs need a file each")
    for target in targets:
        name = "standard output" if str(target) == "-" else target
        if name is target:
            check_writable(target)
        inode = inode_of(target, sys.stdout)
        for source in sources:
            check_is_not_input(target, source)
            if os.path.isdir(source) and _is_read_with(source.resolve(), target, inode, options):
                raise GraphadError(
                    f"{name}: this would be read as one of the inputs in {source}; write it "
                    "outside that folder"
                )
    for target in results:
        if is_device(target) or str(target) == "-":
            continue
        if is_model_file(target) or target.suffix.lower() == ".graphad":
            raise GraphadError(
                f"{target}: this is a model's file, and the output is not a model; name another"
            )


def _is_read_with(folder: Path, target: Path, inode: object, options: ReadOptions) -> bool:
    places = [path for path in files_under(folder) if inode_of(path) == inode] if inode else []
    if str(target) != "-":
        places += [target.resolve(), target.parent.resolve() / target.name]
    return any(would_read(folder, path, options) for path in places if path.is_relative_to(folder))

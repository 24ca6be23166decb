"""Make sure, before a job starts, that nothing it writes replaces an input or is read as one."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG
from typing import Any

from graphad.dataset import Dataset
from graphad.errors import GraphadError, SettingError
from graphad.files import check_writable, is_device, is_path
from graphad.model.archive import is_model_file
from graphad.readers.folders import would_read
from graphad.readers.source import ReadOptions
from graphad.readers.streams import files_under


def check_outputs(outputs: Iterable[Any], inputs: Iterable[Any], options: ReadOptions) -> None:
    """``-`` is a standard stream, and what is not a file is passed over."""
    names = [
        item.name if isinstance(item, Dataset) else item
        for item in (*inputs, options.nodes, options.labels)
    ]
    sources = [Path(name).expanduser() for name in names if is_path(name)]
    targets = [Path(output) for output in outputs if output is not None]
    files = [target.resolve() for target in targets if not is_device(target)]
    if len(set(files)) < len(files):
        raise SettingError(f"{max(files, key=files.count)}: the outputs need a file each")
    for target in targets:
        name = "standard output" if str(target) == "-" else target
        if name is target:
            check_writable(target)
        own = _identity(target, sys.stdout)
        for source in sources:
            if own and own == _identity(source, sys.stdin):
                raise GraphadError(f"{name}: this is one of the inputs; name another file to write")
            if os.path.isdir(source) and _is_read_with(source.resolve(), target, own, options):
                raise GraphadError(
                    f"{name}: this would be read as one of the inputs in {source}; write it "
                    "outside that folder"
                )


def check_page(path: Any) -> None:
    if path is not None and is_model_file(path):
        raise GraphadError(f"{path}: this is a model, and the output is a web page; name another")


def _identity(path: Path, stream: Any = None) -> tuple[int, int] | None:
    """What a regular file shares with every link to it."""
    with suppress(OSError, ValueError, AttributeError):
        state = os.fstat(stream.fileno()) if str(path) == "-" else path.stat()
        return (state.st_dev, state.st_ino) if S_ISREG(state.st_mode) else None
    return None


def _is_read_with(folder: Path, target: Path, own: object, options: ReadOptions) -> bool:
    places = [path for path in files_under(folder) if _identity(path) == own] if own else []
    if str(target) != "-":
        places += [target.resolve(), target.parent.resolve() / target.name]
    return any(would_read(folder, path, options) for path in places if path.is_relative_to(folder))

"""Write a file so that it appears whole or not at all."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from graphad.errors import GraphadError


def is_device(path: Path) -> bool:
    """A device or a pipe, such as /dev/stdout, must be written to and never replaced."""
    return str(path) == "/dev/stdout" or (
        path.exists() and not path.is_file() and not path.is_dir()
    )


def check_writable(path: Path, protected: Iterable[Any] = ()) -> None:
    """Fail before a long job rather than after it. ``protected`` are the job's inputs."""
    if is_device(path):
        return
    if path.exists() and any(os.path.exists(other) and path.samefile(other) for other in protected):
        raise GraphadError(f"{path}: this is one of the inputs; name another file to write")
    if path.is_dir():
        raise GraphadError(f"{path}: this is a folder; name a file to write")
    if not path.parent.is_dir():
        raise GraphadError(f"{path}: the folder {path.parent} does not exist; create it first")
    if not os.access(path.parent, os.W_OK):
        raise GraphadError(f"{path}: the folder {path.parent} cannot be written to")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path that takes the place of ``path`` if the block succeeds."""
    target = Path(path)
    if is_device(target):
        yield target
        return
    check_writable(target)
    target = target.resolve()
    temporary = target.with_name(f".{os.getpid()}.{target.name}")
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)

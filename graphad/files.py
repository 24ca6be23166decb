"""Write a file so that it appears whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from graphad.errors import GraphadError


def is_device(path: Path) -> bool:
    """A device or a pipe, such as /dev/stdout, must be written to and never replaced."""
    return str(path) == "/dev/stdout" or (
        path.exists() and not path.is_file() and not path.is_dir()
    )


def is_path(data: object) -> bool:
    return isinstance(data, str | os.PathLike)


def check_writable(path: Path) -> None:
    """Fail before a long job rather than after it."""
    if is_device(path):
        return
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
        if target.exists():
            # From the start, so that a private file's contents are never open to others.
            temporary.touch(target.stat().st_mode & 0o777 | 0o600)
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary)):
            error.filename = os.fspath(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)

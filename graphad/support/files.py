"""Write a file so that it appears whole or not at all."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from stat import S_ISREG
from typing import Any, TextIO

from graphad.errors import GraphadError

Location = str | os.PathLike[str]

_waiting: ContextVar[dict[Path, Path] | None] = ContextVar("waiting", default=None)


def is_device(path: Path) -> bool:
    """Say whether this is a device or pipe, such as /dev/stdout, which must not be replaced."""
    if str(path) == "/dev/stdout":
        return True
    return path.exists() and not path.is_file() and not path.is_dir()


def is_path(data: object) -> bool:
    return isinstance(data, str | os.PathLike)


def check_writable(path: Path) -> None:
    """Refuse a path that cannot be written, so that a long job fails before it starts."""
    if is_device(path):
        return
    if path.is_dir():
        raise GraphadError(f"{path}: this is a folder; name a file to write")
    if not path.parent.is_dir():
        raise GraphadError(f"{path}: the folder {path.parent} does not exist; create it first")
    if not os.access(path.parent, os.W_OK):
        raise GraphadError(f"{path}: the folder {path.parent} cannot be written to")


@contextmanager
def standard_output() -> Iterator[TextIO]:
    """Yield standard output as a stream that raises ``OSError`` unless all of it is written."""
    is_redirected = sys.stdout is not sys.__stdout__
    if is_redirected:
        yield sys.stdout
        sys.stdout.flush()
        return
    # Under PYTHONUNBUFFERED, Python's own stream drops whatever a full disk does not take.
    sys.stdout.flush()
    with open(
        sys.stdout.fileno(),
        "w",
        encoding=sys.stdout.encoding,
        errors=sys.stdout.errors,
        closefd=False,
    ) as stream:
        yield stream


@contextmanager
def replacing(path: Location) -> Iterator[Path]:
    """Yield a temporary path that takes the place of ``path`` if the block succeeds.

    ``-`` is standard output.
    """
    target = Path(path)
    if str(target) == "-":
        with tempfile.TemporaryDirectory(prefix="graphad-") as folder:
            temporary = Path(folder, "output")
            yield temporary
            with standard_output() as stream, temporary.open("rb") as written:
                stream.flush()
                shutil.copyfileobj(written, stream.buffer)
        return
    if is_device(target):
        with _naming(path, target):
            yield target
        return
    check_writable(target)
    target = target.resolve()
    temporary = target.with_name(f".{os.getpid()}.{target.name}")
    with all_or_none() as waiting, _naming(path, temporary):
        waiting[temporary] = target
        if target.exists():
            # From the start, so that a private file's contents are never open to others.
            temporary.touch(target.stat().st_mode & 0o777 | 0o600)
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, temporary)


@contextmanager
def all_or_none() -> Iterator[dict[Path, Path]]:
    """Hold back the files replaced within the block, and rename them all once it succeeds."""
    outer = _waiting.get()
    if outer is not None:
        yield outer
        return
    waiting: dict[Path, Path] = {}
    token = _waiting.set(waiting)
    try:
        yield waiting
        for temporary, target in waiting.items():
            with _naming(target, temporary):
                temporary.replace(target)
    finally:
        _waiting.reset(token)
        for temporary in waiting:
            temporary.unlink(missing_ok=True)


@contextmanager
def _naming(path: Location, written: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno and error.filename in (None, str(written)):
            error.filename = os.fspath(path)
        raise


def inode_of(path: Path, stream: Any = None) -> tuple[int, int] | None:
    """Return a regular file's device and inode, which every link to it shares, or else None."""
    with suppress(OSError, ValueError, AttributeError):
        state = os.fstat(stream.fileno()) if str(path) == "-" else path.stat()
        return (state.st_dev, state.st_ino) if S_ISREG(state.st_mode) else None
    return None


def check_is_not_input(target: Path, source: Path) -> None:
    """Refuse to write to an input, by any link or redirection. ``-`` is a standard stream."""
    inode = inode_of(target, sys.stdout)
    if inode and inode == inode_of(source, sys.stdin):
        name = "standard output" if str(target) == "-" else target
        raise GraphadError(f"{name}: this is one of the inputs; name another file to write")

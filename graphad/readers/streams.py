"""Open a file or standard input, compressed or not, as bytes or as lines."""

import codecs
import io
import os
import re
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import chardet
from xopen import xopen

from graphad.errors import InputError
from graphad.support import limits

# Stands in for a line past the limit, so that the record keeps its place.
LONG_LINE = "\0"
LONG_LINE_FAULT = f"the line is longer than the limit of {limits.MAX_LINE_CHARACTERS:,} characters"

_HEAD_BYTES = 2**18
_ENCODINGS = (
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "cp1252",
    "cp1251",
    "cp932",
    "gb18030",
)
_WRAPPER_SUFFIXES = (".gz", ".gzip", ".bz2", ".xz", ".zst", ".zip")


def is_hidden(path: Path) -> bool:
    """Whether a relative path is one that an operating system or an editor left behind."""
    return any(part.startswith((".", "__MACOSX", "~$")) for part in path.parts)


def files_under(folder: Path) -> list[Path]:
    """Every file that is not hidden, those behind links to other folders included."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}")

    files = []
    # A link to a folder that is read already would repeat its files, perhaps without end.
    roots = [folder.resolve()]
    for top, subfolders, names in os.walk(folder, onerror=refuse, followlinks=True):
        files += [Path(top, name) for name in names if not is_hidden(Path(name))]
        subfolders[:] = sorted(name for name in subfolders if not is_hidden(Path(name)))
        for link in [Path(top, name) for name in subfolders if Path(top, name).is_symlink()]:
            target = link.resolve()
            if any(target.is_relative_to(root) or root.is_relative_to(target) for root in roots):
                subfolders.remove(link.name)
            else:
                roots.append(target)
    return sorted(files)


def data_suffix(name: str | Path) -> str:
    path = Path(str(name).lower())
    return path.with_suffix("").suffix if path.suffix in _WRAPPER_SUFFIXES else path.suffix


@contextmanager
def naming_read_errors(name: str | Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, MemoryError):
        raise
    # Each decompressor that xopen may choose has an exception of its own.
    except Exception as error:
        cause = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
        raise InputError(f"{name}: cannot be read: {cause}") from None


def check_unpacked_size(name: str | Path, archive: zipfile.ZipFile, limit: int) -> None:
    size = sum(member.file_size for member in archive.infolist())
    _check_ratio(name, size, sum(member.compress_size for member in archive.infolist()))
    if size > limit:
        raise InputError(f"{name}: it unpacks to more than the limit of {limit >> 30} GiB")


def _check_ratio(name: str | Path, unpacked: int, packed: int) -> None:
    if unpacked > max(limits.UNCHECKED_STREAM_BYTES, limits.MAX_COMPRESSION_RATIO * packed):
        raise InputError(
            f"{name}: it unpacks to over {limits.MAX_COMPRESSION_RATIO} times its size, which is "
            "the limit; if it is real data, unpack it first"
        )


def unpacked(path: Path) -> Path:
    """For a zip, its one file or else a folder of them. It lasts as long as the process."""
    if path.suffix.lower() != ".zip" or not path.is_file():
        return path
    state = path.stat()
    folder = Path(_unzipped(path, state.st_ino, state.st_size, state.st_mtime_ns).name)
    inside = files if len(files := files_under(folder)) == 1 else list(folder.iterdir())
    return inside[0] if len(inside) == 1 else folder


@cache
def _unzipped(path: Path, *version: int) -> tempfile.TemporaryDirectory[str]:
    with naming_read_errors(path), zipfile.ZipFile(path) as archive:
        check_unpacked_size(path, archive, limits.MAX_UNPACKED_BYTES)
        folder = tempfile.TemporaryDirectory(prefix="graphad-")
        archive.extractall(folder.name, [n for n in archive.namelist() if not is_hidden(Path(n))])
    return folder


class _Counted(io.RawIOBase):
    """Gives ``head`` and then the rest of a stream, counting the bytes."""

    def __init__(self, stream: Any, head: bytes, on_read: Any = None) -> None:
        self._stream, self._head, self._on_read, self.count = stream, head, on_read, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block, self._head = self._head[: len(buffer)], self._head[len(buffer) :]
        block = block or self._stream.read(len(buffer))
        buffer[: len(block)] = block
        self.count += len(block)
        if self._on_read:
            self._on_read(self.count)
        return len(block)


class InputFile:
    """One input, to be read once. ``head`` is its start, and ``-`` is standard input."""

    def __init__(self, path: str | Path, encoding: str | None = None) -> None:
        self._given_encoding = encoding
        self.name = "standard input" if str(path) == "-" else str(path)
        self.path = unpacked(Path(path))
        self.suffix = data_suffix(self.path)
        with naming_read_errors(self.name):
            self._file = sys.stdin.buffer if str(path) == "-" else self.path.open("rb")
            self._size = self.path.stat().st_size if self.path.is_file() else 0
            self._packed = _Counted(self._file, b"")
            stream = xopen(io.BufferedReader(self._packed, 2**16), "rb", threads=0)
            self.head: bytes = stream.read(_HEAD_BYTES)
        self._unpacked = _Counted(stream, self.head, self._check)

    def __del__(self) -> None:
        if self.name != "standard input" and hasattr(self, "_file"):
            self._file.close()

    def _check(self, unpacked: int) -> None:
        _check_ratio(self.name, unpacked, self._packed.count)

    @property
    def is_plain_file(self) -> bool:
        return self.path.is_file() and self.suffix == self.path.suffix.lower()

    def fraction(self) -> float | None:
        read = self._unpacked if self.is_plain_file else self._packed
        return min(read.count / self._size, 1) if self._size else None

    @cached_property
    def encoding(self) -> str:
        # Digits and plain words say nothing of the encoding, and would drown those that do.
        words = [] if self.head.isascii() else dict.fromkeys(re.findall(rb"[@-\xff]+", self.head))
        sample = b" and the ".join(word for word in words if not word.isascii())
        name = (
            self._given_encoding
            or chardet.detect(
                self.head if b"\0" in self.head else sample, include_encodings=_ENCODINGS
            )["encoding"]
        )
        if name is None:
            raise InputError(
                f"{self.name}: this is not a text file, nor a format that graphad reads"
            )
        return codecs.lookup(name).name

    @property
    def _codec(self) -> str:
        return "utf-8-sig" if self.encoding == "utf-8" else self.encoding

    @property
    def head_text(self) -> str:
        return self.head.decode(self._codec, "replace")

    @cached_property
    def text(self) -> io.TextIOWrapper:
        stream = io.BufferedReader(self._unpacked, 2**16)
        return io.TextIOWrapper(stream, self._codec, errors="backslashreplace")

    def lines(self) -> Iterator[str]:
        limit = limits.MAX_LINE_CHARACTERS
        next_line = partial(self.text.readline, limit + 1)
        with naming_read_errors(self.name):
            for line in iter(next_line, ""):
                if len(line) > limit and not line.endswith("\n"):
                    while (rest := next_line()) and not rest.endswith("\n"):
                        pass
                    line = LONG_LINE
                yield line

    def next_lines(self) -> str:
        """Return the next run of whole lines, each with its line break, or nothing at the end."""
        with naming_read_errors(self.name):
            whole, end, started = self.text.read(limits.MAX_LINE_CHARACTERS).rpartition("\n")
        last = next(self.lines(), "")
        is_long = last is LONG_LINE or len(started + last.rstrip("\n")) > limits.MAX_LINE_CHARACTERS
        text = whole + end + (LONG_LINE if is_long else started + last)
        return text and text.removesuffix("\n") + "\n"

    def content(self) -> bytes:
        """All of it, for formats that cannot be streamed."""
        with naming_read_errors(self.name):
            blocks = []
            while block := self._unpacked.read(2**20):
                blocks.append(block)
                if max(self._size, self._unpacked.count) > limits.MAX_IN_MEMORY_BYTES:
                    raise InputError(f"{self.name}: files of this format have a limit of 2 GiB")
        return b"".join(blocks)

    def whole_text(self) -> str:
        return io.TextIOWrapper(io.BytesIO(self.content()), self._codec, "backslashreplace").read()

    def seekable(self) -> Any:
        """A path or a buffer, for libraries that jump about in a file."""
        return str(self.path) if self.is_plain_file else io.BytesIO(self.content())

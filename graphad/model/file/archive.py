"""A model on disk: one zip archive of JSON and safetensors arrays. Loading runs no stored code.

Nothing here needs torch, so that ``inspect`` of a model starts at once.
"""

import hashlib
import io
import json
import os
import zipfile
import zlib
from datetime import timedelta
from importlib.metadata import distributions
from itertools import islice
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import safetensors.numpy

from graphad.errors import ModelFileError
from graphad.support.files import Location
from graphad.support.limits import MAX_IN_MEMORY_BYTES

Values = TypeVar("Values")

FORMAT_VERSION = 3
_HEADER, _SEAL = "graphad.json", "header_sha256"
# Zstandard is several times as fast as the archive's own compression, which earlier files use.
_ARRAYS, _DEFLATED_ARRAYS = "arrays.safetensors.zst", "arrays.safetensors"
_PIECE = 64 * 2**20
_LIBRARIES = ("graphad", "torch", "dgl", "rdkit", "numpy")


def _seal(header: bytes) -> np.ndarray:
    """Hash the header, so that the arrays are tied to it.

    A model with an edited header could fail midway, or score wrongly.
    """
    return np.frombuffer(hashlib.sha256(header).digest(), np.uint8)


def _as_json(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return f"{value.total_seconds():.0f}s" if isinstance(value, timedelta) else value.tolist()


def archive_bytes(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> bytes:
    """Pack a header and arrays into the content of a model file."""
    versions = {
        name: found.version for name in _LIBRARIES for found in islice(distributions(name=name), 1)
    }
    header = {"format_version": FORMAT_VERSION, "versions": versions, **header}
    text = json.dumps(header, indent=1, default=_as_json).encode()
    arrays = arrays | {_SEAL: _seal(text)}
    content = safetensors.numpy.save({n: np.asarray(a, order="C") for n, a in arrays.items()})
    whole = io.BytesIO()
    with zipfile.ZipFile(whole, "w") as archive:
        # A bare ZipInfo has a fixed date, so the same model is always the same bytes.
        archive.writestr(zipfile.ZipInfo(_HEADER), text, zipfile.ZIP_DEFLATED)
        archive.writestr(zipfile.ZipInfo(_ARRAYS), memoryview(pa.compress(content, "zstd")))
    return whole.getvalue()


def _check_size(path: Location, n_bytes: int) -> None:
    if n_bytes > MAX_IN_MEMORY_BYTES:
        raise ModelFileError(f"{path}: the model unpacks to more than the limit of 2 GiB")


def _unpacked_arrays(path: Location, archive: zipfile.ZipFile) -> bytes:
    if _DEFLATED_ARRAYS in archive.namelist():
        return archive.read(_DEFLATED_ARRAYS)
    pieces, size = [], 0
    with pa.input_stream(pa.py_buffer(archive.read(_ARRAYS)), compression="zstd") as stream:
        while piece := stream.read(_PIECE):
            pieces.append(piece)
            _check_size(path, size := size + len(piece))
    return b"".join(pieces)


def read_archive(path: Location) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    try:
        with zipfile.ZipFile(path) as archive:
            if _HEADER not in archive.namelist():
                raise ModelFileError(f"{path}: not a graphad model; make one with 'graphad train'")
            _check_size(path, sum(member.file_size for member in archive.infolist()))
            text = archive.read(_HEADER)
            header = json.loads(text)
            if header["format_version"] < 1:
                raise ValueError("there is no such format")
            if header["format_version"] > FORMAT_VERSION:
                raise ModelFileError(
                    f"{path}: the model has format {header['format_version']}, from a newer "
                    f"graphad; this one reads up to format {FORMAT_VERSION}, so upgrade it"
                )
            arrays = safetensors.numpy.load(_unpacked_arrays(path, archive))
            if not np.array_equal(arrays.pop(_SEAL), _seal(text)):
                raise ValueError(f"{_HEADER} has changed since it was saved")
            return header, arrays
    except ModelFileError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise ModelFileError(f"{path}: cannot read the model: {error.strerror}") from None
    except (
        zipfile.BadZipFile,
        zlib.error,
        safetensors.SafetensorError,
        EOFError,
        KeyError,
        OSError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        if not is_model_file(path):
            raise ModelFileError(
                f"{path}: not a graphad model; make one with 'graphad train'"
            ) from None
        raise ModelFileError(
            f"{path}: the model file is truncated or damaged ({error}); copy or train it again"
        ) from None


def is_model_file(path: Location) -> bool:
    """Say whether this is a model file, by the name of the archive's first member.

    Even a truncated model still has that name.
    """
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as stream:
        return _HEADER.encode() in stream.read(64)


def model_digest(path: Location) -> str:
    with open(path, "rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def group_of(arrays: dict[str, Values], group: str) -> dict[str, Values]:
    """Pick the arrays that are named ``group/name``, by those names."""
    prefix = f"{group}/"
    return {n.removeprefix(prefix): array for n, array in arrays.items() if n.startswith(prefix)}

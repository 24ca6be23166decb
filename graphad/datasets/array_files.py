"""Tables and images that are stored as arrays: NumPy, MATLAB, IDX and CIFAR-10 files."""

import math
import re
import struct
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from graphad.datasets.source import ReadOptions, Source
from graphad.datasets.streams import InputFile, check_unpacked_size
from graphad.errors import InputError, listed
from graphad.inputs.columns import as_text
from graphad.limits import MAX_IN_MEMORY_BYTES
from graphad.records import Array, Record, Row, offsets_of

IDX_IMAGES = re.compile(r".*images[-.]idx3-ubyte(\.gz)?")
CIFAR_BATCH = re.compile(r"(data_batch_\d|test_batch)\.bin")
_CIFAR_BYTES = 1 + 3 * 32 * 32
_FAULTS = (
    ValueError,
    OSError,
    EOFError,
    zipfile.BadZipFile,
    zlib.error,
    NotImplementedError,
    TypeError,
    IndexError,
    SyntaxError,
    tokenize.TokenError,
)
# A split's name, its samples, and their labels if there are any.
Part = tuple[str, Array, Array | None]


def array_source(name: str, parts: Sequence[Part]) -> Source:
    for _, samples, labels in parts:
        if samples.ndim not in (2, 3, 4) or samples.dtype.kind not in "buif":
            raise InputError(
                f"{name}: expected numbers, as rows (2 axes) or images (3 or 4), not "
                f"{samples.dtype} of shape {samples.shape}"
            )
        if labels is not None and labels.size != len(samples):
            raise InputError(f"{name}: {labels.size:,} labels for {len(samples):,} records")
    is_table = parts[0][1].ndim == 2
    offsets = offsets_of([len(samples) for _, samples, _ in parts]).tolist()
    splits: dict[str, list[int]] = {}
    for (split, samples, _), start in zip(parts, offsets, strict=False):
        splits.setdefault(split, []).extend(range(start, start + len(samples)) if split else ())

    def records() -> Iterator[Record]:
        for (_, samples, labels), start in zip(parts, offsets, strict=False):
            texts = None if labels is None else list(map(as_text, labels.ravel().tolist()))
            for index, values in enumerate(np.asarray(samples)):
                sample = Row(None, values) if is_table else values
                yield Record(str(start + index + 1), sample, (texts and texts[index]) or None)

    facts = [f"shape of a record: {' x '.join(map(str, parts[0][1].shape[1:]))}"]
    named = {split: np.array(indices, np.int64) for split, indices in splits.items() if split}
    return Source(name, "table" if is_table else "image", records(), facts, named, offsets[-1])


def _load(file: InputFile, format: str) -> dict[str, Any]:
    if format == "mat":
        from scipy.io import loadmat, matlab  # Slow to import, and needed for nothing else.

        try:
            found = loadmat(file.seekable())
        except matlab.MatReadError as error:
            raise ValueError(error) from None
        return {
            k: v.toarray() if hasattr(v, "toarray") else v for k, v in found.items() if k[0] != "_"
        }
    loaded = np.load(file.seekable(), mmap_mode="r" if file.is_plain_file else None)
    if isinstance(loaded, np.ndarray):
        return {"X": loaded}
    with loaded:
        check_unpacked_size(file.name, loaded.zip, MAX_IN_MEMORY_BYTES)
        return {key: np.asarray(value) for key, value in loaded.items()}


def read_arrays(file: InputFile, options: ReadOptions, format: str) -> Source:
    try:
        arrays = _load(file, format)
    except InputError:
        raise
    except _FAULTS as error:
        raise InputError(f"{file.name}: cannot be read as .{format}: {error}") from None
    by_name = {name.lower(): array for name, array in arrays.items()}
    if options.label_column and options.label_column.lower() not in by_name:
        raise InputError(
            f"{file.name}: no array is named {options.label_column!r}; found {listed(arrays)}"
        )
    parts: list[Part] = []
    for split in ("", "train", "valid", "val", "test"):
        tail = f"_{split}" if split else ""
        samples = [by_name[n + tail] for n in ("x", "images", "data") if n + tail in by_name]
        label_names = (*filter(None, [options.label_column]), "y", "labels", "label")
        labels = [by_name[n.lower() + tail] for n in label_names if n.lower() + tail in by_name]
        if samples:
            parts.append((split, samples[0], labels[0] if labels else None))
    if not parts and len(arrays) != 1:
        raise InputError(f"{file.name}: expected arrays named X and y, but found {listed(arrays)}")
    return array_source(file.name, parts or [("", *arrays.values(), None)])  # type: ignore[list-item]


def _idx_array(file: InputFile) -> Array:
    content = file.content()
    axes = content[3] if len(content) > 3 and content[:3] == b"\0\0\x08" else 0
    start = 4 + 4 * axes
    shape = struct.unpack(f">{axes}I", content[4:start]) if len(content) >= start else ()
    if not shape or math.prod(shape) != len(content) - start:
        raise InputError(f"{file.name}: not an IDX file of bytes, or cut short")
    return np.frombuffer(content, np.uint8, offset=start).reshape(shape)


def idx_part(file: InputFile) -> Part:
    name = file.path.name
    labels = file.path.with_name(re.sub(r"images([-.])idx3", r"labels\1idx1", name))
    has_labels = labels.name != name and labels.is_file()
    split = "train" if "train" in name else "test"
    return split, _idx_array(file), _idx_array(InputFile(labels)) if has_labels else None


def cifar_part(file: InputFile) -> Part:
    content = file.content()
    if len(content) % _CIFAR_BYTES:
        raise InputError(f"{file.name}: not a CIFAR-10 binary file of {_CIFAR_BYTES}-byte records")
    rows = np.frombuffer(content, np.uint8).reshape(-1, _CIFAR_BYTES)
    images = rows[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
    return "test" if "test" in file.path.name else "train", images, rows[:, 0]


def batch_files(files: list[Path]) -> list[Part]:
    """The IDX or CIFAR-10 files among a folder's, training images first."""
    parts = [idx_part(InputFile(path)) for path in files if IDX_IMAGES.fullmatch(path.name)]
    parts += [cifar_part(InputFile(path)) for path in files if CIFAR_BATCH.fullmatch(path.name)]
    return sorted(parts, key=lambda part: part[0] != "train")

"""Tables and images that are stored as arrays, in NumPy and MATLAB files."""

import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from graphad.arrays import Array, offsets_of
from graphad.errors import InputError, listed
from graphad.limits import MAX_IN_MEMORY_BYTES
from graphad.readers.blocks import Block, counted_ids
from graphad.readers.source import ReadOptions, Source
from graphad.readers.streams import InputFile, check_unpacked_size
from graphad.readers.tables.rows import Rows
from graphad.records import as_text

_FAULTS = (
    *(ValueError, OSError, EOFError, zipfile.BadZipFile, zlib.error, NotImplementedError),
    *(TypeError, IndexError, SyntaxError, tokenize.TokenError),
)
_BLOCK_RECORDS = 2048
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

    def blocks() -> Iterator[Block]:
        for (_, samples, labels), start in zip(parts, offsets, strict=False):
            for at in range(0, len(samples), _BLOCK_RECORDS):
                values = np.asarray(samples[at : at + _BLOCK_RECORDS])
                own = [] if labels is None else labels.ravel()[at : at + _BLOCK_RECORDS].tolist()
                found = Rows.of_matrix(values) if is_table else list(values)
                texts = [as_text(label) or None for label in own] or None
                yield Block.of(counted_ids(start + at, len(values)), found, texts)

    facts = [f"shape of a record: {' x '.join(map(str, parts[0][1].shape[1:]))}"]
    named = {split: np.array(indices, np.int64) for split, indices in splits.items() if split}
    return Source(name, "table rows" if is_table else "images", blocks(), facts, named, offsets[-1])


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

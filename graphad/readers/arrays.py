"""Tables, images and graphs that are stored as arrays: NumPy, MATLAB and MatrixMarket files."""

import io
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from graphad.errors import InputError, listed
from graphad.readers.blocks import Block, counted_ids
from graphad.readers.graphs.matrices import dense, edge_array_name, graph_of_arrays
from graphad.readers.graphs.network import check_size
from graphad.readers.source import ReadOptions, Source
from graphad.readers.streams import InputFile, check_unpacked_size
from graphad.readers.tables.rows import Rows
from graphad.support.arrays import Array, offsets_of
from graphad.support.limits import MAX_IN_MEMORY_BYTES
from graphad.support.parallel import isolated
from graphad.support.text import as_text

_FAULTS = (
    *(ValueError, OSError, EOFError, zipfile.BadZipFile, zlib.error, NotImplementedError),
    *(TypeError, IndexError, SyntaxError, tokenize.TokenError, OverflowError, KeyError),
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


def _load(file: InputFile, format: str, is_network: bool) -> dict[str, Any]:
    if format == "mat":
        from scipy.io import loadmat, matlab  # Slow to import, and needed for nothing else.

        try:
            found = isolated(partial(loadmat, file.seekable()), ValueError("it is damaged"))
        except matlab.MatReadError as error:
            raise ValueError(error) from None
        return {name: array for name, array in found.items() if name[0] != "_"}
    if format == "mtx":
        from scipy.io import mminfo, mmread

        # SciPy's reader crashes on a NUL, and on a damaged last line with no line break.
        content = file.content() + b"\n"
        if b"\0" in content:
            raise ValueError("it holds a NUL byte")
        *shape, entries, layout, _, _ = mminfo(io.BytesIO(content))
        check_size(file.name, max(shape), entries)
        if entries > len(content):
            raise ValueError(f"it is too short for its {entries:,} entries")
        matrix = mmread(io.BytesIO(content))
        return {
            "adjacency"
            if layout == "coordinate" and (shape[0] == shape[1] or is_network)
            else "X": matrix
        }
    loaded = np.load(file.seekable(), mmap_mode="r" if file.is_plain_file else None)
    if isinstance(loaded, np.ndarray):
        return {"X": loaded}
    with loaded:
        check_unpacked_size(file.name, loaded.zip, MAX_IN_MEMORY_BYTES)
        if {"format", "shape", "data"} <= set(loaded):
            if not is_network:
                raise InputError(
                    f"{file.name}: this is a SciPy sparse matrix; for a network say --per node, "
                    "and for rows save its toarray()"
                )
            from scipy.sparse import load_npz

            return {"adjacency": load_npz(file.path)}
        return {key: np.asarray(value) for key, value in loaded.items()}


def read_arrays(file: InputFile, options: ReadOptions, format: str) -> Source:
    try:
        arrays = _load(file, format, bool(options.part or options.bipartite))
    except InputError:
        raise
    except _FAULTS as error:
        raise InputError(f"{file.name}: cannot be read as .{format}: {error}") from None
    by_name = {name.lower(): array for name, array in arrays.items()}
    if (edges := edge_array_name(by_name)) and options.family != "table rows":
        return _graph_source(file.name, by_name, edges, options)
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
    parts = parts or [("", next(iter(arrays.values())), None)]
    used = [array for _, *pair in parts for array in pair]
    with _naming(file.name):
        source = array_source(
            file.name, [(split, dense(x), y if y is None else dense(y)) for split, x, y in parts]
        )
    source.facts += _unused(
        [name for name, array in arrays.items() if not any(array is u for u in used)]
    )
    return source


def _unused(names: list[str]) -> list[str]:
    return [f"arrays not used: {listed(names)}"] * bool(names)


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except (*_FAULTS, AttributeError) as error:
        raise InputError(f"{name}: {str(error).removeprefix(f'{name}: ')}") from None


def _graph_source(name: str, arrays: dict[str, Any], edges: str, options: ReadOptions) -> Source:
    with _naming(name):
        graph, used = graph_of_arrays(arrays, edges, bool(options.chosen("bipartite")))
    facts = [
        f"one graph, from the array {edges!r}; see --per node",
        *_unused([n for n in arrays if n not in used]),
    ]
    return Source(name, "graphs", [Block.of([Path(name).name], [graph])], facts, total=1)

"""Many records as columns: what every reader yields, and every adapter takes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from graphad.readers.records import Record
from graphad.support.arrays import Array

_LABELLING = ("id", "label", "error", "line")
_OBJECTS_PER_BLOCK = 256


class Columnar(Sequence[Any]):
    """Samples held as columns. Indexing by one position makes that sample's own object."""

    def take(self, indices: Array) -> "Columnar":
        raise NotImplementedError

    @classmethod
    def join(cls, parts: Sequence[Any]) -> "Columnar":
        raise NotImplementedError


# Samples that are objects by nature, such as RDKit molecules and pictures, stay in a list.
Samples = Columnar | list[Any]


@dataclass(eq=False)
class Texts(Columnar):
    column: pa.Array

    def __len__(self) -> int:
        return len(self.column)

    def __getitem__(self, index: Any) -> str:
        return self.column[index].as_py()

    def __iter__(self) -> Iterator[str]:
        return iter(self.column.to_pylist())

    def take(self, indices: Array) -> "Texts":
        return Texts(self.column.take(indices))

    @classmethod
    def join(cls, parts: Sequence["Texts"]) -> "Texts":
        return Texts(pa.concat_arrays([part.column.cast(pa.large_string()) for part in parts]))


@dataclass(frozen=True, eq=False)
class Block:
    """Records in input order, bad ones included.

    Attributes
    ----------
    about
        The text columns ``id``, ``label``, ``error``, which says why a record cannot be read, and
        ``line``, where it starts in its file.
    fields
        The input columns that the user asked to keep.
    """

    about: pa.Table
    samples: Samples
    fields: Mapping[str, pa.Array] = field(default_factory=dict)

    @staticmethod
    def of(
        ids: Any,
        samples: Samples,
        labels: Any = None,
        errors: Mapping[int, str] | None = None,
        fields: Mapping[str, Any] | None = None,
        lines: Any = None,
    ) -> "Block":
        """From columns, as Arrow arrays or lists. ``errors`` are by position."""
        nothing = pa.nulls(len(samples), pa.string())
        columns = [
            _text(ids),
            nothing if labels is None else _text(labels),
            _text(list(map(errors.get, range(len(samples))))) if errors else nothing,
            nothing if lines is None else _text(pa.array(lines)),
        ]
        kept = {name: _text(cells) for name, cells in (fields or {}).items()}
        return Block(pa.table(columns, _LABELLING), samples, kept)

    @staticmethod
    def of_records(records: Sequence[Record]) -> "Block":
        names = dict.fromkeys(name for record in records for name in record.fields or ())
        return Block.of(
            [str(record.id) for record in records],
            [record.sample for record in records],
            [None if record.label is None else str(record.label) for record in records],
            {at: record.error for at, record in enumerate(records) if record.error},
            {name: [(r.fields or {}).get(name, "") for r in records] for name in names},
            [record.line for record in records],
        )

    @staticmethod
    def join(blocks: Sequence["Block"]) -> "Block":
        if len(blocks) == 1:
            return blocks[0]
        first, parts = blocks[0].samples, [block.samples for block in blocks]
        is_columnar = isinstance(first, Columnar) and all(type(p) is type(first) for p in parts)
        samples = type(first).join(parts) if is_columnar else [s for p in parts for s in p]  # type: ignore[union-attr]
        fields = {
            name: pa.concat_arrays([b.fields.get(name, pa.repeat("", len(b))) for b in blocks])
            for name in dict.fromkeys(name for block in blocks for name in block.fields)
        }
        about = pa.concat_tables(block.about for block in blocks).combine_chunks()
        return Block(about, samples, fields)

    def __len__(self) -> int:
        return len(self.about)

    def __iter__(self) -> Iterator[Record]:
        kept = pa.table(dict(self.fields)).to_pylist() if self.fields else [None] * len(self)
        ids, labels, errors, lines = (self.about[name].to_pylist() for name in _LABELLING)
        return map(Record, ids, self.samples, labels, errors, kept, lines)

    @property
    def ids(self) -> list[str]:
        return self.about["id"].to_pylist()

    @property
    def errors(self) -> dict[int, str]:
        column = self.about["error"]
        positions = np.flatnonzero(column.is_valid().to_numpy()).tolist()
        return dict(zip(positions, column.drop_null().to_pylist(), strict=True))

    def readable(self) -> tuple[Array, Samples]:
        """The positions of the records that could be read, and their samples."""
        positions = np.flatnonzero(self.about["error"].is_null().to_numpy())
        return positions, (self if len(positions) == len(self) else self.take(positions)).samples

    def take(self, indices: Array) -> "Block":
        """A copy, not a view: a slice of an Arrow array pickles all of the array."""
        samples = self.samples
        return Block(
            self.about.take(indices),
            [samples[at] for at in indices.tolist()]
            if isinstance(samples, list)
            else samples.take(indices),
            {name: cells.take(indices) for name, cells in self.fields.items()},
        )

    def changed(self, **columns: Any) -> "Block":
        """The same samples with another ``id``, ``label`` or ``error`` column."""
        about = [_text(columns[n]) if n in columns else self.about[n] for n in _LABELLING]
        return replace(self, about=pa.table(about, _LABELLING))


def _text(cells: Any) -> pa.Array:
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.combine_chunks()
    return cells.cast(pa.string()) if isinstance(cells, pa.Array) else pa.array(cells, pa.string())


def counted_ids(start: int, count: int) -> pa.Array:
    """Positions from 1, for records that follow ``start`` others and have no id of their own."""
    return pa.array(np.arange(start + 1, start + count + 1)).cast(pa.string())


def blocks_of(records: Iterable[Record]) -> Iterator[Block]:
    """For inputs that give an object for each record."""
    stream = iter(records)
    while batch := list(islice(stream, _OBJECTS_PER_BLOCK)):
        yield Block.of_records(batch)


def only_rows(blocks: Iterable[Block], chosen: Array) -> Iterator[Block]:
    """The records at the chosen positions of a stream, which must ascend."""
    start = 0
    for block in blocks:
        first, last = np.searchsorted(chosen, [start, start + len(block)])
        if last > first:
            yield block.take(chosen[first:last] - start)
        start += len(block)


def between(blocks: Iterable[Block], skip: int, stop: int | None) -> Iterator[Block]:
    """A slice of a stream, which is read no further than it must be."""
    start = 0
    for block in blocks:
        end = start + len(block)
        wanted = np.arange(max(skip, start), min(stop or end, end)) - start
        if len(wanted):
            yield block if len(wanted) == len(block) else block.take(wanted)
        if stop and end >= stop:
            return
        start = end

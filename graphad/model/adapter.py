"""What a model needs from a kind's adapter, which turns samples into arrays."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Generic, NamedTuple, Self

import numpy as np
import pyarrow as pa
import torch
from typing_extensions import TypeVar

from graphad.errors import InputError
from graphad.nn.batching import Packed, concatenated
from graphad.readers.blocks import Block
from graphad.support.arrays import Array, bounded_runs
from graphad.support.parallel import ONE_PROCESS, Workers

CHUNK_RECORDS = 2048
_CHUNK_WEIGHT = 2_000_000
Tensors = dict[str, torch.Tensor]
P = TypeVar("P", bound=Packed, default=Packed)


@dataclass
class Remarks:
    """Messages by the position of their record.

    Attributes
    ----------
    errors, notes
        Why a record cannot be used, and what its user should know about one that can.
    wild, unseen, doubtful
        Values far beyond all others, categories that training never had, and likely mistakes.
    written
        A sample as results show it, where that is slow to work out and packing has the means.
    """

    errors: dict[int, str] = field(default_factory=dict)
    notes: dict[int, str] = field(default_factory=dict)
    wild: dict[int, str] = field(default_factory=dict)
    unseen: dict[int, str] = field(default_factory=dict)
    doubtful: dict[int, str] = field(default_factory=dict)
    written: dict[int, str] = field(default_factory=dict)

    def note(self, record: int, text: str) -> None:
        self.notes[record] = f"{self.notes[record]}; {text}" if record in self.notes else text

    def absorb(self, other: "Remarks", positions: Array | None = None) -> None:
        """Add another's messages. ``positions`` gives the place here of each of its records."""

        def placed(messages: dict[int, str]) -> dict[int, str]:
            return {
                at if positions is None else int(positions[at]): m for at, m in messages.items()
            }

        for record, text in placed(other.errors).items():
            self.errors.setdefault(record, text)
        for record, text in placed(other.notes).items():
            self.note(record, text)
        self.wild.update(placed(other.wild))
        self.unseen.update(placed(other.unseen))
        self.doubtful.update(placed(other.doubtful))
        self.written.update(placed(other.written))

    def first_error(self) -> str:
        """Describe the first bad record as the end of a message, or return an empty string."""
        if not self.errors:
            return ""
        first = min(self.errors)
        return f"; the first bad one is record {first + 1}: {self.errors[first]}"


@dataclass
class Chunk(Generic[P]):
    """A block after packing. ``usable`` gives the positions of the records in ``packed``."""

    block: Block
    packed: P | None
    usable: Array
    remarks: Remarks
    # How many records came before it, where that is known.
    start: int = 0
    # The content hashes of the packed records, where those are known.
    hashes: Array | None = None

    def content_hashes(self) -> Array:
        return self.require_packed().content_hashes() if self.hashes is None else self.hashes

    def require_packed(self) -> P:
        if self.packed is None:
            raise InputError(f"no record can be used{self.remarks.first_error()}")
        return self.packed

    def size_column(self, sizes: Array | None) -> pa.Array:
        """Make a result column with a count for each usable record, and a null for the others."""
        values = np.full(len(self.block), -1, np.int32)
        if sizes is not None:
            values[self.usable] = sizes
        return pa.array(values, mask=values < 0)


class Doubt(NamedTuple):
    """Why an input may be unlike the training data as a whole, and samples that would show it."""

    reason: str
    samples: Sequence[Any]


@dataclass(frozen=True, eq=False)
class Adapter(Generic[P]):
    """A converter from samples to arrays, with the vocabulary and scales learned in training.

    Learning returns a new adapter. With ``identifies_by_features``, a record's content hash is the
    hash of its features, so records that the model sees alike count as copies.
    """

    identifies_by_features: bool = field(default=False, kw_only=True)

    packed_type: ClassVar[type[Packed]]
    # Whether each sample refers to all of its input, which is too much to send to a worker.
    needs_whole_input: ClassVar[bool] = False
    # The work of packing a record, against that of scoring one. It says when workers are worth it.
    packing_cost: ClassVar[int] = 1
    # Whether records that differ, as windows do in time, may rightly all be embedded alike.
    may_be_alike: ClassVar[bool] = False
    # What to do about an input that makes just one record.
    lone_record_hint: ClassVar[str] = ""
    # For the privacy line: what the reference set holds of each record.
    reference_contents: ClassVar[str] = ""

    def learned(self, samples: Sequence[Any]) -> Self:
        """Return an adapter with the same settings, which knows these samples and no others."""
        return self

    def rescaled(self, samples: Sequence[Any]) -> Self:
        """Learn the scales again from these samples. The same records stay usable."""
        return self

    def observed(self, packed: P) -> Self:
        """Learn from these records what only notes need. No score may depend on it."""
        return self

    def remembering(self, samples: Sequence[Any]) -> Self:
        """Make these samples the history, if it keeps one, that new records are judged against."""
        return self

    def remembering_too(self, samples: Sequence[Any]) -> Self:
        """Add these samples to the history, if it keeps one."""
        return self

    def mark_remembered(self, samples: Sequence[Any]) -> Array:
        """Mark the samples that the history holds already, though not as these same records."""
        return np.zeros(len(samples), bool)

    def without_records(self) -> Self:
        """Return the adapter without anything that it holds for each training record."""
        return self

    def on(self, device: torch.device) -> Self:
        """Move any network that packing runs."""
        return self

    @property
    def runs_a_network(self) -> bool:
        return False

    def workers_among(self, workers: Workers) -> Workers:
        """Return the workers that can pack, which may be this process alone."""
        return ONE_PROCESS if self.runs_a_network or self.needs_whole_input else workers

    def check(self, samples: Sequence[Any]) -> None:
        """Refuse a collection that lacks something which the model needs."""

    def doubt(self, samples: Sequence[Any]) -> Doubt | None:
        """Give any reason to refuse these samples' input, should its scores be out of line."""
        return None

    def pack(self, samples: Sequence[Any]) -> tuple[P | None, Remarks]:
        """Pack, in order, every sample that gets no error. The pack is None if none is left."""
        raise NotImplementedError

    def weights(self, samples: Sequence[Any]) -> Array:
        """Estimate how many numbers packing each sample takes. A bad sample may be None."""
        raise NotImplementedError

    def result_columns(self, chunk: Chunk[P]) -> dict[str, pa.Array]:
        """Return the result columns that only this kind has."""
        return {}

    def sizes(self, packed: P) -> dict[str, Array]:
        """Return counts for each packed record, keyed by the plural of what is counted."""
        return {}

    def schema(self) -> dict[str, Any]:
        """Return what was learned, as JSON."""
        return {}

    def arrays(self) -> Tensors:
        """Return what was learned and is too large for JSON."""
        return {}

    def restored(self, schema: dict[str, Any], arrays: Tensors) -> Self:
        return self

    def describe(self) -> list[str]:
        """Say what is done with each part of the input."""
        raise NotImplementedError

    def summaries(self) -> list[str]:
        """Say what a model of this kind keeps of its training data as a whole."""
        return []

    def treatment(self, samples: Sequence[Any]) -> list[str]:
        """Say what scoring leaves out of these samples, where a user could expect otherwise."""
        return []

    def cut(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """Join and cut a stream into blocks that are worth packing, and small enough to."""
        waiting: list[tuple[Block, Array]] = []
        count = weight = 0
        for block in blocks:
            weights = self.weights(block.samples)
            waiting.append((block, weights))
            count, weight = count + len(block), weight + weights.sum()
            if count >= CHUNK_RECORDS or weight >= _CHUNK_WEIGHT:
                yield from _recut(waiting)
                waiting, count, weight = [], 0, 0
        if count:
            yield from _recut(waiting)

    def pack_block(self, block: Block) -> Chunk[P]:
        remarks, packed = Remarks(block.errors), None
        readable, samples = block.readable()
        if len(readable):
            packed, pack_remarks = self.pack(samples)
            remarks.absorb(pack_remarks, readable)
        if packed and self.identifies_by_features:
            packed = packed.identified_by_features()
        usable = np.delete(np.arange(len(block)), list(remarks.errors))
        return Chunk(block, packed, usable, remarks)

    def pack_each(self, blocks: Iterable[Block]) -> Iterator[Chunk[P]]:
        start = 0
        for block in blocks:
            yield replace(self.pack_block(block), start=start)
            start += len(block)

    def pack_all(self, block: Block) -> Iterator[Chunk[P]]:
        return self.pack_each(self.cut([block]))

    def pack_whole(self, block: Block) -> P:
        """Pack a block that has no bad record into a single pack."""
        return concatenated([chunk.require_packed() for chunk in self.pack_all(block)])


def _recut(waiting: list[tuple[Block, Array]]) -> Iterator[Block]:
    blocks, weights = zip(*waiting, strict=True)
    whole, costs = Block.join(blocks), np.concatenate(weights)
    for run in bounded_runs(costs, np.arange(len(whole)), CHUNK_RECORDS, _CHUNK_WEIGHT):
        yield whole if len(run) == len(whole) else whole.take(run)

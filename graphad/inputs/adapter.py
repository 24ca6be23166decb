"""What a detector needs from an input adapter, and from the arrays that it packs."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import torch

from graphad.records import Array, Record

CHUNK_RECORDS = 2048
_CHUNK_WEIGHT = 2_000_000


class Packed(Protocol):
    """Records as arrays, from which batches are cut."""

    def __len__(self) -> int: ...

    @property
    def costs(self) -> Array: ...

    @classmethod
    def concatenate(cls, packs: Sequence[Self]) -> Self: ...

    def take(self, indices: Array) -> Self: ...

    def identities(self) -> Array: ...

    def batch(self, device: torch.device) -> Any: ...


class Remarks(NamedTuple):
    """Errors and notes, by the position of their record."""

    errors: dict[int, str]
    notes: dict[int, str]

    def note(self, record: int, text: str) -> None:
        self.notes[record] = f"{self.notes[record]}; {text}" if record in self.notes else text

    def absorb(self, other: "Remarks") -> None:
        for record, text in other.errors.items():
            self.errors.setdefault(record, text)
        for record, text in other.notes.items():
            self.note(record, text)


class Adapter:
    """Turns samples into packed arrays, with a vocabulary and scaling learned in training."""

    # The numbers, or the channels, in each packed row or image.
    width = 0

    def learn(self, samples: Sequence[Any]) -> None:
        """Learn whatever packing needs."""

    def observe(self, packed: Any) -> None:
        """Learn from the packed training records whatever only notes need."""

    def check(self, samples: Sequence[Any]) -> None:
        """Refuse a collection that lacks something which the model needs."""

    def use(self, device: torch.device) -> None:
        """Move any network that packing runs."""

    def pack(self, samples: Sequence[Any]) -> tuple[Packed | None, Remarks]:
        """Pack, in order, every sample that gets no error. None stands for no sample at all."""
        raise NotImplementedError

    def weigh(self, sample: Any) -> int:
        """Roughly how many numbers packing the sample takes."""
        raise NotImplementedError

    def schema(self) -> dict[str, Any]:
        """What was learned, as JSON."""
        raise NotImplementedError

    def arrays(self) -> dict[str, torch.Tensor]:
        """What was learned and is too large for JSON."""
        return {}

    def restore(self, schema: dict[str, Any], arrays: dict[str, torch.Tensor]) -> None:
        raise NotImplementedError

    def describe(self) -> list[str]:
        """Say what is done with each part of the input."""
        raise NotImplementedError

    def treatment(self, samples: Sequence[Any]) -> list[str]:
        """Say what scoring leaves out of these samples, where a user could expect otherwise."""
        return []

    def chunks(self, records: Iterable[Record]) -> Iterator[list[Record]]:
        """Cut a stream into lists that are small enough to pack at once."""
        chunk: list[Record] = []
        total = 0
        for record in records:
            weight = 0 if record.error else self.weigh(record.sample)
            if chunk and (len(chunk) == CHUNK_RECORDS or total + weight > _CHUNK_WEIGHT):
                yield chunk
                chunk, total = [], 0
            chunk.append(record)
            total += weight
        if chunk:
            yield chunk

    def pack_records(self, records: Sequence[Record]) -> tuple[Packed | None, Array, Remarks]:
        """Return the pack, the positions of the records in it, and remarks by position."""
        read = [position for position, record in enumerate(records) if not record.error]
        remarks = Remarks({p: r.error for p, r in enumerate(records) if r.error}, {})
        packed = None
        if read:
            packed, found = self.pack([records[position].sample for position in read])
            remarks.errors.update((read[i], text) for i, text in found.errors.items())
            remarks.notes.update((read[i], text) for i, text in found.notes.items())
        usable = [position for position in read if position not in remarks.errors]
        return packed, np.array(usable, np.int64), remarks

"""Records that are parts of one whole, as the nodes of a network and the windows of a stream."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from graphad.readers.blocks import Columnar
from graphad.support.arrays import Array


class Part(NamedTuple):
    whole: Any
    position: int


@dataclass(eq=False)
class Parts(Columnar):
    """``owners`` says which of the ``wholes`` each record is from. Nearly always there is one."""

    wholes: list[Any]
    owners: Array
    positions: Array

    @staticmethod
    def all_of(whole: Any) -> "Parts":
        return Parts([whole], np.zeros(len(whole), np.int32), np.arange(len(whole)))

    @staticmethod
    def of(samples: Sequence[Any]) -> "Parts":
        if isinstance(samples, Parts):
            return samples
        numbers: dict[Any, int] = {}
        owners = [numbers.setdefault(part.whole, len(numbers)) for part in samples]
        return Parts([*numbers], np.array(owners), np.array([part.position for part in samples]))

    @classmethod
    def join(cls, parts: Sequence["Parts"]) -> "Parts":
        wholes = [*dict.fromkeys(whole for part in parts for whole in part.wholes)]
        owners = [np.array([*map(wholes.index, part.wholes)])[part.owners] for part in parts]
        return Parts(wholes, np.concatenate(owners), np.concatenate([p.positions for p in parts]))

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, index: Any) -> Any:
        return Part(self.wholes[self.owners[index]], int(self.positions[index]))

    def take(self, indices: Array) -> "Parts":
        return Parts(self.wholes, self.owners[indices], self.positions[indices])

    def runs(self) -> Iterator[tuple[Any, Array]]:
        """In order, each run of records from one whole: that whole, and their positions in it."""
        for run in np.split(np.arange(len(self)), np.flatnonzero(np.diff(self.owners)) + 1):
            yield self.wholes[self.owners[run[0]]], self.positions[run]

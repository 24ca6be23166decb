"""The training records, packed by an adapter."""

from dataclasses import dataclass
from functools import cached_property
from typing import Generic, NamedTuple

import numpy as np
import pandas as pd

from graphad.errors import InputError
from graphad.model.adapter import Adapter, Chunk, P, Remarks
from graphad.nn.batching import concatenated
from graphad.readers.blocks import Block
from graphad.support.arrays import Array, positions_in
from graphad.support.parallel import ONE_PROCESS, Workers
from graphad.support.progress import progress_bar

MIN_RECORDS, MIN_PILE = 5, 10


@dataclass(frozen=True)
class TrainingSet(Generic[P]):
    """A block of training records, with the usable ones packed.

    Attributes
    ----------
    rows
        The position in ``block`` of each packed record.
    content_hashes
        A number for each packed record, which its copies share.
    remarks
        By position in ``block``.
    """

    name: str
    block: Block
    adapter: Adapter[P]
    packed: P
    rows: Array
    content_hashes: Array
    remarks: Remarks

    @staticmethod
    def of(
        name: str,
        block: Block,
        adapter: Adapter[P],
        workers: Workers = ONE_PROCESS,
        verbose: bool = False,
        fewest: int = MIN_RECORDS,
    ) -> "TrainingSet[P]":
        """Pack a block, and refuse one with under ``fewest`` usable records."""
        packs, rows, content_hashes, remarks = pack_blocks(block, adapter, workers, verbose)
        if len(block) == len(rows) == 1 and fewest > 1 and adapter.lone_record_hint:
            raise InputError(
                f"{name}: too few records, as all of it makes just one; {adapter.lone_record_hint}"
            )
        if not len(rows) and fewest == 1:
            raise InputError(f"{name}: no record can be used{remarks.first_error()}")
        if len(rows) < fewest and fewest == MIN_PILE:
            raise InputError(
                f"{name}: too few records to rank against each other: {len(rows)} usable, and it "
                f"takes at least {MIN_PILE}; train on normal examples and score these instead"
                f"{remarks.first_error()}"
            )
        if len(rows) < fewest:
            raise InputError(
                f"{name}: too few records to learn from: {len(rows)} usable "
                f"(n_samples={len(rows)}), and it takes at least {fewest}{remarks.first_error()}"
            )
        return TrainingSet(name, block, adapter, concatenated(packs), rows, content_hashes, remarks)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def feature_hashes(self) -> Array:
        """A hash of each record's features, which its copies share.

        Random draws go by these, as no rounding of the input changes them.
        """
        _, first, record = np.unique(self.content_hashes, return_index=True, return_inverse=True)
        return self.packed.feature_hashes()[first[record]]

    @cached_property
    def copy_groups(self) -> Array:
        """A number for each distinct record, from 0 in the order of their feature hashes."""
        order = np.lexsort((self.content_hashes, self.feature_hashes))
        groups = np.empty(len(order), np.int64)
        groups[order] = pd.factorize(self.content_hashes[order])[0]
        return groups

    @property
    def chunk(self) -> Chunk[P]:
        return Chunk(self.block, self.packed, self.rows, self.remarks, hashes=self.content_hashes)

    def records(self, positions: Array) -> Block:
        return self.block.take(self.rows[positions])

    def positions(self, rows: Array) -> Array:
        """Return the packed positions of these rows of the block, skipping any not packed."""
        places = positions_in(self.rows, rows)
        return places[places >= 0]


class PackedParts(NamedTuple, Generic[P]):
    """The usable records of a block in several packs, with their rows and their content hashes."""

    packs: list[P]
    rows: Array
    content_hashes: Array
    remarks: Remarks


def pack_blocks(
    block: Block, adapter: Adapter[P], workers: Workers, verbose: bool
) -> PackedParts[P]:
    """Pack a block a part at a time, on the workers."""

    def pack(part: Block) -> tuple[int, P | None, Remarks, Array | None]:
        chunk = adapter.pack_block(part)
        hashes = chunk.packed.content_hashes() if chunk.packed else None
        return len(part), chunk.packed, chunk.remarks, hashes

    workers = adapter.workers_among(workers)
    packs, content_hashes, remarks, start = [], [np.zeros(0, np.int64)], Remarks(), 0
    with progress_bar("reading", "records", verbose, len(block)) as bar:
        parts = workers.map(pack, adapter.cut([block]), adapter.packing_cost * len(block))
        for count, packed, part_remarks, hashes in parts:
            if packed and hashes is not None:
                packs.append(packed)
                content_hashes.append(hashes)
            remarks.absorb(part_remarks, np.arange(start, start + count))
            start += count
            bar.update(count)
    rows = np.delete(np.arange(len(block)), list(remarks.errors))
    return PackedParts(packs, rows, np.concatenate(content_hashes), remarks)

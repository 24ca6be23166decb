"""The training records, packed by an adapter."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from graphad.arrays import Array, positions_in
from graphad.errors import InputError
from graphad.model.adapter import Adapter, Chunk, Remarks
from graphad.processes import spread_over_cores
from graphad.progress import progress_bar
from graphad.readers.blocks import Block

MIN_RECORDS, MIN_PILE = 5, 10


@dataclass(frozen=True)
class TrainingSet:
    """``packed`` holds the usable records of ``block``, which stand at ``rows`` in it.

    Attributes
    ----------
    identities
        A number for each packed record, which its copies share.
    remarks
        By position in ``block``.
    """

    name: str
    block: Block
    adapter: Adapter
    packed: Any
    rows: Array
    identities: Array
    remarks: Remarks

    @staticmethod
    def of(
        name: str,
        block: Block,
        adapter: Adapter,
        verbose: bool,
        is_pile: bool = False,
        fewest: int = MIN_RECORDS,
    ) -> "TrainingSet":
        def pack(part: Block) -> tuple[int, Any, Remarks, Array]:
            chunk = adapter.pack_block(part)
            return (
                len(part),
                chunk.packed,
                chunk.remarks,
                chunk.packed and chunk.packed.identities(),
            )

        packs, identities, remarks, start = [], [], Remarks(), 0
        with progress_bar("reading", "records", verbose, len(block)) as bar:
            size = 0 if adapter.runs_a_network or adapter.needs_whole_input else len(block)
            for count, packed, found, hashes in spread_over_cores(pack, adapter.cut([block]), size):
                if packed:
                    packs.append(packed)
                    identities.append(hashes)
                remarks.absorb(found, np.arange(start, start := start + count))
                bar.update(count)
        rows = np.delete(np.arange(len(block)), list(remarks.errors))
        if len(block) == len(rows) == 1 < fewest and adapter.lone_record_hint:
            raise InputError(
                f"{name}: too few records (n_samples=1), as all of it makes just one; "
                f"{adapter.lone_record_hint}"
            )
        if is_pile and len(rows) < MIN_PILE:
            raise InputError(
                f"{name}: too few records to rank against each other: {len(rows)} usable, and it "
                f"takes at least {MIN_PILE}; train on normal examples and score these instead"
                f"{first_fault(remarks)}"
            )
        if len(rows) < fewest:
            raise InputError(
                f"{name}: too few records to learn from: {len(rows)} usable "
                f"(n_samples={len(rows)}), and it takes at least {fewest}"
                f"{first_fault(remarks)}"
            )
        whole = adapter.packed_type.concatenate(packs)
        return TrainingSet(name, block, adapter, whole, rows, np.concatenate(identities), remarks)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def feature_hashes(self) -> Array:
        """The same for all copies. Draws go by these, which no rounding of the input moves."""
        _, first, record = np.unique(self.identities, return_index=True, return_inverse=True)
        return self.packed.take(first).feature_hashes()[record]

    @cached_property
    def copy_groups(self) -> Array:
        """Number the distinct records from 0, in the order of their feature hashes."""
        order = np.lexsort((self.identities, self.feature_hashes))
        groups = np.empty(len(order), np.int64)
        groups[order] = pd.factorize(self.identities[order])[0]
        return groups

    @property
    def chunk(self) -> Chunk:
        return Chunk(self.block, self.packed, self.rows, self.remarks)

    def records(self, positions: Array) -> Block:
        return self.block.take(self.rows[positions])

    def positions(self, rows: Array) -> Array:
        """Where these rows of the block were packed, less those that were not."""
        found = positions_in(self.rows, rows)
        return found[found >= 0]


def first_fault(remarks: Remarks) -> str:
    if not remarks.errors:
        return ""
    return f"; the first bad one is record {(at := min(remarks.errors)) + 1}: {remarks.errors[at]}"

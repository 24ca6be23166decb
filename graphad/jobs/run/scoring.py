"""From a block of records to its rows of results. This is what workers run."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from graphad.jobs.results.table import Scored, score_columns
from graphad.kinds.base import kind_of
from graphad.model.adapter import Chunk
from graphad.model.model import Model
from graphad.readers.blocks import Block
from graphad.readers.records import MolBlock
from graphad.support.arrays import Array

# A packed block, and the terms of its scores that need no network.
Prepared = tuple[Chunk, dict[str, Array] | None]


@dataclass(frozen=True)
class BlockScorer:
    """A model, and what a job wants in its results beside the scores.

    ``quick_filter`` names, for each record of a chunk, the first filter that removes it.
    """

    model: Model
    adds_nearest: bool = False
    keeps_molfiles: bool = False
    quick_filter: Callable[[Chunk[Any]], Array] | None = None

    def on(self, device: str) -> "BlockScorer":
        return replace(self, model=self.model.ready(device, self.model.batch_size))

    def score(self, block: Block) -> Scored:
        return self.finish((self.model.adapter.pack_block(block), None))

    def prepare(self, block: Block) -> Prepared:
        """Do all of the work that needs no network, for a GPU in another process to ``finish``."""
        chunk = self.model.adapter.pack_block(block)
        return chunk, self.model.parts_without_network(chunk.packed) if chunk.packed else None

    def finish(self, prepared: Prepared) -> Scored:
        (chunk, known), model = prepared, self.model
        scores, is_trained_on = np.full(len(chunk.block), np.nan), np.zeros(len(chunk.block), bool)
        if chunk.packed:
            is_trained_on[chunk.usable] = model.memory.index.has(chunk.packed.content_hashes())
            scores[chunk.usable] = sum(model.parts(chunk.packed, known=known).values())
        nearest = self.nearest_columns(chunk) if self.adds_nearest else {}
        return replace(self.rows(chunk, scores, nearest), is_trained_on=pa.array(is_trained_on))

    def nearest_columns(self, chunk: Chunk) -> dict[str, pa.Array]:
        positions, similarities = np.zeros(0, int), np.zeros(0)
        if chunk.packed:
            no_own = np.full(len(chunk.usable), -1)
            positions, similarities = kind_of(self.model).nearest(self.model, chunk, no_own)
        return self.model.require_library().columns(chunk, positions, similarities)

    def rows(self, chunk: Chunk, scores: Array, added: dict[str, pa.Array]) -> Scored:
        """Make the rows of a chunk that has these scores, with the ``added`` columns."""
        table = score_columns(chunk, scores, self.model.adapter.result_columns(chunk) | added)
        molfiles = removed_by = pa.repeat("", len(table))
        if self.keeps_molfiles:
            texts = [
                sample if isinstance(sample, MolBlock) else "" for sample in chunk.block.samples
            ]
            molfiles = pa.array(texts, pa.string())
        if self.quick_filter:
            removed_by = pa.array(self.quick_filter(chunk), pa.string())
        return Scored(table, pa.repeat(False, len(table)), molfiles, removed_by)

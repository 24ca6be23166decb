"""The inputs of one run as a stream of scored chunks, from wherever an earlier run stopped."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from graphad.errors import GraphadWarning
from graphad.jobs.read import open_any_for
from graphad.jobs.results.table import Scored, no_rows
from graphad.jobs.run.pool import ScoringPool
from graphad.jobs.run.shards import Shard
from graphad.readers.blocks import Block, between
from graphad.readers.catalogue import is_catalogue_name
from graphad.readers.source import Source
from graphad.support.files import is_path
from graphad.support.progress import progress_bar


def can_be_read_twice(data: Any) -> bool:
    return is_path(data) and (
        os.path.isfile(data) or os.path.isdir(data) or is_catalogue_name(str(data))
    )


@dataclass
class Inputs:
    """The inputs of one run, and the pool that scores them.

    ``options`` are those of ``graphad.read``, and ``limit`` counts records over all inputs.
    ``facts`` says how the first input was understood.
    """

    pool: ScoringPool
    items: list[Any]
    options: dict[str, Any]
    limit: int | None
    verbose: bool
    facts: list[str] = field(default_factory=list)

    def scored(self, done: Mapping[int, int]) -> Iterator[tuple[int, Scored]]:
        """Yield each chunk with the position of its input. ``done`` counts records to skip."""
        start, read = max(done, default=0), sum(done.values())
        shards = self._shards(start + 1 if done else 0)
        with progress_bar("scoring", "records", self.verbose) as bar:
            bar.n = bar.last_print_n = bar.initial = read
            for index in range(start, len(self.items)):
                if read == self.limit:
                    return
                source, before = None, read - done.get(index, 0)
                shard = None if index in done else next(shards, None)
                if shard is not None:
                    chunks: Iterable[Scored] = [shard.rows]
                    self.facts = self.facts or shard.facts
                    for message in shard.warnings:
                        warnings.warn(message, GraphadWarning, stacklevel=2)
                else:
                    source = open_any_for(self.pool.scorer.model, self.items[index], **self.options)
                    stop = self.limit and self.limit - before
                    if source is None:
                        chunks = [no_rows(self.pool.scorer.model.adapter)]
                    else:
                        chunks = self.pool.score(self._blocks(source, done.get(index, 0), stop))
                for chunk in chunks:
                    yield index, chunk
                    read += len(chunk)
                    size = _expected_size(source, read - before)
                    expected = round((before + size) * len(self.items) / (index + 1))
                    bar.total = max(min(expected, self.limit or expected), read)
                    bar.update(len(chunk))

    def chunks(self) -> Iterator[Scored]:
        """Yield the chunks of all the inputs, from the start."""
        return (chunk for _, chunk in self.scored({}))

    def _shards(self, start: int) -> Iterator[Shard | None]:
        if self.pool.is_remote and len(self.items) > 1 and not self.limit:
            return self.pool.score_files(self.items[start:], self.options)
        return iter(())

    def _blocks(self, source: Source, skip: int, stop: int | None) -> Iterator[Block]:
        model, wanted = self.pool.scorer.model, between(source.blocks, skip, stop)
        # What is left of an input that was checked before may well be nothing.
        blocks = model.adapter.cut(wanted) if skip else model.blocks(replace(source, blocks=wanted))
        for block in blocks:
            if not self.facts:
                self.facts = [*source.describe(), *model.adapter.treatment(block.readable()[1])]
            yield block


def _expected_size(source: Source | None, read: int) -> float:
    """Estimate how many records an input has, given how many have been read.

    The reader runs a few chunks ahead of the results, so an early estimate is a little low.
    """
    if source is None:
        return read
    return source.total or read / (source.fraction() or 1)

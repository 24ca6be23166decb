"""The inputs of one run as a stream of scored chunks, from wherever an earlier run stopped."""

import hashlib
import os
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from graphad.errors import GraphadWarning
from graphad.files import is_path
from graphad.model.model import Model
from graphad.progress import progress_bar
from graphad.readers.blocks import Block, between
from graphad.readers.catalogue import is_catalogue_name
from graphad.readers.source import Source
from graphad.readers.streams import files_under, reading
from graphad.reading import open_for
from graphad.records import MOLFILE_FIELD, MolBlock
from graphad.screening.shards import Shard
from graphad.screening.workers import Workers


def can_be_read_twice(data: Any) -> bool:
    return is_path(data) and (
        os.path.isfile(data) or os.path.isdir(data) or is_catalogue_name(str(data))
    )


def content_digest(paths: Iterable[Any]) -> str:
    digest = hashlib.sha256()
    for path in (Path(name).expanduser() for name in paths):
        for file in files_under(path) if path.is_dir() else [path] * path.is_file():
            with reading(file), file.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
            digest.update(os.fsencode(file.relative_to(path)))
    return digest.hexdigest()


@dataclass
class Inputs:
    """``options`` are those of ``graphad.read``, and ``limit`` counts records over all inputs.

    ``facts`` says how the first input was understood.
    """

    model: Model
    items: list[Any]
    options: dict[str, Any]
    limit: int | None
    keeps_molfiles: bool
    verbose: bool
    facts: list[str] = field(default_factory=list)

    def scored(self, workers: Workers, done: dict[int, int]) -> Iterator[tuple[int, pa.Table]]:
        """Yield each chunk with the position of its input. ``done`` counts records to skip."""
        start, read = max(done, default=0), sum(done.values())
        shards = self._shards(workers, start + bool(done))
        with progress_bar("scoring", "records", self.verbose) as bar:
            bar.n = bar.last_print_n = bar.initial = read
            for index in range(start, len(self.items)):
                if read == self.limit:
                    return
                source, before = None, read - done.get(index, 0)
                if index not in done and (shard := next(shards, None)) is not None:
                    tables: Iterable[pa.Table] = [shard.table]
                    self.facts = self.facts or shard.facts
                    for message in shard.warnings:
                        warnings.warn(message, GraphadWarning, stacklevel=2)
                else:
                    source = open_for(self.model, self.items[index], **self.options)
                    stop = self.limit and self.limit - before
                    tables = workers.score(self._blocks(source, done.get(index, 0), stop))
                for table in tables:
                    yield index, table
                    read += len(table)
                    size = _expected_size(source, read - before)
                    expected = round((before + size) * len(self.items) / (index + 1))
                    bar.total = max(min(expected, self.limit or expected), read)
                    bar.update(len(table))

    def _shards(self, workers: Any, start: int) -> Iterator[Shard | None]:
        is_sharded = len(self.items) > 1 and not self.limit and not self.keeps_molfiles
        if is_sharded and hasattr(workers, "score_files"):
            return workers.score_files(self.items[start:], self.options)
        return iter(())

    def _blocks(self, source: Source, skip: int, stop: int | None) -> Iterator[Block]:
        blocks: Iterable[Block] = between(source.blocks, skip, stop)
        if self.keeps_molfiles:
            blocks = map(with_molfiles, blocks)
        adapter = self.model.adapter
        for block in (
            adapter.cut(blocks) if skip else self.model.blocks(replace(source, blocks=blocks))
        ):
            self.facts = self.facts or [*source.facts, *adapter.treatment(block.readable()[1])]
            yield block


def _expected_size(source: Source | None, read: int) -> float:
    """The reader runs a few chunks ahead of the results, so a young estimate is a little low."""
    if source is None:
        return read
    return source.total or read / (source.fraction() or 1)


def with_molfiles(block: Block) -> Block:
    molfiles = pa.array([s if isinstance(s, MolBlock) else "" for s in block.samples], pa.string())
    return replace(block, fields={**block.fields, MOLFILE_FIELD: molfiles})

"""The inputs of one run as a stream of scored chunks, from wherever an earlier run stopped."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from graphad.datasets.catalogue import is_catalogue_name
from graphad.datasets.source import Source
from graphad.datasets.streams import files_under, reading
from graphad.detectors.base import Detector
from graphad.progress import progress_bar
from graphad.records import MOLFILE_FIELD, MolBlock, Record
from graphad.screening.workers import Workers


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def can_be_read_twice(data: Any) -> bool:
    return is_path(data) and (
        os.path.isfile(data) or os.path.isdir(data) or is_catalogue_name(str(data))
    )


def content_digest(paths: Iterable[Any]) -> str:
    digest = hashlib.sha256()
    for path in map(Path, paths):
        for file in files_under(path) if path.is_dir() else [path] * path.is_file():
            with reading(file), file.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
            digest.update(os.fsencode(file.relative_to(path)))
    return digest.hexdigest()


@dataclass
class Inputs:
    """``options`` are those of ``graphad.read``, and ``limit`` counts records over all inputs.

    ``facts`` says how the first input to be read here was understood.
    """

    detector: Detector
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
                    tables: Iterable[pa.Table] = [shard]
                else:
                    source = self.detector._open(self.items[index], **self.options)
                    stop = self.limit and self.limit - before
                    tables = workers.score(self._chunks(source, done.get(index, 0), stop))
                for table in tables:
                    yield index, table
                    read += len(table)
                    size = _expected_size(source, read - before)
                    expected = round((before + size) * len(self.items) / (index + 1))
                    bar.total = max(min(expected, self.limit or expected), read)
                    bar.update(len(table))

    def _shards(self, workers: Any, start: int) -> Iterator[pa.Table | None]:
        is_sharded = len(self.items) > 1 and not self.limit and not self.keeps_molfiles
        if is_sharded and hasattr(workers, "score_files"):
            return workers.score_files(self.items[start:], self.options)
        return iter(())

    def _chunks(self, source: Source, skip: int, stop: int | None) -> Iterator[list[Record]]:
        records: Iterable[Record] = islice(source.records, skip, stop)
        if self.keeps_molfiles:
            records = map(_with_molfile, records)
        adapter, rest = self.detector.adapter_, replace(source, records=records)
        for chunk in adapter.chunks(records) if skip else self.detector._chunks(rest):
            if not self.facts:
                samples = [record.sample for record in chunk if not record.error]
                self.facts = [*source.facts, *adapter.treatment(samples)]
            yield chunk


def _expected_size(source: Source | None, read: int) -> float:
    """The reader runs a few chunks ahead of the results, so a young estimate is a little low."""
    if source is None:
        return read
    return source.total or read / (source.fraction() or 1)


def _with_molfile(record: Record) -> Record:
    if not isinstance(record.sample, MolBlock):
        return record
    return replace(record, fields={**(record.fields or {}), MOLFILE_FIELD: str(record.sample)})

"""One of a run's many files, read and scored by a worker just as the client would have."""

import os
import threading
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow.compute as pc

from graphad.errors import GraphadError, GraphadWarning
from graphad.jobs.read import open_for
from graphad.jobs.results.table import Scored
from graphad.jobs.run.scoring import BlockScorer
from graphad.support.files import is_path

# A file's results come back in one piece, so the client reads a larger one and sends it in chunks.
_LARGEST_SHARD_BYTES = 64 * 2**20
# Warnings are caught for the whole process, and a worker may have several threads.
_catching_warnings = threading.Lock()


@dataclass
class Shard:
    """A file's results, what was understood about it, and the warnings that reading it gave."""

    rows: Scored
    facts: list[str]
    warnings: list[str]


@dataclass
class ShardTask:
    """A file to score. Its paths are absolute, since a worker has a working folder of its own.

    ``sizes`` has the size of each file to read, and ``names`` what the user called it.
    """

    path: str
    options: dict[str, Any]
    sizes: dict[str, int]
    names: dict[str, str]

    @staticmethod
    def of(path: str, options: dict[str, Any]) -> "ShardTask | None":
        """Make a task, or return None unless all inputs are files and the main one is small."""
        tables = {name: options[name] for name in ("nodes", "labels") if is_path(options.get(name))}
        files = {name: Path(file).expanduser() for name, file in {"data": path, **tables}.items()}
        if not all(map(os.path.isfile, files.values())):
            return None
        if files["data"].stat().st_size > _LARGEST_SHARD_BYTES:
            return None
        absolute = {name: str(file.absolute()) for name, file in files.items()}
        sizes = {absolute[name]: file.stat().st_size for name, file in files.items()}
        names = {absolute[name]: str(file) for name, file in files.items()}
        return ShardTask(absolute.pop("data"), options | absolute, sizes, names)

    def scored(self, scorer: BlockScorer) -> Shard | None:
        """Score the file, or return None if it is not here or has a fault.

        The client then reads it instead.
        """
        for path, size in self.sizes.items():
            if not os.path.isfile(path) or os.path.getsize(path) != size:
                return None
        with _catching_warnings, warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", GraphadWarning)
            try:
                rows, facts = self._score(scorer)
            except GraphadError:
                return None
        messages = [str(w.message) for w in caught if issubclass(w.category, GraphadWarning)]
        return Shard(rows, list(map(self._renamed, facts)), list(map(self._renamed, messages)))

    def _score(self, scorer: BlockScorer) -> tuple[Scored, list[str]]:
        model = scorer.model
        source = open_for(model, self.path, **self.options)
        # A table of edges with no groups is one graph, whose id is the file's name.
        name = self.names[self.path]
        named = (
            block.changed(id=pc.replace_substring(block.about["id"], self.path, name))
            for block in source.blocks
        )
        facts: list[str] = []
        chunks = []
        for block in model.blocks(replace(source, blocks=named)):
            facts = facts or [*source.describe(), *model.adapter.treatment(block.readable()[1])]
            chunks.append(scorer.score(block))
        return Scored.join(chunks), facts

    def _renamed(self, message: str) -> str:
        for path, name in self.names.items():
            message = message.replace(path, name)
        return message


def score_shard(scorer: BlockScorer, task: ShardTask | None) -> Shard | None:
    return task.scored(scorer) if task else None

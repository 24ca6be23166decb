"""Score blocks on the workers of a run, and survive a record that kills one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from graphad.errors import GraphadError
from graphad.jobs.results.table import Scored
from graphad.jobs.run.scoring import BlockScorer, Prepared
from graphad.jobs.run.shards import Shard, ShardTask, score_shard
from graphad.kinds.base import kind_of
from graphad.readers.blocks import Block
from graphad.support.parallel import Pool, ProcessPool, ThreadPool, Workers, can_fork

KILLED = "this record killed the process that was scoring it"


class ScoringPool:
    """The workers that score: on a cluster if the run has one, and else on this machine.

    With a GPU, local workers do all but run the network, which stays in this process.
    """

    def __init__(self, scorer: BlockScorer, workers: Workers, device: str) -> None:
        self.scorer, self.is_remote, self._finishes_here = scorer, bool(workers.cluster), False
        model = scorer.model
        if scorer.adds_nearest:
            model.require_library()
        self._pool: Pool[BlockScorer]
        if workers.cluster:
            self._pool = workers.cluster.pool(partial(scorer.on("cpu").on, device))
            return
        if scorer.adds_nearest:
            kind_of(model).prepare_search(model, workers)
        on_gpu = model.device.type == "cuda"
        forks = can_fork() and not on_gpu
        packs_on_gpu = on_gpu and model.adapter.runs_a_network
        if model.adapter.needs_whole_input or packs_on_gpu:
            self._pool = ThreadPool(scorer)
        else:
            self._pool = ProcessPool(scorer.on("cpu"), workers.count, forks)
            self._finishes_here = on_gpu

    def score(self, blocks: Iterable[Block]) -> Iterator[Scored]:
        """Score each block, in order."""
        return self._map(blocks, self._score_alone)

    def score_files(self, paths: Sequence[str], options: dict[str, Any]) -> Iterator[Shard | None]:
        """Have workers read whole files. None stands for one that must be read here instead."""
        tasks = (ShardTask.of(path, options) for path in paths)
        return self._pool.map(score_shard, tasks, rescue=lambda _: None)

    def close(self) -> None:
        self._pool.close()

    def _map(self, blocks: Iterable[Block], rescue: Callable[[Block], Scored]) -> Iterator[Scored]:
        if not self._finishes_here:
            return self._pool.map(BlockScorer.score, blocks, rescue)
        results: Iterator[Prepared | Scored] = self._pool.map(BlockScorer.prepare, blocks, rescue)
        return (r if isinstance(r, Scored) else self.scorer.finish(r) for r in results)

    def _score_alone(self, block: Block) -> Scored:
        """Try a block again with no other in flight, since any of them may have been the cause."""
        (scored,) = self._map([block], self._find_the_killer)
        return scored

    def _find_the_killer(self, block: Block) -> Scored:
        """Halve a block that kills workers, until the record to blame gets an error row."""
        if len(block) > 1:
            halves = map(block.take, np.array_split(np.arange(len(block)), 2))
            return Scored.join([self._score_alone(half) for half in halves])
        if block.errors:
            raise GraphadError("the workers die whatever they are given; is memory running out?")
        return self._score_alone(replace(block, samples=[None]).changed(error=[KILLED]))

"""Score training records, each as if it had been left out of the model."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial

import numpy as np

from graphad.evidence.likeness import ANOMALY_PART
from graphad.model.scorer import Scorer
from graphad.model.training_set import TrainingSet
from graphad.nn.batching import Packed
from graphad.support.arrays import Array
from graphad.support.devices import CPU
from graphad.support.parallel import ONE_PROCESS, Remote, Workers
from graphad.support.progress import progress_bar

_SCORED_AT_ONCE = 4096


def left_out_scores(
    scorer: Scorer,
    packed: Packed,
    content_hashes: Array,
    chosen: Array,
    workers: Workers = ONE_PROCESS,
) -> Array:
    """Return two rows: the chosen records' scores, and what known anomalies add to each."""

    def records(positions: Array) -> tuple[Packed, Array]:
        return packed.take(positions), content_hashes[positions]

    runs = [chosen[at : at + _SCORED_AT_ONCE] for at in range(0, len(chosen), _SCORED_AT_ONCE)]
    if workers.cluster:
        results = _on_cluster(workers.cluster, scorer, map(records, runs))
    else:
        here = workers.beside(scorer.device)
        results = here.map(lambda run: _score(scorer, records(run)), runs, len(chosen))
    parts = [np.zeros((2, 0))]
    with progress_bar("scoring", "records", scorer.verbose, len(chosen)) as bar:
        for scores in results:
            parts.append(scores)
            bar.update(scores.shape[1])
    return np.concatenate(parts, 1)


def _on_cluster(
    cluster: Remote, scorer: Scorer, runs: Iterable[tuple[Packed, Array]]
) -> Iterator[Array]:
    make_scorer = partial(scorer.on(CPU).ready, scorer.settings["device"], scorer.batch_size)
    with closing(cluster.pool(make_scorer)) as pool:
        yield from pool.map(_score, runs)


def _score(scorer: Scorer, records: tuple[Packed, Array]) -> Array:
    parts = scorer.parts(*records)
    return np.array([sum(parts.values()), parts.get(ANOMALY_PART, np.zeros(len(records[1])))])


def score_training(scorer: Scorer, training: TrainingSet, workers: Workers) -> tuple[Scorer, Array]:
    """Score the training records that fitting the head did not, and remember their scores.

    Also return the ``left_out_scores`` of all of them.
    """
    hashes, by_row = training.content_hashes, scorer.memory.index.scores.copy()
    scores = np.array([by_row[training.rows], np.zeros(len(training))])
    # One of each set of copies is scored, preferably one that has a score already.
    order = np.argsort(np.isnan(scores[0]), kind="stable")
    _, first, record = np.unique(hashes[order], return_index=True, return_inverse=True)
    waiting = np.sort(order[first][np.isnan(scores[0, order[first]])])
    scores[:, waiting] = left_out_scores(scorer, training.packed, hashes, waiting, workers)
    scores[:, order] = scores[:, order[first][record]]
    by_row[training.rows] = scores[0]
    return scorer.with_index(scores=by_row), scores

"""The stage that fits the projection: it sums the training records' embeddings, on every core."""

from collections.abc import Iterator
from functools import reduce
from itertools import chain
from operator import add

import numpy as np
import torch

from graphad.errors import TrainingError
from graphad.model.embedder import Embedder
from graphad.model.training_set import TrainingSet
from graphad.nn.batching import Packed
from graphad.nn.network import Network
from graphad.nn.projection import Moments
from graphad.nn.sparse_products import stacked
from graphad.support.arrays import Array
from graphad.support.parallel import Workers
from graphad.support.progress import progress_bar

# A run's result grows with the square of the embedding's width, so runs are long.
_RUN = 8_192


_COLLAPSED = (
    "the model collapsed: it gives every training record the same score. The records may be too "
    "much alike; if not, lower the learning rate or the weight decay"
)


def fit_projection(
    embedder: Embedder,
    training: TrainingSet,
    members: Array,
    summed: Array | None,
    workers: Workers,
) -> Network:
    """Return the network with its projection fitted to the members.

    If it holds the sums of the ``summed`` records, and all are members, only the rest are added.
    """
    hashes, earlier = training.content_hashes[members], []
    if summed is not None and len(summed) and np.isin(summed, hashes).all():
        earlier, members = [embedder.network.whitening.moments], members[~np.isin(hashes, summed)]
    moments = reduce(add, chain(earlier, _moments(embedder, training.packed, members, workers)))
    variance = moments.variances.max()
    has_collapsed = variance <= 1e-14 * moments.mean.square().max() + 1e-24
    # Trimming may rightly leave a pile with only the copies of its one common record.
    if has_collapsed and len(np.unique(hashes)) > 1 and not training.adapter.may_be_alike:
        raise TrainingError(_COLLAPSED)
    return embedder.network.whitened_by(moments)


def extend_projection(
    embedder: Embedder, more: Packed, members: Array, workers: Workers
) -> Network:
    """Add these records to the sums. The space in which neighbours are found stays as it is."""
    earlier = embedder.network.whitening.moments
    moments = reduce(add, _moments(embedder, more, members, workers), earlier)
    return embedder.network.whitened_by(moments, keeps_compact=True)


def _moments(
    embedder: Embedder, packed: Packed, members: Array, workers: Workers
) -> Iterator[Moments]:
    @torch.no_grad()
    def of_run(run: Array) -> tuple[int, Array, Array]:
        moments = Moments.of(stacked([e.rows for e in embedder.encodings(packed, run)]))
        # As arrays, which leave a worker by its pipe. Tensors would need shared memory.
        return moments.count, moments.total.cpu().numpy(), moments.triangle.cpu().numpy()

    runs = [members[start : start + _RUN] for start in range(0, len(members), _RUN)]
    with progress_bar("summing", "records", embedder.verbose, len(members)) as bar:
        for count, *sums in workers.beside(embedder.device).map(of_run, runs, len(members)):
            yield Moments(count, *(torch.from_numpy(a).to(embedder.device) for a in sums))
            bar.update(count)

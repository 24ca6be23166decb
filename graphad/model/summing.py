"""The stage that fits the projection: it sums the training records' embeddings, on every core."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from itertools import chain
from operator import add
from typing import Any

import numpy as np
import torch

from graphad.arrays import Array
from graphad.errors import TrainingError
from graphad.model.learning import COLLAPSED
from graphad.model.model import Model
from graphad.model.training_set import TrainingSet
from graphad.nn.batching import Packed
from graphad.nn.projection import Moments
from graphad.processes import spread_over_cores
from graphad.progress import progress_bar

# A run's result is a matrix of the embedding's width squared, so runs are long.
_RUN = 8_192


def with_sums(model: Model, training: TrainingSet, members: Array) -> Model:
    """Fit the projection to the members.

    If it already holds the sums of some of them, and of nothing else, only the rest are added.
    """
    identities, earlier = training.identities[members], model.roster.summed
    parts = []
    if len(earlier) and np.isin(earlier, identities).all():
        parts, members = [model.network.whitening.moments], members[~np.isin(identities, earlier)]
    moments = reduce(add, chain(parts, _moments(model, training.packed, members)))
    has_collapsed = (
        moments.covariance.diagonal().max() <= 1e-14 * moments.mean.square().max() + 1e-24
    )
    # Trimming may rightly leave a pile with only the copies of its one common record.
    if has_collapsed and len(np.unique(identities)) > 1:
        raise TrainingError(COLLAPSED)
    roster = replace(model.roster, summed=np.unique(identities))
    return replace(model, network=model.network.whitened_by(moments), roster=roster)


def with_more_sums(model: Model, more: TrainingSet, members: Array) -> Model:
    """Add these records to the sums. The space in which neighbours are found stays as it is."""
    moments = reduce(add, _moments(model, more.packed, members), model.network.whitening.moments)
    roster = replace(model.roster, summed=np.union1d(model.roster.summed, more.identities[members]))
    return replace(
        model, network=model.network.whitened_by(moments, keeps_compact=True), roster=roster
    )


def _moments(model: Model, packed: Packed, members: Array) -> Iterator[Moments]:
    @torch.no_grad()
    def of_run(run: Array) -> tuple[int, Any, Any]:
        moments = Moments.of(torch.cat([e.embeddings for e in model.encodings(packed, run)]))
        # As arrays, which leave a worker by its pipe. Tensors would need shared memory.
        return moments.count, moments.total.cpu().numpy(), moments.products.cpu().numpy()

    runs = [members[start : start + _RUN] for start in range(0, len(members), _RUN)]
    verbose = model.settings.get("verbose", False)
    with progress_bar("summing", "records", verbose, len(members)) as bar:
        for count, *sums in spread_over_cores(of_run, runs, len(members)):
            yield Moments(count, *(torch.from_numpy(a).to(model.device) for a in sums))
            bar.update(count)

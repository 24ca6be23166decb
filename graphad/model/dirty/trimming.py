"""The trimmed fit: which records of a pile the sphere is fitted to."""

import numpy as np
import torch
from torch import Tensor

from graphad.model.dirty.pile import Pile
from graphad.model.embedder import Embedder
from graphad.model.recipe import WIDE
from graphad.model.stages.reference import choose_reference
from graphad.nn.batching import Packed
from graphad.nn.projection import Moments
from graphad.nn.sparse_products import dense, stacked
from graphad.support.arrays import Array

_MOST_COMPARED = 1_000


def trimmed_reference(embedder: Embedder, packed: Packed, pile: Pile, share: float) -> Array:
    """Choose a reference set without the most unusual, so that like anomalies cannot hide."""
    reference = choose_reference(packed, pile.members)
    return reference[is_typical(embedder, packed, reference, pile.is_common[reference], share)]


@torch.no_grad()
def is_typical(
    embedder: Embedder, packed: Packed, reference: Array, is_common: Array, share: float
) -> Array:
    """Mark the reference records that stay when the most unusual ``share`` is set aside.

    A tight group of simple records lies inside any sphere that is fitted to it. So the most
    isolated are set aside first. Then all are judged against the rest, by their isolation and by
    their left-out distance from the centre.
    """
    views = [(batch.rows, batch["compact"]) for batch in embedder.encodings(packed, reference)]
    embeddings = stacked([rows for rows, _ in views])
    compact = torch.cat([points for _, points in views])
    if embedder.network.compact is not None:
        network = embedder.network.whitened_by(Moments.of(embeddings))
        compact = network.compact(dense(embeddings))  # type: ignore[misc]
    always = torch.from_numpy(is_common).to(embedder.device)
    stays = always | _is_low(_isolation(compact, compact), share)
    trimmed = Moments.of(embeddings[stays])
    whitening = embedder.network.whitened_by(trimmed, keeps_compact=True).whitening
    squared = whitening.squared_distances(embeddings)
    distances = squared.where(~stays, squared * whitening.stretch(squared)).clamp(min=1e-4).log()
    measures = torch.stack([distances, _isolation(compact, compact[stays])], 1)
    suspicion = (measures / measures[stays].std(0, correction=0).clamp(min=0.01)).sum(1)
    return (always | _is_low(suspicion, share)).cpu().numpy()


def _is_low(values: Tensor, share: float) -> Tensor:
    # Mutual neighbours tie, and rounding must not part them.
    return values <= values.quantile(1 - share, interpolation="higher") + 1e-5


def _isolation(points: Tensor, others: Tensor) -> Tensor:
    """Measure the distance from each point within which a ``WIDE`` share of the others lie."""
    others = others[:_MOST_COMPARED]
    rank = min(max(int(WIDE * len(others)), 3) + 1, len(others))
    # NumPy selects several times as fast as torch does.
    distances = (torch.cdist(some, others).cpu().numpy() for some in points.split(_MOST_COMPARED))
    chosen = [np.partition(rows, rank - 1)[:, rank - 1] for rows in distances]
    return torch.from_numpy(np.concatenate(chosen)).to(points.device)

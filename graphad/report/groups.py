"""Group similar cards, so that many copies of one oddity are one decision."""

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from graphad.model.model import Model
from graphad.model.stages.verdicts import likeness_points
from graphad.nn.batching import Packed
from graphad.support.arrays import Array

# Two records are similar if they lie within this share of each one's k-NN distance to the
# reference set.
_SIMILAR = 0.7
_MOST_REFERENCE_POINTS = 1_000


def _points(model: Model, packed: Packed) -> tuple[Array, Array]:
    """Place the records and a sample of the reference set in one space.

    It is the space in which verdicts compare records, if the model has kept a reference sample.
    """
    if model.memory.reference_sample is None:
        points, reference = model.embed(packed, projected=True), model.memory.overview.embeddings
        # With only the centre to go by, take the reference set to lie halfway to it.
        reference = reference if len(reference) else (points + model.memory.overview.center) / 2
        return points, reference[:_MOST_REFERENCE_POINTS]
    views, scales = likeness_points(model.kind, model, packed, model.memory.reference_sample)
    points = (views * scales).cpu().numpy()
    return points[: len(packed)], points[len(packed) :]


def group_leaders(model: Model, packed: Packed, are_alike: Array | None) -> Array:
    """Return the position of each record's leader: the nearest similar earlier one, or itself.

    ``are_alike`` marks the pairs that a reviewer would call alike, if the kind can tell.
    """
    points, reference = _points(model, packed)
    apart = euclidean_distances(points)
    knn_distances = np.sort(euclidean_distances(points, reference))[:, :3].mean(1)
    reach = _SIMILAR * knn_distances + 1e-4
    leaders = np.arange(len(points))
    for at in range(1, len(points)):
        is_leader = leaders[:at] == np.arange(at)
        is_similar = apart[at, :at] <= reach[:at].clip(max=reach[at])
        if are_alike is not None:
            is_similar &= are_alike[at, :at]
        near = np.flatnonzero(is_leader & is_similar)
        if len(near):
            leaders[at] = near[apart[at, near].argmin()]
    return leaders

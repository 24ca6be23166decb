"""Group similar cards, so that many copies of one oddity are one decision."""

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from graphad.model.model import Model
from graphad.model.stages.verdicts import likeness_points
from graphad.nn.batching import Packed
from graphad.support.arrays import Array

# Two records are similar if they lie within this share of the distance from each to typical ones.
_SIMILAR = 0.7
_TYPICAL_EMBEDDINGS = 1_000


def _points(model: Model, packed: Packed) -> tuple[Array, Array]:
    """The records and some typical ones, as verdicts compare them if the model has kept any."""
    if model.memory.reference_sample is None:
        points, typical = model.embed(packed, True), model.memory.overview.embeddings
        # With only the centre to go by, take typical records to lie halfway to it.
        typical = typical if len(typical) else (points + model.memory.overview.center) / 2
        return points, typical[:_TYPICAL_EMBEDDINGS]
    views, scales = likeness_points(model.kind, model, packed, model.memory.reference_sample)
    points = (views * scales).cpu().numpy()
    return points[: len(packed)], points[len(packed) :]


def group_leaders(model: Model, packed: Packed) -> Array:
    """For each record the first one that it is similar to, of those that lead a group."""
    points, typical = _points(model, packed)
    apart = euclidean_distances(points)
    reach = _SIMILAR * np.sort(euclidean_distances(points, typical))[:, :3].mean(1) + 1e-4
    leaders = np.arange(len(points))
    for at in range(1, len(points)):
        is_leader = leaders[:at] == np.arange(at)
        if len(
            near := np.flatnonzero(is_leader & (apart[at, :at] <= reach[:at].clip(max=reach[at])))
        ):
            leaders[at] = near[apart[at, near].argmin()]
    return leaders

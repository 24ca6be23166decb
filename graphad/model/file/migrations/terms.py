"""The terms that only the narrow engine of formats 1 and 2 had. None is ever fitted again."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize

from graphad.evidence.multisphere import EVIDENCE
from graphad.evidence.neighbours import nearest
from graphad.evidence.nodes import NodeEvidence
from graphad.evidence.rarity import MAX_ENVIRONMENTS, Rarity, looked_up
from graphad.evidence.records import Evidence, KnnDistance
from graphad.nn.encoder import Encoding
from graphad.nn.scoring import LeftOut
from graphad.support.arrays import Array

_OWN_GRAPH_ALLOWANCE = 12
# How fast surroundings stop being a surprise as more graphs have them.
_FAMILIARITY = 0.7
_FEW_NODES, _SHARE_OF_A_NEW_SORT = 3, 1e-3


class OldKnnDistance(KnnDistance):
    """A k-NN distance that may compare directions only, or be relative to each record's radius."""

    def __init__(self, angular: bool = False, own_radii: bool = False, **options: Any) -> None:
        super().__init__(**options)
        self.angular, self.own_radii = angular, own_radii

    def place(self, points: Tensor) -> Tensor:
        points = super().place(points)
        return normalize(points, eps=1e-6) if self.angular else points

    def beyond(self, encoding: Encoding, enough: Tensor) -> Tensor:
        return self(encoding) if self.own_radii else super().beyond(encoding, enough)

    def _measure(self, distances: Tensor, positions: Tensor) -> Tensor:
        if self.logarithmic or not self.own_radii:
            return super()._measure(distances, positions)
        slack = self._slack()
        return ((distances + slack) / (self.radii[positions] + slack)).log().mean(1)


class NodeKnnDistance(NodeEvidence):
    """Each node's distance to the nearest of the commonest normal nodes.

    ``radius`` is how many edges out the view looks, so that equal nodes are searched for once.
    ``sole_owners`` gives, for each node kept, the one training graph that has it, or -1.
    """

    reference: Tensor
    sole_owners: Tensor
    has_reference = True

    def __init__(self, view: str, radius: int, max_reference: int, reduction: str = "max") -> None:
        super().__init__()
        self.view, self.radius, self.max_reference = view, radius, max_reference
        self.reduction = reduction
        self.register_buffer("reference", torch.zeros(0))
        self.register_buffer("sole_owners", torch.zeros(0, dtype=torch.int64))
        self._known: dict[int, float] = {}

    def _left_out(self, points: Tensor, owners: Array) -> Tensor:
        """Return the distance to the nearest kept node that a graph other than its owner has."""
        reference_owners = self.sole_owners.cpu().numpy()
        distances, positions = nearest(points, self.reference, 1)
        is_own = (reference_owners[positions.cpu().numpy()[:, 0]] == owners) & (owners >= 0)
        if is_own.any():
            again = torch.from_numpy(is_own).to(points.device)
            further, positions = nearest(points[again], self.reference, _OWN_GRAPH_ALLOWANCE)
            usable = reference_owners[positions.cpu().numpy()] != owners[is_own, None]
            usable[:, -1] = True
            slots = torch.from_numpy(usable.argmax(1)).to(points.device)
            distances[again] = further.gather(1, slots[:, None])
        return distances[:, 0]

    def node_values(self, encoding: Encoding, left_out: LeftOut | None = None) -> Tensor:
        batch, points = encoding.batch, encoding[self.view]
        if left_out is not None and (left_out.position >= 0).any():
            return self._left_out(points, left_out.position[batch.owners].cpu().numpy())
        if not batch.discrete:
            return nearest(points, self.reference, 1)[0][:, 0]
        first, kinds = batch.distinct_nodes(self.radius)
        if len(self._known) > MAX_ENVIRONMENTS:
            self._known = {}
        known, hashes = self._known, batch.environments[self.radius][first.cpu().numpy()].tolist()
        if new := [position for position, name in enumerate(hashes) if name not in known]:
            distances = nearest(points[first[new]], self.reference, 1)[0][:, 0].tolist()
            known.update(zip((hashes[position] for position in new), distances, strict=True))
        return points.new_tensor([known[name] for name in hashes])[kinds]


class Surprise(Rarity):
    """Rarity, weighed by how seldom a node of its own sort has new surroundings.

    Chemists put an aliphatic carbon anywhere, and an amide's nitrogen only in a few places.
    ``tallies`` holds, for each of the ``sorts``, its nodes and those in unique surroundings.
    """

    sorts: Tensor
    tallies: Tensor

    def __init__(self, radius: int, mask: int) -> None:
        super().__init__(radius, mask=mask)
        self.register_buffer("sorts", torch.zeros(0, dtype=torch.int64))
        self.register_buffer("tallies", torch.zeros(0, dtype=torch.int64))

    def node_values(self, encoding: Encoding, left_out: LeftOut | None = None) -> Tensor:
        batch = encoding.batch
        nodes, unique = (
            looked_up(self.sorts, column, batch.environments[0], batch, 0).double()
            for column in self.tallies.T
        )
        if left_out is not None:
            nodes = (nodes - left_out.counted[batch.owners].long()).clamp(min=0)
        unknown = (nodes < _FEW_NODES) * _SHARE_OF_A_NEW_SORT * self.tallies[:, 0].sum().double()
        chance = (unique + 0.5) / (nodes + 1 + unknown)
        return -chance.log() / (1 + self.occurrences(batch, left_out).double()) ** _FAMILIARITY


OLD_EVIDENCE: dict[str, type[Evidence]] = EVIDENCE | {
    "knn": OldKnnDistance,
    "node_spheres": NodeKnnDistance,
    "surprise": Surprise,
}

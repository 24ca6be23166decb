"""Evidence about single nodes. A graph is as strange as its strangest node, or as their mean."""

import torch
from torch import Tensor

from graphad.arrays import Array
from graphad.evidence.neighbours import nearest
from graphad.evidence.records import Evidence
from graphad.nn.encoder import Encoding
from graphad.nn.scoring import LeftOut

MAX_ENVIRONMENTS = 500_000
_OWN_GRAPH_ALLOWANCE = 12


class NodeEvidence(Evidence):
    reduction = "max"

    def node_values(self, encoding: Encoding, left_out: LeftOut | None = None) -> Tensor:
        raise NotImplementedError

    def node_shares(self, encoding: Encoding, left_out: LeftOut | None = None) -> Tensor:
        return self.node_values(encoding, left_out).softmax(0)

    def forward(self, encoding: Encoding, left_out: LeftOut | None = None) -> Tensor:
        return encoding.batch.pool(self.node_values(encoding, left_out), self.reduction)


class NodeReading(NodeEvidence):
    """A number that the encoder itself gives for each node."""

    def __init__(self, view: str, reduction: str = "max") -> None:
        super().__init__()
        self.view, self.reduction = view, reduction

    def node_values(self, encoding: Encoding, left_out: LeftOut | None = None) -> Tensor:
        return encoding[self.view]


class NodeSpheres(NodeEvidence):
    """Each node's distance to the nearest of the commonest normal nodes.

    Only models of formats 1 and 2 have it, so it is never fitted.

    ``radius`` is how many edges out the view looks, so that equal nodes are searched for once.
    ``sole_owners`` gives, for each node kept, the one training graph that has it, or -1.
    """

    examples: Tensor
    sole_owners: Tensor
    has_examples = True

    def __init__(self, view: str, radius: int, max_examples: int, reduction: str = "max") -> None:
        super().__init__()
        self.view, self.radius, self.max_examples = view, radius, max_examples
        self.reduction = reduction
        self.register_buffer("examples", torch.zeros(0))
        self.register_buffer("sole_owners", torch.zeros(0, dtype=torch.int64))
        self._known: dict[int, float] = {}

    def _left_out(self, points: Tensor, owners: Array) -> Tensor:
        """The distance to the nearest kept node that a graph other than its owner has."""
        example_owners = self.sole_owners.cpu().numpy()
        distances, positions = nearest(points, self.examples, 1)
        own = (example_owners[positions.cpu().numpy()[:, 0]] == owners) & (owners >= 0)
        if own.any():
            again = torch.from_numpy(own).to(points.device)
            further, positions = nearest(points[again], self.examples, _OWN_GRAPH_ALLOWANCE)
            usable = example_owners[positions.cpu().numpy()] != owners[own, None]
            usable[:, -1] = True
            slots = torch.from_numpy(usable.argmax(1)).to(points.device)
            distances[again] = further.gather(1, slots[:, None])
        return distances[:, 0]

    def node_values(self, encoding: Encoding, left_out: LeftOut | None = None) -> Tensor:
        batch, points = encoding.batch, encoding[self.view]
        if left_out is not None and (left_out.example >= 0).any():
            return self._left_out(points, left_out.example[batch.owners].cpu().numpy())
        if not batch.discrete:
            return nearest(points, self.examples, 1)[0][:, 0]
        first, kinds = batch.distinct_nodes(self.radius)
        if len(self._known) > MAX_ENVIRONMENTS:
            self._known = {}
        known, hashes = self._known, batch.environments[self.radius][first.cpu().numpy()].tolist()
        if new := [position for position, name in enumerate(hashes) if name not in known]:
            distances = nearest(points[first[new]], self.examples, 1)[0][:, 0].tolist()
            known.update(zip((hashes[position] for position in new), distances, strict=True))
        return points.new_tensor([known[name] for name in hashes])[kinds]

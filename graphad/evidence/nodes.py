"""Evidence about single nodes. A graph is as strange as its strangest node, or as their mean."""

import numpy as np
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

    def collect(self, encoding: Encoding) -> tuple[Tensor, ...]:
        return encoding[self.view], encoding.batch.node_counts

    def fit(self, *collected: Tensor) -> Tensor:
        points, counts = collected
        owners = np.repeat(np.arange(len(counts)), counts.cpu().numpy())
        # Equal points have equal projections on a line, and one number sorts faster than a row.
        keys = (points @ torch.rand_like(points[0])).mul(1e7).round().cpu().numpy()
        _, first, kinds = np.unique(keys, return_index=True, return_inverse=True)
        pairs = np.unique(kinds * len(counts) + owners)
        n_graphs = np.bincount(pairs // len(counts))
        tie_break = torch.rand(len(first)).numpy()
        chosen = np.argsort(-(n_graphs + tie_break))[: self.max_examples]
        distinct = points[torch.from_numpy(first).to(points.device)]
        self.examples = distinct[torch.from_numpy(chosen).to(points.device)]
        sole_owner = np.where(n_graphs == 1, owners[first], -1)
        self.sole_owners = torch.from_numpy(sole_owner[chosen]).to(points.device)
        values = self._left_out(distinct, sole_owner)
        by_node = values[torch.from_numpy(kinds).to(points.device)]
        return torch.segment_reduce(by_node, self.reduction, lengths=counts)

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

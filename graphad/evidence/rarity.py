"""Evidence from counting: how many training graphs hold a node's exact surroundings."""

import numpy as np
import torch
from torch import Tensor

from graphad.evidence.nodes import NodeEvidence
from graphad.graphs.batch import GraphBatch
from graphad.nn.encoder import Encoding
from graphad.nn.scoring import LeftOut
from graphad.support.arrays import Array

MAX_ENVIRONMENTS = 500_000


class Rarity(NodeEvidence):
    """How few training graphs hold a node's surroundings, on a logarithmic scale.

    ``mask`` picks the bits of a node's code that count.
    """

    hashes: Tensor
    counts: Tensor
    needs_network = False

    def __init__(self, radius: int, reduction: str = "max", mask: int | None = None) -> None:
        super().__init__()
        self.radius, self.reduction, self.mask = radius, reduction, mask
        self.register_buffer("hashes", torch.zeros(0, dtype=torch.int64))
        self.register_buffer("counts", torch.zeros(0, dtype=torch.int64))
        self._waiting: list[Array] = []

    def tally(self, batch: GraphBatch) -> None:
        hashes = batch.environments_by(self.mask)[self.radius]
        once_a_graph = np.unique(hashes + batch.owners.cpu().numpy(), return_index=True)[1]
        self._waiting.append(hashes[once_a_graph])
        if sum(map(len, self._waiting)) > 4 * MAX_ENVIRONMENTS:
            self._merge()

    def finish_tally(self) -> None:
        self._merge()

    def _merge(self) -> None:
        hashes, counts = self.hashes.cpu().numpy(), self.counts.cpu().numpy()
        merged, slots = np.unique(np.concatenate([hashes, *self._waiting]), return_inverse=True)
        weights = np.concatenate([counts, np.ones(len(slots) - len(counts))])
        totals = np.bincount(slots, weights).astype(np.int64)
        commonest = np.sort(np.argsort(-totals, kind="stable")[:MAX_ENVIRONMENTS])
        self.hashes = torch.from_numpy(merged[commonest]).to(self.hashes.device)
        self.counts = torch.from_numpy(totals[commonest]).to(self.counts.device)
        self._waiting = []

    def occurrences(self, batch: GraphBatch, left_out: LeftOut | None = None) -> Tensor:
        """Count, for each node, the other training graphs that hold its surroundings."""
        hashes = batch.environments_by(self.mask)[self.radius]
        counts = looked_up(self.hashes, self.counts, hashes, batch, self.radius)
        if left_out is None:
            return counts
        return (counts - left_out.counted[batch.owners].long()).clamp(min=0)

    def collect(self, encoding: Encoding) -> tuple[Tensor, ...]:
        counted = encoding.batch.node_counts > 0
        return (self(encoding, LeftOut(counted.long(), counted, counted)),)

    def node_values(self, encoding: Encoding, left_out: LeftOut | None = None) -> Tensor:
        return -self.occurrences(encoding.batch, left_out).double().log1p()


def looked_up(
    keys: Tensor, values: Tensor, hashes: Array, batch: GraphBatch, radius: int
) -> Tensor:
    """Return the value of each node's hash, or 0. Equal nodes are searched for once."""
    first, kinds = batch.distinct_nodes(radius)
    wanted = torch.from_numpy(hashes).to(first.device)[first]
    slots = torch.searchsorted(keys, wanted).clamp(max=len(keys) - 1)
    return (values[slots] * (keys[slots] == wanted))[kinds]

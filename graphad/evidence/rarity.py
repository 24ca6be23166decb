"""Evidence from counting: how many training graphs hold a node's exact surroundings."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from graphad.evidence.nodes import NodeEvidence
from graphad.graphs.batch import GraphBatch
from graphad.nn.encoder import Encoding
from graphad.nn.scoring import LeftOut
from graphad.support.arrays import Array
from graphad.support.compiling import compiled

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
        self._waiting: list[tuple[Array, Array]] = []
        self._n_waiting = 0

    def tally(self, batch: GraphBatch) -> None:
        mask = -1 if self.mask is None else self.mask
        kinds, hashes = pd.factorize(batch.hash_environments(mask, self.radius)[-1])
        counts = _graphs_holding(kinds, batch.owners.cpu().numpy(), len(hashes))
        self._waiting.append((hashes, counts))
        self._n_waiting += counts.sum()
        if self._n_waiting > 4 * MAX_ENVIRONMENTS:
            self._merge()

    def finish_tally(self) -> None:
        self._merge()

    def _merge(self) -> None:
        held = self.hashes.cpu().numpy(), self.counts.cpu().numpy()
        hashes, counts = map(np.concatenate, zip(held, *self._waiting, strict=True))
        merged, slots = np.unique(hashes, return_inverse=True)
        totals = np.bincount(slots, counts).astype(np.int64)
        commonest = np.sort(np.argsort(-totals, kind="stable")[:MAX_ENVIRONMENTS])
        self.hashes = torch.from_numpy(merged[commonest]).to(self.hashes.device)
        self.counts = torch.from_numpy(totals[commonest]).to(self.counts.device)
        self._waiting, self._n_waiting = [], 0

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


@compiled()
def _graphs_holding(kinds: Array, owners: Array, n_kinds: int) -> Array:
    """Count the graphs that have a node of each kind. A graph's nodes come together."""
    counts, last_owners = np.zeros(n_kinds, np.int64), np.full(n_kinds, -1)
    for node, kind in enumerate(kinds):
        counts[kind] += last_owners[kind] != owners[node]
        last_owners[kind] = owners[node]
    return counts


def looked_up(
    keys: Tensor, values: Tensor, hashes: Array, batch: GraphBatch, radius: int
) -> Tensor:
    """Return the value of each node's hash, or 0. Equal nodes are searched for once."""
    first, kinds = batch.distinct_nodes(radius)
    wanted = torch.from_numpy(hashes).to(first.device)[first]
    slots = torch.searchsorted(keys, wanted).clamp(max=len(keys) - 1)
    return (values[slots] * (keys[slots] == wanted))[kinds]

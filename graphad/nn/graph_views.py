"""The views of a batch of graphs that need no network."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from graphad.graphs.batch import GraphBatch
from graphad.nn.encoder import Encoding

_HASHED_COLUMNS = 2048


def graph_view(encoding: Encoding, name: str) -> Tensor:
    batch = encoding.batch
    if name == "size":
        counts = torch.stack([batch.node_counts, batch.edge_counts], 1)
        return counts.to(encoding.embeddings.dtype).log1p()
    if name == "substructures":
        return _substructure_counts(batch).to(batch.device)
    raise KeyError(name)


def amount_view(encoding: Encoding, name: str, columns: list[int]) -> Tensor:
    """Give each node's ``amounts``, or each graph's greatest and least, its ``extreme_amounts``."""
    amounts = encoding.batch.node_features[:, columns].to(encoding.embeddings.dtype)
    if name == "amounts":
        return amounts
    if not columns:
        return amounts.new_zeros(len(encoding.batch), 0)
    return encoding.batch.pool(torch.cat([amounts, -amounts], 1), "max")


def _substructure_counts(batch: GraphBatch) -> Tensor:
    """Log counts of each graph's hashed node surroundings, out to two edges, at unit length."""
    columns = torch.from_numpy(batch.environments[:3] >> 20) % _HASHED_COLUMNS
    cells = (batch.owners.cpu() * _HASHED_COLUMNS + columns).flatten()
    counts = cells.bincount(minlength=len(batch) * _HASHED_COLUMNS).view(len(batch), -1)
    return normalize(counts.double().log1p())

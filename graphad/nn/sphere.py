"""Distances in the space of an ``OrthogonalProjection``, and each node's share of them."""

import torch
from torch import Tensor

from graphad.nn.encoder import Encoding
from graphad.nn.graph_encoder import GraphEncoder


def squared_distances(encoding: Encoding, is_summed: Tensor | bool) -> Tensor:
    """Return each record's squared distance to the centre, left out if it ``is_summed`` there."""
    squared = encoding.projection.squared_distances(encoding.rows)
    if is_summed is False:
        return squared
    return torch.where(
        torch.as_tensor(is_summed, device=squared.device),
        squared * encoding.projection.stretch(squared),
        squared,
    )


def node_shares(encoding: Encoding) -> Tensor:
    """Share out each graph's squared distance among its nodes. A graph's shares sum to 1.

    A node gets what its own units add, to first order. The rest is spread evenly: it comes from
    what the graph lacks. Leaving a graph out stretches its distance, and changes no share.
    A ``GraphEncoder`` has its own way, as its size would swamp these gradients.
    """
    batch = encoding.batch
    if isinstance(encoding.encoder, GraphEncoder):
        return encoding.encoder.node_shares(encoding)
    with torch.enable_grad():
        nodes = encoding["nodes"].detach().requires_grad_()
        embeddings = encoding.encoder.read_out(batch, nodes)  # type: ignore[union-attr,operator]
        squared = encoding.projection.squared_distances(embeddings)
        (gradient,) = torch.autograd.grad(squared.clamp(min=1e-30).log().sum(), nodes)
    shares = (gradient * nodes.detach()).sum(1)
    rest = (1 - batch.pool(shares, "sum")) / batch.node_counts
    return shares + rest[batch.owners]

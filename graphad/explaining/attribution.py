"""Node scores for heads that see whole graphs only."""

import torch

from graphad.nn.encoder import Encoding
from graphad.nn.network import Network
from graphad.records import Array


def node_influence(network: Network, encoding: Encoding, typical_node: torch.Tensor) -> Array:
    """To first order, how much the score would fall were each node a typical one."""
    with torch.enable_grad():
        nodes = encoding["nodes"].detach().requires_grad_()
        embeddings = network.encoder.read_out(encoding.batch, nodes)  # type: ignore[operator]
        traced = Encoding(encoding.batch, embeddings, {"projected": network.projection(embeddings)})
        (gradient,) = torch.autograd.grad(network.head(traced).sum(), nodes)
    return (gradient * (nodes.detach() - typical_node.to(nodes.device))).sum(1).cpu().numpy()

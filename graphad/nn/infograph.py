"""InfoGraph's local-global objective (equation 13)."""

from torch import Tensor, nn
from torch.nn.functional import softplus


def three_layer_mlp(input_dim: int, hidden_dim: int, output_dim: int, bias: bool) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(input_dim, hidden_dim, bias=bias),
        nn.ReLU(),
        nn.Linear(hidden_dim, hidden_dim, bias=bias),
        nn.ReLU(),
        nn.Linear(hidden_dim, output_dim, bias=bias),
    )


def infograph_loss(nodes: Tensor, graphs: Tensor, owners: Tensor) -> Tensor:
    """Return InfoGraph's loss (equation 13), a number with a gradient.

    It is the negated Jensen-Shannon estimate of mutual information, up to a constant. A node with
    its own graph is a positive pair and with each other graph a negative one, and a pair's score
    is their dot product. Every graph weighs the same. A batch of one graph has no negative term.

    Parameters
    ----------
    nodes : (n_nodes, k)
    graphs : (n_graphs, k)
    owners : (n_nodes,)
        The position of each node's graph: a batch's ``owners``, or for a batched DGL graph
        ``torch.repeat_interleave(graph.batch_num_nodes())``.
    """
    # Beyond this the gradient is a subnormal number, and arithmetic on those is very slow.
    agreement = (nodes @ graphs.T).clamp(min=-30)
    positive = (nodes * graphs.index_select(0, owners)).sum(1)
    negative = softplus(agreement).sum(1) - softplus(positive.clamp(min=-30))
    per_node = softplus(-positive.clamp(max=30)) + negative / max(len(graphs) - 1, 1)
    counts = positive.new_zeros(len(graphs)).index_add_(0, owners, positive.new_ones(len(positive)))
    return (per_node / counts.index_select(0, owners)).sum() / len(graphs)

"""The paper's narrow GIN (equations 10 and 11), with InfoGraph's objective."""

from collections.abc import Iterable
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import batch_norm, normalize

from graphad.graphs.batch import GraphBatch
from graphad.nn.encoder import Encoder, Encoding
from graphad.nn.graph_views import amount_view, graph_view
from graphad.nn.infograph import infograph_loss, three_layer_mlp


class _NodeNorm(nn.BatchNorm1d):
    """Batch norm that accepts a batch of one node. Affine terms would let the network collapse."""

    def __init__(self, width: int) -> None:
        super().__init__(width, affine=False)

    def forward(self, values: Tensor) -> Tensor:
        if len(values) > 1:
            return super().forward(values)
        return batch_norm(values, self.running_mean, self.running_var)


class GINLayer(nn.Module):
    """One GIN layer, ``MLP(h + scale * sum of messages)``. With edge features it is GINE's."""

    def __init__(self, width: int, edge_dim: int) -> None:
        super().__init__()
        self.edge = nn.Linear(edge_dim, width, bias=False) if edge_dim else None
        self.inner = nn.Linear(width, width, bias=False)
        self.outer = nn.Linear(width, width, bias=False)
        self.norm = _NodeNorm(width)

    def forward(self, batch: GraphBatch, nodes: Tensor, scale: Tensor) -> Tensor:
        adjacency = batch.adjacency
        if self.edge is None or batch.arc_table is None or batch.arc_rows is None:
            received = adjacency.sum_neighbours(nodes)
        else:
            edges = self.edge(batch.arc_table.to(nodes.dtype)).index_select(0, batch.arc_rows)
            received = adjacency.sum_arcs(adjacency.at_sources(nodes).add_(edges).relu_())
        return self.combine(nodes, received, scale)

    def combine(self, nodes: Tensor, received: Tensor, scale: Tensor) -> Tensor:
        hidden = self.inner(torch.addcmul(nodes, received, scale)).relu_()
        return self.norm(self.outer(hidden)).relu_()


class GINEncoder(Encoder):
    """A narrow GIN: a node is all layers' outputs joined, and a graph is a readout of them.

    Parameters
    ----------
    readout
        ``sum`` is the paper's: plain neighbour sums, a sum over nodes, then an MLP. ``mean``
        divides neighbour sums by the root of the degree and averages the nodes, so that size does
        not drown everything else. ``mean_max`` joins their maximum to that.
    amount_columns
        The node features that hold amounts.
    label_columns
        Read only these node features, or with none of them a constant, as the paper does.
    """

    def __init__(
        self,
        node_dim: int,
        edge_dim: int,
        hidden_dim: int,
        layers: int,
        projection_dim: int | None,
        readout: str,
        mutual_information: bool,
        amount_columns: list[int] | None = None,
        label_columns: list[int] | None = None,
    ) -> None:
        super().__init__()
        joined = hidden_dim * layers
        self.sums = readout == "sum"
        self.poolings = readout.split("_")
        self.embedding_dim = joined * len(self.poolings)
        self.amount_columns = amount_columns or []
        self.label_columns = label_columns
        input_dim = node_dim if label_columns is None else max(len(label_columns), 1)
        self.entry = nn.Linear(input_dim, hidden_dim, bias=False)
        self.layers = nn.ModuleList(GINLayer(hidden_dim, edge_dim) for _ in range(layers))
        self.graph_mlp = three_layer_mlp(joined, joined, joined, bias=False) if self.sums else None
        k = min(projection_dim or self.embedding_dim, self.embedding_dim)
        self.node_mlp = (
            three_layer_mlp(joined, 2 * hidden_dim, k, bias=True) if mutual_information else None
        )

    def forward(self, batch: GraphBatch) -> Encoding:
        nodes = torch.cat(self.layer_outputs(batch), 1)
        return Encoding(batch, self.read_out(batch, nodes), {"nodes": nodes})

    def layer_outputs(self, batch: GraphBatch) -> list[Tensor]:
        dtype, table = self.entry.weight.dtype, batch.node_table
        if self.label_columns is not None:
            table = (
                table[:, self.label_columns]
                if self.label_columns
                else table.new_ones(len(table), 1)
            )
        table = self.entry(table.to(dtype))
        if not self.training and not torch.is_grad_enabled() and batch.repeats(len(self.layers)):
            return self._shared_outputs(batch, table)
        nodes = table.index_select(0, batch.node_rows)
        degrees = batch.adjacency.degrees[:, None].to(dtype)
        outputs, scale = [], self._scale(degrees)
        for layer in self.layers:
            nodes = layer(batch, nodes, scale)
            outputs.append(nodes)
        return outputs

    def _scale(self, degrees: Tensor) -> Tensor:
        return torch.ones_like(degrees) if self.sums else degrees.clamp(min=1).rsqrt()

    def _shared_outputs(self, batch: GraphBatch, table: Tensor) -> list[Tensor]:
        """Return each layer's outputs, worked out once for all nodes with equal surroundings."""
        outputs, rows = [], batch.node_rows
        for radius, layer in enumerate(cast(Iterable[GINLayer], self.layers), 1):
            chosen, kinds = batch.distinct_nodes(radius)
            hop, arcs = batch.adjacency.around(batch.distinct_on_host(radius)[0])
            messages = table.index_select(0, rows[batch.adjacency.sources[arcs]])
            if (
                layer.edge is not None
                and batch.arc_table is not None
                and batch.arc_rows is not None
            ):
                edges = layer.edge(batch.arc_table.to(table.dtype))
                messages.add_(edges.index_select(0, batch.arc_rows[arcs])).relu_()
            own, scale = table.index_select(0, rows[chosen]), self._scale(hop.counts.to(table))
            table, rows = layer.combine(own, hop.sum_neighbours(messages), scale[:, None]), kinds
            outputs.append(table.index_select(0, rows))
        return outputs

    def read_out(self, batch: GraphBatch, nodes: Tensor) -> Tensor:
        pooled = torch.cat([batch.pool(nodes, pooling) for pooling in self.poolings], 1)
        return pooled if self.graph_mlp is None else self.graph_mlp(pooled)

    def auxiliary_loss(self, encoding: Encoding, pretraining: bool) -> Tensor | None:
        if self.node_mlp is None:
            return None
        batch, local = encoding.batch, self.node_mlp(encoding.views["nodes"])
        return infograph_loss(local, encoding.projected, batch.owners)

    def view(self, encoding: Encoding, name: str) -> Tensor:
        if name == "amount_deviation":
            return amount_view(encoding, "amounts", self.amount_columns).abs().amax(1)
        if name in ("amounts", "extreme_amounts"):
            return amount_view(encoding, name, self.amount_columns)
        if name in ("compact", "descriptive"):
            return normalize(encoding.embeddings)
        return graph_view(encoding, name)

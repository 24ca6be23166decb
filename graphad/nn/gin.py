"""A wide, sparse GIN: each unit fires for a few sorts of surroundings, like a soft fingerprint."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import batch_norm, embedding_bag, layer_norm

from graphad.errors import GraphadError
from graphad.graphs.batch import GraphBatch
from graphad.nn.infograph import infograph_loss
from graphad.support.arrays import Array

# It keeps the slope of the root finite, so that rounding near the cut cannot move a score.
ROOT_OFFSET = 0.01
LAYER_NORM_EPSILON = 1e-5
_CRITIC_DIM = 128
# A projection costs the square of the units, so they stop growing with the width.
_UNITS_PER_HIDDEN, _MOST_UNITS = 16, 1_536


class Rows(NamedTuple):
    """A row for each node: a ``table``, and each node's ``index`` there if any share a row."""

    table: Tensor
    index: Tensor | None = None  # type: ignore[assignment]

    def expanded(self) -> Tensor:
        return self.table if self.index is None else self.table.index_select(0, self.index)

    def of(self, nodes: Tensor) -> Tensor:
        return self.table.index_select(0, nodes if self.index is None else self.index[nodes])


class FreezableNorm(nn.BatchNorm1d):
    """Batch norm with no affine terms, whose statistics can be kept while the weights train."""

    def __init__(self, width: int) -> None:
        super().__init__(width, affine=False)
        self.is_frozen = False

    def forward(self, values: Tensor) -> Tensor:
        if self.is_frozen or len(values) < 2:
            return batch_norm(values, self.running_mean, self.running_var)
        return super().forward(values)


def _linear(input_dim: int, output_dim: int) -> nn.Linear:
    layer = nn.Linear(input_dim, output_dim, bias=False)
    nn.init.normal_(layer.weight, std=input_dim**-0.5)
    return layer


def _across_units(values: Tensor) -> Tensor:
    return layer_norm(values, values.shape[1:], eps=LAYER_NORM_EPSILON)


class WideLayer(nn.Module):
    """A GIN layer (equation 10) whose MLP widens to ``n_units``, of which few pass the ``cut``.

    A node's own row has its own weights, in place of GIN's epsilon. With an ``edge_dim`` a message
    is GINE's. The sum of the messages is divided by the degree to the ``degree_power``. The first
    layer ``looks_out`` at no neighbours.
    """

    def __init__(
        self,
        input_dim: int,
        edge_dim: int,
        hidden_dim: int,
        n_units: int,
        cut: float,
        degree_power: float,
        looks_out: bool,
    ) -> None:
        super().__init__()
        self.cut, self.degree_power = cut, degree_power
        self.own = _linear(input_dim, hidden_dim)
        self.near = _linear(input_dim, hidden_dim) if looks_out else None
        self.edge = _linear(edge_dim, input_dim) if looks_out and edge_dim else None
        self.widen = _linear(hidden_dim, n_units)
        self.hidden_norm, self.unit_norm = FreezableNorm(hidden_dim), FreezableNorm(n_units)

    def forward(
        self, batch: GraphBatch, inputs: Rows, nodes: Array | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return the next layer's input and the units, of these ``nodes`` or of all."""
        own = inputs.expanded() if nodes is None else inputs.of(batch.on_device(nodes))
        if self.near is None:
            hidden = self.hidden(own)
        elif nodes is None:
            hidden = self.hidden(own, (self._received_by_all(batch, own), batch.adjacency.degrees))
        else:
            hidden = self.hidden(own, self._received_by(batch, inputs, nodes))
        units = _across_units(self.unit_norm(self.widen(hidden)))
        return hidden, (units - self.cut).relu_()

    def hidden(self, own: Tensor, messages: tuple[Tensor, Tensor] | None = None) -> Tensor:
        """Mix each node's ``own`` row with the sum of its ``messages``, given with their count."""
        mixed = self.own(own)
        if self.near is not None and messages is not None:
            received, degrees = messages
            scales = degrees.clamp(min=1).to(received).pow(-self.degree_power)
            mixed = mixed + self.near(received * scales[:, None])
        return _across_units(_across_units(self.hidden_norm(mixed)).relu())

    def _received_by_all(self, batch: GraphBatch, rows: Tensor) -> Tensor:
        adjacency = batch.adjacency
        if self.edge is None:
            return adjacency.sum_neighbours(rows)
        return adjacency.sum_arcs(self._with_edges(adjacency.at_sources(rows), batch, slice(None)))

    def _received_by(self, batch: GraphBatch, inputs: Rows, nodes: Array) -> tuple[Tensor, Tensor]:
        hop, arcs = batch.adjacency.around(nodes)
        messages = self._with_edges(inputs.of(batch.adjacency.sources[arcs]), batch, arcs)
        return hop.sum_neighbours(messages), hop.counts

    def _with_edges(self, messages: Tensor, batch: GraphBatch, arcs: Tensor | slice) -> Tensor:
        if self.edge is None:
            return messages
        if batch.arc_table is None or batch.arc_rows is None:
            raise GraphadError("this GIN has an edge_dim, so it needs the edges' features")
        edges = self.edge(batch.arc_table.to(messages.dtype))
        return (messages + edges.index_select(0, batch.arc_rows[arcs])).relu_()


class GIN(nn.Module):
    """A wide, sparse graph isomorphism network (equations 10 and 11).

    Call it as ``gin(graph, node_features, edge_features)`` on a batched ``DGLGraph``, or as
    ``gin(batch)`` on one of ``detector.batches``. It returns two tensors:

    nodes : (n_nodes, output_dim)
        The units of all layers, joined. Layer ``r`` sees ``r`` edges out, from 0.
    graphs : (n_graphs, output_dim)
        The root of each unit's sum over a graph's nodes.

    It has batch norms, so call ``eval()`` before scoring.

    Parameters
    ----------
    input_dim, edge_dim
        The widths of the features of nodes, and of edges. With 0, edge features are not read.
    hidden_dim
        The width of the rows that pass from layer to layer.
    units
        How many each layer widens to. By default 16 for each hidden one in all, up to 1,536.
    cut
        How many deviations above a node's mean a unit must lie to fire.
    degree_power
        0 sums a node's messages, as the paper does, and 1 takes their mean.
    """

    def __init__(
        self,
        input_dim: int,
        hidden_dim: int = 32,
        layers: int = 3,
        edge_dim: int = 0,
        *,
        units: list[int] | None = None,
        cut: float = 1.5,
        degree_power: float = 1,
    ) -> None:
        super().__init__()
        # There are few sorts of node, and many more of their surroundings.
        shares, total = [3, *range(6, 5 + layers)], min(_UNITS_PER_HIDDEN * hidden_dim, _MOST_UNITS)
        self.units = units or [max(total * share // sum(shares), 1) for share in shares]
        self.output_dim = sum(self.units)
        self.stack = nn.ModuleList(
            WideLayer(
                hidden_dim if r else input_dim, edge_dim, hidden_dim, n, cut, degree_power, r > 0
            )
            for r, n in enumerate(self.units)
        )

    @property
    def layers(self) -> Iterable[WideLayer]:
        return cast(Iterable[WideLayer], self.stack)

    def features(self, batch: GraphBatch) -> Rows:
        return Rows(batch.node_table.to(next(self.parameters()).dtype), batch.node_rows)

    def layer_units(self, batch: GraphBatch) -> list[Rows]:
        """Return each layer's units for every node.

        In a discrete batch, nodes with equal surroundings have equal rows, so each layer works out
        one of each. The norms then weigh a rare surrounding as much as a common one.
        """
        inputs, outputs = self.features(batch), []
        for radius, layer in enumerate(self.layers):
            nodes, index = None, None
            if batch.discrete:
                nodes, kinds = batch.distinct_on_host(radius)
                index = batch.on_device(kinds)
            hidden, units = layer(batch, inputs, nodes)
            inputs = Rows(hidden, index)
            outputs.append(Rows(units, index))
        return outputs

    def forward(
        self, graph: Any, node_features: Tensor | None = None, edge_features: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        if isinstance(graph, GraphBatch) and node_features is None:
            batch = replace(graph, discrete=False)
        elif node_features is None:
            raise GraphadError("a DGL graph needs its node features: gin(graph, node_features)")
        else:
            batch = GraphBatch.of(getattr(graph, "graph", graph), node_features, edge_features)
        nodes = torch.cat([rows.expanded() for rows in self.layer_units(batch)], 1)
        return nodes, read_out(batch.pool(nodes, "sum"))


class Critic(nn.Module):
    """InfoGraph's critic (equation 13), which scores a node's units against a graph's embedding."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.local, self.whole = nn.Linear(width, _CRITIC_DIM), nn.Linear(width, _CRITIC_DIM)

    def forward(self, batch: GraphBatch, layers: list[Rows], embeddings: Tensor) -> Tensor:
        graphs = self.whole(embeddings - embeddings.mean(0))
        return infograph_loss(node_outputs(layers, self.local), graphs, batch.owners)


def unit_sums(batch: GraphBatch, layers: list[Rows]) -> Tensor:
    """Sum each unit over each graph's nodes, to give (graphs, all units)."""
    starts, nodes = batch.node_offsets[:-1], torch.arange(len(batch.owners), device=batch.device)
    sums = [
        embedding_bag(nodes if rows.index is None else rows.index, rows.table, starts, mode="sum")
        for rows in layers
    ]
    return torch.cat(sums, 1)


def node_outputs(layers: list[Rows], linear: nn.Linear) -> Tensor:
    """Apply a linear layer to all of each node's units, once for each distinct row."""
    weights = linear.weight.split([rows.table.shape[1] for rows in layers], 1)
    parts = (
        Rows(rows.table @ weight.T, rows.index).expanded()
        for rows, weight in zip(layers, weights, strict=True)
    )
    return sum(parts, linear.bias)


def read_out(sums: Tensor) -> Tensor:
    """Take the root of the sums (equation 11), so that a first node of a sort counts most."""
    return (sums + ROOT_OFFSET).sqrt() - ROOT_OFFSET**0.5

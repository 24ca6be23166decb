"""A wide, sparse GIN: each unit fires for a few sorts of surroundings, like a soft fingerprint."""

from collections.abc import Iterable
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import batch_norm, embedding_bag, layer_norm

from graphad.arrays import Array
from graphad.graphs.batch import GraphBatch

# It keeps the slope of the root finite, so that rounding near the cut cannot move a score.
_ROOT_OFFSET = 0.01


class Rows(NamedTuple):
    """A row for each node, held as a ``table`` of distinct rows and each node's ``index`` there."""

    table: Tensor
    index: Tensor  # type: ignore[assignment]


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
    return layer_norm(values, values.shape[1:])


class WideLayer(nn.Module):
    """A GIN layer (equation 10) whose MLP widens to ``n_units``, of which few pass the ``cut``.

    A node's own row has its own weights, in place of GIN's epsilon. With an ``edge_dim`` a message
    is GINE's. The first layer ``looks_out`` at no neighbours.
    """

    def __init__(
        self,
        input_dim: int,
        edge_dim: int,
        hidden_dim: int,
        n_units: int,
        cut: float,
        looks_out: bool,
    ) -> None:
        super().__init__()
        self.cut = cut
        self.own = _linear(input_dim, hidden_dim)
        self.near = _linear(input_dim, hidden_dim) if looks_out else None
        self.edge = _linear(edge_dim, input_dim) if looks_out and edge_dim else None
        self.widen = _linear(hidden_dim, n_units)
        self.hidden_norm, self.unit_norm = FreezableNorm(hidden_dim), FreezableNorm(n_units)

    def forward(self, batch: GraphBatch, inputs: Rows, nodes: Array) -> tuple[Tensor, Tensor]:
        """Return the hidden rows, for the next layer, and the units of the chosen ``nodes``."""
        mixed = self.own(inputs.table.index_select(0, inputs.index[batch.on_device(nodes)]))
        if self.near is not None:
            mixed = mixed + self.near(self._received(batch, inputs, nodes))
        hidden = _across_units(_across_units(self.hidden_norm(mixed)).relu())
        units = _across_units(self.unit_norm(self.widen(hidden)))
        return hidden, (units - self.cut).relu_()

    def _received(self, batch: GraphBatch, inputs: Rows, nodes: Array) -> Tensor:
        hop, arcs = batch.adjacency.around(nodes)
        messages = inputs.table.index_select(0, inputs.index[batch.adjacency.sources[arcs]])
        if self.edge is not None and batch.arc_table is not None and batch.arc_rows is not None:
            edges = self.edge(batch.arc_table.to(messages.dtype))
            messages = (messages + edges.index_select(0, batch.arc_rows[arcs])).relu_()
        return hop.sum_neighbours(messages) * hop.counts.clamp(min=1).to(messages).rsqrt()[:, None]


class WideGIN(nn.Module):
    """Layer ``r`` sees ``r`` edges out, and has ``units[r]`` units.

    Nodes with equal surroundings have equal rows, so each layer works out one of each. The norms
    then weigh a rare surrounding as much as a common one.
    """

    def __init__(
        self, node_dim: int, edge_dim: int, hidden_dim: int, units: list[int], cut: float
    ) -> None:
        super().__init__()
        self.units = units
        self.stack = nn.ModuleList(
            WideLayer(hidden_dim if r else node_dim, edge_dim, hidden_dim, n, cut, looks_out=r > 0)
            for r, n in enumerate(units)
        )

    @property
    def layers(self) -> Iterable[WideLayer]:
        return cast(Iterable[WideLayer], self.stack)

    def features(self, batch: GraphBatch) -> Rows:
        return Rows(batch.node_table.to(next(self.parameters()).dtype), batch.node_rows)

    def forward(self, batch: GraphBatch) -> list[Rows]:
        """Return each layer's units for every node."""
        inputs, outputs = self.features(batch), []
        for radius, layer in enumerate(self.layers):
            nodes, kinds = batch.distinct_on_host(radius)
            (hidden, units), index = layer(batch, inputs, nodes), batch.on_device(kinds)
            inputs = Rows(hidden, index)
            outputs.append(Rows(units, index))
        return outputs


def unit_sums(batch: GraphBatch, layers: list[Rows]) -> Tensor:
    """Sum each unit over each graph's nodes, to give (graphs, all units)."""
    starts = batch.node_offsets[:-1]
    sums = [embedding_bag(rows.index, rows.table, starts, mode="sum") for rows in layers]
    return torch.cat(sums, 1)


def node_outputs(layers: list[Rows], linear: nn.Linear) -> Tensor:
    """Apply a linear layer to all of each node's units, once for each distinct row."""
    weights = linear.weight.split([rows.table.shape[1] for rows in layers], 1)
    parts = (
        (rows.table @ weight.T).index_select(0, rows.index)
        for rows, weight in zip(layers, weights, strict=True)
    )
    return sum(parts, linear.bias)


def read_out(sums: Tensor) -> Tensor:
    """Take the root of the sums (equation 11), so that a first atom of a sort counts most."""
    return (sums + _ROOT_OFFSET).sqrt() - _ROOT_OFFSET**0.5

"""The encoder for whole graphs and windows: a wide GIN, beside units for size and for amounts."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from graphad.graphs.batch import GraphBatch
from graphad.nn.encoder import Encoder, Encoding, measure
from graphad.nn.folds import ScaledFolds
from graphad.nn.gin import GIN, Critic, read_out, unit_sums
from graphad.nn.graph_views import amount_view, graph_view

_SIZE_UNITS, _MEASURE_UNITS = 64, 128
# Sizes within about a fifth of each other count as alike.
_SIZE_BANDWIDTH = 0.2
# The GIN has many more units, whose noise would otherwise swamp the size.
_GIN_RIDGE, _SIZE_RIDGE = 4, 0.25
_MOST_AMOUNTS = 64
# In standard deviations: where an amount's units start, and past which it grows as a logarithm.
_AMOUNT_STEPS, _AMOUNT_KNEE = (0, 1.5), 3
# Of the variance over all nodes, the least share that a label's own is taken to be.
_LEAST_SHARE = 1e-4
_LEAST_PART = 1e-9


class AmountUnits(nn.Module):
    """Units for how far each amount of a node lies above or below those of nodes with its label.

    A job's run time or an account's turnover is usual or not only among its own sort. ``columns``
    are the node features that hold amounts, and ``labels`` those that mark each label.
    """

    means: Tensor
    spreads: Tensor
    mixing: Tensor

    def __init__(self, columns: list[int], labels: list[int]) -> None:
        super().__init__()
        self.columns, self.labels = columns, labels
        self.register_buffer("means", torch.zeros(max(len(labels), 1), len(columns)))
        self.register_buffer("spreads", torch.ones_like(self.means))
        if len(columns) <= _MOST_AMOUNTS:
            self.register_buffer("mixing", torch.eye(len(columns)))
        else:
            self.register_buffer(
                "mixing", normalize(torch.randn(len(columns), _MOST_AMOUNTS), dim=0)
            )
        self.width = 2 * len(_AMOUNT_STEPS) * self.mixing.shape[1]

    def _read(self, batch: GraphBatch) -> tuple[Tensor, Tensor]:
        """Return each node's amounts, and its label."""
        table, rows = batch.node_table, batch.node_rows
        labels = table[:, self.labels].argmax(1)[rows] if self.labels else torch.zeros_like(rows)
        return table[:, self.columns][rows].to(self.means.dtype), labels

    def fit(self, batches: Iterable[GraphBatch]) -> None:
        amounts, labels = map(torch.cat, zip(*map(self._read, batches), strict=True))
        amounts = amounts.double()

        def totals(values: Tensor) -> Tensor:
            sums = values.new_zeros(self.means.shape).index_add_(0, labels, values)
            # The last label is for all the rarest, whose own mean could be one node's amount.
            sums[-1] *= not self.labels
            return sums

        counts = totals(torch.ones_like(amounts))
        divisors = counts.clamp(min=1)
        means = torch.where(counts > 0, totals(amounts) / divisors, amounts.mean(0))
        variances = totals((amounts - means[labels]).square()) / divisors
        # A label that few nodes have borrows the variance of all.
        borrowed = (amounts.var(0, correction=0) + _LEAST_SHARE) * (divisors**-2 + _LEAST_SHARE)
        self.means, self.spreads = means.float(), (variances + borrowed).sqrt().float()

    def deviations(self, batch: GraphBatch) -> Tensor:
        amounts, labels = self._read(batch)
        deviations = (amounts - self.means[labels]) / self.spreads[labels]
        return _AMOUNT_KNEE * (deviations / _AMOUNT_KNEE).asinh()

    def forward(self, batch: GraphBatch) -> Tensor:
        mixed = self.deviations(batch) @ self.mixing
        return torch.cat(
            [side - step for side in (mixed, -mixed) for step in _AMOUNT_STEPS], 1
        ).relu()


class GraphEncoder(Encoder):
    """An encoder of graphs in blocks: the GIN's units, amounts' units, size and any measures.

    A sphere alone takes a small graph for usual, as it has less of everything. Waves in the
    logarithms of the counts of nodes and edges give each rare size directions of its own.

    Parameters
    ----------
    amount_columns, label_columns
        As for ``AmountUnits``.
    held_back
        The node features that pass no messages, since they would drown the labels.
    measures, folded
        The views that the batch brings with it, by their columns there; and those to embed.
    """

    input_scales: Tensor
    frequencies: Tensor
    phases: Tensor

    def __init__(
        self,
        node_dim: int,
        edge_dim: int,
        hidden_dim: int,
        layers: int,
        mutual_information: bool,
        amount_columns: list[int] | None = None,
        label_columns: list[int] | None = None,
        held_back: list[int] | None = None,
        measures: dict[str, list[int] | int] | None = None,
        folded: list[int] | None = None,
    ) -> None:
        super().__init__()
        self.gin = GIN(node_dim, hidden_dim, layers, edge_dim)
        self.critic = Critic(self.gin.output_dim) if mutual_information else None
        self.amounts = AmountUnits(amount_columns or [], label_columns or [])
        self.measures, self.folded = measures or {}, folded or []
        self.folds = ScaledFolds(len(self.folded), _MEASURE_UNITS) if folded else None
        blocks = [
            (self.gin.output_dim, _GIN_RIDGE),
            (self.amounts.width, 1),
            (_SIZE_UNITS, _SIZE_RIDGE),
        ]
        blocks += [(_MEASURE_UNITS, 1)] if folded else []
        self.blocks = [block for block in blocks if block[0]]
        self.embedding_dim = sum(width for width, _ in blocks)
        # The amounts that do pass messages weigh together as much as one label.
        scales, passed = torch.ones(node_dim), set(self.amounts.columns) - set(held_back or [])
        scales[sorted(passed)] = max(len(passed), 1) ** -0.5
        scales[held_back or []] = 0
        self.register_buffer("input_scales", scales)
        self.register_buffer("frequencies", torch.randn(2, _SIZE_UNITS) / _SIZE_BANDWIDTH)
        self.register_buffer("phases", torch.rand(_SIZE_UNITS) * 2 * math.pi)

    def adapt(self, batches: Iterable[Any]) -> None:
        if self.amounts.width:
            self.amounts.fit(batches)
        if self.folds is not None:
            self.folds.anchor(torch.cat([batch.measures[:, self.folded] for batch in batches]))

    def freeze(self) -> None:
        self.critic = None

    def forward(self, batch: GraphBatch) -> Encoding:
        table = batch.node_table * self.input_scales
        layers = self.gin.layer_units(replace(batch, node_table=table, discrete=False))
        sums = unit_sums(batch, layers)
        if self.amounts.width:
            sums = torch.cat([sums, batch.pool(self.amounts(batch), "sum")], 1)
        size = torch.stack([batch.node_counts, batch.edge_counts], 1).to(sums.dtype).log1p()
        blocks = [read_out(sums), (size @ self.frequencies + self.phases).cos()]
        if self.folds is not None and batch.measures is not None:
            blocks.append(self.folds(batch.measures[:, self.folded].to(sums.dtype)))
        return Encoding(batch, torch.cat(blocks, 1), layers=layers)

    def node_shares(self, encoding: Encoding) -> Tensor:
        """Share each graph out among its nodes, by the units that it has too much of.

        A unit's part goes to the nodes that fire it. A deeper layer's then spreads to their
        neighbours, since the cause may lie anywhere that the layer sees.
        """
        batch, projection = encoding.batch, encoding.projection
        layers = [*(rows.expanded() for rows in encoding.layers), self.amounts(batch)]
        widths = [units.shape[1] for units in layers]
        width, degrees = sum(widths), batch.adjacency.degrees[:, None].to(layers[0].dtype)
        offsets = (encoding.embeddings - projection.mean)[:, :width]
        parts = (offsets @ projection.precision[:width, :width]).relu() * offsets.relu()
        shares = torch.full_like(degrees, _LEAST_PART)
        for radius, (units, part) in enumerate(zip(layers, parts.split(widths, 1), strict=True)):
            per_unit = part / batch.pool(units, "sum").clamp(min=_LEAST_PART)
            layer_shares = (units * per_unit[batch.owners]).sum(1, keepdim=True)
            for _ in range(radius if radius < len(encoding.layers) else 0):
                given = layer_shares / 2 * (degrees > 0)
                received = batch.adjacency.sum_neighbours(given / degrees.clamp(min=1))
                layer_shares = layer_shares - given + received
            shares += layer_shares
        return (shares / batch.pool(shares, "sum")[batch.owners])[:, 0]

    def auxiliary_loss(self, encoding: Encoding, pretraining: bool) -> Tensor | None:
        if self.critic is None:
            return None
        # At one length, so that a large graph cannot be told by its size alone.
        wholes = normalize(encoding.embeddings[:, : self.gin.output_dim])
        return self.critic(encoding.batch, encoding.layers, wholes * self.gin.output_dim**0.5 / 3)

    def view(self, encoding: Encoding, name: str) -> Tensor:
        if name in self.measures:
            return measure(encoding, self.measures[name])
        if name == "amount_deviation":
            return self.amounts.deviations(encoding.batch).abs().amax(1)
        if name in ("amounts", "extreme_amounts"):
            return amount_view(encoding, name, self.amounts.columns)
        return graph_view(encoding, name)

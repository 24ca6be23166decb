"""The encoder for the nodes of one network: a GIN over sampled neighbours, with InfoGraph."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from graphad.graphs.sampled import NodeBatch
from graphad.nn.encoder import Encoder, Encoding, measure
from graphad.nn.folds import ScaledFolds
from graphad.nn.infograph import infograph_loss, three_layer_mlp
from graphad.nn.paper_gin import GINLayer

_OWN_UNITS, _AROUND_UNITS = 192, 64


class SampledGINEncoder(Encoder):
    """An encoder that embeds a node as its own features and all layers' outputs, joined.

    ``measures`` gives the views that are columns of a node's own features.
    """

    def __init__(
        self,
        node_dim: int,
        hidden_dim: int,
        layers: int,
        measures: dict[str, list[int] | int],
    ) -> None:
        super().__init__()
        self.embedding_dim, self.measures = hidden_dim * (layers + 1), measures
        self.entry = nn.Linear(node_dim, hidden_dim, bias=False)
        self.layers = nn.ModuleList(GINLayer(hidden_dim, 0) for _ in range(layers))

    def forward(self, batch: NodeBatch) -> Encoding:
        dtype = self.entry.weight.dtype
        levels = [self.entry(rows.to(dtype)) for rows in batch.rows]
        outputs, views = [levels[0]], {}
        for layer in self.layers:
            views["own"], views["neighbours"] = levels[:2]
            hops = batch.hops[: len(levels) - 1]
            received = [
                hop.sum_neighbours(rows) for hop, rows in zip(hops, levels[1:], strict=True)
            ]
            scale = torch.cat([hop.counts for hop in hops]).clamp(min=1).to(dtype).rsqrt()
            inputs, sums = torch.cat(levels[:-1]), torch.cat(received)
            nodes = layer.combine(inputs, sums, scale[:, None])  # type: ignore[operator]
            levels = nodes.split([len(rows) for rows in received])
            outputs.append(levels[0])
        return Encoding(batch, torch.cat(outputs, 1), views)

    def view(self, encoding: Encoding, name: str) -> Tensor:
        return measure(encoding, self.measures[name])


class NodeEncoder(SampledGINEncoder):
    """An encoder that embeds a node as the folds of its features and of the GIN's outputs.

    For InfoGraph the node's neighbourhood is the whole, and it and its neighbours are the parts.
    """

    def __init__(
        self, node_dim: int, hidden_dim: int, layers: int, mutual_information: bool, **options: Any
    ) -> None:
        super().__init__(node_dim, hidden_dim, layers, **options)
        self.blocks = [(_OWN_UNITS, 1), (_AROUND_UNITS, 1)]
        self.embedding_dim = _OWN_UNITS + _AROUND_UNITS
        self.own_folds = ScaledFolds(node_dim, _OWN_UNITS)
        self.around_folds = ScaledFolds(hidden_dim * (layers + 1), _AROUND_UNITS)
        self.critic = three_layer_mlp(hidden_dim, 2 * hidden_dim, _AROUND_UNITS, bias=True)
        self.mutual_information = mutual_information

    @torch.no_grad()
    def adapt(self, batches: Iterable[Any]) -> None:
        narrow = super().forward
        self.own_folds.anchor(torch.cat([batch.measures for batch in batches]))
        self.around_folds.anchor(torch.cat([narrow(batch).embeddings for batch in batches]))

    def forward(self, batch: NodeBatch) -> Encoding:
        narrow = super().forward(batch)
        own = self.own_folds(batch.measures.to(narrow.embeddings.dtype))
        return Encoding(
            batch, torch.cat([own, self.around_folds(narrow.embeddings)], 1), narrow.views
        )

    def auxiliary_loss(self, encoding: Encoding, pretraining: bool) -> Tensor | None:
        if not self.mutual_information:
            return None
        counts, wholes = encoding.batch.hops[0].counts, encoding.embeddings[:, _OWN_UNITS:]
        around = torch.repeat_interleave(counts, output_size=len(encoding["neighbours"]))
        owners = torch.cat([torch.arange(len(counts), device=counts.device), around])
        local = self.critic(torch.cat([encoding["own"], encoding["neighbours"]]))
        return infograph_loss(local, wholes - wholes.mean(0), owners)

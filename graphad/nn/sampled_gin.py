"""The encoder for the nodes of one network: a GIN over sampled neighbours, with InfoGraph."""

import torch
from torch import Tensor, nn

from graphad.graphs.sampled import NodeBatch
from graphad.nn.encoder import Encoder, Encoding, measure
from graphad.nn.gin import GINLayer
from graphad.nn.infograph import local_global_loss, three_layer_mlp


class SampledGINEncoder(Encoder):
    """Embeds a node as its own features and all layers' outputs, joined.

    For InfoGraph the node's neighbourhood is the whole, and it and its neighbours are the parts.
    ``measures`` gives the views that are columns of a node's own features.
    """

    def __init__(
        self,
        node_dim: int,
        hidden_dim: int,
        layers: int,
        projection_dim: int | None,
        mutual_information: bool,
        measures: dict[str, list[int] | int],
    ) -> None:
        super().__init__()
        self.embedding_dim, self.measures = hidden_dim * (layers + 1), measures
        self.entry = nn.Linear(node_dim, hidden_dim, bias=False)
        self.layers = nn.ModuleList(GINLayer(hidden_dim, 0) for _ in range(layers))
        k = min(projection_dim or self.embedding_dim, self.embedding_dim)
        self.node_mlp = (
            three_layer_mlp(hidden_dim, 2 * hidden_dim, k, True) if mutual_information else None
        )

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
            nodes = layer.combine(torch.cat(levels[:-1]), torch.cat(received), scale[:, None])  # type: ignore[operator]
            levels = nodes.split([len(rows) for rows in received])
            outputs.append(levels[0])
        return Encoding(batch, torch.cat(outputs, 1), views)

    def auxiliary_loss(self, encoding: Encoding, pretraining: bool) -> Tensor | None:
        if self.node_mlp is None:
            return None
        counts = encoding.batch.hops[0].counts
        around = torch.repeat_interleave(counts, output_size=len(encoding["neighbours"]))
        owners = torch.cat([torch.arange(len(counts), device=counts.device), around])
        local = self.node_mlp(torch.cat([encoding["own"], encoding["neighbours"]]))
        return local_global_loss(local, encoding.projected, owners, counts + 1)

    def view(self, encoding: Encoding, name: str) -> Tensor:
        return measure(encoding, self.measures[name])

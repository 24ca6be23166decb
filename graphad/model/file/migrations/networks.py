"""The narrow networks of formats 1 and 2, with the views that only their terms read."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from graphad.model.recipe import Blueprint
from graphad.nn.encoder import Encoding, measure
from graphad.nn.given import GivenEncoder
from graphad.nn.infograph import three_layer_mlp
from graphad.nn.leading import LeadingDirections
from graphad.nn.mlp import MLPEncoder
from graphad.nn.network import ENCODERS, Network, new_encoder
from graphad.nn.paper_gin import GINEncoder
from graphad.nn.sampled_gin import SampledGINEncoder


class OldGIN(GINEncoder):
    """The paper's GIN. With ``spots_swaps`` it also learned to tell a swapped atom."""

    def __init__(
        self,
        spots_swaps: bool = False,
        measures: dict[str, list[int] | int] | None = None,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.measures, width = measures or {}, options["hidden_dim"]
        joined = width * options["layers"]
        self.swap_mlp = three_layer_mlp(joined, width, 1, True) if spots_swaps else None

    def view(self, encoding: Encoding, name: str) -> Tensor:
        batch, nodes = encoding.batch, encoding.views["nodes"]
        if name in self.measures:
            return measure(encoding, self.measures[name])
        if name == "first_layer":
            return nodes[:, : nodes.shape[1] // len(self.layers or [None])].contiguous()
        if name == "counts":
            return torch.stack([batch.node_counts, batch.edge_counts], 1).to(nodes.dtype)
        if name == "log_nodes":
            return batch.node_counts.to(nodes.dtype).log()
        if name == "composition":
            return batch.pool(batch.node_features.to(nodes.dtype), "mean")
        if name == "swap_chance" and self.swap_mlp is not None:
            return self._for_each_node(self.swap_mlp, encoding)[:, 0].sigmoid()
        if name == "disagreement" and self.node_mlp is not None:
            graphs = encoding.projected.index_select(0, batch.owners)
            return softplus(-(self._for_each_node(self.node_mlp, encoding) * graphs).sum(1))
        return super().view(encoding, name)

    def _for_each_node(self, mlp: nn.Module, encoding: Encoding) -> Tensor:
        """Apply an MLP to the nodes' embeddings, once for each distinct one."""
        batch, nodes, radius = encoding.batch, encoding.views["nodes"], len(self.layers)
        if not batch.discrete or radius >= len(batch.environments):
            return mlp(nodes)
        firsts, kinds = batch.distinct_nodes(radius)
        return mlp(nodes.index_select(0, firsts)).index_select(0, kinds)


class OldGivenEncoder(GivenEncoder, OldGIN):
    """A researcher's own module, with the views of ``OldGIN``."""


class _Asinh(nn.Module):
    def forward(self, values: Tensor) -> Tensor:
        return values.asinh()


class OldMLP(MLPEncoder):
    """The paper's autoencoder. With ``odd`` its activations treat both signs alike."""

    def __init__(self, odd: bool = False, **options: Any) -> None:
        super().__init__(**options)
        if odd:
            for stack in (self.layers, self.decoder):
                for position in range(1, len(stack), 2):
                    stack[position] = _Asinh()

    def view(self, encoding: Encoding, name: str) -> Tensor:
        if name == "rebuilding_error":
            return self.rebuilding_error(encoding)
        return super().view(encoding, name)


class OldSampledGIN(SampledGINEncoder):
    """The GIN for nodes, with the critic that it was saved with."""

    def __init__(self, projection_dim: int | None, mutual_information: bool, **shape: Any) -> None:
        super().__init__(**shape)
        width = shape["hidden_dim"]
        k = min(projection_dim or self.embedding_dim, self.embedding_dim)
        self.node_mlp = three_layer_mlp(width, 2 * width, k, True) if mutual_information else None


class OldNetwork(Network):
    """A network whose projection is so narrow that neighbours are found in it."""

    def forward(self, batch: Any) -> Encoding:
        encoding = super().forward(batch)
        encoding.views["compact"] = encoding.projected
        return encoding


_ENCODERS = ENCODERS | {
    "gin": OldGIN,
    "given": OldGivenEncoder,
    "mlp": OldMLP,
    "sampled_gin": OldSampledGIN,
}


def old_network(blueprint: Blueprint, given: object) -> Network:
    encoder = new_encoder(blueprint["encoder"], given, _ENCODERS)
    if not blueprint["projection"]:
        return OldNetwork(encoder, nn.Identity())
    width = blueprint["projection"]["output_dim"]
    return OldNetwork(encoder, LeadingDirections(encoder.embedding_dim, width))

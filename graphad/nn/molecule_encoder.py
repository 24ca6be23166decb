"""The molecule encoder: a wide GIN, its readout, and the objectives that train it."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from graphad.graphs.batch import GraphBatch
from graphad.nn.encoder import Encoder, Encoding
from graphad.nn.gin import GIN, Critic, FreezableNorm, node_outputs, read_out, unit_sums
from graphad.nn.graph_views import graph_view
from graphad.nn.leading import principal_directions
from graphad.nn.sparse_products import product
from graphad.nn.unit_cache import cached_embeddings

_MOST_DIRECTIONS = 256
_LEAST_VARIANCE = 1e-7
_PROPERTY_STRESS = 2
_CACHED_BATCH_SCALE = 5


class MoleculeEncoder(Encoder):
    """An encoder that embeds a graph as the root of each unit's sum over its nodes.

    Its other views are:

    nodes
        The units themselves.
    edit_logits
        For each node, how likely it was misdrawn.
    compact
        The embedding's direction among the leading ones of the pretraining pool, whitened, and
        then any ``n_properties`` that it was taught to predict.
    descriptive
        The same with more weight on the properties, which predicts better and detects worse.
    """

    directions: Tensor

    def __init__(
        self, mutual_information: bool, node_dim: int, n_properties: int = 0, **shape: Any
    ) -> None:
        super().__init__()
        self.gin = GIN(node_dim, degree_power=0.5, **shape)
        self.embedding_dim = self.gin.output_dim
        self.critic = Critic(self.embedding_dim) if mutual_information else None
        self.edits = nn.Linear(self.embedding_dim, 1)
        self.properties = nn.Linear(self.embedding_dim, n_properties) if n_properties else None
        # Random directions keep angles, and serve until pretraining finds better.
        n_directions = min(_MOST_DIRECTIONS, self.embedding_dim)
        self.register_buffer("directions", torch.randn(self.embedding_dim, n_directions))
        self._is_frozen = False

    def start_from(self, pretrained: Mapping[str, Tensor]) -> None:
        """Take these weights, and keep their norms, which a small library must not redefine."""
        self.load_state_dict({name: pretrained[name] for name in self.state_dict()})
        for module in self.modules():
            if isinstance(module, FreezableNorm):
                module.is_frozen = True

    def freeze(self) -> None:
        self.critic, self._is_frozen = None, True

    def _uses_cache(self, device: torch.device) -> bool:
        reads_edges = any(layer.edge is not None for layer in self.gin.layers)
        return self._is_frozen and device.type == "cpu" and not reads_edges

    def batch_scale(self, device: torch.device) -> int:
        return _CACHED_BATCH_SCALE if self._uses_cache(device) else 1

    def forward(self, batch: GraphBatch) -> Encoding:
        if self._uses_cache(batch.device):
            embeddings, logits = cached_embeddings(self.gin, batch, self.edits.weight[0])
            return Encoding(batch, embeddings, {"edit_logits": logits + self.edits.bias})
        layers = self.gin.layer_units(batch)
        return Encoding(batch, read_out(unit_sums(batch, layers)), layers=layers)

    def read_out(self, batch: GraphBatch, nodes: Tensor) -> Tensor:
        return read_out(batch.pool(nodes, "sum"))

    def auxiliary_loss(self, encoding: Encoding, pretraining: bool) -> Tensor | None:
        if self.critic is None:
            return None
        return self.critic(encoding.batch, encoding.layers, encoding.embeddings)

    @torch.no_grad()
    def fit_directions(self, embeddings: Tensor) -> None:
        rows = normalize(embeddings.double())
        covariance = rows.T @ rows / len(rows)
        variances, directions = principal_directions(covariance, self.directions.shape[1])
        weight = directions * variances.clamp(min=_LEAST_VARIANCE).rsqrt()
        self.directions = weight.flip(1).to(self.directions).contiguous()

    def view(self, encoding: Encoding, name: str) -> Tensor:
        if name == "compact":
            compact = normalize(product(encoding.rows, self.directions))
            if self.properties is not None:
                predicted = product(encoding.rows, self.properties.weight.T) + self.properties.bias
                compact = torch.cat([compact, predicted], 1)
            # A model keeps thousands of these, and the digits past float32 would double that.
            return compact.float().to(compact.dtype)
        if name == "descriptive":
            direction, properties = encoding["compact"].tensor_split([self.directions.shape[1]], 1)
            return torch.cat([direction, _PROPERTY_STRESS * properties], 1)
        if name == "edit_logits":
            return node_outputs(encoding.layers, self.edits)[:, 0]
        if name == "nodes":
            layers = encoding.layers or self.gin.layer_units(encoding.batch)
            return torch.cat([rows.expanded() for rows in layers], 1)
        return graph_view(encoding, name)

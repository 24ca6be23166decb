"""Encoder, projection and head as one module, built from a blueprint that is plain JSON."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import torch
from torch import Tensor, nn

from graphad.nn.cnn import CNNEncoder
from graphad.nn.encoder import Encoder, Encoding
from graphad.nn.gin import GINEncoder
from graphad.nn.heads import BiHypersphere, Head, Hypersphere
from graphad.nn.mlp import MLPEncoder
from graphad.nn.multisphere import Multisphere
from graphad.nn.projection import NoProjection, OrthogonalProjection

ENCODERS: dict[str, type[Encoder]] = {"gin": GINEncoder, "mlp": MLPEncoder, "cnn": CNNEncoder}
HEADS: dict[str, type[Head]] = {
    "multisphere": Multisphere,
    "dohsc": Hypersphere,
    "do2hsc": BiHypersphere,
}
Blueprint = dict[str, Any]
_NORM_BATCHES = 8


def _build(table: dict[str, Any], type: str, **options: Any) -> Any:
    return table[type](**options)


class Network(nn.Module):
    """A saved model keeps its blueprint, so that later defaults cannot change what it computes."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.blueprint = blueprint
        self.encoder: Encoder = _build(ENCODERS, **blueprint["encoder"])
        self.projection: OrthogonalProjection | NoProjection = NoProjection()
        if options := blueprint["projection"]:
            self.projection = OrthogonalProjection(self.encoder.embedding_dim, **options)
        self.head: Head = _build(HEADS, **blueprint["head"])

    def forward(self, batch: Any) -> Encoding:
        encoding = self.encoder(batch)
        encoding.encoder = self.encoder
        encoding.views["projected"] = self.projection(encoding.embeddings)
        return encoding

    def freeze(self) -> None:
        """Leave training for good."""
        # Float32 sums depend on their order, which node numbers and batch sizes change.
        self.eval().requires_grad_(False).double()
        self.encoder.freeze()

    @torch.no_grad()
    def fit_norms(self, batches: Iterable[Any]) -> None:
        """Replace batch norm's running statistics, which lag the weights, by exact ones."""
        norms = [m for m in self.modules() if isinstance(m, nn.BatchNorm1d | nn.BatchNorm2d)]
        self.eval()
        for seen, batch in enumerate(islice(batches, _NORM_BATCHES if norms else 0)):
            for norm in norms:
                norm.train().momentum = 1 / (seen + 1)
            self.encoder(batch)
        self.eval()

    @torch.no_grad()
    def fit_boundary(self, batches: Iterable[Any]) -> tuple[Tensor, Tensor]:
        """Fit the projection, then the head. Return the records' scores and embeddings."""
        self.eval()
        embeddings = torch.cat([self.encoder(batch).embeddings for batch in batches])
        self.projection.fit(embeddings)
        return self.head.fit(map(self, batches)), embeddings

"""Encoder and projection as one module, built from a blueprint that is plain JSON."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import torch
from torch import Tensor, nn

from graphad.nn.cnn import CNNEncoder
from graphad.nn.encoder import Encoder, Encoding
from graphad.nn.gin import GINEncoder
from graphad.nn.given import GivenEncoder
from graphad.nn.mlp import MLPEncoder
from graphad.nn.projection import NoProjection, OrthogonalProjection
from graphad.nn.rivals import OCGTL, GLocalKD
from graphad.nn.sampled_gin import SampledGINEncoder

ENCODERS: dict[str, type[Encoder]] = {
    "gin": GINEncoder,
    "sampled_gin": SampledGINEncoder,
    "given": GivenEncoder,
    "glocalkd": GLocalKD,
    "ocgtl": OCGTL,
    "mlp": MLPEncoder,
    "cnn": CNNEncoder,
}
_NORM_BATCHES = 8


class Network(nn.Module):
    """``given`` is the caller's module, where the blueprint's encoder is of the type ``given``."""

    def __init__(self, blueprint: dict[str, Any], given: Any = None) -> None:
        super().__init__()
        options = dict(blueprint["encoder"]) | ({} if given is None else {"given": given})
        self.encoder = ENCODERS[options.pop("type")](**options)
        self.projection: OrthogonalProjection | NoProjection = NoProjection()
        if options := blueprint["projection"]:
            self.projection = OrthogonalProjection(self.encoder.embedding_dim, **options)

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
    def fit_projection(self, batches: Iterable[Any]) -> Tensor:
        """Return the embeddings that it was fitted to."""
        self.eval()
        embeddings = torch.cat([self.encoder(batch).embeddings for batch in batches])
        self.projection.fit(embeddings)
        return embeddings

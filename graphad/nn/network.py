"""Encoder and projection as one module, built from a blueprint that is plain JSON."""

import copy
from collections.abc import Iterable
from itertools import islice
from typing import Any, cast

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
from graphad.nn.whitening import Moments, Whitening
from graphad.nn.wide_encoder import WideEncoder

ENCODERS: dict[str, type[Encoder]] = {
    "gin": GINEncoder,
    "wide_gin": WideEncoder,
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
        self.projection: Whitening | OrthogonalProjection | NoProjection = NoProjection()
        if "whitening" in blueprint:
            self.projection = Whitening(self.encoder.embedding_dim, **blueprint["whitening"])
        elif options := blueprint["projection"]:
            self.projection = OrthogonalProjection(self.encoder.embedding_dim, **options)

    @property
    def whitening(self) -> Whitening:
        """The projection, where the blueprint makes it one."""
        return cast(Whitening, self.projection)

    def forward(self, batch: Any) -> Encoding:
        encoding = self.encoder(batch)
        encoding.encoder, encoding.projection = self.encoder, self.projection
        # A projection follows the embeddings in training. Later it waits until it is wanted.
        if self.training:
            encoding.views["projected"] = self.projection(encoding.embeddings)
        return encoding

    def freeze(self) -> None:
        """Leave training for good."""
        # Float32 sums depend on their order, which node numbers and batch sizes change.
        self.eval().requires_grad_(False).double()
        self.encoder.freeze()

    def whitened_by(self, moments: Moments) -> "Network":
        """Make a network with the same encoder, whose whitening is fitted to these moments."""
        # Fitting replaces the whitening's buffers, so they need no copy either.
        shared = {id(part): part for part in (self.encoder, *self.projection.buffers())}
        network = copy.deepcopy(self, shared)
        network.whitening.fit_moments(moments)
        return network

    @torch.no_grad()
    def fit_norms(self, batches: Iterable[Any]) -> None:
        """Replace batch norm's running statistics, which lag the weights, by exact ones."""
        norms = [m for m in self.modules() if isinstance(m, nn.BatchNorm1d | nn.BatchNorm2d)]
        norms = [norm for norm in norms if not getattr(norm, "is_frozen", False)]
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

"""Encoder and projection as one module, built from a blueprint that is plain JSON."""

import copy
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any, cast

import torch
from torch import nn

from graphad.nn.cnn import CNNEncoder
from graphad.nn.encoder import Encoder, Encoding
from graphad.nn.folds import RowEncoder
from graphad.nn.given import GivenEncoder
from graphad.nn.graph_encoder import GraphEncoder
from graphad.nn.leading import LeadingDirections
from graphad.nn.mlp import MLPEncoder
from graphad.nn.molecule_encoder import MoleculeEncoder
from graphad.nn.paper_gin import GINEncoder
from graphad.nn.projection import Moments, OrthogonalProjection
from graphad.nn.sampled_gin import NodeEncoder

ENCODERS: dict[str, type[Encoder]] = {
    "wide_gin": MoleculeEncoder,
    "graph": GraphEncoder,
    "node": NodeEncoder,
    "row": RowEncoder,
    "cnn": CNNEncoder,
    "given": GivenEncoder,
    "gin": GINEncoder,
    "mlp": MLPEncoder,
}
_NORM_BATCHES = 8
_LEAST_VARIANCE = 1e-3


def new_encoder(
    options: dict[str, Any], given: object = None, types: Mapping[str, type[Encoder]] = ENCODERS
) -> Encoder:
    """Build the encoder that a blueprint names."""
    options = dict(options) if given is None else options | {"given": given}
    return types[options.pop("type")](**options)


class Network(nn.Module):
    """An encoder and the projection of its embeddings.

    Attributes
    ----------
    follows
        Whether the projection moves with each training step. Otherwise it is fitted for each stage.
    compact
        The map to the few directions in which neighbours are found, unless the encoder has its own.
    """

    def __init__(
        self,
        encoder: Encoder,
        projection: nn.Module,
        compact: LeadingDirections | None = None,
        follows: bool = False,
    ) -> None:
        super().__init__()
        self.encoder, self.projection = encoder, projection
        self.compact, self.follows = compact, follows

    @staticmethod
    def of(blueprint: dict[str, Any], given: object = None) -> "Network":
        """Build an untrained network. ``given`` is the caller's own encoder, if it names one."""
        encoder = new_encoder(blueprint["encoder"], given)
        options = {"rms": True, "floor": _LEAST_VARIANCE} | blueprint["whitening"]
        if encoder.blocks:
            widths, shares = zip(*encoder.blocks, strict=True)
            options |= {"blocks": widths, "ridge": [options["ridge"] * k for k in shares]}
        projection = OrthogonalProjection(encoder.embedding_dim, **options)
        n_compact = blueprint.get("compact")
        compact = LeadingDirections(encoder.embedding_dim, n_compact) if n_compact else None
        return Network(encoder, projection, compact, blueprint.get("follows", False))

    @property
    def whitening(self) -> OrthogonalProjection:
        """The projection, where the blueprint makes it one."""
        return cast(OrthogonalProjection, self.projection)

    def forward(self, batch: Any) -> Encoding:
        encoding = self.encoder(batch)
        encoding.encoder, encoding.projection = self.encoder, self.projection
        encoding.compact = self.compact
        if self.training and self.follows:
            self.whitening.follow(encoding.embeddings.detach())
        elif self.training and not getattr(self.projection, "is_fitted", False):
            encoding.views["projected"] = encoding.embeddings
        return encoding

    def freeze(self) -> None:
        """Leave training for good."""
        # Float32 sums depend on their order, which node numbers and batch sizes change.
        self.eval().requires_grad_(False).double()
        self.encoder.freeze()

    def whitened_by(self, moments: Moments, keeps_compact: bool = False) -> "Network":
        """Make a network with the same encoder, whose projection is fitted to these moments."""
        # Fitting replaces the projection's buffers, so they need no copy either.
        shared = {id(part): part for part in (self.encoder, *self.projection.buffers())}
        network = copy.deepcopy(self, shared)
        network.whitening.fit_moments(moments)
        if network.compact is not None and not keeps_compact:
            covariance, whitening = moments.covariance, network.whitening
            scales = whitening.block_variances(covariance, whitening.blocks).rsqrt()
            network.compact.fit_halfway(moments.mean, covariance, scales)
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
    def fit_projection(self, batches: Iterable[Any]) -> None:
        self.eval()
        self.whitening.fit(torch.cat([self.encoder(batch).embeddings for batch in batches]))

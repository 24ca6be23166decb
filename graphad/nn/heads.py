"""The paper's two heads: one hypersphere, and the shell between two."""

from collections.abc import Collection, Iterable
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor

from graphad.nn.encoder import Encoding, Fitted


class LeftOut(NamedTuple):
    """For each record of a batch: its position among the examples or -1, and if it was counted."""

    example: Tensor
    counted: Tensor


class Head(Fitted):
    """Turns encodings into scores, higher for the more anomalous.

    ``stages`` names the stages of training. Each but the first begins by fitting the head.
    """

    stages: ClassVar[tuple[str, ...]] = ("pretraining",)

    def loss(self, projected: Tensor, stage: str) -> Tensor:
        """The boundary loss of any stage after pretraining."""
        raise NotImplementedError

    def tally(self, batches: Iterable[Any]) -> None:
        """Count, over all the training records, whatever needs no network."""

    def fit(self, encodings: Iterable[Encoding]) -> dict[str, Tensor]:
        """Fit to normal records and return the terms of their scores."""
        raise NotImplementedError

    def parts(
        self, encoding: Encoding, left_out: LeftOut | None = None, skipped: Collection[str] = ()
    ) -> dict[str, Tensor]:
        """The terms whose sum is the score, by name."""
        raise NotImplementedError

    def parts_without_network(self, batch: Any) -> dict[str, Tensor]:
        return {}

    def forward(self, encoding: Encoding) -> Tensor:
        return torch.stack(list(self.parts(encoding).values())).sum(0)


class Hypersphere(Head):
    """DOHSC (equations 4 to 6): the score is ``d^2 - r^2``, for ``d`` the distance to the centre.

    ``radii`` holds the ``nu`` and ``1 - nu`` quantiles of ``d``.
    """

    stages: ClassVar[tuple[str, ...]] = ("pretraining", "contraction")
    centre: Tensor
    radii: Tensor

    def __init__(self, nu: float) -> None:
        super().__init__()
        self.nu = nu
        self.register_buffer("centre", torch.zeros(0))
        self.register_buffer("radii", torch.zeros(2))

    def distances(self, projected: Tensor) -> Tensor:
        return (projected - self.centre).norm(dim=1)

    def loss(self, projected: Tensor, stage: str) -> Tensor:
        return (projected - self.centre).square().sum(1).mean()

    def fit(self, encodings: Iterable[Encoding]) -> dict[str, Tensor]:
        projected = torch.cat([encoding.projected for encoding in encodings])
        self.centre = projected.mean(0)
        distances = self.distances(projected)
        self.radii = distances.quantile(distances.new_tensor([self.nu, 1 - self.nu]))
        return {"distance": self.score(distances)}

    def score(self, distances: Tensor) -> Tensor:
        return distances.square() - self.radii[1].square()

    def parts(
        self, encoding: Encoding, left_out: LeftOut | None = None, skipped: Collection[str] = ()
    ) -> dict[str, Tensor]:
        return {"distance": self.score(self.distances(encoding.projected))}


class BiHypersphere(Hypersphere):
    """DO2HSC (equations 7 to 9): the score is ``(d - r_max)(d - r_min)``."""

    stages: ClassVar[tuple[str, ...]] = ("pretraining", "contraction", "shell")

    def loss(self, projected: Tensor, stage: str) -> Tensor:
        if stage == "contraction":
            return super().loss(projected, stage)
        distances, (inner, outer) = self.distances(projected), self.radii
        return (distances.maximum(outer) - distances.minimum(inner)).mean()

    def score(self, distances: Tensor) -> Tensor:
        return (distances - self.radii[1]) * (distances - self.radii[0])

"""The paper's two heads: one hypersphere, and the shell between two."""

from collections.abc import Collection, Iterable
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor

from graphad.nn.encoder import Encoding, Fitted
from graphad.nn.sphere import squared_distances


class LeftOut(NamedTuple):
    """What each record of a batch has put into the model.

    That is its position among the examples or -1, and whether it is in the counts of fragments and
    in the sums of the sphere.
    """

    example: Tensor
    counted: Tensor
    summed: Tensor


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

    ``radii`` holds the ``nu`` and ``1 - nu`` quantiles of ``d``. After a whitening the centre is
    the origin, and with ``leaves_out`` those are quantiles of left-out distances: a record pulls a
    wide sphere toward itself, so its own distance says little about a new one's.
    """

    stages: ClassVar[tuple[str, ...]] = ("pretraining", "contraction")
    centre: Tensor
    radii: Tensor

    def __init__(self, nu: float, leaves_out: bool = False) -> None:
        super().__init__()
        self.nu, self.leaves_out = nu, leaves_out
        self.register_buffer("centre", torch.zeros(0))
        self.register_buffer("radii", torch.zeros(2))

    def distances(self, projected: Tensor) -> Tensor:
        return (projected - self.centre).norm(dim=1)

    def loss(self, projected: Tensor, stage: str) -> Tensor:
        return (projected - self.centre).square().sum(1).mean()

    def fit(self, encodings: Iterable[Encoding]) -> dict[str, Tensor]:
        if self.leaves_out:
            squared = []
            for encoding in encodings:
                squared.append(squared_distances(encoding, is_summed=True))
                self.centre = squared[0].new_zeros(encoding.projection.output_dim)
            distances = torch.cat(squared).sqrt()
        else:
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
        if self.leaves_out:
            squared = squared_distances(encoding, left_out.summed if left_out else False)
            return {"distance": self.score(squared.sqrt())}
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

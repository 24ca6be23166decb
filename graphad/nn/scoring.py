"""What turns a network's encodings into scores, and the paper's heads in that role."""

from collections.abc import Collection, Iterable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import torch
from torch import Tensor

from graphad.nn.encoder import Encoding, Fitted
from graphad.nn.heads import BiHypersphere, Hypersphere
from graphad.nn.sphere import node_shares, squared_distances
from graphad.support.arrays import Array


class LeftOut(NamedTuple):
    """What each record of a batch has put into the model.

    That is its position in the reference set or -1, and whether it is in the counts of fragments
    and in the sums of the sphere.
    """

    position: Tensor
    counted: Tensor
    summed: Tensor


class Head(Fitted):
    """A module that turns encodings into scores, higher for the more anomalous.

    ``stages`` names the stages of training. Each but the first begins by fitting the head.
    """

    stages: tuple[str, ...] = ("pretraining",)
    # What a high value of each term says about a record, where its kind does not say.
    meanings: Mapping[str, str] = MappingProxyType({})
    # How much the training records' scores must be stretched to stand for new records'.
    training_margin: float = 1

    def loss(self, projected: Tensor, stage: str) -> Tensor:
        """Return the boundary loss of any stage after pretraining."""
        raise NotImplementedError

    def tally(self, batches: Iterable[Any]) -> None:
        """Count, over all the training records, whatever needs no network."""

    def fit(self, encodings: Iterable[Encoding]) -> dict[str, Tensor]:
        """Fit to normal records and return the terms of their scores."""
        raise NotImplementedError

    def extend_reference(self, encodings: Iterable[Encoding], order: Array, n_old: int) -> None:
        """Add records to the reference set.

        ``order`` picks from the ``n_old`` earlier ones and then these.
        """

    def rescale(self, records: Iterable[tuple[Encoding, LeftOut | None]]) -> None:
        """Set the scale of the scores again, from normal records that the model holds."""
        raise NotImplementedError

    def parts(
        self, encoding: Encoding, left_out: LeftOut | None = None, skipped: Collection[str] = ()
    ) -> dict[str, Tensor]:
        """Return the terms whose sum is the score, by name."""
        raise NotImplementedError

    def node_scores(self, encoding: Encoding, left_out: LeftOut | None = None) -> Tensor:
        """Give each node of one graph its part in the score."""
        raise NotImplementedError

    def parts_without_network(self, batch: Any) -> dict[str, Tensor]:
        return {}


class Boundary(Head):
    """A head that scores by a ``Hypersphere`` or, with ``is_shell``, a ``BiHypersphere``.

    The projection puts the centre at the origin. The radii are quantiles of left-out distances: a
    record pulls a wide sphere toward itself, so its own distance says little about a new one's.
    """

    def __init__(self, is_shell: bool, nu: float) -> None:
        super().__init__()
        self.sphere = BiHypersphere(nu) if is_shell else Hypersphere(nu)
        self.stages = ("pretraining", "contraction")
        if is_shell:
            self.stages += ("shell",)

    def loss(self, projected: Tensor, stage: str) -> Tensor:
        if stage == "contraction":
            return self.sphere.contraction_loss(projected)
        return self.sphere.loss(projected)

    def fit(self, encodings: Iterable[Encoding]) -> dict[str, Tensor]:
        squared = []
        for encoding in encodings:
            squared.append(squared_distances(encoding, is_summed=True))
            self.sphere.center = squared[0].new_zeros(encoding.projection.output_dim)
        distances = torch.cat(squared).sqrt()
        return {"distance": self.sphere.fit_radii(distances).score(distances)}

    def rescale(self, records: Iterable[tuple[Encoding, LeftOut | None]]) -> None:
        self.sphere.fit_radii(torch.cat([self._distances(*record) for record in records]))

    def _distances(self, encoding: Encoding, left_out: LeftOut | None) -> Tensor:
        return squared_distances(encoding, left_out.summed if left_out else False).sqrt()

    def parts(
        self, encoding: Encoding, left_out: LeftOut | None = None, skipped: Collection[str] = ()
    ) -> dict[str, Tensor]:
        return {"distance": self.sphere.score(self._distances(encoding, left_out))}

    def node_scores(self, encoding: Encoding, left_out: LeftOut | None = None) -> Tensor:
        return self._distances(encoding, left_out).square() * node_shares(encoding)

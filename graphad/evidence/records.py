"""Evidence about whole records: how far each lies from the nearest normal ones."""

from typing import Any

import torch
from torch import Tensor

from graphad.evidence.fingerprints import fingerprints
from graphad.evidence.neighbours import many_nearest, mean_distances_beyond, nearest
from graphad.evidence.tanimoto import most_similar_on
from graphad.nn.encoder import Encoding, Fitted
from graphad.nn.leading import LeadingDirections
from graphad.nn.scoring import LeftOut
from graphad.support.arrays import Array, merged

_LEAST_VARIANCE = 1e-4
# From the 10th to the 90th percentile of a normal distribution, in standard deviations.
NORMAL_CENTRAL_SPAN = 2.56
_LEAST_CENTRAL_SPREAD = 0.05
_RADIUS_SLACK = 0.3
# A wide term looks at this many records of the reference set.
_WIDE_REFERENCE = 512


class Evidence(Fitted):
    """One measure of strangeness, fitted in two steps so that the network runs once for all."""

    needs_network = True
    # Whether it keeps records to measure against, and not only sums and counts.
    has_reference = False

    def forward(self, encoding: Encoding, left_out: LeftOut | None = None) -> Tensor:
        raise NotImplementedError

    def beyond(self, encoding: Encoding, enough: Tensor) -> Tensor:
        """Measure new records. Any value under ``enough`` may stand for another that is."""
        return self(encoding)

    def node_shares(self, encoding: Encoding, left_out: LeftOut | None = None) -> Tensor | None:
        """Share the measure of one graph out among its nodes, where that can be done."""
        return None

    def tally(self, batch: Any) -> None:
        """Count whatever needs no network. Every training record passes through here."""

    def finish_tally(self) -> None:
        """Complete the counts. This is called once, after the last batch."""

    def collect(self, encoding: Encoding) -> tuple[Tensor, ...]:
        """Return what ``fit`` needs from one batch. Batches are joined along the first axis."""
        return (self(encoding),)

    def fit(self, *collected: Tensor) -> Tensor:
        """Return what each training record would measure had it been left out."""
        return collected[0]

    def extend_reference(self, collected: Tensor, order: Array, n_old: int) -> None:
        """Add records to the reference set, if it has one. ``order`` is as for ``merged``."""
        raise NotImplementedError


class Measure(Evidence):
    """A number that the encoder itself gives for each record."""

    def __init__(self, view: str) -> None:
        super().__init__()
        self.view = view

    def forward(self, encoding: Encoding, left_out: LeftOut | None = None) -> Tensor:
        return encoding[self.view]


class _CentralScale(Fitted):
    spreads: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("spreads", torch.ones(0))

    def fit(self, points: Tensor) -> None:
        low, high = (points.kthvalue(1 + int(q * (len(points) - 1)), 0).values for q in (0.1, 0.9))
        spreads = (high - low) / NORMAL_CENTRAL_SPAN
        self.spreads = spreads.where(spreads > _LEAST_CENTRAL_SPREAD, 1.0)

    def forward(self, points: Tensor) -> Tensor:
        return points / self.spreads


class KnnDistance(Evidence):
    """The k-NN distance in one view: the mean distance to the ``k`` nearest reference records.

    Parameters
    ----------
    k
        Under 1 it makes the term wide: the distance within which that share of the reference set
        lies, so that no small group can vouch for itself.
    whiten
        The view's width and how many directions of it to keep, if it is to be projected first.
    rescale
        Measure each standardised column by its central spread, which long tails do not inflate.
    logarithmic
        Take the logarithm of the distance, so that a long tail of normal records stays short.
    max_reference
        Measure against only the first so many, where that is faster and hardly worse.
    """

    reference: Tensor
    radii: Tensor
    has_reference = True

    def __init__(
        self,
        view: str,
        k: float,
        whiten: list[int] | None = None,
        rescale: bool = False,
        logarithmic: bool = False,
        max_reference: int | None = None,
    ) -> None:
        super().__init__()
        self.view, self.k = view, k
        self.logarithmic = logarithmic
        self.max_reference = max_reference or (None if k >= 1 else _WIDE_REFERENCE)
        self.projection: LeadingDirections | _CentralScale | None = None
        if rescale:
            self.projection = _CentralScale()
        if whiten:
            self.projection = LeadingDirections(*whiten)
        self.register_buffer("reference", torch.zeros(0))
        self.register_buffer("radii", torch.zeros(0))

    def place(self, points: Tensor) -> Tensor:
        return points if self.projection is None else self.projection(points)

    def collect(self, encoding: Encoding) -> tuple[Tensor, ...]:
        return (encoding[self.view].double(),)

    def fit(self, *collected: Tensor) -> Tensor:
        if self.projection is not None:
            self.projection.fit(collected[0])
        points = self.place(collected[0])
        self.reference = points[: self.max_reference].clone()
        k = _neighbour_count(self.k, self.reference)
        neighbours = self._nearest(points, k + 1)
        own_positions = torch.arange(len(points), device=points.device)
        distances, positions = without_own(*neighbours, own_positions, len(self.reference))
        if self.logarithmic:
            self.radii = _distance(distances, self.k)
        return self._measure(distances, positions)

    def extend_reference(self, collected: Tensor, order: Array, n_old: int) -> None:
        order = order[: self.max_reference]
        self.reference = _merged(self.reference, self.place(collected), order, n_old)

    def forward(self, encoding: Encoding, left_out: LeftOut | None = None) -> Tensor:
        points = self.place(encoding[self.view].double())
        k = _neighbour_count(self.k, self.reference)
        if left_out is None:
            return self._measure(*self._nearest(points, k))
        neighbours = self._nearest(points, k + 1)
        return self._measure(*without_own(*neighbours, left_out.position, len(self.reference)))

    def beyond(self, encoding: Encoding, enough: Tensor) -> Tensor:
        if self.k < 1 or self.logarithmic:
            return self(encoding)
        points = self.place(encoding[self.view].double())
        return mean_distances_beyond(points, self.reference, int(self.k), enough)

    def _nearest(self, points: Tensor, k: int) -> tuple[Tensor, Tensor]:
        return (nearest if self.k >= 1 else many_nearest)(points, self.reference, k)

    def _measure(self, distances: Tensor, positions: Tensor) -> Tensor:
        distance = _distance(distances, self.k)
        return (distance + self._slack()).log() if self.logarithmic else distance

    def _slack(self) -> Tensor:
        # Duplicates have no radius, and would otherwise make any other record infinitely far.
        return _RADIUS_SLACK * self.radii.mean() + _LEAST_VARIANCE


class Fingerprints(Evidence):
    """The mean Tanimoto distance to the ``k`` nearest Weisfeiler-Lehman fingerprints.

    A ``k`` under 1 makes the term wide, as for ``KnnDistance``. ``mask`` picks the bits of a node's
    code that count.
    """

    reference: Tensor
    needs_network, has_reference = False, True

    def __init__(
        self, radius: int, k: float, bits: int, counts: bool = False, mask: int | None = None
    ) -> None:
        super().__init__()
        self.radius, self.k, self.bits, self.counts = radius, k, bits, counts
        self.mask = mask
        self.register_buffer("reference", torch.zeros(0, dtype=torch.int64))

    def collect(self, encoding: Encoding) -> tuple[Tensor, ...]:
        batch = encoding.batch
        hashes = batch.environments_by(self.mask)[: self.radius + 1]
        offsets = batch.node_offsets.cpu().numpy()
        return (torch.from_numpy(fingerprints(hashes, offsets, self.bits, self.counts)),)

    def fit(self, *collected: Tensor) -> Tensor:
        (prints,), device = collected, self.reference.device
        self.reference = (prints if self.k >= 1 else prints[:_WIDE_REFERENCE].clone()).to(device)
        return self._measure(prints, torch.arange(len(prints), device=device))

    def extend_reference(self, collected: Tensor, order: Array, n_old: int) -> None:
        order = order if self.k >= 1 else order[:_WIDE_REFERENCE]
        self.reference = _merged(self.reference, collected, order, n_old)

    def forward(self, encoding: Encoding, left_out: LeftOut | None = None) -> Tensor:
        return self._measure(self.collect(encoding)[0], left_out and left_out.position)

    def _measure(self, queries: Tensor, own_positions: Tensor | None) -> Tensor:
        k = _neighbour_count(self.k, self.reference) + (own_positions is not None)
        similarities, positions = most_similar_on(queries, self.reference, k)
        if own_positions is not None:
            n_reference = len(self.reference)
            similarities, _ = without_own(similarities, positions, own_positions, n_reference)
        return _distance(1 - similarities, self.k)


def _merged(old: Tensor, new: Tensor, order: Array, n_old: int) -> Tensor:
    return torch.from_numpy(merged(old.cpu().numpy(), new.cpu().numpy(), order, n_old)).to(old)


def _neighbour_count(k: float, reference: Tensor) -> int:
    return int(k if k >= 1 else max(k * len(reference), 3))


def _distance(ascending: Tensor, k: float) -> Tensor:
    return ascending.mean(1) if k >= 1 else ascending[:, -1]


def without_own(
    distances: Tensor, positions: Tensor, own_positions: Tensor, n_reference: int
) -> tuple[Tensor, Tensor]:
    """Drop each record's nearest neighbour if it is in the reference set, else its last."""
    is_in_reference = ((own_positions >= 0) & (own_positions < n_reference))[:, None]
    return (
        torch.where(is_in_reference, distances[:, 1:], distances[:, :-1]),
        torch.where(is_in_reference, positions[:, 1:], positions[:, :-1]),
    )

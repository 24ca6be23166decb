"""What verdicts add to a score: likeness to known anomalies, and to records judged normal."""

import copy
import math
from typing import NamedTuple

import torch
from torch import Tensor

from graphad.evidence.records import NORMAL_CENTRAL_SPAN
from graphad.nn.encoder import Fitted

ANOMALY_PART, NORMAL_PART = "anomaly_verdicts", "normal_verdicts"
_RIDGE = 0.2
# The typical records together weigh this many times as much as the known anomalies.
_TYPICAL_WEIGHT = 1.5
_TERM_WEIGHT = 0.12
# With this many known anomalies, what they teach counts as much as the score without them.
_EVEN_COUNT = 5
_GAIN = 2
# A known anomaly itself is put at least this many deviations out, however usual it looks.
_SURELY_ODD = 12
_SURELY_TYPICAL = 0.9
_HANDICAP, _FAIR_AGREEMENT = 4, 0.6
# A record is close to a judged one within the first share of its distance to any other, and within
# the second a normal verdict excuses it wholly.
_CLOSE, _VERY_CLOSE = 0.88, 0.64
# A normal verdict excuses a score this many times its own record's, and nothing of the second.
_AS_ODD, _FAR_ODDER = 1.15, 1.6
_SAME, _NO_DISTANCE, _FAR = 1e-4, 0.01, 3


class Nearest(NamedTuple):
    """Each record's nearest judged record of one sort, and whether that is close."""

    position: Tensor
    is_close: Tensor


def view_scales(typical: list[Tensor], weights: list[float]) -> Tensor:
    """Return a factor for each column that puts typical records ``weight`` apart in each view."""
    spreads = (
        (2 * (view - view.mean(0)).square().sum(1).mean()).sqrt().clamp(min=0.05)
        for view in typical
    )
    return torch.cat(
        [(w / s).expand(v.shape[1]) for v, w, s in zip(typical, weights, spreads, strict=True)]
    )


def _to_typical(distances: Tensor) -> Tensor:
    """Return each record's k-NN distance to the typical records.

    The highest scoring come last and do not count, as they may be of a judged family.
    """
    distances = distances[:, : math.ceil(_SURELY_TYPICAL * distances.shape[1])]
    return distances.topk(min(3, distances.shape[1]), largest=False).values.mean(1)


class Likeness(Fitted):
    """Kernel ridge regression of anomalies against the rest, joined to the score by a soft maximum.

    A maximum never lowers a score, so anomalies of other kinds stay in view. ``columns`` holds the
    known anomalies, then the records judged normal, then typical ones, and ``counts`` the first
    two numbers. Each of the ``standards`` is a centre and a spread among the typical records.
    """

    columns: Tensor
    squared_norms: Tensor
    scales: Tensor
    coefficients: Tensor
    term_standards: Tensor
    term_weights: Tensor
    standards: Tensor
    counts: Tensor
    handicap: Tensor
    normal_scores: Tensor
    surely_odd: Tensor

    def __init__(self) -> None:
        super().__init__()
        for name in Likeness.__annotations__:
            self.register_buffer(name, torch.zeros(0, dtype=torch.float64))
        self._heeds_own_verdict = True

    def without_own_verdicts(self) -> "Likeness":
        """Return a copy in which no record is excused by its own verdict.

        In calibration, a record judged normal stands for new ones that were not judged.
        """
        other = copy.copy(self)
        other._heeds_own_verdict = False
        return other

    def fit(
        self, points: Tensor, scales: Tensor, terms: Tensor, anomalies: int, normal: int
    ) -> None:
        """Fit to the known anomalies, then the records judged normal, then typical ones.

        ``terms`` holds the parts of each point's score, a column each.
        """
        judged = anomalies + normal
        order = torch.cat(
            [torch.arange(judged).to(points.device), judged + terms[judged:].sum(1).argsort()]
        )
        points, terms = points[order], terms[order]
        self.columns, self.scales = (points * scales).T.contiguous(), scales
        self.squared_norms = self.columns.square().sum(0)
        self.counts = points.new_tensor([anomalies, normal])
        scores, usual = terms[judged:].sum(1), terms[judged:]
        low, middle, high = scores.quantile(scores.new_tensor([0.1, 0.5, 0.9]))
        spread = ((high - low) / NORMAL_CENTRAL_SPAN).maximum(scores.std(correction=0) / 4)
        self.standards = points.new_tensor([[middle, spread or 1], [0, 1], [0, 1]])
        least = self.standards[0, 1] / 10
        self.term_standards = torch.stack(
            [usual.mean(0), usual.std(0, correction=0).maximum(least)]
        )
        self.normal_scores = self._standardised(terms[anomalies:judged].sum(1), 0).relu()
        self.surely_odd = (2 * self._standardised(scores.max(), 0)).clamp(min=_SURELY_ODD)
        if not anomalies:
            return
        features, distances = self._term_features(terms), self._distances(points)
        weights = points.new_ones(len(points))
        weights[judged:] = _TYPICAL_WEIGHT * anomalies / len(usual)
        kernel = _kernel(distances) + features @ features.T + torch.diag(_RIDGE / weights)
        truth = (torch.arange(len(points), device=points.device) < anomalies).double()
        self.coefficients = torch.linalg.solve(kernel, truth)
        self.term_weights = features.T @ self.coefficients
        learned = self._learned(distances[judged:], usual)
        deviations = self._deviations(distances[judged:], usual)[0]
        self.standards[1] = _standard(learned)
        blended = self._blended(learned, deviations)
        self.standards[2] = _standard(blended)
        # The less the lesson agrees with the score, the more normal records it lifts past others.
        both = torch.stack([blended, deviations.asinh()])
        agreement = both.corrcoef()[0, 1] if len(usual) > 1 else both.new_ones(())
        self.handicap = _HANDICAP * (_FAIR_AGREEMENT - agreement.nan_to_num(1).clamp(min=0))

    def forward(
        self, points: Tensor, terms: Tensor, is_copy: Tensor | None = None
    ) -> dict[str, Tensor]:
        """Return what each sort of verdict adds to the scores.

        ``is_copy`` marks the known anomalies, which an isomer, say, lies just as near to.
        """
        distances, (anomalies, normal) = self._distances(points), self.counts.tolist()
        (deviations, excused), parts = self._deviations(distances, terms), {}
        if normal:
            parts[NORMAL_PART] = deviations - self._standardised(terms.sum(1), 0)
        if anomalies:
            blended = self._blended(self._learned(distances, terms), deviations)
            learned = _GAIN * self._standardised(blended, 2) - self.handicap
            learned = learned - excused * learned.relu()
            is_known = distances[:, : int(anomalies)].amin(1) < _SAME
            if is_copy is not None:
                is_known &= is_copy
            learned = learned.where(~is_known, learned.maximum(self.surely_odd))
            parts[ANOMALY_PART] = torch.logaddexp(deviations, learned) - deviations
        return {name: self.standards[0, 1] * part for name, part in parts.items()}

    def nearest(self, points: Tensor) -> dict[str, Nearest]:
        *judged, typical = self._by_sort(self._distances(points))
        return {
            name: Nearest(to_sort.argmin(1), _ratio(to_sort.amin(1), _to_typical(typical)) < _CLOSE)
            for name, to_sort in zip((ANOMALY_PART, NORMAL_PART), judged, strict=True)
            if to_sort.shape[1]
        }

    def _distances(self, points: Tensor) -> Tensor:
        points = points * self.scales
        # Counts of substructures are nearly all zero.
        rows = points.to_sparse() if points.count_nonzero() < points.numel() / 10 else points
        squares = points.square().sum(1, keepdim=True) + self.squared_norms
        return (squares - 2 * (rows @ self.columns)).relu().sqrt()

    def _by_sort(self, distances: Tensor) -> tuple[Tensor, ...]:
        return distances.tensor_split(self.counts.cumsum(0).long().tolist(), 1)

    def _standardised(self, values: Tensor, step: int) -> Tensor:
        return (values - self.standards[step, 0]) / self.standards[step, 1]

    def _term_features(self, terms: Tensor) -> Tensor:
        return _TERM_WEIGHT * ((terms - self.term_standards[0]) / self.term_standards[1]).asinh()

    def _deviations(self, distances: Tensor, terms: Tensor) -> tuple[Tensor, Tensor]:
        """Return the standardised score less what a normal verdict excuses, and how fully."""
        deviations = self._standardised(terms.sum(1), 0)
        share, most = self._excuse(distances, terms)
        excess = deviations.relu().minimum(most)
        # Under one deviation of it stays, so that excused records keep their order.
        return deviations - share * (excess - excess / (1 + excess)), share

    def _excuse(self, distances: Tensor, terms: Tensor) -> tuple[Tensor, Tensor]:
        """Return how fully the nearest normal verdict applies, and how many deviations at most."""
        anomalies, normal, typical = self._by_sort(distances)
        if not normal.shape[1]:
            return distances.new_zeros(()), distances.new_zeros(())
        if not self._heeds_own_verdict:
            normal = normal.where(normal > _SAME, torch.inf)
        other = torch.cat([_to_typical(typical)[:, None], anomalies], 1).amin(1)
        nearest = normal.min(1)
        closeness = (_CLOSE - _ratio(nearest.values, other)) / (_CLOSE - _VERY_CLOSE)
        judged = self.normal_scores[nearest.indices] + 1
        oddness = self._standardised(terms.sum(1), 0) / judged
        modesty = (_FAR_ODDER - oddness) / (_FAR_ODDER - _AS_ODD)
        return closeness.clamp(0, 1) * modesty.clamp(0, 1), _AS_ODD * judged

    def _learned(self, distances: Tensor, terms: Tensor) -> Tensor:
        return (
            _kernel(distances) @ self.coefficients + self._term_features(terms) @ self.term_weights
        )

    def _blended(self, learned: Tensor, deviations: Tensor) -> Tensor:
        trust = self.counts[0] / (self.counts[0] + _EVEN_COUNT)
        return trust * self._standardised(learned, 1) + (1 - trust) * deviations.asinh()


def _standard(values: Tensor) -> Tensor:
    return torch.stack([values.median(), values.std(correction=0) + 1e-3])


def _ratio(to_judged: Tensor, to_others: Tensor) -> Tensor:
    """Return the distance to a judged record as a share of that to the others.

    Far out, any two oddities are nearer each other than the rest, so they must be nearer.
    """
    return to_judged / (to_others - (to_others - _FAR).relu() / 2 + _NO_DISTANCE)


def _kernel(distances: Tensor) -> Tensor:
    return 1 + torch.exp(-distances.square() / 2)

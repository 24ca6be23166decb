"""What verdicts add to a score: a lesson from known anomalies, and excuses from normal records."""

import copy
from typing import NamedTuple, cast

import torch
from torch import Tensor
from torch.nn.functional import normalize, softplus

from graphad.evidence.excuses import Distances, excused
from graphad.evidence.records import NORMAL_CENTRAL_SPAN
from graphad.nn.encoder import Fitted
from graphad.nn.sparse_products import for_products, product

ANOMALY_PART, NORMAL_PART = "anomaly_verdicts", "normal_verdicts"
# The typical records together weigh this many times as much as the known anomalies.
_RIDGE, _TYPICAL_WEIGHT = 0.2, 1.5
# The weights in the kernel of nearness, of direction in the whitened space, and of the terms.
_KERNEL_WEIGHTS = (2, 0.3, 0.06)
# The lesson's share in its blend with the score, and the blend's slope in the score's deviations.
_SHARE, _SLOPE = 0.75, 2
# The left-out AUROC from which a lesson has its full weight. At a half it has none.
_CONVINCING = 0.65
# One or two anomalies cannot confirm each other, so the check counts one more with this AUROC.
_PRESUMED = 0.8
# The AUROC that a lesson may cost anomalies of a sort that it was not taught.
_TOLERABLE_LOSS = 0.03
# A known anomaly itself is put at least this many deviations out, however usual it looks.
_SURELY_ODD = 12
SAME = 1e-4


class Views(NamedTuple):
    """Records as verdicts see them: as ``points``, ``whitened``, and by their ``terms``."""

    points: Tensor
    whitened: Tensor
    terms: Tensor


class Check(NamedTuple):
    """The AUROC of the known anomalies, each left out in turn, and the weight that it earned."""

    of_lesson: float
    of_score: float
    weight: float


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


class Likeness(Fitted):
    """Kernel ridge regression of anomalies against the rest, joined to the score by a soft maximum.

    A maximum never lowers a score, so anomalies of other kinds stay in view. ``columns`` holds the
    known anomalies, then the records judged normal, then typical ones, and ``counts`` the first
    two numbers. The ``standards`` are the centre and spread, among the typical records, of the
    score, of the lesson and of their blend.
    """

    columns: Tensor
    squared_norms: Tensor
    scales: Tensor
    coefficients: Tensor
    direction: Tensor
    term_standards: Tensor
    term_weights: Tensor
    standards: Tensor
    counts: Tensor
    aurocs: Tensor
    offset: Tensor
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

    def fit(self, records: Views, scales: Tensor, anomalies: int, normal: int) -> None:
        """Fit to the known anomalies, then the records judged normal, then typical ones."""
        judged, scores = anomalies + normal, records.terms.sum(1)
        order = torch.cat(
            [torch.arange(judged).to(scores.device), judged + scores[judged:].argsort()]
        )
        records, scores = Views(*(view[order] for view in records)), scores[order]
        self.columns, self.scales = (records.points * scales).T.contiguous(), scales
        self.squared_norms, self.counts = (
            self.columns.square().sum(0),
            scores.new_tensor([anomalies, normal]),
        )
        low, middle, high = scores[judged:].quantile(scores.new_tensor([0.1, 0.5, 0.9]))
        spread = ((high - low) / NORMAL_CENTRAL_SPAN).maximum(scores[judged:].std(correction=0) / 4)
        self.standards = scores.new_tensor([[middle, spread or 1], [0, 1], [0, 1]])
        usual, deviations = records.terms[judged:], self._standardised(scores, 0)
        self.term_standards = torch.stack(
            [usual.mean(0), usual.std(0, correction=0).maximum(self.standards[0, 1] / 10)]
        )
        self.normal_scores = deviations[anomalies:judged].relu()
        self.surely_odd = (2 * deviations[judged:].max()).clamp(min=_SURELY_ODD)
        if anomalies:
            left_out = self._regress(records, anomalies, judged)
            self.standards[1] = _standard(left_out[judged:])
            self.standards[2] = _standard(self._blended(left_out, deviations)[judged:])
            self.aurocs = torch.stack(
                [_known_auroc(values, anomalies, judged) for values in (left_out, scores)]
            )
            self._lower_until_harmless(left_out[judged:], deviations[judged:])

    def _lower_until_harmless(self, learned: Tensor, deviations: Tensor) -> None:
        """Set the least offset at which the lesson hides no sort that it was not taught.

        The typical records, moved out to the edge of the scores, stand in for such a sort.
        """
        untaught = deviations + deviations.quantile(0.99)
        least = _auroc(untaught, deviations) - _TOLERABLE_LOSS
        for offset in torch.arange(0.5, 6, 0.25).to(deviations):
            self.offset = offset.clone()
            odd, typical = (
                d + self._gain(self._lesson(learned, d), d) for d in (untaught, deviations)
            )
            if _auroc(odd, typical) >= least:
                break

    def _regress(self, records: Views, anomalies: int, judged: int) -> Tensor:
        """Fit the lesson, and return what it would say of each record had that been left out."""
        directions, features = normalize(records.whitened), self._term_features(records.terms)
        near, along, by_terms = _KERNEL_WEIGHTS
        kernel = (
            1
            + near * (-self._distances(records.points)).exp()
            + along * directions @ directions.T
            + by_terms * features @ features.T
        )
        weights = torch.ones_like(kernel[0])
        weights[judged:] = _TYPICAL_WEIGHT * anomalies / (len(weights) - judged)
        truth = (torch.arange(len(weights), device=weights.device) < anomalies).double()
        inverse = torch.linalg.inv(kernel + torch.diag(_RIDGE / weights))
        self.coefficients = inverse @ truth
        self.direction, self.term_weights = (
            along * directions.T @ self.coefficients,
            by_terms * features.T @ self.coefficients,
        )
        return truth - self.coefficients / inverse.diagonal()

    @property
    def check(self) -> Check | None:
        if not len(self.aurocs):
            return None
        of_lesson, of_score = self.aurocs.tolist()
        known = float(self.counts[0])
        shown = (known * of_lesson + _PRESUMED) / (known + 1)
        return Check(of_lesson, of_score, min(max((shown - 0.5) / (_CONVINCING - 0.5), 0), 1))

    def forward(self, records: Views, is_known: Tensor | None = None) -> dict[str, Tensor]:
        """Return what each sort of verdict adds. ``is_known`` marks known anomalies."""
        distances, (anomalies, normal) = self._distances(records.points), self.counts.tolist()
        by_sort, plain = self._by_sort(distances), self._standardised(records.terms.sum(1), 0)
        if not self._heeds_own_verdict:
            by_sort = by_sort._replace(
                normal=by_sort.normal.where(by_sort.normal > SAME, torch.inf)
            )
        (deviations, share), parts = excused(plain, by_sort, self.normal_scores), {}
        if normal:
            parts[NORMAL_PART] = deviations - plain
        if anomalies:
            parts[ANOMALY_PART] = self._lift(records, distances, deviations, share, is_known)
        return {name: self.standards[0, 1] * part for name, part in parts.items()}

    def _lift(
        self,
        records: Views,
        distances: Tensor,
        deviations: Tensor,
        share: Tensor,
        is_known: Tensor | None,
    ) -> Tensor:
        learned = (1 + _KERNEL_WEIGHTS[0] * (-distances).exp()) @ self.coefficients
        learned += (
            normalize(records.whitened) @ self.direction
            + self._term_features(records.terms) @ self.term_weights
        )
        lesson = self._lesson(learned, deviations)
        lift = self._gain(lesson - share * lesson.relu(), deviations)
        return (
            lift
            if is_known is None
            else lift.where(~is_known, lift.maximum(self.surely_odd - deviations))
        )

    def _lesson(self, learned: Tensor, deviations: Tensor) -> Tensor:
        return _SLOPE * self._standardised(self._blended(learned, deviations), 2) - self.offset

    def _gain(self, lesson: Tensor, deviations: Tensor) -> Tensor:
        return cast(Check, self.check).weight * softplus(lesson - deviations)

    def nearest(self, points: Tensor) -> dict[str, Nearest]:
        distances = self._by_sort(self._distances(points))
        return {
            name: Nearest(to_sort.argmin(1), distances.are_close(to_sort.amin(1)))
            for name, to_sort in (
                (ANOMALY_PART, distances.anomalies),
                (NORMAL_PART, distances.normal),
            )
            if to_sort.shape[1]
        }

    def _distances(self, points: Tensor) -> Tensor:
        points = points * self.scales
        squares = points.square().sum(1, keepdim=True) + self.squared_norms
        # Counts of substructures are nearly all zero.
        return (squares - 2 * product(for_products(points), self.columns)).relu().sqrt()

    def _by_sort(self, distances: Tensor) -> Distances:
        return Distances(*distances.tensor_split(self.counts.cumsum(0).long().tolist(), 1))

    def _standardised(self, values: Tensor, step: int) -> Tensor:
        return (values - self.standards[step, 0]) / self.standards[step, 1]

    def _term_features(self, terms: Tensor) -> Tensor:
        return ((terms - self.term_standards[0]) / self.term_standards[1]).asinh()

    def _blended(self, learned: Tensor, deviations: Tensor) -> Tensor:
        return _SHARE * self._standardised(learned, 1) + (1 - _SHARE) * deviations.asinh()


def _standard(values: Tensor) -> Tensor:
    return torch.stack([values.median(), values.std(correction=0) + 1e-3])


def _auroc(odd: Tensor, usual: Tensor) -> Tensor:
    return (odd[:, None] - usual).sign().mean() / 2 + 0.5


def _known_auroc(values: Tensor, anomalies: int, judged: int) -> Tensor:
    """Say how well the values tell the known anomalies from the typical and the normal records."""
    others = [part for part in (values[anomalies:judged], values[judged:]) if len(part)]
    return torch.stack([_auroc(values[:anomalies], part) for part in others]).mean()

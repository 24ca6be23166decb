"""Score by what a model learned from verdicts before lessons were checked."""

import torch
from torch import Tensor

from graphad.evidence.likeness import SAME, Likeness, Views

_TERM_WEIGHT, _EVEN_COUNT, _GAIN = 0.12, 5, 2


class UncheckedLikeness(Likeness):
    handicap: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("handicap", torch.zeros(0, dtype=torch.float64))
        self._non_persistent_buffers_set |= {"direction", "aurocs", "offset"}

    def _lift(
        self,
        records: Views,
        distances: Tensor,
        deviations: Tensor,
        share: Tensor,
        is_known: Tensor | None,
    ) -> Tensor:
        learned = (1 + torch.exp(-distances.square() / 2)) @ self.coefficients
        learned += _TERM_WEIGHT * self._term_features(records.terms) @ self.term_weights
        trust = self.counts[0] / (self.counts[0] + _EVEN_COUNT)
        blended = trust * self._standardised(learned, 1) + (1 - trust) * deviations.asinh()
        learned = _GAIN * self._standardised(blended, 2) - self.handicap
        learned = learned - share * learned.relu()
        is_same = self._by_sort(distances).anomalies.amin(1) < SAME
        if is_known is not None:
            is_same &= is_known
        learned = learned.where(~is_same, learned.maximum(self.surely_odd))
        return torch.logaddexp(deviations, learned) - deviations

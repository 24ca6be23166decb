"""Which records a model was trained on, so that each can be scored as if it had not been."""

from dataclasses import dataclass, field, fields
from functools import cached_property

import numpy as np
import pandas as pd
import torch

from graphad.model.training_set import TrainingSet
from graphad.nn.scoring import LeftOut
from graphad.support.arrays import Array


def _no_hashes() -> Array:
    return np.zeros(0, np.int64)


@dataclass(frozen=True)
class HashIndex:
    """The content hashes of the training records, by the roles that they had in fitting.

    Attributes
    ----------
    content_hashes
        Every usable training record.
    counted, summed
        Those in the counts of fragments, and those in the sums of the projection.
    reference
        The reference set, in its own order.
    anomalies
        The known anomalies.
    calibrating
        Those whose left-out scores join the held-out ones, where these are few.
    wild
        A pile's often repeated records that lie far from all the others.
    by_row, scores
        For each row of the input its hash, or 0 if it is bad, and its left-out score, or NaN.
    """

    content_hashes: Array = field(default_factory=_no_hashes)
    counted: Array = field(default_factory=_no_hashes)
    reference: Array = field(default_factory=_no_hashes)
    scores: Array = field(default_factory=lambda: np.zeros(0))
    by_row: Array = field(default_factory=_no_hashes)
    anomalies: Array = field(default_factory=_no_hashes)
    calibrating: Array = field(default_factory=_no_hashes)
    wild: Array = field(default_factory=_no_hashes)
    summed: Array = field(default_factory=_no_hashes)

    @staticmethod
    def of(
        training: TrainingSet, fitted: Array, reference: Array, reference_scores: Array
    ) -> "HashIndex":
        content_hashes, scores = training.content_hashes, np.full(len(training.block), np.nan)
        scores[training.rows[reference]] = reference_scores
        by_row = np.zeros(len(scores), np.int64)
        by_row[training.rows] = content_hashes
        return HashIndex(
            np.unique(content_hashes),
            np.unique(content_hashes[fitted]),
            content_hashes[reference],
            scores,
            by_row,
        )

    def arrays(self) -> dict[str, Array]:
        return {part.name: getattr(self, part.name) for part in fields(self)}

    def has(self, content_hashes: Array) -> Array:
        return _among(self.content_hashes, content_hashes)

    def left_out(self, content_hashes: Array, device: torch.device) -> LeftOut:
        """Return what each record has put into the model, and must not be measured against."""
        positions = self._reference_positions.reindex(content_hashes, fill_value=-1)
        is_counted = _among(self.counted, content_hashes)
        is_summed = _among(self.summed, content_hashes)
        roles = positions.to_numpy(copy=True), is_counted, is_summed
        return LeftOut(*(torch.from_numpy(values).to(device) for values in roles))

    @cached_property
    def _reference_positions(self) -> pd.Series:
        distinct, first = np.unique(self.reference, return_index=True)
        return pd.Series(first, distinct)


def _among(ascending: Array, wanted: Array) -> Array:
    return np.searchsorted(ascending, wanted, "right") > np.searchsorted(ascending, wanted)

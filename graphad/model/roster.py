"""Which records a model was trained on, so that each can be scored as if it had not been."""

from dataclasses import dataclass, field, fields
from functools import cached_property

import numpy as np
import pandas as pd
import torch

from graphad.arrays import Array
from graphad.model.training_set import TrainingSet
from graphad.nn.scoring import LeftOut


def _no_identities() -> Array:
    return np.zeros(0, np.int64)


@dataclass(frozen=True)
class Roster:
    """Records are known by their identities, which are hashes of their content.

    Attributes
    ----------
    identities, counted, examples
        Those of all usable training records, of the ones that rarity counts, and of the examples.
    scores
        For each record of the input, its score when left out, or NaN.
    by_row
        For each record of the input, its identity, or 0 for a bad one.
    anomalies
        The identities of the known anomalies.
    calibrating
        Those of the examples whose left-out scores join the held-out ones, where these are few.
    wild
        Those of a pile's often repeated records that lie far from all the others.
    summed
        Those of the records in the sums of a whitening.
    """

    identities: Array
    counted: Array
    examples: Array
    scores: Array
    by_row: Array = field(default_factory=_no_identities)
    anomalies: Array = field(default_factory=_no_identities)
    calibrating: Array = field(default_factory=_no_identities)
    wild: Array = field(default_factory=_no_identities)
    summed: Array = field(default_factory=_no_identities)

    @staticmethod
    def of(training: TrainingSet, fitted: Array, examples: Array, of_examples: object) -> "Roster":
        identities, scores = training.identities, np.full(len(training.block), np.nan)
        scores[training.rows[examples]] = np.asarray(of_examples)
        by_row = np.zeros(len(scores), np.int64)
        by_row[training.rows] = identities
        return Roster(
            np.unique(identities),
            np.unique(identities[fitted]),
            identities[examples],
            scores,
            by_row,
        )

    @staticmethod
    def empty() -> "Roster":
        return Roster(*np.zeros((3, 0), np.int64), scores=np.zeros(0))  # type: ignore[misc]

    def arrays(self) -> dict[str, Array]:
        return {part.name: getattr(self, part.name) for part in fields(self)}

    def has(self, identities: Array) -> Array:
        return _among(self.identities, identities)

    def left_out(self, identities: Array, device: torch.device) -> LeftOut:
        """What each record has put into the model, and must not be measured against."""
        positions = self._example_positions.reindex(identities, fill_value=-1).to_numpy(copy=True)
        found = positions, _among(self.counted, identities), _among(self.summed, identities)
        return LeftOut(*(torch.from_numpy(values).to(device) for values in found))

    @cached_property
    def _example_positions(self) -> pd.Series:
        distinct, first = np.unique(self.examples, return_index=True)
        return pd.Series(first, distinct)


def _among(ascending: Array, wanted: Array) -> Array:
    return np.searchsorted(ascending, wanted, "right") > np.searchsorted(ascending, wanted)

"""Conformal p-values: the rank of a score among normal records held out from fitting."""

import math
import warnings
from dataclasses import dataclass

import numpy as np

from graphad.errors import GraphadWarning, SettingError
from graphad.records import Array

# Scores this close are one score: rounding must not move a record across a threshold.
_TIE = 1e-7
_ENOUGH_FOR_ONE_PERCENT = 199
_MOST_HELD_OUT = 10_000


def held_out_size(n_records: int) -> int:
    """A fifth of a small training set, a tenth of a large one, and 10,000 at most."""
    wanted = max(n_records // 10, min(n_records // 5, _ENOUGH_FOR_ONE_PERCENT), 1)
    return min(wanted, _MOST_HELD_OUT)


def split_groups(groups: Array, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return shuffled positions to fit on and about ``size`` to hold out. No group is divided."""
    _, members, counts = np.unique(groups, return_inverse=True, return_counts=True)
    held = np.zeros(len(counts), bool)
    remaining = size
    for group in rng.permutation(len(counts)):
        if counts[group] <= remaining:
            held[group] = True
            remaining -= counts[group]
        if not remaining:
            break
    if not held.any():
        held[counts.argmin()] = True
    order = rng.permutation(len(groups))
    return order[~held[members[order]]], order[held[members[order]]]


def check_rate(name: str, rate: object) -> None:
    if not isinstance(rate, float | int) or not 0 < rate < 1:
        raise SettingError(f"{name} must lie between 0 and 1, not {rate!r}")


@dataclass
class Calibration:
    """The held-out scores, in ascending order."""

    scores: Array

    @property
    def smallest_p_value(self) -> float:
        return 1 / (len(self.scores) + 1)

    @property
    def _limits(self) -> Array:
        return self.scores + _TIE * np.maximum(np.abs(self.scores), 1)

    def ranks(self, scores: Array) -> Array:
        """One more than the number of held-out records that score at least as high."""
        return 1 + len(self.scores) - np.searchsorted(self._limits, scores, side="left")

    def p_values(self, scores: Array) -> Array:
        return np.where(np.isnan(scores), np.nan, self.ranks(scores) / (len(self.scores) + 1))

    def attainable(self, rate: float) -> float:
        """The false-alarm rate that flags will use: the one asked for, if it can be met."""
        check_rate("false_alarm_rate", rate)
        return max(rate, self.smallest_p_value)

    def threshold(self, rate: float) -> float:
        """The score above which the p-value is at most the attainable rate."""
        levels = np.arange(1, len(self.scores) + 1) / (len(self.scores) + 1)
        return float(self._limits[-int((levels <= self.attainable(rate)).sum())])

    def warn_if_unattainable(self, rate: float) -> None:
        if self.attainable(rate) > rate:
            needed = math.ceil(1 / rate - 1e-9) - 1
            records = 5 * needed if needed <= _ENOUGH_FOR_ONE_PERCENT else 10 * needed
            remedy = f"about {records:,} training records, or " if needed <= _MOST_HELD_OUT else ""
            warnings.warn(
                f"only {len(self.scores):,} normal records were held out, so records are flagged "
                f"at a false-alarm rate of {self.smallest_p_value:.3g}, not {rate:g}; that rate "
                f"takes {needed:,} held out ({remedy}a larger --calibration-size)",
                GraphadWarning,
                stacklevel=3,
            )

    def discovery_level(self, rank_counts: Array, fdr: float) -> float:
        """The Benjamini-Hochberg cut on p-values, or 0 if nothing passes.

        ``rank_counts[r]`` counts the scored records of rank r, which is all that the procedure
        needs, however many records there are.
        """
        levels = np.arange(len(rank_counts)) / (len(self.scores) + 1)
        total = max(int(rank_counts.sum()), 1)
        passing = (levels * total <= fdr * np.cumsum(rank_counts) * (1 + 1e-12)) & (rank_counts > 0)
        fewest = math.ceil(self.smallest_p_value * total / fdr)
        if not passing.any() and fewest > 1:
            warnings.warn(
                f"with {len(self.scores):,} held-out records, --fdr {fdr:g} finds nothing unless "
                f"at least {fewest:,} of these {total:,} records outscore them all; train with a "
                "larger --calibration-size",
                GraphadWarning,
                stacklevel=2,
            )
        return float(levels[passing].max(initial=0.0))

    def suggests_drift(self, flagged: int, scored: int, rate: float) -> bool:
        """Whether more was flagged than chance, in both the new and held-out records, explains."""
        spread = math.sqrt(rate * (1 - rate) * (1 / max(scored, 1) + 1 / len(self.scores)))
        return flagged >= 5 and flagged / scored > max(2 * rate, rate + 3 * spread)

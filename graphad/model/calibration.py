"""Conformal p-values: the rank of a score among normal records held out from fitting."""

import math
import warnings
from dataclasses import dataclass

import numpy as np

from graphad.arrays import Array
from graphad.errors import GraphadWarning, SettingError

# Scores this close are one score: rounding must not move a record across a threshold.
_TIE = 1e-7
ENOUGH_FOR_ONE_PERCENT = 199
MOST_HELD_OUT = 10_000


def check_rate(name: str, rate: object) -> None:
    if not isinstance(rate, float | int) or not 0 < rate < 1:
        raise SettingError(f"{name} must lie between 0 and 1, not {rate!r}")


@dataclass(frozen=True)
class Calibration:
    """The held-out scores, in ascending order, or an estimate of them where none was held out."""

    scores: Array
    is_estimate: bool = False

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

    def level(self, rate: float) -> float:
        """The largest p-value to flag, with a warning if it is not the rate asked for."""
        if self.attainable(rate) > rate:
            needed = math.ceil(1 / rate - 1e-9) - 1
            records = 5 * needed if needed <= ENOUGH_FOR_ONE_PERCENT else 10 * needed
            remedy = f"about {records:,} training records, or " if needed <= MOST_HELD_OUT else ""
            cause, remedy = "normal records were held out", f"held out ({remedy}a larger"
            if self.is_estimate:
                cause, remedy = "steps of the p-value were estimated", "(a larger"
            warnings.warn(
                f"only {len(self.scores):,} {cause}, so records are flagged "
                f"at a false-alarm rate of {self.smallest_p_value:.3g}, not {rate:g}; that rate "
                f"takes {needed:,} {remedy} --calibration-size)",
                GraphadWarning,
                stacklevel=3,
            )
        return self.attainable(rate)

    def discovery_level(self, rank_counts: Array, fdr: float) -> float:
        """The Benjamini-Hochberg cut on p-values, or 0 if nothing passes.

        ``rank_counts[r]`` counts the scored records of rank r, which is all that the procedure
        needs, however many records there are.
        """
        levels = np.arange(len(rank_counts)) / (len(self.scores) + 1)
        total = max(int(rank_counts.sum()), 1)
        passing = (levels * total <= fdr * np.cumsum(rank_counts) * (1 + 1e-12)) & (rank_counts > 0)
        fewest = math.ceil(self.smallest_p_value * total / fdr)
        if not passing.any() and fewest > 1 and not self.is_estimate:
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

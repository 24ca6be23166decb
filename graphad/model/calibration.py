"""Conformal p-values: the rank of a score among normal records held out from fitting."""

import math
import warnings
from dataclasses import dataclass, replace

import numpy as np

from graphad.errors import GraphadWarning, SettingError
from graphad.support.arrays import Array

# Scores this close are one score: rounding must not move a record across a threshold.
SURE_DECIMALS = 7
_TIE = 10.0**-SURE_DECIMALS
FEWEST_FOR_ONE_PERCENT, ENOUGH_FOR_ONE_PERCENT = 99, 199
MOST_HELD_OUT = 10_000
_SPREAD_PER_LIFT = 0.5
_KNOTS = 96


def check_rate(name: str, rate: object) -> None:
    if not isinstance(rate, float | int) or not 0 < rate < 1:
        raise SettingError(f"{name} must lie between 0 and 1, not {rate!r}")


def _knot_places(size: int) -> Array:
    return size - np.geomspace(size, 1, _KNOTS).round().astype(np.int64)


@dataclass(frozen=True)
class Calibration:
    """The held-out scores, in ascending order, or an estimate of them where none was held out.

    If it ``extrapolates``, p-values go on falling past the highest score, as the inverse square of
    the distance from the median. That tail is heavier than real ones, so any rate can be kept to.
    """

    scores: Array
    is_estimate: bool = False
    extrapolates: bool = False

    @property
    def knots(self) -> Array:
        """A fixed number of the scores, spaced most closely at the top."""
        return self.scores[_knot_places(len(self.scores))]

    @staticmethod
    def between(knots: Array, size: int) -> Array:
        """Return ``size`` scores, interpolated linearly between the knots."""
        return np.interp(np.arange(size), _knot_places(size), knots)

    def summarised(self) -> "Calibration":
        """Rebuild the scores from the ``knots``, so that a file need hold no record's score."""
        return replace(self, scores=self.between(self.knots, len(self.scores)))

    @property
    def smallest_p_value(self) -> float:
        return 1 / (len(self.scores) + 1)

    @property
    def _limits(self) -> Array:
        return self.scores + _TIE * np.maximum(np.abs(self.scores), 1)

    @property
    def _reach(self) -> float:
        return float(self._limits[-1] - np.median(self.scores))

    def ranks(self, scores: Array) -> Array:
        """Return each score's rank: one plus the number of held-out scores at least as high."""
        return 1 + len(self.scores) - np.searchsorted(self._limits, scores, side="left")

    def p_values(self, scores: Array) -> Array:
        p_values = self.ranks(scores) / (len(self.scores) + 1)
        if self.extrapolates:
            excess = np.maximum(scores - self._limits[-1], 0) / self._reach
            p_values = p_values * (1 / (1 + excess)) ** 2
        return np.where(np.isnan(scores), np.nan, p_values)

    def attainable(self, rate: float) -> float:
        """Return the false-alarm rate that flags will use: the one asked for, if it can be met."""
        check_rate("false_alarm_rate", rate)
        return rate if self.extrapolates else max(rate, self.smallest_p_value)

    def threshold(self, rate: float) -> float:
        """Return the score above which the p-value is at most the attainable rate."""
        if self.attainable(rate) < self.smallest_p_value:
            excess = math.sqrt(self.smallest_p_value / rate) - 1
            return float(self._limits[-1] + excess * self._reach)
        levels = np.arange(1, len(self.scores) + 1) / (len(self.scores) + 1)
        return float(self._limits[-int((levels <= self.attainable(rate)).sum())])

    def level(self, rate: float) -> float:
        """Return the largest p-value to flag, and warn if too few records stand behind it."""
        if self.extrapolates and self.attainable(rate) < self.smallest_p_value:
            warnings.warn(
                f"only {len(self.scores):,} normal records set the threshold, so at a false-alarm "
                f"rate of {rate:g} a record is flagged only if it scores well above them all; "
                f"that rate takes {math.ceil(1 / rate - 1e-9) - 1:,}",
                GraphadWarning,
                stacklevel=3,
            )
        elif self.attainable(rate) > rate:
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

    def describe_floor(self) -> str:
        if self.extrapolates:
            return f"p-values under {self.smallest_p_value:.3g} are extrapolated"
        return f"the smallest p-value is {self.smallest_p_value:.3g}"

    def discovery_level(self, rank_counts: Array, fdr: float) -> float:
        """Return the Benjamini-Hochberg threshold on p-values, or 0 if nothing passes.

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
        """Say whether more was flagged than chance in the new and held-out records explains."""
        spread = math.sqrt(rate * (1 - rate) * (1 / max(scored, 1) + 1 / len(self.scores)))
        return flagged >= 5 and flagged / scored > max(2 * rate, rate + 3 * spread)


def pooled(held_out: Array, fitted: Array, margin: float) -> Array:
    """Join the held-out scores and those of fitted records.

    The network has seen the fitted ones, so they may score lower and closer together than new
    records do. They are raised to the held-out ones' median, and stretched to their tail and then
    by ``margin``. They are never lowered or drawn together.
    """
    centre = np.median(fitted)
    new_centre = max(np.median(held_out), centre)
    reach = np.quantile(fitted, len(held_out) / (len(held_out) + 1)) - centre
    stretch = margin
    if reach > _TIE:
        stretch *= max((held_out.max() - new_centre) / reach, 1)
        # What lifts new records also spreads them, though a few held-out ones may not show it.
        stretch = max(stretch, 1 + _SPREAD_PER_LIFT * (new_centre - centre) / reach)
    return np.concatenate([held_out, new_centre + stretch * (fitted - centre)])

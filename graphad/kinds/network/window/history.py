"""What each pair, source and target usually does in a window, and how surprising a new one is."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from graphad.kinds.network.window.rhythms import FOREVER, Visible
from graphad.support.arrays import Array

# A party's own record is joined by this many windows' worth of what is usual for any party.
_USUAL_FOR_MEAN, _USUAL_FOR_VARIANCE = 0.25, 3
_LEAST_VARIANCE = 0.01
_FORGOTTEN = 0.1


class Surprise(NamedTuple):
    """For each party in each window, on a logarithmic scale.

    Attributes
    ----------
    seen, usual
        How many other windows had it, and its mean level in those.
    rarity
        ``-log`` of the share of windows that had it.
    surge
        Its level above its mean over all windows, those without it included.
    deviation
        Its level above ``usual``, in its own standard deviations.
    """

    level: Array
    seen: Array
    usual: Array
    rarity: Array
    surge: Array
    deviation: Array

    @property
    def novelty(self) -> Array:
        return self.rarity * self.level

    @property
    def distance(self) -> Array:
        return np.abs(self.deviation)

    def excusing(self, is_excused: Array, usual_rarity: float) -> "Surprise":
        """Make these parties as ordinary as can be."""
        level, surge, deviation = (
            part * ~is_excused for part in (self.level, self.surge, self.deviation)
        )
        rarity = np.where(is_excused, np.minimum(self.rarity, usual_rarity), self.rarity)
        return self._replace(level=level, rarity=rarity, surge=surge, deviation=deviation)

    @property
    def weight(self) -> Array:
        """All the sorts of surprise together, by which pairs are ranked."""
        return (self.surge + self.deviation.clip(min=0) + self.rarity / 4).round(6)

    @property
    def improbability(self) -> Array:
        return self.rarity + self.deviation.clip(min=0) ** 2 / 2


@dataclass(frozen=True)
class History:
    """``sums`` has a row for each of the ascending ``keys``: its windows, levels and their squares.

    ``priors`` holds a party's usual level and variance, and the usual rarity of one in a window.
    ``spans`` holds the times of each party's first and last window.
    """

    keys: Array
    sums: Array
    priors: Array
    spans: Array

    @staticmethod
    def of(
        keys: Array, levels: Array, times: Array, n_windows: float, earlier: "History | None"
    ) -> "History":
        """Sum the levels by key, on top of any ``earlier`` sums, which ``n_windows`` includes."""
        powers, spans = levels[:, None] ** np.arange(3), np.column_stack([times, times])
        if earlier is not None:
            keys = np.concatenate([earlier.keys, keys])
            powers, spans = np.vstack([earlier.sums, powers]), np.vstack([earlier.spans, spans])
        owners, distinct = pd.factorize(keys, sort=True)
        counts, sums, squares = (np.bincount(owners, column) for column in powers.T)
        first, last = np.full(len(distinct), FOREVER), np.full(len(distinct), -FOREVER)
        np.minimum.at(first, owners, spans[:, 0])
        np.maximum.at(last, owners, spans[:, 1])
        others = (counts - 1).clip(min=0)
        variance = (squares - sums**2 / counts).sum() / max(others.sum(), 1)
        rarity = np.average(_rarity(others, n_windows - 1), weights=counts)
        priors = [np.mean(sums / counts), variance if others.any() else sums.var(), rarity]
        totals = np.column_stack([counts, sums, squares])
        return History(distinct, totals, np.array(priors), np.column_stack([first, last]))

    def faded(self, factor: float) -> "History":
        """Count the past for less, and forget the parties of which little is left."""
        kept = factor * self.sums[:, 0] >= _FORGOTTEN
        return History(self.keys[kept], factor * self.sums[kept], self.priors, self.spans[kept])

    def slots(self, keys: Array) -> Array:
        return np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)

    def spans_of(self, keys: Array) -> Array:
        return self.spans[self.slots(keys)]

    def surprise(
        self,
        keys: Array,
        levels: Array,
        is_own: Array,
        n_windows: float,
        visible: Visible | None = None,
    ) -> Surprise:
        """Judge parties. ``is_own`` marks what the history holds, which is then left out of it.

        A party that was in no ``visible`` window counts as never seen.
        """
        slots = self.slots(keys)
        is_known = self.keys[slots] == keys
        if visible is not None:
            is_known &= ~is_own | visible.meets(*self.spans[slots].T)
        own = is_own[:, None] * levels[:, None] ** np.arange(3)
        rest = self.sums[slots] - own
        seen, sums, squares = (rest * (is_known & (rest[:, 0] > 0))[:, None]).T
        (level, variance, _), others = self.priors, n_windows - is_own
        usual = sums / seen.clip(min=_FORGOTTEN)
        expected = (sums + _USUAL_FOR_MEAN * level) / (seen + _USUAL_FOR_MEAN)
        scatter = (squares - sums * usual).clip(min=0) + _USUAL_FOR_VARIANCE * variance
        spread = np.sqrt(scatter / (seen + _USUAL_FOR_VARIANCE) + _LEAST_VARIANCE)
        surge = levels - sums / others.clip(min=1)
        return Surprise(
            levels, seen, usual, _rarity(seen, others), surge, (levels - expected) / spread
        )


def _rarity(seen: Array, n_windows: Array | float) -> Array:
    return -np.log((seen + 0.5) / (n_windows + 0.5))

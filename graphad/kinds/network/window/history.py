"""What each pair, source and target usually does in a window, and how surprising a new one is."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from graphad.support.arrays import Array

# A party's own record is joined by this many windows' worth of what is usual for any party.
_USUAL_FOR_MEAN, _USUAL_FOR_VARIANCE = 0.25, 3
_LEAST_VARIANCE = 0.01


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
    def improbability(self) -> Array:
        return self.rarity + self.deviation.clip(min=0) ** 2 / 2


@dataclass(frozen=True)
class History:
    """``sums`` has a row for each of the ascending ``keys``: its windows, levels and their squares.

    ``priors`` holds a party's usual level and variance, and the usual rarity of one in a window.
    """

    keys: Array
    sums: Array
    priors: Array

    @staticmethod
    def of(keys: Array, levels: Array, n_windows: int, earlier: "History | None") -> "History":
        """Sum the levels by key, on top of any ``earlier`` sums, which ``n_windows`` includes."""
        powers = levels[:, None] ** np.arange(3)
        if earlier is not None:
            keys, powers = (
                np.concatenate([earlier.keys, keys]),
                np.concatenate([earlier.sums, powers]),
            )
        owners, distinct = pd.factorize(keys, sort=True)
        counts, sums, squares = (np.bincount(owners, column) for column in powers.T)
        variance = (squares - sums**2 / counts).sum() / max((counts - 1).sum(), 1)
        rarity = np.average(_rarity(counts - 1, n_windows - 1), weights=counts)
        priors = [np.mean(sums / counts), variance if (counts > 1).any() else sums.var(), rarity]
        return History(distinct, np.column_stack([counts, sums, squares]), np.array(priors))

    def surprise(self, keys: Array, levels: Array, is_own: Array, n_windows: int) -> Surprise:
        """``is_own`` marks what the history itself holds, which is then left out of it."""
        slots = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        own = is_own[:, None] * levels[:, None] ** np.arange(3)
        seen, sums, squares = ((self.sums[slots] - own) * (self.keys[slots] == keys)[:, None]).T
        (level, variance, _), others = self.priors, n_windows - is_own
        usual = sums / seen.clip(min=1)
        expected = (sums + _USUAL_FOR_MEAN * level) / (seen + _USUAL_FOR_MEAN)
        scatter = (squares - sums * usual).clip(min=0) + _USUAL_FOR_VARIANCE * variance
        spread = np.sqrt(scatter / (seen + _USUAL_FOR_VARIANCE) + _LEAST_VARIANCE)
        surge = levels - sums / others.clip(min=1)
        return Surprise(
            levels, seen, usual, _rarity(seen, others), surge, (levels - expected) / spread
        )


def _rarity(seen: Array, n_windows: Array | int) -> Array:
    return -np.log((seen + 0.5) / (n_windows + 0.5))

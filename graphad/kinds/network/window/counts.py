"""How far a count lies from what was expected, in units of its own series' noise."""

from typing import NamedTuple

import numpy as np

from graphad.support.arrays import Array

# With this added, the root of a Poisson count has a standard deviation of a half at any mean.
_OFFSET = 3 / 8
# The squared share of its mean by which a series may vary, beyond a Poisson count's noise.
_DISPERSIONS = 4.0 ** np.arange(-7, 2)
# A series as steady as a heartbeat varies less than a Poisson count, but is given this much.
_LEAST_SCALE = 0.3
_ENOUGH_WINDOWS = 20


def roots(counts: Array) -> Array:
    return np.sqrt(counts + _OFFSET)


def counts_of(roots: Array) -> Array:
    return (roots**2 - _OFFSET).clip(min=0)


def _steady(roots: Array, dispersions: Array | float) -> Array:
    """Put negative binomial counts on a scale where their standard deviation is about 1."""
    return 2 / np.sqrt(dispersions) * np.arcsinh(np.sqrt(dispersions) * roots)


def _quantiles(values: Array, is_used: Array, share: float) -> Array:
    ascending = np.sort(np.where(is_used, values, np.inf), axis=0)
    return np.take_along_axis(
        ascending, (share * (is_used.sum(0) - 1)).clip(min=0).astype(int)[None], 0
    )[0]


class Noise(NamedTuple):
    """The dispersion and the scale of each series of counts."""

    dispersions: Array
    scales: Array

    @staticmethod
    def of(observed: Array, low: Array, usual: Array, high: Array) -> "Noise":
        """Give each series the least dispersion under which most of its windows are ordinary."""
        nearest = observed.clip(low, high)
        is_active = np.fmax(observed, usual) >= roots(np.ones(1))
        is_active &= np.isfinite(nearest)
        dispersions = np.full(observed.shape[1], _DISPERSIONS[-1])
        for dispersion in _DISPERSIONS[::-1]:
            is_far = np.abs(_steady(observed, dispersion) - _steady(nearest, dispersion)) > 1.2
            fits = (is_far & is_active).sum(0) <= 0.12 * is_active.sum(0) + 1
            dispersions[fits] = dispersion
        is_regular = is_active & (usual >= roots(np.ones(1)))
        spreads = _quantiles(
            np.abs(_steady(observed, dispersions) - _steady(usual, dispersions)), is_regular, 0.9
        )
        scales = np.where(is_regular.sum(0) >= _ENOUGH_WINDOWS, spreads / 1.645, 1)
        return Noise(dispersions, scales.clip(_LEAST_SCALE, 1))

    def deviations(self, observed: Array, low: Array, high: Array) -> Array:
        """Measure how far each count is above its range, or with a minus below it."""
        outside = _steady(observed, self.dispersions) - _steady(
            observed.clip(low, high), self.dispersions
        )
        return np.nan_to_num(outside / self.scales)

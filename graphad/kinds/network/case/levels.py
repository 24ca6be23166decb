"""Put a measure on the scale of nats: ``-log`` of the share of edges that reach it."""

import numpy as np

from graphad.support.arrays import Array
from graphad.support.compiling import compiled

_LEVELS = np.arange(15) / 2
_SLOPE_KNOTS, _MOST_STEEPENING = (3, 6), 1.5


def level_knots(values: Array, least_step: float, weights: Array | None = None) -> Array:
    """Find the values that ever fewer reach, for ``levels``. Ties are parted by ``least_step``."""
    if not len(values):
        return least_step * _LEVELS
    # The last few values may be the very anomalies, so they set no knot.
    reach = min(np.log(max(len(values) / 10, 2)), _LEVELS[-1])
    knots = np.quantile(
        values, 1 - np.exp(-_LEVELS.clip(max=reach)), method="inverted_cdf", weights=weights
    )
    slope = max((knots[-1] - knots[0]) / reach / 3, least_step)
    knots = knots + slope * (_LEVELS - reach).clip(min=0)
    return np.maximum.accumulate(knots - least_step * _LEVELS) + least_step * _LEVELS


def plain_knots(values: Array, least_step: float) -> Array:
    """Find knots as ``level_knots`` does, for a tail whose last twentieth may be anomalies."""
    knots, (low, high) = level_knots(values, least_step), _SLOPE_KNOTS
    slope = (knots[high] - knots[low]) / (_LEVELS[high] - _LEVELS[low])
    return np.minimum(
        knots, knots[high] + _MOST_STEEPENING * slope * (_LEVELS - _LEVELS[high]).clip(min=0)
    )


def levels(values: Array, knots: Array) -> Array:
    """Return ``-log`` of the share that reach each value, continued straight past the last knot."""
    slope = (knots[-1] - knots[-5]) / (_LEVELS[-1] - _LEVELS[-5])
    return _levels(values, knots, slope, np.empty(len(values), np.float32))


@compiled(nogil=True)
def _levels(values: Array, knots: Array, last_slope: float, found: Array) -> Array:
    slopes = np.append((_LEVELS[1:] - _LEVELS[:-1]) / (knots[1:] - knots[:-1]), 1 / last_slope)
    for at in range(len(values)):
        # Counted and not searched for, as a search's branches cannot be foreseen.
        value, below = max(values[at], knots[0]), 0
        for knot in range(1, len(_LEVELS)):
            below += knots[knot] <= value
        found[at] = _LEVELS[below] + slopes[below] * (value - knots[below])
    return found


def value_at(level: float, knots: Array) -> float:
    return float(np.interp(level, _LEVELS, knots))

"""The size of a record's picture, and how strongly each of its parts is marked."""

import numpy as np

from graphad.support.arrays import Array

WIDTH, HEIGHT = 360, 260


def shades(scores: Array) -> Array:
    """Shade each part from 0 at the record's median score to 1 at its top.

    A record that is odd all over gets some shade too.
    """
    known = np.nan_to_num(scores, nan=np.nanmin(scores))
    span = known.max() - np.nanmedian(scores)
    if span <= 1e-9:
        return 0.4 * (known >= known.max() - 1e-9) * np.isfinite(scores)
    return ((known - np.nanmedian(scores)) / span).clip(0, 1) ** 2

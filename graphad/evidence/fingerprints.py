"""Fold the hashes of node surroundings into bit sets. Saved models hold them: never change this."""

import numpy as np

from graphad.support.arrays import Array
from graphad.support.compiling import compiled

_COUNT_STEPS = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64])
_STRIDE = 0x1E3779B97F4A7C15


@compiled()
def fingerprints(hashes: Array, offsets: Array, n_bits: int, counts: bool) -> Array:
    """Return one row of int64 words a graph, from hashes of shape (n_radii, n_nodes).

    With ``counts`` a hash sets one more bit for each step that its count reaches.
    """
    words = np.zeros((len(offsets) - 1, n_bits // 64), np.int64)
    for graph in range(len(words)):
        for level in hashes:
            node_hashes = level[offsets[graph] : offsets[graph + 1]]
            if counts:
                node_hashes = np.sort(node_hashes)
            seen = step = 0
            for position, value in enumerate(node_hashes):
                if not counts or not position or value != node_hashes[position - 1]:
                    seen = step = 0
                seen += 1
                if step < len(_COUNT_STEPS) and seen == _COUNT_STEPS[step]:
                    bit = ((value + step * _STRIDE) >> 20) & (n_bits - 1)
                    words[graph, bit >> 6] |= 1 << (bit & 63)
                    step += 1
    return words

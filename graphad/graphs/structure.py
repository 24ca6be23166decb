"""What a graph's shape says about each node, for graphs that have no chemistry to go by."""

import numpy as np

from graphad.graphs.topology import LARGEST_RING, neighbour_sums, smallest_rings, triangle_counts
from graphad.support.arrays import Array

N_STRUCTURE_FEATURES = 6 + LARGEST_RING - 3


def structure_features(starts: Array, sources: Array) -> Array:
    """Return one row a node.

    The columns are log degree, the neighbours' mean log degree, clustering, the chance that a
    walk is back after two steps, the share of walks that arrive, being a leaf, and the size of
    the smallest ring past a triangle.
    """
    degrees = np.diff(starts).astype(np.float64)
    divisor = np.maximum(degrees, 1)
    log_degrees = np.log1p(degrees)
    triangles = triangle_counts(starts, sources)
    arrivals = neighbour_sums(starts, sources, 1 / divisor)
    rings = smallest_rings(starts, sources, degrees > 1)
    columns = [
        log_degrees,
        neighbour_sums(starts, sources, log_degrees) / divisor,
        2 * triangles / np.maximum(degrees * (degrees - 1), 1),
        arrivals / divisor,
        np.log1p(arrivals),
        degrees == 1,
        *(rings == size for size in range(4, LARGEST_RING + 1)),
    ]
    return np.stack(columns, axis=1, dtype=np.float32)

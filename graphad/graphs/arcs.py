"""From edges as listed to arcs: each joined pair of nodes once in each direction."""

from dataclasses import dataclass

import numpy as np

from graphad.support.arrays import Array, offsets_of


@dataclass
class Arcs:
    """Compressed rows, and for each listing of an edge (twice over) the arc that it became.

    ``edge_of`` gives each listing's edge and ``arc_of`` its arc; ``forward`` is true where the
    arc runs the way that the edge was listed. All three are empty unless ``trace`` was asked for.
    """

    starts: Array
    sources: Array
    edge_of: Array
    arc_of: Array
    forward: Array

    @staticmethod
    def from_edges(edges: Array, n_nodes: int, trace: bool) -> "Arcs":
        """Make an arc each way for every joined pair of nodes. Self-loops make none."""
        proper = np.flatnonzero(edges[:, 0] != edges[:, 1])
        tails, heads = edges[proper, 0].astype(np.int64), edges[proper, 1].astype(np.int64)
        keys = np.concatenate([heads << 32 | tails, tails << 32 | heads])
        edge_of = arc_of = np.zeros(0, np.int64)
        forward: Array = np.zeros(0, bool)
        if trace:
            keys, arc_of = np.unique(keys, return_inverse=True)
            edge_of, forward = np.tile(proper, 2), np.arange(2 * len(proper)) < len(proper)
        elif len(keys):
            keys.sort()
            keys = keys[np.append(True, keys[1:] != keys[:-1])]
        starts = offsets_of(np.bincount(keys >> 32, minlength=n_nodes))
        return Arcs(starts, (keys & 0xFFFFFFFF).astype(np.int32), edge_of, arc_of, forward)

    @property
    def targets(self) -> Array:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def count(self, listings: Array | slice = slice(None)) -> Array:
        """Count the chosen listings of each arc."""
        return np.bincount(self.arc_of[listings], minlength=len(self.sources))

    def mean(self, edge_values: Array) -> Array:
        """Average each arc's listings; shape (n_edges, width) to (n_arcs, width)."""
        sums = np.zeros((len(self.sources), edge_values.shape[1]))
        for column, values in zip(sums.T, edge_values.T, strict=True):
            column[:] = np.bincount(self.arc_of, values[self.edge_of], len(sums))
        return sums / self.count()[:, None]

    def greatest(self, edge_values: Array) -> Array:
        """Return the greatest of each arc's listings, for values that are not negative."""
        maxima = np.zeros((len(self.sources), *edge_values.shape[1:]), edge_values.dtype)
        np.maximum.at(maxima, self.arc_of, edge_values[self.edge_of])
        return maxima

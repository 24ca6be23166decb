"""Simple baselines for nodes and windows. Each takes a kind's plain columns."""

from typing import Self

import numpy as np

from graphad.support.arrays import Array


class Busiest:
    """A baseline that scores by the first column: a node's degree, or a window's events."""

    def fit(self, rows: Array) -> Self:
        return self

    def anomaly_score(self, rows: Array) -> Array:
        return rows[:, 0]


class OddBall:
    """A score of how far the edges of a node's ego network stray from a power law of its nodes.

    After Akoglu, McGlohon and Faloutsos, PAKDD 2010.
    """

    @staticmethod
    def _ego_sizes(rows: Array) -> tuple[Array, Array]:
        degrees, triangles = np.expm1(rows[:, :2]).round().T
        return np.maximum(degrees, 1), np.maximum(degrees + triangles, 1)

    def fit(self, rows: Array) -> Self:
        nodes, edges = np.log(self._ego_sizes(rows))
        design = np.column_stack([nodes, np.ones(len(rows))])
        self._law = np.linalg.lstsq(design, edges, rcond=None)[0]
        return self

    def anomaly_score(self, rows: Array) -> Array:
        nodes, edges = self._ego_sizes(rows)
        expected = np.exp(np.polyval(self._law, np.log(nodes)))
        return np.maximum(edges / expected, expected / edges) * np.log1p(np.abs(edges - expected))

"""Judge a node against its peers, so that a large class of like nodes is no anomaly."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from graphad.nn.encoder import Fitted
from graphad.support.arrays import Array

PEERS_PART = "peers"
# A class has at least this many members, so that a clique or a ring cannot vouch for itself.
_CLASS_SIZE = 40
# Scores under this quantile are ordinary. A class excuses a score up to this quantile of its own.
_ORDINARY, _OF_CLASS = 0.92, 0.85
# Peers lie this near. They may lie further where this quantile of the nodes with a like place in
# the network is unusual too, as merchants are. Otherwise many fraudsters would excuse each other.
_NEAR, _FAR, _NEARLY_ALL = 0.3, 2.0, 0.1
# So much of an excused score stays, that excused nodes keep their order.
_KEPT = 0.25
_FEWEST_ON_A_SIDE = 10


class Peers(Fitted):
    """The roles and scores of a sample of training nodes, by which other scores are corrected.

    Parameters
    ----------
    columns, weights
        The measures that make up a node's role, and the weight of each in a distance.
    n_structural
        How many of them, from the first, say its place in the network.
    side
        In a bipartite network, the measure that says which side it is on.

    Attributes
    ----------
    marks
        The median score and the highest ordinary one, a row for each side and then one for all.
    """

    roles: Tensor
    scores: Tensor
    marks: Tensor

    def __init__(
        self, columns: list[int], weights: list[float], n_structural: int, side: int | None
    ) -> None:
        super().__init__()
        self.columns, self.weights, self.n_structural, self.side = (
            columns,
            weights,
            n_structural,
            side,
        )
        for name in ("roles", "scores", "marks"):
            self.register_buffer(name, torch.zeros(0, dtype=torch.float64))

    def _sides(self, measures: Array) -> Array:
        return (
            np.zeros(len(measures), int)
            if self.side is None
            else measures[:, self.side].astype(int)
        )

    def fit(self, measures: Tensor, scores: Tensor, keeps_roles: bool) -> None:
        rows, values = measures.cpu().numpy(), scores.cpu().numpy()
        sides = self._sides(rows)
        groups = [values[sides == side] for side in (0, 1)]
        groups = [group if len(group) >= _FEWEST_ON_A_SIDE else values for group in groups]
        marks = np.array([np.quantile(group, [0.5, _ORDINARY]) for group in groups])
        self.marks = scores.new_tensor(np.vstack([marks, marks[np.bincount(sides).argmax()]]))
        if keeps_roles and len(values) > _CLASS_SIZE:
            self.roles = scores.new_tensor(rows[:, self.columns] * self.weights)
            self.scores = scores.new_tensor(self._on_one_scale(values, sides))

    def _on_one_scale(self, scores: Array, sides: Array) -> Array:
        """Move each side's scores to where the larger side's lie."""
        medians, ordinary = self.marks.cpu().numpy().T
        spreads = (ordinary - medians).clip(min=1)
        return medians[-1] + (scores - medians[sides]) * spreads[-1] / spreads[sides]

    @cached_property
    def _trees(self) -> tuple[Any, Any]:
        from scipy.spatial import KDTree  # Slow to import, and only nodes need it.

        roles = self.roles.cpu().numpy()
        return KDTree(roles), KDTree(roles[:, : self.n_structural])

    def forward(self, measures: Tensor, scores: Tensor) -> Tensor:
        """Return what to add to each score."""
        rows = measures.cpu().numpy()
        corrected = self._on_one_scale(scores.cpu().numpy(), self._sides(rows))
        is_high = corrected > float(self.marks[-1, 1])
        if len(self.scores) and is_high.any():
            corrected[is_high] -= self._excused(
                rows[is_high][:, self.columns] * self.weights, corrected[is_high]
            )
        return scores.new_tensor(corrected) - scores

    def _excused(self, roles: Array, scores: Array) -> Array:
        (by_role, by_place), known = self._trees, self.scores.cpu().numpy()
        median, ordinary = self.marks[-1].tolist()
        spread = max(ordinary - median, 1)
        distances, peers = by_role.query(roles, _CLASS_SIZE)
        _, alike = by_place.query(roles[:, : self.n_structural], _CLASS_SIZE)
        is_role_unusual = ((np.quantile(known[alike], _NEARLY_ALL, axis=1) - median) / spread).clip(
            0, 1
        )
        reach = _NEAR + (_FAR - _NEAR) * is_role_unusual
        share = (3 - 2 * distances[:, -1] / reach).clip(0, 1)
        excess = (np.minimum(scores, np.quantile(known[peers], _OF_CLASS, axis=1)) - ordinary).clip(
            min=0
        )
        return share * (excess - _KEPT * spread * np.tanh(excess / spread))

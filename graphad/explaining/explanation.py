"""Why one record scored as it did."""

import html
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from graphad.explaining.reference import Reference
from graphad.nn.encoder import Encoding
from graphad.records import Array

N_NEIGHBOURS = 3
_NOTABLE_SHARE = 0.2
PART_MEANINGS = {
    "embedding": "as a whole it lies far from every training record",
    "size": "few training records have this many nodes with this many edges",
    "fingerprint": "its set of substructures differs from every training record's",
    "rare_fragment": "it has a fragment that is rare in training",
    "rare_neighbourhood": "it has a neighbourhood that is rare in training",
    "odd_atom": "one atom's surroundings are unlike any common in training",
    "odd_node": "one node's surroundings are unlike any common in training",
    "odd_amount": "one node has amounts or counts unlike those in training",
    "misplaced_atom": "one atom is not what its surroundings would predict",
    "incoherence": "its parts do not usually go together",
    "columns": "its values lie far from every training record's",
    "features": "the pretrained model sees it as unlike every training image",
    "relations": "its values break the usual relations between columns",
    "edges": "its outlines differ from every training image's",
    "pixels": "its colours and brightness differ from every training image's",
    "pose": "the network cannot tell which way up it is, as it can for normal images",
    "distance": "its embedding lies outside the boundary around the training records",
}


class Statement(NamedTuple):
    """``causes_score`` is true for what the score is computed from, and false for context."""

    text: str
    causes_score: bool


class Neighbour(NamedTuple):
    """A training record. Molecules have ``smiles`` and ``similarity``; the rest, ``distance``."""

    id: str
    position: int
    distance: float | None = None
    similarity: float | None = None
    smiles: str | None = None


@dataclass(eq=False, repr=False)
class Explanation:
    """One record's score with its reasons. Print it, or display it in a notebook.

    Attributes
    ----------
    parts
        The terms whose sum is the score.
    node_scores
        A value for each atom or node in the input's order, each feature column, or each patch.
    top_nodes
        The most unusual of those: atom positions from 0, node ids, or column names.
    fragments
        For a molecule, the SMILES around each top atom and how many training molecules have it.
    """

    id: str
    anomaly_score: float
    p_value: float
    is_anomaly: bool
    parts: dict[str, float]
    note: str = ""
    node_scores: Array = field(default_factory=lambda: np.zeros(0))
    top_nodes: list[int | str] = field(default_factory=list)
    fragments: list[tuple[str, int]] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)
    neighbours: list[Neighbour] = field(default_factory=list)

    def __post_init__(self) -> None:
        raised = sum(value for value in self.parts.values() if value > 0)
        for name, value in sorted(self.parts.items(), key=lambda part: -part[1]):
            if self.p_value <= 0.2 and value > _NOTABLE_SHARE * raised > 0:
                self._say(f"{PART_MEANINGS.get(name, name)} (adds {value:.1f})", True)
        if self.note:
            self._say(self.note, False)

    def _say(self, text: str, causes_score: bool) -> None:
        self.statements.append(Statement(text, causes_score))

    def _add_neighbours(self, reference: Reference, encoding: Encoding) -> None:
        closest = reference.nearest(encoding.projected[0].cpu().numpy(), N_NEIGHBOURS)
        self.neighbours = [Neighbour(reference.ids[at], at, distance) for at, distance in closest]
        if closest:
            self._say(f"nearest in training: {', '.join(n.id for n in self.neighbours)}", False)

    @property
    def causes(self) -> list[str]:
        """The statements about what the score is computed from."""
        return [statement.text for statement in self.statements if statement.causes_score]

    @property
    def context(self) -> list[str]:
        """The statements that are true of the record, but not themselves terms of the score."""
        return [statement.text for statement in self.statements if not statement.causes_score]

    def __repr__(self) -> str:
        verdict = "flagged" if self.is_anomaly else "not flagged"
        lines = [
            f"{self.id}: score {self.anomaly_score:.3g}, p-value {self.p_value:.2g}, {verdict}"
        ]
        lines += [f"  cause: {text}" for text in self.causes]
        return "\n".join(lines + [f"  context: {text}" for text in self.context])

    def _repr_html_(self) -> str:
        title, *lines = map(html.escape, repr(self).split("\n  "))
        return f"<b>{title}</b><ul>{''.join(f'<li>{line}</li>' for line in lines)}</ul>"


def most_unusual(scores: Array, most: int = 3) -> list[int]:
    """The highest positions, and only those that stand out nearly as much as the first."""
    order = np.argsort(-scores, kind="stable")[:most]
    floor = (scores.max() + np.median(scores)) / 2
    return [int(at) for at in order if at == order[0] or scores[at] > floor]

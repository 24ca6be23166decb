"""Why one record scored as it did."""

import html
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple

import numpy as np

from graphad.model.adapter import P
from graphad.nn.encoder import Encoding
from graphad.nn.scoring import LeftOut
from graphad.support.arrays import Array

N_NEIGHBOURS = 3


class Subject(NamedTuple, Generic[P]):
    """One record being explained.

    Attributes
    ----------
    content_hashes, left_out
        None unless it is left out of the model.
    passed_over
        The positions in the reference set that are never its neighbours, such as its own.
    known
        The word for the records that it is measured against.
    """

    sample: Any
    packed: P
    encoding: Encoding
    content_hashes: Array | None
    left_out: LeftOut | None
    passed_over: Array
    known: str

    def closest(self, distances: Array) -> list[int]:
        """Return the positions of the nearest in the reference set, other than this record."""
        order = np.argsort(distances, kind="stable")
        return order[~np.isin(order, self.passed_over)][:N_NEIGHBOURS].tolist()


class Statement(NamedTuple):
    """One sentence of an explanation.

    ``causes_score`` is true for what the score is computed from, and false for context.
    """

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
    _fragment_captions: dict[int, str] = field(default_factory=dict)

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

"""Why one record scored as it did."""

import html
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from graphad.arrays import Array
from graphad.evidence.likeness import ANOMALY_PART, NORMAL_PART
from graphad.model.reference import Reference
from graphad.nn.encoder import Encoding
from graphad.nn.heads import LeftOut

N_NEIGHBOURS = 3
_NOTABLE_SHARE = 0.2
_COMMON_MEANINGS = {
    ANOMALY_PART: "it is unusual in the ways that the known anomalies are",
    "embedding": "as a whole it lies far from the nearest {known} records",
    "distance": "its embedding lies outside the boundary around the {known} records",
}


class Case(NamedTuple):
    """One record being explained.

    Attributes
    ----------
    identities, left_out
        None unless it is left out of the model.
    own_examples
        The positions of the examples that are this record, where it is left out.
    known
        The word for the records that it is measured against.
    """

    sample: Any
    packed: Any
    encoding: Encoding
    identities: Array | None
    left_out: LeftOut | None
    own_examples: Array
    known: str

    def closest(self, distances: Array) -> list[int]:
        """The positions of the nearest examples, other than the record itself."""
        order = np.argsort(distances, kind="stable")
        return order[~np.isin(order, self.own_examples)][:N_NEIGHBOURS].tolist()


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
    _fragment_captions: dict[int, str] = field(default_factory=dict)

    def _say_parts(self, meanings: Mapping[str, str], known: str, likest: dict[str, str]) -> None:
        """``likest`` names, by the part for each sort of verdict, a judged record that is close."""
        said = {
            name: text.format(known=known)
            for name, text in (_COMMON_MEANINGS | dict(meanings)).items()
        }
        if ANOMALY_PART in likest:
            said[ANOMALY_PART] = f"it is like the known anomaly {likest[ANOMALY_PART]}"
        raised = sum(value for value in self.parts.values() if value > 0)
        for name, value in sorted(self.parts.items(), key=lambda part: -part[1]):
            if name == NORMAL_PART and name in likest and -value > _NOTABLE_SHARE * raised > 0:
                self._say(
                    f"it is like {likest[name]}, which was judged normal (takes off {-value:.1f})",
                    True,
                )
            elif self.p_value <= 0.2 and value > _NOTABLE_SHARE * raised > 0:
                self._say(f"{said.get(name, name)} (adds {value:.1f})", True)
            elif name == ANOMALY_PART and name in likest and self.p_value <= 0.2:
                self._say(said[name], False)
        if self.note:
            self._say(self.note, False)

    def _add_facts(self, facts: list[tuple[str, tuple[str, ...]]]) -> None:
        """Each comes with the terms that it accounts for, and leads if they add much."""
        raised = sum(value for value in self.parts.values() if value > 0)
        sizes = [sum(max(self.parts.get(name, 0), 0) for name in terms) for _, terms in facts]
        leading = []
        for size, (text, _) in sorted(zip(sizes, facts, strict=True), key=lambda pair: -pair[0]):
            if self.p_value <= 0.2 and size > _NOTABLE_SHARE * raised / 2 > 0:
                leading.append(Statement(text, True))
            else:
                self._say(text, False)
        self.statements[:0] = leading

    def _add_neighbours(self, reference: Reference, case: Case) -> None:
        """The closest named training records in the projection."""
        named = reference.embeddings[: len(reference.ids)].astype(np.float64)
        distances = np.linalg.norm(named - case.encoding.projected.cpu().numpy(), axis=1)
        closest = case.closest(distances)
        self.neighbours = [Neighbour(reference.ids[at], at, float(distances[at])) for at in closest]
        if closest:
            self._say(
                f"nearest {case.known} records: {', '.join(n.id for n in self.neighbours)}", False
            )

    def _say(self, text: str, causes_score: bool) -> None:
        self.statements.append(Statement(text, causes_score))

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

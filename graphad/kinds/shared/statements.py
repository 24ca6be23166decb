"""Add statements to an explanation, in the ways that every kind shares."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from graphad.evidence.likeness import ANOMALY_PART, NORMAL_PART
from graphad.evidence.peers import PEERS_PART
from graphad.kinds.shared.explanation import Explanation, Neighbour, Statement, Subject
from graphad.model.memory.overview import Overview
from graphad.support.arrays import Array

_LARGEST_P_VALUE_WITH_CAUSES = 0.2
_NOTABLE_SHARE = 0.2
# A sentence, and the terms of the score that it accounts for. An ordinary fact accounts for none.
Fact = tuple[str, tuple[str, ...]]
COMMON_MEANINGS = {
    ANOMALY_PART: "it is unusual in the ways that the known anomalies are",
    "sphere": "it has traits, or a mix of them, that {known} records hardly have",
    "embedding": "as a whole it lies far from the nearest {known} records",
    "distance": "its embedding lies outside the boundary around the {known} records",
}


def say_parts(
    explanation: Explanation, meanings: Mapping[str, str], known: str, likest: dict[str, str]
) -> None:
    """Add a statement for each term that adds much to the score, or takes much off.

    ``likest`` names, by the part for each sort of verdict, a judged record that is close.
    """
    texts = {
        name: text.format(known=known) for name, text in (COMMON_MEANINGS | dict(meanings)).items()
    }
    if ANOMALY_PART in likest:
        texts[ANOMALY_PART] = f"it is like the known anomaly {likest[ANOMALY_PART]}"
    raised = sum(value for value in explanation.parts.values() if value > 0)
    if -explanation.parts.get(PEERS_PART, 0) > _NOTABLE_SHARE * raised > 0:
        text = f"many others are like it (takes off {-explanation.parts[PEERS_PART]:.1f})"
        say(explanation, text, causes_score=False)
    for name, value in sorted(explanation.parts.items(), key=lambda part: -part[1]):
        if name == NORMAL_PART and name in likest and -value > _NOTABLE_SHARE * raised > 0:
            say(
                explanation,
                f"it is like {likest[name]}, which was judged normal (takes off {-value:.1f})",
                causes_score=True,
            )
        elif (
            explanation.p_value <= _LARGEST_P_VALUE_WITH_CAUSES
            and value > _NOTABLE_SHARE * raised > 0
        ):
            say(explanation, f"{texts.get(name, name)} (adds {value:.1f})", causes_score=True)
        elif (
            name == ANOMALY_PART
            and name in likest
            and explanation.p_value <= _LARGEST_P_VALUE_WITH_CAUSES
        ):
            say(explanation, texts[name], causes_score=False)
    if explanation.note:
        say(explanation, explanation.note, causes_score=False)


def add_facts(explanation: Explanation, facts: list[Fact]) -> None:
    """Add facts, each with the terms that it accounts for. A fact leads if they add much."""
    raised = sum(value for value in explanation.parts.values() if value > 0)
    parts = explanation.parts
    # The sphere sees every measure, also one that has no term of its own.
    sphere = "sphere" if "sphere" in parts else "distance"
    named = [{name if name in parts else sphere for name in terms} for _, terms in facts]
    sizes = [sum(max(parts.get(name, 0), 0) for name in terms) for terms in named]
    leading = []
    for size, (text, _) in sorted(zip(sizes, facts, strict=True), key=lambda pair: -pair[0]):
        if (
            explanation.p_value <= _LARGEST_P_VALUE_WITH_CAUSES
            and size > _NOTABLE_SHARE * raised / 2 > 0
        ):
            leading.append(Statement(text, causes_score=True))
        else:
            say(explanation, text, causes_score=False)
    explanation.statements[:0] = leading


def add_neighbours(explanation: Explanation, overview: Overview, subject: Subject[Any]) -> None:
    """Cite the closest named training records."""
    if not overview.ids:
        return
    named = overview.points[: len(overview.ids)].astype(np.float64)
    distances = np.linalg.norm(named - subject.encoding.points.cpu().numpy(), axis=1)
    closest = subject.closest(distances)
    explanation.neighbours = [
        Neighbour(overview.ids[at], at, float(distances[at])) for at in closest
    ]
    if closest:
        say(
            explanation,
            f"nearest {subject.known} records: {', '.join(n.id for n in explanation.neighbours)}",
            causes_score=False,
        )


def say(explanation: Explanation, text: str, causes_score: bool) -> None:
    explanation.statements.append(Statement(text, causes_score))


def most_unusual(scores: Array, most: int = 3) -> list[int]:
    """Return the positions of the highest scores that stand out nearly as much as the first."""
    order = np.argsort(-scores, kind="stable")[:most]
    floor = (scores.max() + np.median(scores)) / 2
    return [int(at) for at in order if at == order[0] or scores[at] > floor]

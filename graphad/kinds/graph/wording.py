"""What explanations and reports say about a graph."""

from graphad.kinds.graph.drawing import illustrate
from graphad.kinds.graph.statements import explain
from graphad.kinds.shared.wording import Wording

_MEANINGS = {
    "sphere": "it has parts, amounts or a size that {known} graphs hardly have",
    "fingerprint": "its set of substructures differs from those of the nearest {known} graphs",
    "rare_neighbourhood": "it has a neighbourhood that is rare in {known} graphs",
    "odd_amount": "one node has amounts or counts unlike those in {known} graphs",
}

WORDING = Wording(explain, illustrate, _MEANINGS, size_noun="nodes")

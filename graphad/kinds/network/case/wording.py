"""What explanations and reports say about a case."""

from graphad.kinds.network.case.drawing import illustrate
from graphad.kinds.network.case.statements import explain
from graphad.kinds.shared.wording import Wording

_MEANINGS = {
    "edges": "its edges are surprising for the accounts that made them",
    "passed_on": "what its members receive passes straight through them",
    "cycle": "its edges go round in a cycle",
    "density": "its members are linked more densely than chance links them",
    "sphere": "its shape and amounts are unlike those of {known} cases",
}

WORDING = Wording(
    explain,
    illustrate,
    _MEANINGS,
    size_noun="members",
    series_noun="pattern",
    is_not="fraud or abuse",
    burst_hint="either many groups have become unusual, or the network has changed since training",
)

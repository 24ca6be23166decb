"""What explanations and reports say about a window."""

from graphad.kinds.network.window.drawing import illustrate
from graphad.kinds.network.window.statements import explain
from graphad.kinds.shared.wording import Wording

_MEANINGS = {
    "volume": "it is busier or quieter than its time leads one to expect",
    "surge": "a regular party is busier than it usually is at this time",
    "lull": "a regular party is quieter than it usually is at this time",
    "new_source": "a source that is seldom seen is busy",
    "fan": "a node has more partners than usual",
    "busy_target": "a target is busier than usual",
    "busy_pair": "a pair is busier than usual",
    "amounts": "a pair's total is outside its usual range",
    "sphere": "its surprising pairs and its counts are, together, unlike those of {known} windows",
}

WORDING = Wording(
    explain,
    illustrate,
    _MEANINGS,
    size_noun="nodes",
    is_not="an attack or a fault",
    burst_hint="the timeline of 'graphad explain' shows whether that is a burst, or lasts",
)

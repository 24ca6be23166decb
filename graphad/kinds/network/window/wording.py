"""What explanations and reports say about a window."""

from graphad.kinds.network.window.drawing import illustrate
from graphad.kinds.network.window.statements import explain
from graphad.kinds.shared.wording import Wording

_MEANINGS = {
    "new_source": "a source that is seldom seen is busy",
    "busy_source": "a source is far busier than usual",
    "fan_out": "a source reaches unusually many targets",
    "new_target": "a target that is seldom seen is busy",
    "busy_target": "a target is far busier than usual",
    "fan_in": "a target is reached by unusually many sources",
    "new_pair": "a pair that is seldom seen is busy",
    "busy_pair": "a pair is far busier than usual",
    "burst": "a pair is far outside its own usual range",
    "strangers": "many of its pairs are seldom seen together",
    "time_of_day": "it is unusually busy or quiet for its time",
    "amounts": "a pair's total is far outside its usual range",
    "volume": "its numbers of events, pairs and nodes are unlike those of most {known} windows",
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

"""What explanations and reports say about a node."""

from graphad.kinds.network.node.drawing import illustrate
from graphad.kinds.network.node.statements import explain
from graphad.kinds.shared.wording import Wording

_MEANINGS = {
    "sphere": "its counts, amounts or attributes are such as {known} nodes hardly have",
    "shape": "its place in the network is unlike that of most {known} nodes",
    "cohesion": "its neighbours are unusually close-knit",
    "amounts": "the amounts on its edges are unlike those of most {known} nodes",
    "repeats": "it is linked to one other node unusually often",
    "total": "its total with one other node is unusually large",
    "peers": "it stands out among the nodes of its own side",
    "contrast": "its attributes lie far from its neighbours'",
    "affinity": "it has little in common with its neighbours",
}

WORDING = Wording(
    explain,
    illustrate,
    _MEANINGS,
    is_not="fraudulent or faulty",
    burst_hint="either many have become unusual, or this network is unlike the one in training",
)

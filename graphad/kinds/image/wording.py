"""What explanations and reports say about an image."""

from graphad.kinds.image.drawing import illustrate
from graphad.kinds.image.statements import explain
from graphad.kinds.shared.wording import Wording

_MEANINGS = {
    "sphere": "it has textures, colours or shapes that {known} images hardly have",
    "features": "the pretrained model sees it as unlike the nearest {known} images",
    "edges": "its outlines differ from those of the nearest {known} images",
    "isolation": "it stands apart from nearly all the others",
    "pose": "the network cannot tell which way up it is, as it can for normal images",
}

WORDING = Wording(
    explain,
    illustrate,
    _MEANINGS,
)

"""The settings, network and score for images."""

from dataclasses import dataclass
from typing import Any

from graphad.kinds.dense import AUTOENCODER_STEPS, PAPER_EPOCHS, row_recipe
from graphad.model.recipe import (
    DEFAULT_METHOD,
    WIDE,
    Plan,
    Recipe,
    Terms,
    Weights,
    shaped,
    usual_steps,
    weighted,
)
from graphad.model.settings import Idle, Settings, Values

MEANINGS = {
    "features": "the pretrained model sees it as unlike the nearest {known} images",
    "edges": "its outlines differ from those of the nearest {known} images",
    "pixels": "its colours and brightness differ from those of the nearest {known} images",
    "foreign_edges": "its outlines set it apart from nearly all the others",
    "foreign_pixels": "its colours and brightness set it apart from nearly all the others",
    "isolation": "it stands apart from nearly all the others",
    "pose": "the network cannot tell which way up it is, as it can for normal images",
}
EVIDENCE: Terms = {
    "sphere": {"type": "sphere"},
    "pose": {"type": "reading", "view": "pose_error"},
    "edges": {"type": "spheres", "view": "gradients", "k": 2},
    "pixels": {"type": "spheres", "view": "pixels", "k": 2},
    "features": {"type": "spheres", "view": "inputs", "k": 10},
    "isolation": {"type": "spheres", "view": "inputs", "k": WIDE},
}
# By benchmarks/weights.py, for whether there is a backbone, and whether the data is dirty.
_WEIGHTS: dict[tuple[bool, bool], Weights] = {
    (False, False): {
        "sphere": (1, None),
        "pose": (2, None),
        "edges": (2, None),
        "pixels": (1, None),
    },
    (False, True): {
        "sphere": (1, None),
        "pose": (2, None),
        "edges": (2, None),
        "pixels": (1, None),
    },
    (True, False): {"sphere": (1, None), "features": (1, None)},
    (True, True): {"sphere": (1, None), "isolation": (2, None)},
}


@dataclass(kw_only=True, eq=False, repr=False)
class ImageSettings(Settings):
    image_size: int = 32
    backbone: str | None = None


IDLE_SIZE = Idle(
    ("image_size",),
    lambda settings: bool(settings["backbone"]),
    "with a backbone, which has a size of its own",
)


def recipe(settings: Values, adapter: Any) -> Recipe:
    terms = weighted(EVIDENCE, _WEIGHTS[bool(settings["backbone"]), settings["dirty"]])
    if settings["backbone"]:
        return row_recipe(settings, adapter.width, terms)
    if settings["epochs"] == 0:
        del terms["pose"]
    encoder = shaped("cnn", is_narrow=True, channels=adapter.width, wide=not settings["preset"])
    if settings["preset"]:
        return Recipe(encoder, terms, Plan((16, 3, 32), epochs=PAPER_EPOCHS))
    if settings["method"] != DEFAULT_METHOD:
        return Recipe(encoder, terms, Plan((16, 3, None), usual_steps(settings, AUTOENCODER_STEPS)))
    return Recipe(encoder | {"spots_poses": True}, terms, Plan((16, 3, None), (900, 0, 0), 3e-3))

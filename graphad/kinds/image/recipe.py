"""The settings, network and score for images."""

from dataclasses import dataclass
from typing import Any

from graphad.model.recipe import DEFAULT_METHOD, WIDE, Plan, Recipe, term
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
    k = 10 if settings["dirty"] else 2
    if settings["backbone"]:
        terms = {
            "embedding": term("spheres", 1, view="projected", k=k),
            "features": term("spheres", 1, view="inputs", k=10),
        }
        if settings["dirty"]:
            terms["embedding"]["weight"] = 0.25
            terms["isolation"] = term("spheres", 2, view="inputs", k=WIDE)
        plans = Plan((256, 1, 128), (600, 0, 0)), Plan((256, 1, 128), (300, 25, 75))
        return Recipe({"type": "mlp", "input_dim": adapter.width}, terms, *plans)
    terms = {
        "embedding": term("spheres", 0.5, view="projected", k=k),
        "edges": term("spheres", 2, view="gradients", k=k),
        "pixels": term("spheres", 1.5, view="pixels", k=k),
    }
    if settings["dirty"]:
        terms["foreign_edges"] = term("spheres", 1, view="gradients", k=WIDE)
        terms["foreign_pixels"] = term("spheres", 1, view="pixels", k=WIDE)
    if settings["epochs"] != 0:
        terms["pose"] = term("reading", 2, view="pose_error")
    is_default = settings["method"] == DEFAULT_METHOD
    encoder = {"type": "cnn", "channels": adapter.width, "spots_poses": is_default}
    return Recipe(encoder, terms, Plan((16, 3, 64), (900, 0, 0)), Plan((16, 3, 64), (200, 25, 75)))

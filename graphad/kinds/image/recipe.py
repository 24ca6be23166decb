"""The settings, network and score for images."""

from dataclasses import dataclass
from typing import Any

from graphad.model.recipe import DEFAULT_METHOD, Plan, Recipe, term
from graphad.model.settings import Settings, Values

MEANINGS = {
    "features": "the pretrained model sees it as unlike every training image",
    "edges": "its outlines differ from every training image's",
    "pixels": "its colours and brightness differ from every training image's",
    "pose": "the network cannot tell which way up it is, as it can for normal images",
}


@dataclass(kw_only=True, eq=False, repr=False)
class ImageSettings(Settings):
    image_size: int = 32
    backbone: str | None = None


def recipe(settings: Values, adapter: Any) -> Recipe:
    if settings["backbone"]:
        terms = {
            "embedding": term("spheres", 1, view="projected", k=2),
            "features": term("spheres", 1, view="inputs", k=10),
        }
        plans = Plan((256, 1, 128), (600, 0, 0)), Plan((256, 1, 128), (300, 25, 75))
        return Recipe({"type": "mlp", "input_dim": adapter.width}, terms, *plans)
    terms = {
        "embedding": term("spheres", 0.5, view="projected", k=2),
        "edges": term("spheres", 2, view="gradients", k=2),
        "pixels": term("spheres", 1.5, view="pixels", k=2),
    }
    if settings["epochs"] != 0:
        terms["pose"] = term("reading", 2, view="pose_error")
    is_default = settings["method"] == DEFAULT_METHOD
    encoder = {"type": "cnn", "channels": adapter.width, "spots_poses": is_default}
    return Recipe(encoder, terms, Plan((16, 3, 64), (900, 0, 0)), Plan((16, 3, 64), (200, 25, 75)))
